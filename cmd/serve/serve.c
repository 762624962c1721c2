#include "cmd/serve/serve.h"

#include "cmd/command.h"
#include "cmd/options/groups/stop.h"
#include "cmd/serve/hosting.h"
#include "cmd/serve/server.h"
#include "core/base/span.h"
#include "core/base/words.h"
#include "core/io/file.h"

typedef struct Settings {
    ServerConfig server;
    const char *model_config, *token_file;
    const char *idle_timeout, *max_wait, *load_window, *download_lifetime;
    StringList hosts, origins;
    bool open_languages;
    CloudWatchOptions cloudwatch;
    ModelOptions model;
} Settings;

#define DEFAULT_MODEL_CONFIG "./available_models/conf.json"
#define OWN(member) FIELD(Settings, member)

static const Option server_options[] = {
    {"model_config", OWN(model_config), NULL,
     "in place of -model, OpenNMT-py's conf.json; so is any -config whose name does not end in .yaml or .yml",
     .path = READS},
    {"ip", OWN(server.address), "127.0.0.1", "the address to listen on; 0.0.0.0 for all"},
    {"port", OWN(server.port), "5000", "the port; 0 for any that is free", .max = 65535},
    {"url_root", OWN(server.url_root), "/translator", "the routes answer under this path, as well as without it"},
    {"token_file", OWN(token_file), NULL, "holds the bearer token that clients must send; or set " TOKEN_VARIABLE,
     .path = READS},
    {"open_languages", OWN(open_languages), NULL,
     "answer /languages and /frontend/settings without the token, as Mastodon and Weblate need"},
    {"allow_host", OWN(hosts), NULL, "names by which browsers and proxies may call this server, besides localhost",
     .adds_up = true},
    {"allow_origin", OWN(origins), NULL,
     "other sites whose pages may call this server, such as https://example.org; or *", .adds_up = true},
    {"public_url", OWN(server.public_url), NULL,
     "where clients reach this server through a proxy, for the addresses of translated files"},
    {"debug", REFUSED(OPT_FLAG), NULL, "it would log users' text; /metrics shows what the server is doing",
     .aliases = "d"},
    {0},
};

static const Option limit_options[] = {
    {"max_body", OWN(server.http.max_body), "1048576", "most bytes in a request", .min = 1, .max = 1 << 30},
    {"max_upload", OWN(server.http.max_upload), "104857600", "most bytes in a document", .min = 1, .max = 1 << 30},
    {"max_files", OWN(server.http.max_files), "4", "most documents in hand at once", .min = 1},
    {"max_downloads", OWN(server.max_downloads), "268435456", "most bytes of translated files kept for /download_file",
     .min = SMALLEST_DOWNLOAD},
    {"download_lifetime", OWN(download_lifetime), "30m", "how long such a file is kept"},
    {"max_sentences", OWN(server.max_sentences), "50000", "most items or lines in a request", .min = 1},
    {"max_queue", OWN(server.max_queue), "256", "most requests in hand, beyond one for each place in a batch",
     .min = 1},
    {"max_wait", OWN(max_wait), "30s", "refuse a request that the others would hold up for longer than this"},
    {"max_connections", OWN(server.http.max_connections), "512", "most open connections", .min = 1, .max = 1 << 20},
    {"idle_timeout", OWN(idle_timeout), "75s",
     "the time that a client has to begin a request, to send its body, and to read the reply"},
    {"load_window", OWN(load_window), "30s", "the time over which ferry_load averages the work offered"},
    {0},
};

static bool read_time(const char *option, const char *text, double *seconds, Error *err)
{
    return duration_parse(option, text, seconds, err) &&
           (*seconds >= 1e-3 || fail_usage(err, "-%s must be 0.001s or more", option));
}

/* With one slash before it and none after it; or empty. */
static char *normalize_root(const char *root)
{
    Span name = span_of(root ? root + strspn(root, "./") : "");
    while (name.size > 0 && name.data[name.size - 1] == '/')
        name.size--;
    return mem_format("%s%.*s", name.size ? "/" : "", SPAN_ARGS(name));
}

static bool check_addresses(const Settings *settings, Error *err)
{
    const char *url = settings->server.public_url;
    if (url && !span_starts_with(span_of(url), "http://") && !span_starts_with(span_of(url), "https://"))
        return fail_usage(err, "-public_url %s: give an address such as https://example.org/translate", url);
    for (int i = 0; i < settings->origins.count; i++) {
        const char *origin = settings->origins.items[i], *host = strstr(origin, "://");
        if (strcmp(origin, "*") != 0 && (!host || strpbrk(host + strlen("://"), "/*")))
            return fail_usage(
                err, "-allow_origin %s: give a scheme and a host with no path, such as https://example.org", origin);
    }
    return true;
}

static bool run(void *values, const Arguments *arguments, Error *err)
{
    Settings *settings = values;
    ServerConfig *config = &settings->server;
    if (!config->address)
        return fail_usage(err, "-ip is empty; give 127.0.0.1 for this machine alone, or 0.0.0.0 for all");
    if (!settings->model_config && settings->model.translator.models.count == 0)
        return fail_usage(err, "-model_config is empty; name a file, or give -model");
    if (!read_time("idle_timeout", settings->idle_timeout, &config->http.idle_seconds, err) ||
        !read_time("max_wait", settings->max_wait, &config->max_wait, err) ||
        !read_time("load_window", settings->load_window, &config->load_window, err) ||
        !read_time("download_lifetime", settings->download_lifetime, &config->download_lifetime, err) ||
        !check_addresses(settings, err))
        return false;
    /* Before there are threads to race for it. */
    json_object_seed(0);
    AUTO_FREE char *root = normalize_root(config->url_root);
    config->url_root = root;
    AUTO(catalog_free) Catalog catalog = {0};
    AUTO(pair_table_free) PairTable pairs = {0};
    Guard guard = {.hosts = settings->hosts, .origins = settings->origins, .open_languages = settings->open_languages};
    AUTO(cloudwatch_close) CloudWatch cloudwatch = {-1};
    bool ok = catalog_read(&catalog, settings->model_config, &settings->model, arguments, err) &&
              guard_read_token(&guard, settings->token_file, err) &&
              cloudwatch_open(&cloudwatch, &settings->cloudwatch, arguments, err);
    if (ok) {
        pair_table_read(&pairs, &catalog);
        ok = server_run(&(Server){config, &catalog, &pairs, &guard, &cloudwatch}, err);
    }
    buffer_free(&guard.token);
    return ok;
}

static const OptionGroup groups[] = {
    {"Server", server_options, 0},
    {"Limits", limit_options, 0},
    {"CloudWatch", cloudwatch_options, offsetof(Settings, cloudwatch)},
    MODEL_GROUPS(offsetof(Settings, model)),
    {0},
};

const Command serve_command = {
    .name = "serve",
    .onmt_name = "onmt_server",
    .summary = "translate over HTTP, with the APIs of OpenNMT-py and LibreTranslate, and a page",
    .groups = groups,
    .settings_size = sizeof(Settings),
    .run = run,
    .replaces_required = "model_config",
};

static Span option_name(const char *word)
{
    const size_t dashes = strspn(word, "-");
    return (Span){word + dashes, dashes ? strcspn(word + dashes, "=") : 0};
}

static bool is_yaml(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && words_find(".yaml .yml", span_of(dot)) >= 0;
}

/* To every other command, -config is a file of options. To onmt_server it lists the models: as --config or -c in
 * release 1.2, and as --model_config or -m in 3.5. */
static void rewrite_config_option(Argv *line, int count, char *const *words)
{
    bool names_models = false;
    for (int i = 0; i < count; i++) {
        const Span name = option_name(words[i]);
        const char *rest = name.data + name.size, *value = *rest ? rest + 1 : i + 1 < count ? words[i + 1] : "";
        const bool is_list = words_find("config c m", name) >= 0 && !is_yaml(value);
        argv_add(line, is_list ? mem_format("-model_config%s", rest) : mem_strdup(words[i]));
        names_models |= words_find("config c m model models model_config", name) >= 0;
    }
    if (!names_models && path_exists(DEFAULT_MODEL_CONFIG))
        argv_add(line, mem_strdup("-model_config=" DEFAULT_MODEL_CONFIG));
}

bool serve_launch(int count, char *const *words, Error *err)
{
    AUTO(argv_free) Argv line = {0};
    if (count > 0 || !hosting_is_present())
        rewrite_config_option(&line, count, words);
    else if (!hosting_plan(&line, err))
        return false;
    return command_run(&serve_command, line.count, line.items, err);
}
