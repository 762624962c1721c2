#include "models/formats/huggingface/hub.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/formats/huggingface/config.h"
#include "models/formats/huggingface/hub_settings.h"

enum { MAX_SMALL_FILE = 4096 };

static const char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

typedef struct Repository {
    const char *name, *revision;
    HubSettings settings;
    char *cache, *reference; /* its folder, and the file there that holds the revision's commit */
    char *snapshot;          /* the commit's folder */
    DownloadInfo offer;      /* the latest */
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

/* To be freed. */
static char *url_of(const Repository *repository, const char *file)
{
    Buffer url = {0};
    buffer_printf(&url, "%s/%s/resolve/", repository->settings.endpoint, repository->name);
    for (const char *at = repository->snapshot ? repository->commit : repository->revision; *at; at++)
        buffer_append(&url, *at == '/' ? span_of("%2F") : (Span){at, 1});
    buffer_printf(&url, "/%s", file);
    return url.data;
}

/* The first answer fixes the commit, so that all files are of one. */
static bool fetch_file(Repository *repository, const char *file, Error *err)
{
    AUTO_FREE char *url = url_of(repository, file);
    const DownloadInfo *offer = &repository->offer;
    const DownloadConfig *connection = &repository->settings.connection;
    if (!download_head(connection, url, &repository->offer, err))
        return false;
    if (!repository->snapshot) {
        if (!offer->commit[0])
            return fail(err, "%s: the server names no commit; check HF_ENDPOINT", url);
        memcpy(repository->commit, offer->commit, sizeof repository->commit);
        repository->snapshot = mem_format("%s/snapshots/%s", repository->cache, repository->commit);
    }
    AUTO_FREE char *path = mem_format("%s/%s", repository->snapshot, file);
    return download_matches(offer, path) || download_fetch(connection, url, offer, path, err);
}

static bool was_missing(const Repository *repository)
{
    return repository->offer.status == 404;
}

static bool fetch_weights(Repository *repository, Error *err)
{
    if (fetch_file(repository, HF_SAFETENSORS, err) ||
        (was_missing(repository) && fetch_file(repository, HF_PICKLE, err)))
        return true;
    return was_missing(repository) && fail(err, "%s: " HF_NO_WEIGHTS, repository->name);
}

static bool fetch_files(Repository *repository, const char *const *files, bool optional, Error *err)
{
    for (; *files; files++)
        if (!fetch_file(repository, *files, err) && !(optional && was_missing(repository)))
            return false;
    return true;
}

static bool fetch_rest(Repository *repository, Error *err)
{
    static const char *const configs[] = {HF_TOKENIZER_CONFIG, HF_GENERATION_CONFIG, NULL};
    const Family *family = hf_family_of_folder(repository->snapshot, repository->name, err);
    if (!family || !fetch_files(repository, family->tokenizer_files, false, err) ||
        !fetch_files(repository, configs, true, err) || !fetch_files(repository, family->optional_files, true, err))
        return false;
    return fetch_weights(repository, err) && path_make_folders(repository->reference, err) &&
           file_write_whole(repository->reference, span_of(repository->commit), err);
}

/* The folder of the revision's files, to be freed, or NULL unless the cache has them down to the weights. */
static char *find_cached(const Repository *repository)
{
    AUTO(buffer_free) Buffer text = {0};
    const bool read = path_exists(repository->reference) &&
                      file_read_whole(repository->reference, MAX_SMALL_FILE, &text, &(Error){0});
    const char *line = read ? buffer_span(&text).data : "";
    AUTO_FREE char *commit = mem_format("%.*s", (int)strcspn(line, "\r\n"), line);
    AUTO_FREE char *folder =
        mem_format("%s/snapshots/%s", repository->cache, is_plain_name(commit) ? commit : repository->revision);
    return path_exists_with(folder, "/" HF_SAFETENSORS) || path_exists_with(folder, "/" HF_PICKLE) ? mem_strdup(folder)
                                                                                                   : NULL;
}

/* Adds the cause to the error of the first request. */
static void explain_refusal(const Repository *repository, Error *err)
{
    const long status = repository->offer.status;
    if (status == 404 && strcmp(repository->revision, "main") != 0)
        error_prefix(err, "%s is no model on the hub, or has no -revision %s", repository->name, repository->revision);
    else if (status == 403)
        error_prefix(err, "%s: the hub refuses access (a gated model needs its terms accepted, and HF_TOKEN)",
                     repository->name);
    else if (status == 401 || status == 404)
        error_prefix(err, "%s is no folder, nor a model that the hub gives out (a private one needs HF_TOKEN)",
                     repository->name);
}

/* Returns the folder of the files, to be freed. A hub that fails is not waited for if the cache has a copy. */
static char *fetch_all(Repository *repository, Error *err)
{
    char *cached = find_cached(repository);
    if (repository->settings.offline) {
        if (!cached)
            error_set(err, ERROR_FAILED, "%s: is not in %s, and HF_HUB_OFFLINE forbids a download", repository->name,
                      repository->cache);
        return cached;
    }
    repository->settings.connection.single_try = cached != NULL;
    const bool found = fetch_file(repository, HF_CONFIG, err);
    repository->settings.connection.single_try = false;
    if (!found && cached && !was_missing(repository)) {
        log_warning("%s. Using the copy in %s.", err->message, repository->cache);
        return cached;
    }
    free(cached);
    if (!found)
        explain_refusal(repository, err);
    return found && fetch_rest(repository, err) ? mem_strdup(repository->snapshot) : NULL;
}

char *hub_fetch(const char *name, const char *revision, Error *err)
{
    REQUIRE(hub_is_name(name));
    if (!is_revision(revision)) {
        error_set(err, ERROR_USAGE, "-revision %s is no branch, tag or commit, nor a pull request such as refs/pr/3",
                  revision);
        return NULL;
    }
    Repository repository = {name, revision, hub_settings_read()};
    const int owner = (int)name_size(name);
    repository.cache = mem_format("%s/models--%.*s--%s", repository.settings.cache, owner, name, name + owner + 1);
    repository.reference = mem_format("%s/refs/%s", repository.cache, revision);
    char *folder = fetch_all(&repository, err);
    free(repository.snapshot);
    free(repository.reference);
    free(repository.cache);
    hub_settings_free(&repository.settings);
    return folder;
}
