/* P.align.zst, which holds a data set's word-alignment statistics. The vocabulary file records its checksum. */
#pragma once

#include "core/io/file.h"

#define STATISTICS_SUFFIX ".align.zst"

bool statistics_write(Span statistics, OutputFile *file, uint64_t *checksum, Error *err);
/* Appends the statistics, if the file has this checksum. */
bool statistics_read(const char *path, uint64_t checksum, Buffer *statistics, Error *err);
