/* Checks a command's output paths before it starts, using the PathUse of its options. */
#pragma once

#include "cmd/options/option.h"

/* Fails if an output is also an input or another output, has the name of a shard or checkpoint that the command may
 * create, is read-only, is a file of another kind (see FileKind), or is being written by another process. Otherwise the
 * outputs stay locked until the arguments are freed. */
bool outputs_check(const Arguments *arguments, Error *err);
/* The same for one option. */
bool outputs_check_option(const Arguments *arguments, const char *name, Error *err);
