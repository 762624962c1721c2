/* Small checkpoints whose every value follows from a seed. */
#pragma once

#include "tests/support/support.h"

#include "models/formats/checkpoint/checkpoint.h"

/* It must not move once made. */
typedef struct Sample {
    uint64_t seed;
    ModelHeader header;
    Codec *codec;
    Model *network;
    Validation validations[2];
} Sample;

ModelSpec sample_transformer(void);
ModelSpec sample_lstm(void);

/* With every part and every field of the run's record in use. */
void sample_init(Sample *sample, const ModelSpec *model, uint64_t seed);
void sample_free(Sample *sample);

/* Makes the decoder start from </s>. */
void sample_start_with_eos(Sample *sample);

/* A multiple of 1/16 between -8 and 8, so exact in 16 bits of either kind. */
float sample_value(const Sample *sample, TensorPart part, const char *name, size_t element);
/* Returns the file's path in the scratch folder. */
const char *sample_write(Sample *sample, const char *name);

ModelFile *open_or_fail(const char *path);
void expect_part(ModelFile *checkpoint, const Sample *sample, TensorPart part);
/* The whole header and every value. */
void expect_sample(const char *path, const Sample *sample);

/* A copy with other bytes for its pickle, and the right checksum for them. */
void copy_with_pickle(const char *from, const char *to, Span pickle);
void read_pickle(const char *path, Buffer *pickle);
