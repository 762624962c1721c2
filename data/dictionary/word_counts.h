/* Counts words, ignoring case. Each is spelled with the fewest capitals that it was seen with. */
#pragma once

#include "core/base/bytes.h"

typedef struct WordCounts WordCounts;

WordCounts *word_counts_create(void);
void word_counts_free(WordCounts *counts);

/* Returns the word's id. Ids count from 0, in order of first occurrence. */
int32_t word_counts_add(WordCounts *counts, Span word);
/* Adds each of the whitespace-separated words. */
void word_counts_add_all(WordCounts *counts, Span words);
/* Zero for a word that was never added. */
int64_t word_counts_times_seen(WordCounts *counts, Span word);

int32_t word_counts_size(const WordCounts *counts);
Span word_counts_word(const WordCounts *counts, int32_t id);
int64_t word_counts_count(const WordCounts *counts, int32_t id);
/* All the ids, commonest first, to be freed. */
int32_t *word_counts_order(const WordCounts *counts);

void word_counts_encode(const WordCounts *counts, Buffer *bytes);
/* Adds the counts that word_counts_encode wrote. False if they are damaged. */
bool word_counts_decode(WordCounts *counts, Span bytes);
