#include "data/download.h"

#include "core/log.h"
#include "core/memory.h"
#include "core/progress.h"
#include "data/file.h"
#include "data/libcurl.h"

#include <inttypes.h>
#include <math.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { SHA1_TEXT = 2 * SHA1_DIGEST_SIZE, SHA256_TEXT = 2 * SHA256_DIGEST_SIZE, MOST_IDLE_TRIES = 3 };

typedef struct Transfer {
    Offer offer;
    bool linked; /* the digest is from X-Linked-Etag, which the ETag of a later host must not replace */

    FILE *file;
    uint64_t held, limit;
    bool write_failed;
    Progress progress;
} Transfer;

/* Leaves `text` alone unless the value is a digest, perhaps in quotes. It goes into file names. */
static bool take_digest(const char *value, char *text)
{
    value += strspn(value, " W/\"");
    const size_t size = strspn(value, "0123456789abcdef");
    if ((size != SHA1_TEXT && size != SHA256_TEXT) || !strchr("\"\r\n", value[size]))
        return false;
    snprintf(text, DIGEST_TEXT_SIZE, "%.*s", (int)size, value);
    return true;
}

static size_t read_header(const char *data, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    char *name = mem_format("%.*s", (int)size, data), *value = name + strcspn(name, ":");
    if (*value)
        *value++ = '\0';
    if (strcasecmp(name, "x-linked-etag") == 0)
        transfer->linked |= take_digest(value, transfer->offer.digest);
    else if (strcasecmp(name, "etag") == 0 && !transfer->linked)
        take_digest(value, transfer->offer.digest);
    else if (strcasecmp(name, "x-repo-commit") == 0)
        take_digest(value, transfer->offer.commit);
    free(name);
    return one * size;
}

static size_t write_body(const char *data, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    if (transfer->limit && transfer->held + size > transfer->limit)
        return 0;
    const size_t written = fwrite(data, one, size, transfer->file);
    transfer->write_failed = written < size;
    transfer->held += written;
    progress_update(&transfer->progress, (double)transfer->held);
    return written;
}

static const char *certificates(void)
{
    static const char *const variables[] = {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *path = getenv(variables[i]);
        if (path && *path)
            return path;
    }
    return NULL;
}

/* Without a file, it asks for the headers only. */
static CURLcode perform(const Connection *connection, const char *url, Transfer *transfer)
{
    CURL *curl = libcurl.easy_init();
    if (!curl)
        return CURLE_FAILED_INIT;
    char *authorization = connection->token ? mem_format("Authorization: Bearer %s", connection->token) : NULL;
    struct curl_slist headers = {authorization, NULL};
    libcurl.easy_setopt(curl, CURLOPT_URL, url);
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "ferry");
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, authorization ? &headers : NULL);
    libcurl.easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    libcurl.easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    libcurl.easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connection->answer_seconds);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                        transfer->file ? connection->stall_seconds : connection->answer_seconds);
    if (certificates())
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, certificates());
    libcurl.easy_setopt(curl, CURLOPT_NOBODY, (long)!transfer->file);
    libcurl.easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)transfer->held);
    libcurl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, read_header);
    libcurl.easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, write_body);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    const CURLcode outcome = libcurl.easy_perform(curl);
    curl_off_t size = 0;
    libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer->offer.status);
    libcurl.easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    transfer->offer.size = MAX(size, 0);
    libcurl.easy_cleanup(curl);
    free(authorization);
    return outcome;
}

static bool fail_transfer(const char *url, CURLcode outcome, long status, const char *cure, Error *err)
{
    if (outcome == CURLE_HTTP_RETURNED_ERROR)
        return fail(err, "%s: the server answers %ld%s", url, status, cure);
    return fail(err, "%s: %s%s", url, libcurl.easy_strerror(outcome), cure);
}

bool download_ask(const Connection *connection, const char *url, Offer *offer, Error *err)
{
    *offer = (Offer){0};
    if (!libcurl_load(err))
        return false;
    Transfer transfer = {0};
    const CURLcode outcome = perform(connection, url, &transfer);
    *offer = transfer.offer;
    if (outcome != CURLE_OK)
        return fail_transfer(url, outcome, offer->status, "", err);
    return offer->digest[0] || fail(err, "%s: the server gives no checksum, so the file could not be verified", url);
}

bool download_matches(const Offer *offer, const char *path)
{
    InputFile file = {0};
    Error err;
    if (!path_exists(path) || !input_open(&file, path, &err))
        return false;
    const bool is_blob = strlen(offer->digest) == SHA1_TEXT;
    struct sha1_ctx sha1;
    struct sha256_ctx sha256;
    sha1_init(&sha1);
    sha256_init(&sha256);
    uint8_t block[1 << 16];
    sha1_update(&sha1, snprintf((char *)block, sizeof block, "blob %" PRIu64, file.size) + 1, block);
    bool ok = true;
    for (uint64_t at = 0; ok && at < file.size; at += sizeof block) {
        const size_t size = MIN(file.size - at, sizeof block);
        ok = input_read(&file, at, block, size, &err);
        is_blob ? sha1_update(&sha1, size, block) : sha256_update(&sha256, size, block);
    }
    input_close(&file);
    is_blob ? sha1_digest(&sha1, SHA1_DIGEST_SIZE, block) : sha256_digest(&sha256, SHA256_DIGEST_SIZE, block);
    char text[DIGEST_TEXT_SIZE] = "";
    for (size_t i = 0; 2 * i < strlen(offer->digest); i++)
        snprintf(text + 2 * i, 3, "%02x", block[i]);
    return ok && strcmp(text, offer->digest) == 0;
}

static bool start_again(Transfer *transfer)
{
    transfer->held = 0;
    return fflush(transfer->file) == 0 && ftruncate(fileno(transfer->file), 0) == 0;
}

/* Keeps trying for as long as tries get further. */
static CURLcode receive(const Connection *connection, const char *url, Transfer *transfer)
{
    CURLcode outcome = CURLE_OK;
    uint64_t furthest = transfer->held;
    for (int idle = 0; !transfer->limit || transfer->held < transfer->limit;) {
        outcome = perform(connection, url, transfer);
        if (outcome == CURLE_OK || outcome == CURLE_WRITE_ERROR)
            return outcome;
        const bool cannot_resume = outcome == CURLE_RANGE_ERROR || transfer->offer.status == 416;
        idle = transfer->held > furthest ? 0 : idle + 1;
        furthest = MAX(furthest, transfer->held);
        transfer->write_failed = cannot_resume && !start_again(transfer);
        if (idle == MOST_IDLE_TRIES || transfer->write_failed)
            return outcome;
        if (!cannot_resume)
            usleep(250000 * idle);
    }
    return CURLE_OK;
}

static bool fill(const Connection *connection, const char *url, const Offer *offer, const char *partial, Error *err)
{
    Transfer transfer = {.file = fopen(partial, "abe"), .limit = offer->size};
    if (!transfer.file)
        return fail_errno(err, "%s: cannot write", partial);
    const off_t held = fseeko(transfer.file, 0, SEEK_END) == 0 ? ftello(transfer.file) : 0;
    transfer.held = MAX(held, 0);
    const char *name = strrchr(url, '/') + 1;
    const bool large = offer->size >= 1000000;
    if (transfer.held)
        log_info("Resuming %s at %.1f of %.1f MB", name, (double)transfer.held / 1e6, (double)offer->size / 1e6);
    else
        log_info("Downloading %s (%.0f %s)", name, ceil((double)offer->size / (large ? 1e6 : 1e3)),
                 large ? "MB" : "kB");
    transfer.progress =
        progress_start("Downloading", (double)transfer.held, connection->quiet ? 0 : (double)offer->size);
    const CURLcode outcome = receive(connection, url, &transfer);
    progress_finish(&transfer.progress);
    if (fclose(transfer.file) != 0 || transfer.write_failed)
        return fail(err, "%s: cannot write; make room there, or set HF_HOME to another folder", partial);
    return outcome == CURLE_OK ||
           fail_transfer(url, outcome, transfer.offer.status, "; the same command goes on from here", err);
}

bool download_fetch(const Connection *connection, const char *url, const Offer *offer, const char *path, Error *err)
{
    char *partial = mem_format("%s.%.16s.incomplete", path, offer->digest);
    bool ok = path_make_folders(path, err) && fill(connection, url, offer, partial, err);
    if (ok && !download_matches(offer, partial)) {
        unlink(partial);
        ok = fail(err, "%s: what arrived does not match its checksum; run the command again", url);
    }
    ok = ok && (rename(partial, path) == 0 || fail_errno(err, "%s: cannot give the download its name", path));
    free(partial);
    return ok;
}
