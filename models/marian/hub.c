#include "models/marian/hub.h"

#include "core/log.h"
#include "core/memory.h"
#include "data/download.h"
#include "data/file.h"
#include "models/marian/description.h"

#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_TIMEOUT = 10, MAX_SMALL_FILE = 4096 };

static const char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

typedef struct Repository {
    const char *name, *revision;
    Connection connection;
    char *cache, *reference; /* its folder, and the file there that holds the revision's commit */
    char *snapshot;          /* the commit's folder */
    Offer offer;             /* the latest */
    char commit[DIGEST_TEXT_SIZE];
} Repository;

/* The size of the name that `text` begins with, or 0. Names go into URLs and paths as they are. */
static size_t name_size(const char *text)
{
    return text[0] == '.' ? 0 : strspn(text, name_letters);
}

static bool is_plain_name(const char *text)
{
    return name_size(text) && !text[name_size(text)];
}

/* Plain names with slashes between them, as in refs/pr/3. */
static bool is_revision(const char *text)
{
    while (name_size(text) && text[name_size(text)] == '/')
        text += name_size(text) + 1;
    return is_plain_name(text);
}

bool hub_is_name(const char *name)
{
    const size_t owner = name_size(name);
    return owner && name[owner] == '/' && is_plain_name(name + owner + 1);
}

static const char *variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static bool is_on(const char *name)
{
    const char *value = variable(name, "");
    return !strcmp(value, "1") || !strcasecmp(value, "true") || !strcasecmp(value, "yes") || !strcasecmp(value, "on");
}

static long timeout_of(const char *name)
{
    const long seconds = strtol(variable(name, ""), NULL, 10);
    return seconds > 0 ? seconds : DEFAULT_TIMEOUT;
}

/* What the variable names, or else `name` in the client's home. To be freed. */
static char *place_of(const char *own_variable, const char *name)
{
    if (variable(own_variable, NULL))
        return mem_strdup(getenv(own_variable));
    if (variable("HF_HOME", NULL))
        return mem_format("%s/%s", getenv("HF_HOME"), name);
    if (variable("XDG_CACHE_HOME", NULL))
        return mem_format("%s/huggingface/%s", getenv("XDG_CACHE_HOME"), name);
    return mem_format("%s/.cache/huggingface/%s", variable("HOME", "."), name);
}

/* The first line of a small file, to be freed; empty if there is none. */
static char *first_line(const char *path)
{
    Buffer text = {0};
    const bool read = path_exists(path) && file_read_whole(path, MAX_SMALL_FILE, &text, &(Error){0});
    const char *all = read ? buffer_span(&text).data : "";
    char *line = mem_format("%.*s", (int)strcspn(all, "\r\n"), all);
    buffer_free(&text);
    return line;
}

static char *find_token(void)
{
    char *path = place_of("HF_TOKEN_PATH", "token");
    char *token = variable("HF_TOKEN", NULL) ? mem_strdup(getenv("HF_TOKEN")) : first_line(path);
    token[is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") ? 0 : strcspn(token, " \r\n")] = '\0';
    free(path);
    return token;
}

/* To be freed. */
static char *url_of(const Repository *repository, const char *file)
{
    Span endpoint = span_of(variable("HF_ENDPOINT", "https://huggingface.co"));
    endpoint.size -= endpoint.data[endpoint.size - 1] == '/';
    Buffer url = {0};
    buffer_printf(&url, "%.*s/%s/resolve/", SPAN_ARGS(endpoint), repository->name);
    for (const char *at = repository->snapshot ? repository->commit : repository->revision; *at; at++)
        buffer_append(&url, *at == '/' ? span_of("%2F") : (Span){at, 1});
    buffer_printf(&url, "/%s", file);
    return url.data;
}

/* The first answer fixes the commit, so that all files are of one. */
static bool fetch_file(Repository *repository, const char *file, Error *err)
{
    char *url = url_of(repository, file);
    const Offer *offer = &repository->offer;
    bool ok = download_ask(&repository->connection, url, &repository->offer, err);
    if (ok && !repository->snapshot) {
        ok = offer->commit[0] || fail(err, "%s: the server names no commit; check HF_ENDPOINT", url);
        memcpy(repository->commit, offer->commit, sizeof repository->commit);
        repository->snapshot = mem_format("%s/snapshots/%s", repository->cache, repository->commit);
    }
    if (ok) {
        char *path = mem_format("%s/%s", repository->snapshot, file);
        ok = download_matches(offer, path) || download_fetch(&repository->connection, url, offer, path, err);
        free(path);
    }
    free(url);
    return ok;
}

/* Some mirrors say 403 for a file that they lack. */
static bool was_missing(const Repository *repository)
{
    return repository->offer.status == 404 || repository->offer.status == 403;
}

static bool fetch_weights(Repository *repository, Error *err)
{
    if (fetch_file(repository, MARIAN_SAFETENSORS, err) ||
        (was_missing(repository) && fetch_file(repository, MARIAN_PICKLE, err)))
        return true;
    return repository->offer.status == 404 && fail(err, "%s: " MARIAN_NO_WEIGHTS, repository->name);
}

static bool fetch_rest(Repository *repository, Error *err)
{
    static const char *const needed[] = {MARIAN_SOURCE_PIECES, MARIAN_TARGET_PIECES, MARIAN_VOCAB};
    static const char *const optional[] = {MARIAN_TOKENIZER_CONFIG, MARIAN_GENERATION_CONFIG, MARIAN_TARGET_VOCAB};
    if (!description_check_architecture(repository->snapshot, repository->name, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!fetch_file(repository, needed[i], err))
            return false;
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (!fetch_file(repository, optional[i], err) && !was_missing(repository))
            return false;
    return fetch_weights(repository, err) && path_make_folders(repository->reference, err) &&
           file_write_whole(repository->reference, span_of(repository->commit), err);
}

static bool find_cached(Repository *repository)
{
    char *commit = first_line(repository->reference);
    repository->snapshot =
        mem_format("%s/snapshots/%s", repository->cache, is_plain_name(commit) ? commit : repository->revision);
    free(commit);
    return path_exists(repository->snapshot);
}

static bool fetch_all(Repository *repository, Error *err)
{
    if (is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE"))
        return find_cached(repository) || fail(err, "%s: is not in %s, and HF_HUB_OFFLINE forbids a download",
                                               repository->name, repository->cache);
    if (fetch_file(repository, MARIAN_CONFIG, err))
        return fetch_rest(repository, err);
    const long status = repository->offer.status;
    if (status == 404 && strcmp(repository->revision, "main") != 0)
        return fail_within(err, "%s is no model on the hub, or has no -revision %s", repository->name,
                           repository->revision);
    if (status == 401 || was_missing(repository))
        return fail_within(err, "%s is no folder, nor a model that the hub gives out (a private one needs HF_TOKEN)",
                           repository->name);
    if (repository->snapshot || !find_cached(repository))
        return false;
    log_warning("%s. Using the copy in %s.", err->message, repository->cache);
    return true;
}

char *hub_fetch(const char *name, const char *revision, Error *err)
{
    REQUIRE(hub_is_name(name));
    if (!is_revision(revision)) {
        error_set(err, ERROR_USAGE, "-revision %s is no branch, tag or commit, nor a pull request such as refs/pr/3",
                  revision);
        return NULL;
    }
    char *token = find_token(), *cache = place_of("HF_HUB_CACHE", "hub");
    const int owner = (int)name_size(name);
    Repository repository = {name,
                             revision,
                             {*token ? token : NULL, timeout_of("HF_HUB_ETAG_TIMEOUT"),
                              timeout_of("HF_HUB_DOWNLOAD_TIMEOUT"), is_on("HF_HUB_DISABLE_PROGRESS_BARS")},
                             mem_format("%s/models--%.*s--%s", cache, owner, name, name + owner + 1)};
    repository.reference = mem_format("%s/refs/%s", repository.cache, revision);
    if (!fetch_all(&repository, err)) {
        free(repository.snapshot);
        repository.snapshot = NULL;
    }
    free(repository.reference);
    free(repository.cache);
    free(cache);
    free(token);
    return repository.snapshot;
}
