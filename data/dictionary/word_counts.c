#include "data/dictionary/word_counts.h"

#include "core/base/memory.h"
#include "data/corpus/counter.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"

#include <stdlib.h>

struct WordCounts {
    Counter words; /* folded */
    Vocab *spellings;
    int32_t *spelling_ids; /* by the ids of `words` */
    size_t capacity;
    Buffer plain, folded;
};

WordCounts *word_counts_create(void)
{
    WordCounts *census = mem_alloc(1, sizeof *census);
    *census = (WordCounts){counter_create(), vocab_create()};
    return census;
}

void word_counts_free(WordCounts *census)
{
    if (!census)
        return;
    counter_free(&census->words);
    vocab_free(census->spellings);
    free(census->spelling_ids);
    buffer_free(&census->plain);
    buffer_free(&census->folded);
    free(census);
}

static Span fold(WordCounts *census, Span word)
{
    census->plain.size = census->folded.size = 0;
    spelling_append_plain(&census->plain, word);
    spelling_append_folded(&census->folded, buffer_span(&census->plain));
    return buffer_span(&census->folded);
}

int32_t word_counts_add(WordCounts *census, Span word)
{
    const int32_t id = counter_enter(&census->words, fold(census, word));
    RESERVE(census->spelling_ids, census->capacity, (size_t)id + 1);
    counter_count(&census->words, id, 1);
    if (census->words.counts[id] == 1 || spelling_capitals(word) < spelling_capitals(word_counts_word(census, id)))
        census->spelling_ids[id] = vocab_add(census->spellings, buffer_span(&census->plain));
    return id;
}

void word_counts_add_all(WordCounts *census, Span words)
{
    for (Span word; text_next_word(&words, &word);)
        word_counts_add(census, word);
}

int64_t word_counts_times_seen(WordCounts *census, Span word)
{
    const int32_t id = vocab_find(census->words.tokens, fold(census, word));
    return id == NO_ID ? 0 : census->words.counts[id];
}

int32_t word_counts_size(const WordCounts *census)
{
    return census->words.counted;
}

Span word_counts_word(const WordCounts *census, int32_t id)
{
    return vocab_token(census->spellings, census->spelling_ids[id]);
}

int64_t word_counts_count(const WordCounts *census, int32_t id)
{
    return census->words.counts[id];
}

int32_t *word_counts_order(const WordCounts *census)
{
    return counter_rank(&census->words, TIES_AS_SEEN, census->words.counted);
}

void word_counts_encode(const WordCounts *census, Buffer *bytes)
{
    for (int32_t id = 0; id < word_counts_size(census); id++) {
        buffer_append_sized(bytes, word_counts_word(census, id));
        buffer_append_varint(bytes, word_counts_count(census, id));
    }
}

bool word_counts_decode(WordCounts *census, Span bytes)
{
    for (Cursor cursor = {bytes}; cursor.rest.size;) {
        const Span word = cursor_sized(&cursor);
        const int64_t count = (int64_t)cursor_varint(&cursor);
        if (cursor.failed || count < 1 || text_valid_prefix(word) < word.size)
            return false;
        const int32_t id = word_counts_add(census, word);
        census->words.counts[id] += count - 1;
    }
    return true;
}
