/* Counts words. Those that differ only in case are one, spelled with the fewest capitals that it was seen with. */
#pragma once

#include "core/base/bytes.h"

typedef struct WordCounts WordCounts;

WordCounts *word_counts_create(void);
void word_counts_free(WordCounts *census);

/* Ids count from 0, in order of first sight. */
int32_t word_counts_add(WordCounts *census, Span word);
/* Adds each of the whitespace-separated words. */
void word_counts_add_all(WordCounts *census, Span words);
/* Zero for a word that was never added. */
int64_t word_counts_times_seen(WordCounts *census, Span word);

int32_t word_counts_size(const WordCounts *census);
Span word_counts_word(const WordCounts *census, int32_t id);
int64_t word_counts_count(const WordCounts *census, int32_t id);
/* All the ids, commonest first, to be freed. */
int32_t *word_counts_order(const WordCounts *census);

void word_counts_encode(const WordCounts *census, Buffer *bytes);
/* Adds the counts that word_counts_encode wrote. False if they are damaged. */
bool word_counts_decode(WordCounts *census, Span bytes);
