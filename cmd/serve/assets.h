/* The files that are built into the program, by embed.sh. */
#pragma once

#include "core/base/bytes.h"

extern const Span page_html, page_css, page_js, openapi_yaml;
