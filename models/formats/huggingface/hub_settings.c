#include "models/formats/huggingface/hub_settings.h"

#include "core/base/environment.h"
#include "core/base/memory.h"
#include "core/io/file.h"

#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT = 10, MAX_TOKEN_FILE = 1 << 16 };

#define SPACES " \t\r\n"

static bool is_true(const char *value)
{
    return !strcmp(value, "1") || !strcasecmp(value, "true") || !strcasecmp(value, "yes") || !strcasecmp(value, "on");
}

static long timeout_of(const char *name)
{
    const long seconds = strtol(getenv_or(name, ""), NULL, 10);
    return seconds > 0 ? seconds : DEFAULT_TIMEOUT;
}

/* The size of the ~ or ~USER that `path` begins with, whose folder is appended; or 0. */
static size_t expand_home(const char *path, Buffer *expanded)
{
    if (path[0] != '~')
        return 0;
    const size_t size = strcspn(path, "/");
    AUTO_FREE char *name = mem_format("%.*s", (int)size - 1, path + 1);
    const struct passwd *user = *name ? getpwnam(name) : getpwuid(getuid());
    const char *home = user ? user->pw_dir : NULL;
    if (!*name)
        home = getenv_or("HOME", home);
    if (home)
        buffer_append(expanded, span_of(home));
    return home ? size : 0;
}

/* The size of the $NAME or ${NAME} that `text` begins with, whose value is appended; or 0. */
static size_t expand_variable(const char *text, Buffer *expanded)
{
    if (text[0] != '$')
        return 0;
    const bool braced = text[1] == '{';
    const char *start = text + 1 + braced;
    const size_t size = strspn(start, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    AUTO_FREE char *name = mem_format("%.*s", (int)size, start);
    const char *value = !braced || start[size] == '}' ? getenv(name) : NULL;
    if (value)
        buffer_append(expanded, span_of(value));
    return value ? 1 + size + (braced ? 2 : 0) : 0;
}

/* As Python's expanduser and expandvars, since a notebook or a Dockerfile sets variables with no shell to do it. */
static char *expand(const char *path)
{
    AUTO(buffer_free) Buffer expanded = {0};
    for (path += expand_home(path, &expanded); *path;) {
        const size_t size = expand_variable(path, &expanded);
        if (!size)
            buffer_append_byte(&expanded, *path);
        path += MAX(size, 1);
    }
    return mem_format("%.*s", SPAN_ARGS(buffer_span(&expanded)));
}

/* `given`, unless it is NULL, or else `name` in the client's home. To be freed. */
static char *place_of(const char *given, const char *name)
{
    const char *home = getenv_or("HF_HOME", NULL);
    AUTO_FREE char *usual = home ? mem_format("%s/%s", home, name)
                                 : mem_format("%s/huggingface/%s", getenv_or("XDG_CACHE_HOME", "~/.cache"), name);
    return expand(given ? given : usual);
}

/* To be freed; NULL if there is none. */
static char *first_word(const char *text)
{
    text += strspn(text, SPACES);
    return *text ? mem_format("%.*s", (int)strcspn(text, SPACES), text) : NULL;
}

static char *find_token(void)
{
    if (is_true(getenv_or("HF_HUB_DISABLE_IMPLICIT_TOKEN", "")))
        return NULL;
    char *token = first_word(getenv_or("HF_TOKEN", getenv_or("HUGGING_FACE_HUB_TOKEN", "")));
    AUTO_FREE char *path = place_of(getenv_or("HF_TOKEN_PATH", NULL), "token");
    AUTO(buffer_free) Buffer text = {0};
    if (!token && path_exists(path) && file_read_whole(path, MAX_TOKEN_FILE, &text, &(Error){0}))
        token = first_word(buffer_span(&text).data);
    return token;
}

HubSettings hub_settings_read(void)
{
    Span endpoint = span_of(getenv_or("HF_ENDPOINT", "https://huggingface.co"));
    while (endpoint.size && endpoint.data[endpoint.size - 1] == '/')
        endpoint.size--;
    return (HubSettings){
        .endpoint = mem_format("%.*s", SPAN_ARGS(endpoint)),
        .cache = place_of(getenv_or("HF_HUB_CACHE", getenv_or("HUGGINGFACE_HUB_CACHE", NULL)), "hub"),
        .offline = is_true(getenv_or("HF_HUB_OFFLINE", getenv_or("TRANSFORMERS_OFFLINE", ""))),
        .connection = {.token = find_token(),
                       .answer_seconds = timeout_of("HF_HUB_ETAG_TIMEOUT"),
                       .stall_seconds = timeout_of("HF_HUB_DOWNLOAD_TIMEOUT"),
                       .quiet = is_true(getenv_or("HF_HUB_DISABLE_PROGRESS_BARS", ""))},
    };
}

void hub_settings_free(HubSettings *settings)
{
    free(settings->endpoint);
    free(settings->cache);
    free(settings->connection.token);
}
