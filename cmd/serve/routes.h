/* The server's HTTP routes. docs/openapi.yaml describes them. */
#pragma once

#include "cmd/serve/state.h"

/* The files that embed.sh builds into the program. */
extern const Span page_html, page_css, page_js, openapi_yaml;

HttpHandler routes_handler(Server *server);
