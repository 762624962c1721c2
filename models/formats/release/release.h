/* Releases: a model in int8 with all that translating needs, in one file that is used where it lies.
 * docs/development/formats/releases.md gives the layout. */
#pragma once

#include "models/network/model.h"

/* The file is whole or absent. */
bool release_write(Checkpoint *checkpoint, const char *path, Error *err);

/* By its first bytes. False too for a file that cannot be read. */
bool path_is_release(const char *path);

typedef struct Release Release;

/* Reads and checks all but the weights. */
Release *release_open(const char *path, Error *err);
void release_close(Release *release);

const Codec *release_codec(const Release *release);
/* Before release_load. */
const ModelSpec *release_config(const Release *release);
/* A hash of the contents. */
uint64_t release_identity(const Release *release);

/* Checks the weights, and gives the model, once. In int8 it works on the release's own memory, and so must be freed
 * first. In any other type it has a copy, of the values that int8 has kept. */
Model *release_load(Release *release, Device *device, DataType precision, Error *err);
