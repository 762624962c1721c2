/* libcurl, loaded on demand: with all the libraries under it, it would double the time that ferry takes to start. */
#pragma once

#include "core/base/error.h"

#include <curl/curl.h>

typedef struct Libcurl {
    __typeof__(curl_global_init) *global_init;
    __typeof__(curl_easy_init) *easy_init;
    __typeof__(curl_easy_setopt) *easy_setopt;
    __typeof__(curl_easy_perform) *easy_perform;
    __typeof__(curl_easy_getinfo) *easy_getinfo;
    __typeof__(curl_easy_reset) *easy_reset;
    __typeof__(curl_easy_strerror) *easy_strerror;
    __typeof__(curl_easy_cleanup) *easy_cleanup;
} Libcurl;

extern Libcurl libcurl;

/* Fills `libcurl` and initialises the library, on the first call. Safe from any thread. */
bool libcurl_load(Error *err);
