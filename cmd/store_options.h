/* The options that say where checkpoints go and which are kept, over a StoreConfig. */
#pragma once

#include "cmd/options/option.h"

extern const Option store_options[];
