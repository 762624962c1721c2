/* What the reader and the writer of releases agree on. */
#pragma once

#include "core/compute/int8.h"
#include "core/io/sections.h"
#include "models/formats/release/release.h"

#include <libdeflate.h>

/* The preamble is RELEASE_MAGIC, the header's size in 8 bytes, and in 4 the CRC-32 of the header with its padding. */
enum { MAGIC_BYTES = sizeof RELEASE_MAGIC - 1, PREAMBLE_BYTES = MAGIC_BYTES + 8 + 4 };
enum { RELEASE_ALIGNMENT = 64, CHECKED_BYTES = 1 << 20 };

enum { SECTION_MODEL, SECTION_CODEC, SECTION_TENSORS, SECTION_CHECKSUMS, SECTION_COUNT };

static const Format release_sections = {"", "release", 1, (const char *const[]){"MODL", "CODC", "TENS", "SUMS"},
                                        SECTION_COUNT};

/* The file holds parameters, each under the name of its first tensor. NULL for any other tensor. */
static inline const Parameter *parameter_named_by(const TensorInfo *tensor)
{
    return tensor->first_row == 0 && tensor->tied_to < 0 ? tensor->parameter : NULL;
}

/* In int8 or float32. Without padding. */
static inline size_t stored_bytes(const TensorInfo *first)
{
    const Parameter *parameter = first->parameter;
    return parameter->quantizable ? int8_bytes(parameter->rows, parameter->columns)
                                  : (size_t)parameter->rows * parameter->columns * sizeof(float);
}

static inline uint32_t checksum_more(uint32_t checksum, Span bytes)
{
    return libdeflate_crc32(checksum, bytes.data, bytes.size);
}
