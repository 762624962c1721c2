/* Checks the public option structs, and turns a translator's into the setup that the commands use too. */
#pragma once

#include "models/api/ferry.h"
#include "models/translate/setup.h"

/* Copies a struct that begins with its size, which a program built with a later ferry.h makes larger. NULL is zeros. */
bool options_copy(void *own, size_t own_size, const void *given, Error *err);
/* The setup points into its arguments. */
bool options_to_setup(const char *const *model, const ferry_options *options, TranslatorSetup *setup, Error *err);
