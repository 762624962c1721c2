/* Fetches a file over HTTP: with progress, going on from where an earlier try ended, and verified. */
#pragma once

#include "core/base/bytes.h"

typedef struct Connection {
    char *token; /* optional; it goes to the first host only */
    long answer_seconds, stall_seconds;
    bool quiet;
    bool single_try; /* otherwise a temporary failure is retried five times, as huggingface_hub does */
} Connection;

enum { DIGEST_TEXT_SIZE = 65 };

/* What a Hugging Face server says of a file. The texts are hexadecimal, or empty. */
typedef struct Offer {
    long status;                   /* of HTTP; 0 if nothing answered */
    uint64_t size;                 /* 0 if unknown */
    char digest[DIGEST_TEXT_SIZE]; /* the file's SHA-256, or its SHA-1 as a git blob */
    char commit[DIGEST_TEXT_SIZE];
} Offer;

/* Fails, with the status set, unless the file is there and has a digest. A redirect that gives the digest is not
 * followed: it leads to a signed URL, which may refuse a HEAD request. */
bool download_ask(const Connection *connection, const char *url, Offer *offer, Error *err);
/* For an offer from download_ask. `path` appears only once it is whole and matches the digest. Until then the bytes are
 * kept beside it. */
bool download_fetch(const Connection *connection, const char *url, const Offer *offer, const char *path, Error *err);
/* Whether the file is there, and is the one on offer. */
bool download_matches(const Offer *offer, const char *path);
