/* A checkpoint's `opt`: OpenNMT-py's training options, to and from our configurations. Messages lack the file. */
#pragma once

#include "models/formats/torch/pickle.h"
#include "models/network/spec.h"

/* Refuses by name what ferry cannot run. A Transformer's tensors have the last word on its biases. */
bool opt_read_model(const Value *opt, ModelSpec *config, Error *err);
/* Fails for a way of training that ferry cannot continue. `config` can be written again even then. */
bool opt_read_training(const Value *opt, OptimizerConfig *config, Error *err);

/* Under release 3.5's names, with all that it needs to translate and to go on training. */
void opt_write(Buffer *out, const ModelSpec *model, const OptimizerConfig *optimizer);
