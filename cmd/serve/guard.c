#include "cmd/serve/guard.h"

#include "data/text/lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { LARGEST_TOKEN = 4096 };

bool guard_read_token(Guard *guard, const char *path, Error *err)
{
    Buffer *token = &guard->token;
    const char *variable = getenv(TOKEN_VARIABLE);
    if (!path && !variable)
        return true;
    if (!path)
        buffer_append(token, span_of(variable));
    else if (!lines_read_whole(path, &(ReadOptions){.raw = true}, LARGEST_TOKEN, token, err))
        return false;
    while (token->size > 0 && isspace((unsigned char)token->data[token->size - 1]))
        buffer_truncate(token, token->size - 1);
    /* An empty token is more likely a secret that failed to arrive than a request for no token. */
    bool is_valid = token->size > 0;
    for (size_t i = 0; i < token->size; i++)
        is_valid &= token->data[i] > ' ' && token->data[i] <= '~';
    return is_valid || fail_usage(err, "%s: a token is one word of ASCII, such as \"openssl rand -hex 16\" prints",
                                  path ? path : TOKEN_VARIABLE);
}

static bool starts_in_any_case(const char *text, const char *start)
{
    return text && strncasecmp(text, start, strlen(start)) == 0;
}

bool guard_same_secret(Span secret, Span given)
{
    volatile size_t difference = given.size ^ secret.size;
    for (size_t i = 0; i < given.size; i++)
        difference |= (unsigned char)(given.data[i] ^ secret.data[i % secret.size]);
    return difference == 0;
}

bool guard_has_token(const Guard *guard, const HttpRequest *request, const char *key)
{
    const Span token = buffer_span(&guard->token);
    const char *header = http_header(request, "Authorization");
    return token.size == 0 || (key && guard_same_secret(token, span_of(key))) ||
           (starts_in_any_case(header, "Bearer ") && guard_same_secret(token, span_of(header + strlen("Bearer "))));
}

const char *guard_allowed_origin(const Guard *guard, const HttpRequest *request)
{
    const char *origin = http_header(request, "Origin");
    for (int i = 0; origin && origin[0] && i < guard->origins.count; i++)
        if (strcasecmp(origin, guard->origins.items[i]) == 0 || strcmp(guard->origins.items[i], "*") == 0)
            return origin;
    return NULL;
}

static bool is_named(Span host, const char *name)
{
    return host.size == strlen(name) && strncasecmp(host.data, name, host.size) == 0;
}

static Span without_port(const char *authority)
{
    return (Span){authority, strcspn(authority, ":")};
}

static bool is_allowed(const Guard *guard, const char *authority)
{
    for (int i = 0; i < guard->hosts.count; i++)
        if (is_named(without_port(authority), guard->hosts.items[i]))
            return true;
    return false;
}

/* Whoever owns a name can point it at this machine, and a page of theirs then counts as the server's own. Nobody can do
 * that with an address or with "localhost". */
static bool is_safe_host(const Guard *guard, const char *authority)
{
    const Span host = without_port(authority);
    return authority[0] == '[' || strspn(authority, "0123456789.") == host.size || is_named(host, "localhost") ||
           is_allowed(guard, authority);
}

static bool is_own_origin(const Guard *guard, const char *origin, const char *host)
{
    const char *authority = strstr(origin, "://");
    if (!authority)
        return false;
    authority += strlen("://");
    return (host && strcasecmp(authority, host) == 0) || is_allowed(guard, authority);
}

bool guard_check_site(const Guard *guard, const HttpRequest *request, bool acts_on_get, Error *err)
{
    const char *host = http_header(request, "Host"), *origin = http_header(request, "Origin");
    const char *site = http_header(request, "Sec-Fetch-Site");
    const bool is_own_site = site && (strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0);
    const bool is_foreign = (origin && !is_own_origin(guard, origin, host)) || (site && !is_own_site);
    if (is_foreign && (acts_on_get || !guard_allowed_origin(guard, request)))
        return fail(err, "requests from the pages of other sites are refused, but for those of -allow_origin");
    /* A foreign page does not know the token, and cannot make a browser add it. */
    if (guard->token.size > 0)
        return true;
    const bool is_browser = origin || site || starts_in_any_case(http_header(request, "User-Agent"), "Mozilla/");
    if (host && (guard->is_loopback || is_browser) && !is_safe_host(guard, host))
        return fail(err, "this server does not answer to that name; use its address, or start it with -allow_host");
    /* Over plain HTTP, a browser does not say whose link it is following. */
    return !(acts_on_get && is_browser && !is_own_site) || fail(err, "this route is not for browsers; use curl");
}
