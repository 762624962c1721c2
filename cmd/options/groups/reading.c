#include "cmd/options/groups/reading.h"

/* clang-format off */
#define ENCODING_OPTION \
    {"encoding", FIELD(ReadOptions, encoding), "UTF-8", \
     "the encoding of text that is neither UTF-8 nor UTF-16, such as WINDOWS-1251; `iconv -l` lists the names"}
/* clang-format on */

const Option encoding_options[] = {ENCODING_OPTION, {0}};

const Option read_options[] = {
    ENCODING_OPTION,
    {"on_error", FIELD(ReadOptions, on_error), "stop",
     "skip lists a line that cannot be read and goes on: a corpus loses the pair, and a translation copies the line",
     .choices = "stop skip"},
    {0},
};
