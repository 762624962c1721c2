/* `ferry serve`: its options, and starting the server. */
#pragma once

#include "core/base/error.h"

/* As command_run, but also with onmt_server's -config. With no words on SageMaker, they come from the container. */
bool serve_launch(int count, char *const *words, Error *err);
