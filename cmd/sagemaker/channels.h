/* Finds a job's data in its channels, which are the folders of the current directory. */
#pragma once

#include "core/base/error.h"

#include <jansson.h>

/* Unless the options name the data already, adds `data` for a data set in the channel train; or else train_src and
 * train_tgt for its text, and valid_src and valid_tgt for that of the channel validation. It uses up src_lang and
 * tgt_lang, which help to tell the files apart. */
bool channels_find_data(json_t *options, Error *err);

/* Warns of each channel that no option refers to. */
void channels_warn_unused(json_t *channels, const json_t *options);
