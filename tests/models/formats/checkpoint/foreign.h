/* A sample's weights, saved in the ways that ferry reads but does not write. */
#pragma once

#include "tests/models/formats/checkpoint/sample.h"

/* The three pickles that come before the object in the legacy container. */
#define FOREIGN_LEGACY_START "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}."

/* The legacy container with the oldest names and vocabulary. All weights are transposed bfloat16 views of one storage.
 * Adam's state is keyed by address, and only the last parameter has any: both moments are its weights. */
void foreign_legacy(const Sample *sample, Buffer *file);
/* Writes STEM.pt without weights, and them in `shards` files beside it. Returns the path of the .pt file. */
const char *foreign_safetensors(const Sample *sample, const char *stem, int shards);
