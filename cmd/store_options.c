#include "cmd/store_options.h"

#include "models/store/store.h"

const Option store_options[] = {
    {"save_model", FIELD(StoreConfig, prefix), "model", "checkpoints are written to this prefix and _step_N.pt"},
    {"keep_checkpoint", FIELD(StoreConfig, keep_checkpoint), "-1",
     "keep only this many checkpoints; -1 keeps all, 0 saves none", .min = -1},
    {"keep_best", FIELD(StoreConfig, keep_best), "0",
     "also save and keep the checkpoints of this many best validations"},
    {"best_metric", FIELD(StoreConfig, best_metric), "ppl",
     "what makes a validation the best; BLEU with -valid_metrics BLEU, unless given", .choices = "ppl accuracy BLEU"},
    {0},
};
