/* ModelFile: an open model, whatever kind of file holds it. It has a spec, a codec, search defaults and named tensors.
 * Each kind of file is an adapter that implements ModelFormat; open.h picks the right one. */
#pragma once

#include "models/formats/optimizer_config.h"
#include "models/formats/run.h"
#include "models/network/model.h"
#include "models/search/config.h"

/* What a file can hold for each parameter. */
typedef enum TensorPart {
    PART_WEIGHTS,     /* what translates: the moving average, where there is one */
    PART_RAW_WEIGHTS, /* what the optimiser was updating, where PART_WEIGHTS is an average */
    PART_FIRST_MOMENT,
    PART_SECOND_MOMENT,
    PART_FACTORED_MOMENTS, /* Adafactor's: one for each row, and then one for each column. A vector is one row. */
    PART_COUNT
} TensorPart;

/* The number of values in one part of a tensor. */
size_t tensor_part_size(const TensorInfo *tensor, TensorPart part);

/* All of a file but its tensors' values. */
typedef struct ModelHeader {
    ModelSpec spec;
    const Codec *codec;
    SearchDefaults search;
    bool pretrained;           /* it is or descends from a published model, so training from it is fine-tuning */
    uint64_t import_id;        /* of what `ferry import` made this very file from, or 0 */
    const TensorInfo *tensors; /* as the network declares them */
    int tensor_count;
    bool has_part[PART_COUNT];

    OptimizerConfig optimizer;
    bool has_training_state; /* only a training checkpoint has; without it, the rest is zero */
    int64_t step;            /* updates made */
    int64_t moment_steps;    /* updates since the optimiser's moments were zero */
    RunRecord run;
} ModelHeader;

/* The first option in which the specs or the templates differ in a way that matters, or NULL. */
const char *model_header_difference(const ModelHeader *a, const ModelHeader *b, bool with_training_only);

/* Gives a writer one part of one of a header's tensors, as dense float32. */
typedef bool TensorSource(void *context, TensorPart part, const TensorInfo *tensor, float *values, Error *err);

/* An adapter's own struct begins with this one. All that it points to lasts until the file is closed. */
typedef struct ModelFile {
    const struct ModelFormat *format;
    char *path;
    ModelHeader header;
    uint64_t identity;    /* a hash of the contents that is cheap to take and the same for any copy */
    DataType weight_type; /* TYPE_INT8 if the matrices are quantised, and otherwise TYPE_F32 */
    Error resume_error;   /* why training cannot go on from the file's optimiser; no message if it can */
    Model *network;       /* declared only: it lists the tensors */
} ModelFile;

void model_file_close(ModelFile *file);
DEFINE_AUTO_PTR(ModelFile, model_file_close)

/* Reads a part that the file has of the tensor with this name, and checks its checksum if it has one. */
bool model_file_read(ModelFile *file, TensorPart part, const char *name, float *values, Error *err);
/* A model that only translates. The file may be closed afterwards; the device must outlive the model. */
Model *model_file_load(ModelFile *file, Device *device, DataType precision, Error *err);
/* For an allocated model of the file's spec: loads its parameters from `part` or, with `block`, fills that instead. */
bool model_file_fill(ModelFile *file, TensorPart part, Model *model, float *block, Error *err);

/* A model trained in a way that ferry cannot continue, such as with Adagrad, opens and translates, but has no training
 * state. For that this fails and names the option: call it before training on, unless -reset_optim is all. */
bool model_file_check_resumable(const ModelFile *file, Error *err);

/* The rest is for adapters. */
typedef struct ModelFormat {
    size_t size; /* of the adapter's struct */
    /* Sets the header's spec and codec, calls model_file_declare, and checks that the file has just those tensors. */
    bool (*open)(ModelFile *file, Error *err);
    /* Frees the adapter's own members, also after a failed open. */
    void (*close)(ModelFile *file);
    /* Reads header.tensors[index], which is not tied to an earlier one. */
    bool (*read)(ModelFile *file, TensorPart part, int index, float *values, Error *err);
    /* Optional: maps the parameters that the model can use in place, before the rest are allocated and read. */
    bool (*map)(ModelFile *file, Parameters *set, Device *device, DataType precision, Error *err);
} ModelFormat;

ModelFile *model_file_open_as(const ModelFormat *format, const char *path, Error *err);
/* Lists the header's tensors. The message lacks the file. */
bool model_file_declare(ModelFile *file, Error *err);
