/* The server's HTTP routes. docs/openapi.yaml describes them. */
#pragma once

#include "cmd/serve/state.h"

HttpHandler routes_handler(Server *server);
