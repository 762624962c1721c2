/* Downloads models from a Hugging Face hub, into the cache that its Python client uses. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

/* Whether it has the form OWNER/MODEL. */
bool hub_is_name(const char *name);
/* Brings the model's files into the cache as the hub has them now, and returns their folder, to be freed. A model that
 * ferry cannot run is refused before its weights are fetched. */
char *hub_fetch(const char *name, const char *revision, Error *err);

/* An address is hf:OWNER/MODEL or hf:OWNER/MODEL@REVISION. */
typedef struct HubAddress {
    char *name, *revision; /* the revision is NULL unless it is given */
} HubAddress;

/* Whether it begins with hf:, and is not the name of a file. */
bool hub_is_address(const char *path);
/* Into a zeroed `address`, which the caller frees either way. */
bool hub_address_parse(const char *text, HubAddress *address, Error *err);
void hub_address_free(HubAddress *address);
/* A hash of a valid address's name and revision, which is never 0. */
uint64_t hub_address_hash(const char *text);

/* As hub_fetch, but a model that was fetched before is used as it is, without a request. */
char *hub_locate(const char *address, Error *err);
/* The folder, to be freed, if the cache has the model down to its weights; or NULL. It makes no request. */
char *hub_find_cached(const char *address);
