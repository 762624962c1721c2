/* Downloads models from a Hugging Face hub, into the cache that its Python client uses. */
#pragma once

#include "core/base/error.h"

/* Whether it has the form OWNER/MODEL. */
bool hub_is_name(const char *name);
/* Brings the model's files into the cache, and returns their folder, to be freed. Another architecture is refused
 * before its weights are fetched. */
char *hub_fetch(const char *name, const char *revision, Error *err);
