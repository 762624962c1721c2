/* The options of a command that reads users' text. Each table fills a ReadOptions. */
#pragma once

#include "cmd/options/option.h"
#include "data/text/lines.h"

/* -encoding alone. */
extern const Option encoding_options[];
/* -encoding and -on_error, for a command that asks lines_fault about each line. */
extern const Option read_options[];
