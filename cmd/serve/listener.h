/* A listening socket. */
#pragma once

#include "core/base/error.h"

typedef struct Listener {
    int descriptor;
    char authority[80]; /* the numeric address and the port, as in a URL */
    bool is_loopback;
} Listener;

/* A port of 0 takes any that is free. */
bool listener_open(Listener *listener, const char *address, int port, Error *err);
