/* The ModelFile adapter for Hugging Face `transformers` folders, and the export to them. family.h says what differs
 * between architectures. */
#pragma once

#include "models/formats/model_file.h"

extern const ModelFormat huggingface_format;

/* Whether it is a folder with a config.json. */
bool path_is_huggingface(const char *path);
/* Fails for a folder without one, and says what it is instead. */
bool huggingface_check_folder(const char *path, Error *err);

/* The names of all the files that opening it reads, beginning with config.json. NULL on failure. */
Vocab *huggingface_list_files(const char *folder, Error *err);
/* A hash of those files. Never 0. */
bool huggingface_identify(const char *folder, uint64_t *id, Error *err);
/* Writes the folder's model as one checkpoint, with the tokenizers inside, that carries `id` as its import_id. */
bool huggingface_import(const char *folder, uint64_t id, const char *output, Error *err);
/* For a published model, or one that descends from it. config.json is written last. */
bool huggingface_export(ModelFile *file, const char *folder, Error *err);
