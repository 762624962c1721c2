#include "models/formats/huggingface/hub.h"

#include "core/base/log.h"
#include "core/base/span.h"
#include "core/io/file.h"
#include "models/formats/huggingface/config.h"
#include "models/formats/huggingface/hub_settings.h"
#include "models/formats/huggingface/weights.h"

#define ADDRESS_PREFIX "hf:"
#define DEFAULT_REVISION "main"
#define MODEL_CARD "README.md"

enum { MAX_SMALL_FILE = 4096, MAX_MODEL_CARD = 1 << 24 };

typedef struct Repository {
    const char *name, *revision;
    HubSettings settings;
    char *cache, *reference; /* its folder, and the file there that holds the revision's commit */
    char *snapshot;          /* the commit's folder */
    DownloadInfo offer;      /* the latest */
    char commit[DIGEST_TEXT_SIZE];
} Repository;

/* Plain names with slashes between them, as in refs/pr/3. */
static bool is_revision(const char *text)
{
    while (hf_name_size(text) && text[hf_name_size(text)] == '/')
        text += hf_name_size(text) + 1;
    return hf_is_plain_name(text);
}

bool hub_is_name(const char *name)
{
    const size_t owner = hf_name_size(name);
    return owner && name[owner] == '/' && hf_is_plain_name(name + owner + 1);
}

bool hub_is_address(const char *path)
{
    return span_starts_with(span_of(path), ADDRESS_PREFIX) && !path_exists(path);
}

bool hub_address_parse(const char *text, HubAddress *address, Error *err)
{
    const char *name = text + strlen(ADDRESS_PREFIX), *at = strchr(name, '@');
    address->name = mem_format("%.*s", (int)strcspn(name, "@"), name);
    address->revision = at ? mem_strdup(at + 1) : NULL;
    return (hub_is_name(address->name) && (!at || is_revision(address->revision))) ||
           fail_usage(err,
                      "%s: a model on the hub is hf:OWNER/MODEL, as in hf:google-t5/t5-small, and then perhaps "
                      "@REVISION",
                      text);
}

void hub_address_free(HubAddress *address)
{
    free(address->name);
    free(address->revision);
}

uint64_t hub_address_hash(const char *text)
{
    Span address = span_of(text);
    span_drop_suffix(&address, "@" DEFAULT_REVISION);
    return span_hash(address, 0) | 1;
}

/* The revision may be NULL. */
static Repository repository_open(const char *name, const char *revision)
{
    Repository repository = {name, revision ? revision : DEFAULT_REVISION, hub_settings_read()};
    const int owner = (int)hf_name_size(name);
    repository.cache = mem_format("%s/models--%.*s--%s", repository.settings.cache, owner, name, name + owner + 1);
    repository.reference = mem_format("%s/refs/%s", repository.cache, repository.revision);
    return repository;
}

static void repository_close(Repository *repository)
{
    free(repository->snapshot);
    free(repository->reference);
    free(repository->cache);
    hub_settings_free(&repository->settings);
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
    const char *const *name = hf_weights_names;
    for (; *name && !fetch_file(repository, *name, err); name++)
        if (!was_missing(repository))
            return false;
    if (!*name)
        return fail(err, "%s: " HF_NO_WEIGHTS, repository->name);
    AUTO_PTR(vocab_free) Vocab *files = hf_weights_list(repository->snapshot, *name, err);
    bool ok = files != NULL;
    for (int32_t i = 0; ok && i < vocab_size(files); i++) {
        AUTO_FREE char *file = mem_format("%.*s", SPAN_ARGS(vocab_token(files, i)));
        ok = strcmp(file, *name) == 0 || fetch_file(repository, file, err);
    }
    return ok;
}

/* Skips those that the hub lacks. Reading the configuration shows whether they were needed. */
static bool fetch_files(Repository *repository, const char *const *files, Error *err)
{
    for (; *files; files++)
        if (!fetch_file(repository, *files, err) && !was_missing(repository))
            return false;
    return true;
}

/* The commit that the cache has for the revision, which may itself be one. To be freed. */
static char *cached_commit(const Repository *repository)
{
    AUTO(buffer_free) Buffer text = {0};
    const bool read = path_exists(repository->reference) &&
                      file_read_whole(repository->reference, MAX_SMALL_FILE, &text, &(Error){0});
    const char *line = read ? buffer_span(&text).data : "";
    AUTO_FREE char *commit = mem_format("%.*s", (int)strcspn(line, "\r\n"), line);
    return mem_strdup(hf_is_plain_name(commit) ? commit : repository->revision);
}

/* An empty file that marks a snapshot as fetched whole. The Python client may have left out optional files, so only
 * this shows that a missing one is not on the hub either. To be freed. */
static char *marker_of(const Repository *repository, const char *snapshot)
{
    return mem_format("%s/.ferry/%s", repository->cache, path_name(snapshot));
}

/* The model card begins with YAML between two lines of dashes. */
static void log_licence(const Repository *repository)
{
    AUTO_FREE char *path = mem_format("%s/" MODEL_CARD, repository->snapshot);
    AUTO(buffer_free) Buffer card = {0};
    Span rest = path_exists(path) && file_read_whole(path, MAX_MODEL_CARD, &card, &(Error){0}) ? buffer_span(&card)
                                                                                               : span_of("");
    Span licence = {0};
    for (int rules = 0; rest.size && rules < 2 && !licence.size;) {
        Span line = span_cut(&rest, "\n");
        rules += span_starts_with(line, "---");
        if (rules != 1 || !span_drop_prefix(&line, "license:"))
            continue;
        licence = span_trimmed(line);
        if (!licence.size && span_drop_prefix(&rest, "- ")) /* a list */
            licence = span_trimmed(span_cut(&rest, "\n"));
    }
    if (!licence.size)
        licence = span_of("not stated");
    log_info("The licence of %s is %.*s; see %s/%s", repository->name, (int)MIN(licence.size, 100), licence.data,
             repository->settings.endpoint, repository->name);
}

/* A cache that has all the files already may be read-only. */
static bool record_snapshot(const Repository *repository, Error *err)
{
    AUTO_FREE char *marker = marker_of(repository, repository->snapshot), *commit = cached_commit(repository);
    if (!path_exists(marker)) {
        log_licence(repository);
        (void)(path_make_folders(marker, &(Error){0}) && file_write_whole(marker, span_of(""), &(Error){0}));
    }
    return strcmp(commit, repository->commit) == 0 ||
           (path_make_folders(repository->reference, err) &&
            file_write_whole(repository->reference, span_of(repository->commit), err));
}

static bool check_config(const Repository *repository, const Family *family, Error *err)
{
    ModelHeader header = {0};
    const bool ok = hf_config_read(family, repository->snapshot, &header, err);
    codec_free((Codec *)header.codec);
    return ok || fail_within(err, "%s", repository->name);
}

static bool fetch_rest(Repository *repository, Error *err)
{
    static const char *const optional[] = {HF_TOKENIZER_CONFIG, HF_GENERATION_CONFIG, MODEL_CARD, NULL};
    const Family *family = hf_family_of_folder(repository->snapshot, repository->name, err);
    return family && fetch_files(repository, family->tokenizer_files, err) && fetch_files(repository, optional, err) &&
           fetch_files(repository, family->optional_files, err) && check_config(repository, family, err) &&
           fetch_weights(repository, err) && record_snapshot(repository, err);
}

/* Whether it has every file that a model needs. tokenizer.json can stand in for a SentencePiece model. */
static bool is_complete(const char *folder)
{
    Error ignored;
    const char *name = hf_weights_find(folder);
    const Family *family = name ? hf_family_of_folder(folder, folder, &ignored) : NULL;
    AUTO_PTR(vocab_free) Vocab *files = family ? hf_weights_list(folder, name, &ignored) : NULL;
    if (!files)
        return false;
    for (const char *const *file = family->tokenizer_files; *file; file++)
        if (!span_ends_with(span_of(*file), ".model") || !hf_has_file(folder, HF_FAST_TOKENIZER))
            vocab_add(files, span_of(*file));
    for (int32_t i = 0; i < vocab_size(files); i++) {
        AUTO_FREE char *path = mem_format("%s/%.*s", folder, SPAN_ARGS(vocab_token(files, i)));
        if (!path_exists(path))
            return false;
    }
    return true;
}

/* The folder of the revision's files, to be freed, or NULL unless it is complete. */
static char *find_cached(const Repository *repository)
{
    AUTO_FREE char *commit = cached_commit(repository);
    AUTO_FREE char *folder = mem_format("%s/snapshots/%s", repository->cache, commit);
    return is_complete(folder) ? mem_strdup(folder) : NULL;
}

static bool is_adapter(const Repository *repository)
{
    AUTO_FREE char *url = url_of(repository, HF_ADAPTER_CONFIG);
    return download_head(&repository->settings.connection, url, &(DownloadInfo){0}, &(Error){0});
}

/* Adds the cause to the error of the first request. */
static void explain_refusal(const Repository *repository, Error *err)
{
    const long status = repository->offer.status;
    if (status == 404 && is_adapter(repository))
        error_set(err, ERROR_FAILED, "%s: " HF_IS_ADAPTER, repository->name);
    else if (status == 404 && strcmp(repository->revision, DEFAULT_REVISION) != 0)
        error_prefix(err, "%s is no model on the hub, or has no revision %s", repository->name, repository->revision);
    else if (status == 403)
        error_prefix(err, "%s: the hub refuses access (a gated model needs its terms accepted, and HF_TOKEN)",
                     repository->name);
    else if (status == 401 || status == 404)
        error_prefix(err, "%s is no model that the hub gives out (a private one needs HF_TOKEN)", repository->name);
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
    AUTO(repository_close) Repository repository = repository_open(name, revision);
    return fetch_all(&repository, err);
}

char *hub_locate(const char *address, Error *err)
{
    AUTO(hub_address_free) HubAddress parsed = {0};
    if (!hub_address_parse(address, &parsed, err))
        return NULL;
    AUTO(repository_close) Repository repository = repository_open(parsed.name, parsed.revision);
    AUTO_FREE char *cached = find_cached(&repository), *marker = cached ? marker_of(&repository, cached) : NULL;
    return marker && path_exists(marker) ? mem_strdup(cached) : fetch_all(&repository, err);
}

char *hub_find_cached(const char *address)
{
    AUTO(hub_address_free) HubAddress parsed = {0};
    if (!hub_address_parse(address, &parsed, &(Error){0}))
        return NULL;
    AUTO(repository_close) Repository repository = repository_open(parsed.name, parsed.revision);
    return find_cached(&repository);
}
