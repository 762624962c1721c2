/* The ways to start `serve` that the option parser does not know. */
#pragma once

#include "core/base/error.h"

/* As command_run. With no words on SageMaker, they come from the container. */
bool serve_launch(int count, char *const *words, Error *err);
