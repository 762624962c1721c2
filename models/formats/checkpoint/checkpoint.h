/* Checkpoints: OpenNMT-py's of any release coming in, and its 3.x layout with ferry's additions going out. */
#pragma once

#include "models/formats/validation.h"
#include "models/network/spec.h"
#include "tokenizers/codec.h"

/* Of ferry's additions. It rises only when older readers would go wrong; a new optional section leaves it alone. */
enum { CHECKPOINT_VERSION = 1 };

/* How a quantised release begins, which people will give where a checkpoint is wanted. */
#define RELEASE_MAGIC "ferry release\n"

/* A checkpoint can hold four values for each parameter. */
typedef enum TensorPart {
    PART_WEIGHTS,     /* what translates: the moving average, where there is one */
    PART_RAW_WEIGHTS, /* what the optimiser was updating, where PART_WEIGHTS is an average */
    PART_FIRST_MOMENT,
    PART_SECOND_MOMENT,
    PART_COUNT
} TensorPart;

/* Names are those of OpenNMT-py 3.x, with the output layer as "generator.weight" and "generator.bias". */
typedef struct TensorInfo {
    const char *name;
    int rank;
    int shape[3];
    int tied_to;   /* the index of the earlier tensor whose values this one shares, or -1 */
    bool constant; /* a position table: it has PART_WEIGHTS only */
} TensorInfo;

/* SIGNAL stands for every early end. SCORE is for a validation among the best. */
typedef enum SaveReason { SAVED_BY_STEP, SAVED_BY_CLOCK, SAVED_BY_SIGNAL, SAVED_BY_SCORE } SaveReason;

/* Steps made under one set of conditions: the kind of device, the batches, and whatever else may change within a run
 * and alters its weights. Equal conditions give equal checkpoints, so only these can tell two branches of a run apart.
 */
typedef struct RunSegment {
    int64_t after_step;
    uint64_t branch; /* a hash of the conditions, and of all the earlier segments */
} RunSegment;

enum { MAX_RUN_SEGMENTS = 64 };

/* The defaults that a run began with, and keeps when its command is repeated. Release 0.1.0 recorded none. */
typedef enum RunRecipe { RECIPE_UNRECORDED, RECIPE_PLAIN, RECIPE_FINE_TUNING } RunRecipe;

/* What resuming needs beyond the tensors. All zero in a checkpoint that ferry did not train. */
typedef struct RunRecord {
    uint64_t id;        /* never 0 for a real run */
    uint64_t parent_id; /* identifies the -train_from checkpoint that the run began with, or 0 */
    int64_t parent_step;
    uint64_t seed;      /* the one given, or drawn */
    uint64_t data_hash; /* of the data set that `data_position` is a place in */
    Span data_position;
    double loss_scale; /* of the latest update in fp16, or 0 */
    const Validation *validations;
    int validation_count;
    bool validation_pending;               /* this step is due a validation, which has not been made */
    int reason;                            /* SaveReason */
    RunSegment segments[MAX_RUN_SEGMENTS]; /* the latest ones */
    int segment_count;
    int64_t generation; /* above that of every run under the prefix that this one replaced with -overwrite */
    int recipe;         /* RunRecipe */
} RunRecord;

typedef struct CheckpointHeader {
    ModelSpec model;
    OptimizerConfig optimizer;
    const Codec *codec;
    const TensorInfo *tensors; /* in the file's order when read; in any order for writing */
    int tensor_count;
    bool has_part[PART_COUNT];
    bool has_training_state; /* false once released or averaged, and then the rest is zero */
    int64_t step;            /* updates made */
    int64_t moment_steps;    /* updates since Adam's moments were zero */
    RunRecord run;
    uint64_t import_id; /* of what `ferry import` made this very file from, or 0 */
} CheckpointHeader;

typedef struct Checkpoint Checkpoint;

/* Reads and checks all but the tensors' values. A variant that ferry cannot run is refused by name. */
Checkpoint *checkpoint_open(const char *path, Error *err);
void checkpoint_close(Checkpoint *checkpoint);

const char *checkpoint_path(const Checkpoint *checkpoint);
/* It lasts as long as the checkpoint, and so does all that it points to. */
const CheckpointHeader *checkpoint_header(const Checkpoint *checkpoint);
/* A tensor's index in the header, or -1. */
int checkpoint_find(const Checkpoint *checkpoint, const char *name);
/* Reads a part that the checkpoint has, as dense float32, and checks its checksum. A tied tensor gives the values that
 * it shares. Safe from several threads. */
bool checkpoint_read(Checkpoint *checkpoint, TensorPart part, int index, float *values, Error *err);
/* Reads the whole file and checks every checksum. PyTorch's legacy container and safetensors have none. */
bool checkpoint_verify(Checkpoint *checkpoint, Error *err);
/* A hash of the contents that costs nothing, is the same for a copy under any name, and is never 0. */
uint64_t checkpoint_identity(const Checkpoint *checkpoint);
/* A model trained in a way that ferry cannot continue, such as with Adagrad, opens and translates, but has no training
 * state. For that this fails and names the option: call it before training on, unless -reset_optim is all. */
bool checkpoint_check_resumable(const Checkpoint *checkpoint, Error *err);

size_t tensor_info_size(const TensorInfo *info);

/* Fills `values` with one part of header->tensors[index]. Never asked for a tensor that is tied to another. */
typedef bool TensorSource(void *context, TensorPart part, int index, float *values, Error *err);

/* The header must list just the tensors of its architecture. Holds one in memory at a time. The file is whole or
 * absent. */
bool checkpoint_write(const char *path, const CheckpointHeader *header, TensorSource *source, void *context,
                      Error *err);
