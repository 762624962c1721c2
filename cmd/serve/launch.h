/* Rewrites the command line of `serve` before it is parsed: for onmt_server's -config, and for a SageMaker endpoint. */
#pragma once

#include "core/base/error.h"

/* As command_run. With no words on SageMaker, they come from the container. */
bool serve_launch(int count, char *const *words, Error *err);
