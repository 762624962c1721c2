/* A folder on S3, Drive or any other remote of rclone's. Names are relative to it. One thread at a time. */
#pragma once

#include "core/cloud/rclone.h"

typedef struct Remote Remote;

/* Whether it is s3://BUCKET/PATH or REMOTE:PATH, rather than a local path. */
bool remote_is_address(const char *text);
/* Also takes a local folder. Checks that rclone runs, but does not contact the remote. `transfer` outlives the
 * result. */
Remote *remote_open(const char *address, Transfer *transfer, Error *err);
void remote_close(Remote *remote);
/* For messages: the address without any keys that it holds, ready for a name to be appended. */
const char *remote_folder(const Remote *remote);

typedef struct FileEntry {
    char *name;
    uint64_t size;
    double modified; /* seconds since 1970 */
} FileEntry;

typedef struct FileList {
    FileEntry *entries;
    size_t count, capacity;
    bool absent; /* the storage answered, and the folder does not exist */
} FileList;

void file_list_add(FileList *list, const char *name, uint64_t size, double modified);
const FileEntry *file_list_find(const FileList *list, const char *name);
void file_list_free(FileList *list);

/* Fills a zeroed list with the files of a subfolder, or with "" of the folder itself. */
bool remote_list(Remote *remote, const char *subfolder, FileList *list, Error *err);
/* Makes the bucket too, if need be. */
bool remote_make_folder(Remote *remote, Error *err);
/* UNKNOWN_SPACE if the remote has no limit, or does not report one. */
uint64_t remote_free_bytes(Remote *remote);

typedef enum UploadMode { UPLOAD_ALWAYS, UPLOAD_IF_DIFFERENT /* by checksum, or without one by size */ } UploadMode;

/* rclone compares checksums after each copy, where the remote has them. */
bool remote_upload(Remote *remote, const char *path, const char *name, UploadMode when, Error *err);
bool remote_download(Remote *remote, const char *name, const char *path, Error *err);
bool remote_download_folder(Remote *remote, const char *subfolder, const char *path, Error *err);
/* Appends the first `limit` bytes, or all that there are. */
bool remote_read(Remote *remote, const char *name, uint64_t limit, Buffer *bytes, Error *err);
bool remote_write(Remote *remote, const char *name, Span bytes, Error *err);
/* Permanently removes a file of the folder itself, bypassing any trash. A missing file is no error. */
bool remote_delete(Remote *remote, const char *name, Error *err);
