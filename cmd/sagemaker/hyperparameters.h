/* From a job's hyperparameters, which are all text, to options: a JSON object that -config can read. */
#pragma once

#include "cmd/command.h"

#include <jansson.h>

/* The file that the hyperparameter `config` names, if any, with the other hyperparameters laid over it. A value is a
 * string, a list of strings or a data block. NULL on failure. */
json_t *hyperparameters_read(json_t *hyperparameters, Error *err);

/* Moves what concerns preprocess from `options` to a new object, and copies what concerns train as well. */
json_t *hyperparameters_take_preprocess(json_t *options);
/* For a job with no raw text: fails on an option that only preprocess has. */
bool hyperparameters_refuse_preprocess(json_t *options, Error *err);

/* The option's value if it is a string, or else NULL. */
const char *hyperparameter_text(const json_t *options, const char *name);
/* Fails unless the text is UTF-8, which a file's name need not be. */
bool hyperparameter_set(json_t *options, const char *name, const char *text, Error *err);
