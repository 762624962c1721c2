/* The server's event loop. One thread answers every HTTP request and hands the translating to a worker thread for each
 * model, so nothing that it does takes long. */
#pragma once

#include "cmd/serve/state.h"

/* Set the first five members, and zero the rest. Returns after a signal, once what was accepted has been answered. */
bool server_run(Server *server, Error *err);
