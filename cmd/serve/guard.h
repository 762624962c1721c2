/* Access control: the bearer token, and the checks against cross-site requests and DNS rebinding. */
#pragma once

#include "cmd/options/option.h"
#include "cmd/serve/http.h"

#define TOKEN_VARIABLE "FERRY_TOKEN"

typedef struct Guard {
    Buffer token; /* empty for none */
    StringList hosts, origins;
    bool open_languages; /* the routes that list them need no token */
    bool is_loopback;
} Guard;

/* From the file, which may be NULL, or else from the environment. */
bool guard_read_token(Guard *guard, const char *path, Error *err);

/* The time taken does not depend on how much of `given` is right. */
bool guard_same_secret(Span secret, Span given);
/* `key` is the request's api_key, or NULL. */
bool guard_has_token(const Guard *guard, const HttpRequest *request, const char *key);
/* The request's Origin if that is one of `origins`, and otherwise NULL. */
const char *guard_allowed_origin(const Guard *guard, const HttpRequest *request);
/* Fails for a request that a foreign page may have caused. `acts_on_get` is for a route that a mere link would set off,
 * and that no other origin may use. */
bool guard_check_site(const Guard *guard, const HttpRequest *request, bool acts_on_get, Error *err);
