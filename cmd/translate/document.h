/* The input and output of `translate` for a document. The file can only be written once all is translated, so what a
 * stopped run saves is a record of each translated segment, in order. */
#pragma once

#include "core/io/resumable_file.h"
#include "models/translate/documents.h"

typedef struct DocumentFile {
    Document *document; /* NULL for plain text */
    char *name;         /* for messages */
    Buffer bytes;
    uint64_t hash; /* of all its segments */
} DocumentFile;

/* "-" is stdin. Call document_file_close whatever the outcome. */
bool document_file_open(DocumentFile *file, const char *path, const DocumentFormat *format,
                        const DocumentOptions *options, Error *err);
void document_file_close(DocumentFile *file);
/* Such as "book.de.epub" for "books/book.epub". To be freed. */
char *document_file_name_output(const char *path, const DocumentFormat *format, const char *language);

/* Gives the document a translation, and appends its record to `unfinished`, which may be NULL. */
void document_file_add(const DocumentFile *file, int64_t index, const Translation *translation,
                       ResumableFile *unfinished);
/* Gives it the `count` translations that are saved. */
bool document_file_resume(const DocumentFile *file, const ResumableFile *unfinished, int64_t count, Error *err);
/* Writes it to `path`, and then removes the pieces of `unfinished`, which may be NULL. */
bool document_file_commit(const DocumentFile *file, const char *path, const ResumableFile *unfinished, Error *err);
