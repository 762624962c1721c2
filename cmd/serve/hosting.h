/* SageMaker starts an endpoint's image with the single argument `serve`, a folder of model files and an environment. */
#pragma once

#include "cmd/serve/argv.h"

bool hosting_is_present(void);
/* Changes to the model's folder, and makes the command line. */
bool hosting_plan(Argv *line, Error *err);
