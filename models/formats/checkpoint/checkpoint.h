/* The ModelFile adapter for checkpoints. It reads those of every OpenNMT-py release, and writes OpenNMT-py 3's layout
 * with ferry's additions. docs/development/formats/checkpoints.md gives the layout. */
#pragma once

#include "core/io/file.h"
#include "models/formats/model_file.h"

/* Of ferry's additions. It rises only when older readers would go wrong; a new optional section leaves it alone. */
enum { CHECKPOINT_VERSION = 1 };

/* The output layer's tensors are in a dict of their own, where their names lack this. */
#define GENERATOR_PREFIX "generator."

extern const ModelFormat checkpoint_format;

/* For a file that must be a checkpoint, such as one of a run's own. */
ModelFile *checkpoint_open(const char *path, Error *err);
/* Reads all of a checkpoint and checks every checksum. PyTorch's legacy container and safetensors have none. */
bool checkpoint_verify(const ModelFile *file, Error *err);

/* Holds one tensor in memory at a time. `source` is not asked for a tensor that is tied to an earlier one, nor for
 * a part that a frozen one lacks. The file is whole or absent. */
bool checkpoint_write(const char *path, const ModelHeader *header, TensorSource *source, void *context, Error *err);
/* The same into an open file, which the caller commits. */
bool checkpoint_write_to(OutputFile *file, const ModelHeader *header, TensorSource *source, void *context, Error *err);
