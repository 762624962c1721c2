#include "data/dictionary/word_counts.h"

#include "core/base/memory.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"
#include "tokenizers/vocab.h"

#include <stdlib.h>

typedef struct Counted {
    int64_t count;
    int32_t spelling;
} Counted;

struct WordCounts {
    Vocab *words, *spellings;
    Counted *items; /* by the ids of `words`, which are folded */
    size_t capacity;
    Buffer plain, folded;
};

WordCounts *word_counts_create(void)
{
    WordCounts *census = mem_alloc(1, sizeof *census);
    *census = (WordCounts){vocab_create(), vocab_create()};
    return census;
}

void word_counts_free(WordCounts *census)
{
    if (!census)
        return;
    vocab_free(census->words);
    vocab_free(census->spellings);
    free(census->items);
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
    const int32_t id = vocab_add(census->words, fold(census, word));
    RESERVE(census->items, census->capacity, (size_t)id + 1);
    Counted *item = &census->items[id];
    if (item->count++ == 0 || spelling_capitals(word) < spelling_capitals(word_counts_word(census, id)))
        item->spelling = vocab_add(census->spellings, buffer_span(&census->plain));
    return id;
}

void word_counts_add_all(WordCounts *census, Span words)
{
    for (Span word; text_next_word(&words, &word);)
        word_counts_add(census, word);
}

int64_t word_counts_times_seen(WordCounts *census, Span word)
{
    const int32_t id = vocab_find(census->words, fold(census, word));
    return id == NO_ID ? 0 : census->items[id].count;
}

int32_t word_counts_size(const WordCounts *census)
{
    return vocab_size(census->words);
}

Span word_counts_word(const WordCounts *census, int32_t id)
{
    return vocab_token(census->spellings, census->items[id].spelling);
}

int64_t word_counts_count(const WordCounts *census, int32_t id)
{
    return census->items[id].count;
}

static int commonest_first(const void *left, const void *right, void *items)
{
    const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    const Counted *counted = items;
    return counted[a].count != counted[b].count ? (counted[a].count < counted[b].count ? 1 : -1) : a - b;
}

int32_t *word_counts_order(const WordCounts *census)
{
    int32_t *order = mem_alloc(word_counts_size(census) + 1, sizeof *order);
    for (int32_t id = 0; id < word_counts_size(census); id++)
        order[id] = id;
    qsort_r(order, word_counts_size(census), sizeof *order, commonest_first, census->items);
    return order;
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
        census->items[id].count += count - 1;
    }
    return true;
}
