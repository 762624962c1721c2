/* Counts words. Those that differ only in case are one, spelled with the fewest capitals that it was seen with. */
#pragma once

#include "core/base/bytes.h"

typedef struct Census Census;

Census *census_create(void);
void census_free(Census *census);

/* Ids count from 0, in order of first sight. */
int32_t census_add(Census *census, Span word);
/* Adds each of the whitespace-separated words. */
void census_add_all(Census *census, Span words);
/* Zero for a word that was never added. */
int64_t census_times_seen(Census *census, Span word);

int32_t census_size(const Census *census);
Span census_word(const Census *census, int32_t id);
int64_t census_count(const Census *census, int32_t id);
/* All the ids, commonest first, to be freed. */
int32_t *census_order(const Census *census);

void census_encode(const Census *census, Buffer *bytes);
/* Adds the counts that census_encode wrote. False if they are damaged. */
bool census_decode(Census *census, Span bytes);
