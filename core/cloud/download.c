#include "core/cloud/download.h"

#include "core/base/caller.h"
#include "core/base/environment.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/cloud/libcurl.h"
#include "core/io/file.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

enum { SHA1_TEXT = 2 * SHA1_DIGEST_SIZE, SHA256_TEXT = 2 * SHA256_DIGEST_SIZE };
enum { MAX_RETRIES = 5, MAX_BACKOFF_SECONDS = 8, NO_DELAY_GIVEN = -1 };

typedef struct Download {
    DownloadInfo info;
    bool linked;     /* the digest is from X-Linked-Etag, which the ETag of a later host must not replace */
    int retry_after; /* seconds, as the last answer asked */

    FILE *file;
    uint64_t received, limit;
    bool write_failed;
    Progress progress;
} Download;

/* Leaves `text` alone unless the value is a digest, perhaps in quotes. It goes into file names. */
static bool parse_digest(const char *value, char *text)
{
    value += strspn(value, " W/\"");
    const size_t size = strspn(value, "0123456789abcdef");
    if ((size != SHA1_TEXT && size != SHA256_TEXT) || !strchr("\"\r\n", value[size]))
        return false;
    snprintf(text, DIGEST_TEXT_SIZE, "%.*s", (int)size, value);
    return true;
}

static void parse_retry_delay(const char *seconds, Download *download)
{
    download->retry_after = MAX(download->retry_after, (int)MIN(strtoul(seconds, NULL, 10), INT_MAX));
}

/* Ends a HEAD request, as a write error, after the headers that hold X-Linked-Etag. */
static size_t read_header(const char *data, size_t one, size_t size, void *context)
{
    Download *download = context;
    if (download->linked && !download->file && strchr("\r\n", data[0]))
        return 0;
    char *name = mem_format("%.*s", (int)size, data), *value = name + strcspn(name, ":");
    if (*value)
        *value++ = '\0';
    value += strspn(value, " \t");
    if (strcasecmp(name, "x-linked-etag") == 0)
        download->linked |= parse_digest(value, download->info.digest);
    else if (strcasecmp(name, "x-linked-size") == 0)
        download->info.size = strtoull(value, NULL, 10);
    else if (strcasecmp(name, "etag") == 0 && !download->linked)
        parse_digest(value, download->info.digest);
    else if (strcasecmp(name, "x-repo-commit") == 0)
        parse_digest(value, download->info.commit);
    else if (strcasecmp(name, "retry-after") == 0 && isdigit((unsigned char)*value))
        parse_retry_delay(value, download);
    /* As in `"resolvers";r=0;t=55`: no request remains for 55 seconds. */
    else if (strcasecmp(name, "ratelimit") == 0 && strstr(value, "r=0") && strstr(value, "t="))
        parse_retry_delay(strstr(value, "t=") + 2, download);
    free(name);
    return one * size;
}

static size_t write_body(const char *data, size_t one, size_t size, void *context)
{
    Download *download = context;
    if (download->limit && download->received + size > download->limit)
        return 0;
    const size_t written = fwrite(data, one, size, download->file);
    download->write_failed = written < size;
    download->received += written;
    progress_update(&download->progress, (double)download->received);
    return written;
}

static int poll_caller(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send, curl_off_t sent)
{
    (void)context, (void)to_receive, (void)received, (void)to_send, (void)sent;
    return caller_has_cancelled();
}

/* Without a file, it asks for the headers only. */
static CURLcode perform(const DownloadConfig *config, const char *url, Download *download)
{
    CURL *curl = libcurl.easy_init();
    if (!curl)
        return CURLE_FAILED_INIT;
    download->retry_after = NO_DELAY_GIVEN;
    /* libcurl leaves this header out once a redirect leads to another host. */
    AUTO_FREE char *authorization = config->token ? mem_format("Authorization: Bearer %s", config->token) : NULL;
    struct curl_slist headers = {authorization, NULL};
    libcurl.easy_setopt(curl, CURLOPT_URL, url);
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "ferry");
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, authorization ? &headers : NULL);
    libcurl.easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    libcurl.easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    libcurl.easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, config->answer_seconds);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, download->file ? config->stall_seconds : config->answer_seconds);
    const char *certificates =
        getenv_or("REQUESTS_CA_BUNDLE", getenv_or("CURL_CA_BUNDLE", getenv_or("SSL_CERT_FILE", NULL)));
    if (certificates)
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, certificates);
    if (getenv("SSL_CERT_DIR"))
        libcurl.easy_setopt(curl, CURLOPT_CAPATH, getenv("SSL_CERT_DIR"));
    libcurl.easy_setopt(curl, CURLOPT_NOBODY, (long)!download->file);
    libcurl.easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)download->received);
    libcurl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, read_header);
    libcurl.easy_setopt(curl, CURLOPT_HEADERDATA, download);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, write_body);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, download);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, poll_caller);
    libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    const CURLcode outcome = libcurl.easy_perform(curl);
    curl_off_t size = 0;
    libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &download->info.status);
    libcurl.easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    if (download->info.status == 200 && !download->info.size)
        download->info.size = MAX(size, 0);
    libcurl.easy_cleanup(curl);
    const bool stopped_at_link = outcome == CURLE_WRITE_ERROR && !download->file && download->info.status < 400;
    return stopped_at_link ? CURLE_OK : outcome;
}

static bool fail_download(const char *url, CURLcode outcome, long status, const char *advice, Error *err)
{
    if (status >= 400)
        return fail(err, "%s: the server answers %ld%s", url, status, advice);
    return fail(err, "%s: %s%s", url, libcurl.easy_strerror(outcome), advice);
}

static bool is_temporary(CURLcode outcome, long status)
{
    switch (outcome) {
    case CURLE_HTTP_RETURNED_ERROR:
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

/* Waits as long as the server asks, or else 1, 2, 4, 8 and 8 seconds. False if there is to be no further try. */
static bool await_retry(const DownloadConfig *config, const char *url, const Download *download, CURLcode outcome,
                        int retries)
{
    if (config->single_try || retries == MAX_RETRIES || !is_temporary(outcome, download->info.status))
        return false;
    const int seconds =
        download->retry_after == NO_DELAY_GIVEN ? MIN(1 << retries, MAX_BACKOFF_SECONDS) : download->retry_after;
    Error cause;
    fail_download(url, outcome, download->info.status, "", &cause);
    log_info("%s. Retry %d of %d in %d s.", cause.message, retries + 1, MAX_RETRIES, seconds);
    return caller_sleep(seconds);
}

bool download_head(const DownloadConfig *config, const char *url, DownloadInfo *info, Error *err)
{
    *info = (DownloadInfo){0};
    if (!libcurl_load(err))
        return false;
    Download download;
    CURLcode outcome;
    int retries = 0;
    do {
        download = (Download){0};
        outcome = perform(config, url, &download);
    } while (await_retry(config, url, &download, outcome, retries++));
    *info = download.info;
    if (outcome != CURLE_OK)
        return fail_download(url, outcome, info->status, "", err);
    return info->digest[0] || fail(err, "%s: the server gives no checksum, so the file could not be verified", url);
}

bool download_matches(const DownloadInfo *info, const char *path)
{
    AUTO(input_close) InputFile file = {0};
    Error err;
    if (!path_exists(path) || !input_open(&file, path, &err))
        return false;
    const bool is_blob = strlen(info->digest) == SHA1_TEXT;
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
    is_blob ? sha1_digest(&sha1, SHA1_DIGEST_SIZE, block) : sha256_digest(&sha256, SHA256_DIGEST_SIZE, block);
    char text[DIGEST_TEXT_SIZE] = "";
    for (size_t i = 0; 2 * i < strlen(info->digest); i++)
        snprintf(text + 2 * i, 3, "%02x", block[i]);
    return ok && strcmp(text, info->digest) == 0;
}

static bool restart(Download *download)
{
    download->received = 0;
    return fflush(download->file) == 0 && ftruncate(fileno(download->file), 0) == 0;
}

/* An attempt that gets further than any before it is continued at once, and resets the count of retries. */
static CURLcode receive(const DownloadConfig *config, const char *url, Download *download)
{
    uint64_t furthest = download->received;
    for (int retries = 0; !download->limit || download->received < download->limit;) {
        const bool resumes = download->received > 0;
        CURLcode outcome = perform(config, url, download);
        if (outcome == CURLE_OK && download->received < download->limit)
            outcome = CURLE_PARTIAL_FILE;
        if (resumes && (outcome == CURLE_RANGE_ERROR || download->info.status == 416)) {
            download->write_failed = !restart(download);
            if (download->write_failed)
                return CURLE_WRITE_ERROR;
        } else if (download->received > furthest && is_temporary(outcome, download->info.status)) {
            furthest = download->received;
            retries = 0;
        } else if (!await_retry(config, url, download, outcome, retries++)) {
            return outcome;
        }
    }
    return CURLE_OK;
}

static void log_start(const char *name, uint64_t received, uint64_t size)
{
    const bool large = size >= 1000000;
    if (!size)
        log_info("Downloading %s", name);
    else if (received)
        log_info("Resuming %s at %.1f of %.1f MB", name, (double)received / 1e6, (double)size / 1e6);
    else
        log_info("Downloading %s (%.0f %s)", name, ceil((double)size / (large ? 1e6 : 1e3)), large ? "MB" : "kB");
}

/* Appends what `file`, whose name is `partial`, still lacks. */
static bool download_rest(const DownloadConfig *config, const char *url, const DownloadInfo *info, FILE *file,
                          const char *partial, Error *err)
{
    const off_t received = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : 0;
    Download download = {.file = file, .received = MAX(received, 0), .limit = info->size};
    log_start(strrchr(url, '/') + 1, download.received, info->size);
    download.progress =
        progress_start("Downloading", (double)download.received, config->quiet ? 0 : (double)info->size);
    const CURLcode outcome = receive(config, url, &download);
    progress_finish(&download.progress);
    if (fflush(file) != 0 || download.write_failed)
        return fail(err, "%s: cannot write; make room there, or set HF_HOME to another folder", partial);
    if (outcome != CURLE_OK)
        return fail_download(url, outcome, download.info.status, "; the same command goes on from here", err);
    if (download_matches(info, partial))
        return true;
    unlink(partial);
    return fail(err, "%s: what arrived does not match its checksum; run the command again", url);
}

bool download_fetch(const DownloadConfig *config, const char *url, const DownloadInfo *info, const char *path,
                    Error *err)
{
    if (!path_make_folders(path, err))
        return false;
    AUTO_FREE char *partial = mem_format("%s.%.16s.incomplete", path, info->digest);
    FILE *file = fopen(partial, "abe");
    if (!file)
        return fail_errno(err, "%s: cannot write", partial);
    /* Another process may be fetching the same file. Where locks do not work, the checksum catches the mixture. */
    bool ok = true;
    while (ok && flock(fileno(file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        ok = caller_sleep(0.1) || fail(err, "cancelled");
    if (ok && download_matches(info, path))
        unlink(partial);
    else if (ok)
        ok = download_rest(config, url, info, file, partial, err) &&
             (rename(partial, path) == 0 || fail_errno(err, "%s: cannot give the download its name", path));
    return fclose(file) == 0 ? ok : ok && fail_errno(err, "%s: cannot write", path);
}
