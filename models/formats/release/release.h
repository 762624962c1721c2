/* The ModelFile adapter for releases: a model in int8 with all that translating needs, in one file. A model loaded in
 * int8 uses the file's mapped memory; in any other type it has a copy. docs/development/formats/releases.md gives the
 * layout. */
#pragma once

#include "models/formats/model_file.h"

#define RELEASE_MAGIC "ferry release\n"

extern const ModelFormat release_format;

/* By its first bytes. False too for a file that cannot be read. */
bool path_is_release(const char *path);

/* Quantises a model. The file is whole or absent. */
bool release_write(ModelFile *source, const char *path, Error *err);
