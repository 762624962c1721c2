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

struct Census {
    Vocab *words, *spellings;
    Counted *items; /* by the ids of `words`, which are folded */
    size_t capacity;
    Buffer plain, folded;
};

Census *census_create(void)
{
    Census *census = mem_alloc(1, sizeof *census);
    *census = (Census){vocab_create(), vocab_create()};
    return census;
}

void census_free(Census *census)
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

static Span fold(Census *census, Span word)
{
    census->plain.size = census->folded.size = 0;
    spelling_append_plain(&census->plain, word);
    spelling_append_folded(&census->folded, buffer_span(&census->plain));
    return buffer_span(&census->folded);
}

int32_t census_add(Census *census, Span word)
{
    const int32_t id = vocab_add(census->words, fold(census, word));
    RESERVE(census->items, census->capacity, (size_t)id + 1);
    Counted *item = &census->items[id];
    if (item->count++ == 0 || spelling_capitals(word) < spelling_capitals(census_word(census, id)))
        item->spelling = vocab_add(census->spellings, buffer_span(&census->plain));
    return id;
}

void census_add_all(Census *census, Span words)
{
    for (Span word; text_next_word(&words, &word);)
        census_add(census, word);
}

int64_t census_times_seen(Census *census, Span word)
{
    const int32_t id = vocab_find(census->words, fold(census, word));
    return id == NO_ID ? 0 : census->items[id].count;
}

int32_t census_size(const Census *census)
{
    return vocab_size(census->words);
}

Span census_word(const Census *census, int32_t id)
{
    return vocab_token(census->spellings, census->items[id].spelling);
}

int64_t census_count(const Census *census, int32_t id)
{
    return census->items[id].count;
}

static int commonest_first(const void *left, const void *right, void *items)
{
    const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    const Counted *counted = items;
    return counted[a].count != counted[b].count ? (counted[a].count < counted[b].count ? 1 : -1) : a - b;
}

int32_t *census_order(const Census *census)
{
    int32_t *order = mem_alloc(census_size(census) + 1, sizeof *order);
    for (int32_t id = 0; id < census_size(census); id++)
        order[id] = id;
    qsort_r(order, census_size(census), sizeof *order, commonest_first, census->items);
    return order;
}

void census_encode(const Census *census, Buffer *bytes)
{
    for (int32_t id = 0; id < census_size(census); id++) {
        buffer_append_sized(bytes, census_word(census, id));
        buffer_append_varint(bytes, census_count(census, id));
    }
}

bool census_decode(Census *census, Span bytes)
{
    for (Cursor cursor = {bytes}; cursor.rest.size;) {
        const Span word = cursor_sized(&cursor);
        const int64_t count = (int64_t)cursor_varint(&cursor);
        if (cursor.failed || count < 1 || text_valid_prefix(word) < word.size)
            return false;
        const int32_t id = census_add(census, word);
        census->items[id].count += count - 1;
    }
    return true;
}
