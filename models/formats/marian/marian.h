/* OPUS-MT and other Marian models, to and from the folders of `transformers`. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

/* A hash of the files that an import would read. Never 0. */
bool marian_identify(const char *folder, uint64_t *id, Error *err);
/* Writes one checkpoint, with the tokenizers inside, that carries `id` as its import_id. */
bool marian_import(const char *folder, uint64_t id, const char *output, Error *err);
/* For a checkpoint that was imported, or that descends from one. config.json is written last. */
bool marian_export(const char *path, const char *folder, Error *err);
