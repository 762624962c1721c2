/* Downloads a file over HTTP, with progress, resuming, retries and a checksum. */
#pragma once

#include "core/base/bytes.h"

typedef struct DownloadConfig {
    char *token; /* optional; it goes to the first host only */
    long answer_seconds, stall_seconds;
    bool quiet;
    bool single_try; /* otherwise a temporary failure is retried five times, as huggingface_hub does */
} DownloadConfig;

enum { DIGEST_TEXT_SIZE = 65 };

/* A file's metadata, from a Hugging Face server's headers. The strings are hexadecimal, or empty. */
typedef struct DownloadInfo {
    long status;                   /* of HTTP; 0 if nothing answered */
    uint64_t size;                 /* 0 if unknown */
    char digest[DIGEST_TEXT_SIZE]; /* the file's SHA-256, or its SHA-1 as a git blob */
    char commit[DIGEST_TEXT_SIZE];
} DownloadInfo;

/* Fails, with the status set, unless the file is there and has a digest. A redirect that gives the digest is not
 * followed: it leads to a signed URL, which may refuse a HEAD request. */
bool download_head(const DownloadConfig *config, const char *url, DownloadInfo *info, Error *err);
/* `info` is from download_head. `path` appears only once it is complete and matches the digest. Until then the bytes
 * are kept in a file beside it. */
bool download_fetch(const DownloadConfig *config, const char *url, const DownloadInfo *info, const char *path,
                    Error *err);
/* Whether the file exists and matches the digest. */
bool download_matches(const DownloadInfo *info, const char *path);
