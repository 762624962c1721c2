/* Access control: the bearer token, and the checks against cross-site requests and DNS rebinding. */
#pragma once

#include "cmd/options/option.h"
#include "cmd/serve/http.h"

#define TOKEN_VARIABLE "FERRY_TOKEN"

typedef struct Guard {
    Buffer token; /* empty for none */
    StringList hosts;
    bool is_loopback;
} Guard;

/* From the file, which may be NULL, or else from the environment. */
bool guard_read_token(Guard *guard, const char *path, Error *err);

bool guard_has_token(const Guard *guard, const HttpRequest *request);
/* Fails for a request that a foreign page may have caused. `acts_on_get` is for a route that a mere link would set off.
 */
bool guard_check_site(const Guard *guard, const HttpRequest *request, bool acts_on_get, Error *err);
