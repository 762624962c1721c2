#include "data/dictionary/word_counts.h"

#include "core/base/memory.h"
#include "data/corpus/counter.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"

struct WordCounts {
    Counter words; /* folded */
    Vocab *spellings;
    int32_t *spelling_ids; /* by the ids of `words` */
    size_t capacity;
    Buffer plain, folded;
};

WordCounts *word_counts_create(void)
{
    WordCounts *counts = mem_alloc(1, sizeof *counts);
    *counts = (WordCounts){counter_create(), vocab_create()};
    return counts;
}

void word_counts_free(WordCounts *counts)
{
    if (!counts)
        return;
    counter_free(&counts->words);
    vocab_free(counts->spellings);
    free(counts->spelling_ids);
    buffer_free(&counts->plain);
    buffer_free(&counts->folded);
    free(counts);
}

static Span fold(WordCounts *counts, Span word)
{
    counts->plain.size = counts->folded.size = 0;
    spelling_append_plain(&counts->plain, word);
    spelling_append_folded(&counts->folded, buffer_span(&counts->plain));
    return buffer_span(&counts->folded);
}

int32_t word_counts_add(WordCounts *counts, Span word)
{
    const int32_t id = counter_intern(&counts->words, fold(counts, word));
    RESERVE(counts->spelling_ids, counts->capacity, (size_t)id + 1);
    counter_add(&counts->words, id, 1);
    if (counts->words.counts[id] == 1 || spelling_capitals(word) < spelling_capitals(word_counts_word(counts, id)))
        counts->spelling_ids[id] = vocab_add(counts->spellings, buffer_span(&counts->plain));
    return id;
}

void word_counts_add_all(WordCounts *counts, Span words)
{
    for (Span word; text_next_word(&words, &word);)
        word_counts_add(counts, word);
}

int64_t word_counts_times_seen(WordCounts *counts, Span word)
{
    const int32_t id = vocab_find(counts->words.tokens, fold(counts, word));
    return id == NO_ID ? 0 : counts->words.counts[id];
}

int32_t word_counts_size(const WordCounts *counts)
{
    return counts->words.counted;
}

Span word_counts_word(const WordCounts *counts, int32_t id)
{
    return vocab_token(counts->spellings, counts->spelling_ids[id]);
}

int64_t word_counts_count(const WordCounts *counts, int32_t id)
{
    return counts->words.counts[id];
}

int32_t *word_counts_order(const WordCounts *counts)
{
    return counter_rank(&counts->words, TIES_AS_SEEN, counts->words.counted);
}

void word_counts_encode(const WordCounts *counts, Buffer *bytes)
{
    for (int32_t id = 0; id < word_counts_size(counts); id++) {
        buffer_append_sized(bytes, word_counts_word(counts, id));
        buffer_append_varint(bytes, word_counts_count(counts, id));
    }
}

bool word_counts_decode(WordCounts *counts, Span bytes)
{
    for (Cursor cursor = {bytes}; cursor.rest.size;) {
        const Span word = cursor_sized(&cursor);
        const int64_t count = (int64_t)cursor_varint(&cursor);
        if (cursor.failed || count < 1 || text_valid_prefix(word) < word.size)
            return false;
        const int32_t id = word_counts_add(counts, word);
        counts->words.counts[id] += count - 1;
    }
    return true;
}
