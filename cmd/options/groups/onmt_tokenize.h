/* The onmt_tokenize transform's settings, which are pyonmttok's keyword arguments. */
#pragma once

#include "cmd/options/config_file.h"
#include "tokenizers/onmt/options.h"

/* `kwargs` is a mapping, or NULL for OpenNMT-py's default. Fails for a setting that ferry lacks, naming it. */
bool onmt_kwargs_read(const ConfigNode *kwargs, OnmtSubwords subwords, OnmtOptions *options, Error *err);
