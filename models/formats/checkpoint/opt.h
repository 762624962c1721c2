/* A checkpoint's `opt`: OpenNMT-py's training options, to and from a header. A release stores it too. */
#pragma once

#include "models/formats/model_file.h"
#include "models/formats/torch/pickle.h"

/* Sets the spec, the codec, the search defaults and `pretrained`, from the `opt` and `vocab` in `root` and from the
 * bytes of codec_save_extras, if any. Refuses by name what ferry cannot run. Messages lack the file. */
bool opt_read_model(const Value *root, const Span *codec_extras, ModelHeader *header, Error *err);
/* Only the spec. */
bool opt_read_spec(const Value *opt, ModelSpec *spec, Error *err);
/* Fails for a way of training that ferry cannot continue. `config` can be written again even then. */
bool opt_read_training(const Value *opt, OptimizerConfig *config, Error *err);

/* Under release 3.5's names, with all that it needs to translate and to go on training. A header without a codec has
 * the default templates. */
void opt_write(Buffer *out, const ModelHeader *header);
