#include "tokenizers/vocab.h"

#include "core/base/memory.h"
#include "core/base/random.h"

enum { FIRST_SLOTS = 64, SHORT_TOKEN = 7, SIZE_SHIFT = 8 * SHORT_TOKEN };

/* Most tokens are short enough to be their own key, so that finding one reads nothing but its slot. */
typedef struct __attribute__((packed, aligned(4))) Slot {
    uint64_t key;
    int32_t id; /* NO_ID when vacant */
} Slot;

struct Vocab {
    Buffer text;     /* the tokens, end to end */
    size_t *offsets; /* [size + 1] */
    size_t offsets_capacity;
    int32_t size;
    Slot *slots; /* open addressing, at most half full */
    size_t mask;
};

/* The top byte is the size, and the rest is all of a short token's bytes, some of them twice, or a long one's hash. */
static inline uint64_t key_of(Span token)
{
    const uint8_t *bytes = (const uint8_t *)token.data;
    const uint64_t size = token.size;
    if (size > SHORT_TOKEN)
        return span_hash(token, 0) | (uint64_t)UINT8_MAX << SIZE_SHIFT;
    if (size == 0)
        return 0;
    /* Sizes are unpredictable, so no loop or branch follows them. */
    const uint64_t last = size - 1;
    uint64_t key = size;
#pragma GCC unroll 7
    for (uint64_t i = 0; i < SHORT_TOKEN; i++)
        key = key << 8 | bytes[MIN(i, last)];
    return key;
}

static inline size_t home_of(uint64_t key, size_t mask)
{
    return random_mix(key) & mask;
}

static void resize_slots(Vocab *vocab, size_t count)
{
    Slot *slots = mem_resize(NULL, count, sizeof *slots);
    memset(slots, 0xff, count * sizeof *slots);
    for (size_t i = 0; vocab->slots && i <= vocab->mask; i++) {
        if (vocab->slots[i].id == NO_ID)
            continue;
        size_t at = home_of(vocab->slots[i].key, count - 1);
        while (slots[at].id != NO_ID)
            at = (at + 1) & (count - 1);
        slots[at] = vocab->slots[i];
    }
    free(vocab->slots);
    vocab->slots = slots;
    vocab->mask = count - 1;
}

Vocab *vocab_create(void)
{
    Vocab *vocab = mem_alloc(1, sizeof *vocab);
    buffer_extend(&vocab->text, 0);
    RESERVE(vocab->offsets, vocab->offsets_capacity, 1);
    resize_slots(vocab, FIRST_SLOTS);
    return vocab;
}

Vocab *vocab_copy(const Vocab *vocab)
{
    Vocab *copy = mem_alloc(1, sizeof *copy);
    *copy = (Vocab){.size = vocab->size, .slots = mem_resize(NULL, vocab->mask + 1, sizeof(Slot)), .mask = vocab->mask};
    memcpy(copy->slots, vocab->slots, (vocab->mask + 1) * sizeof(Slot));
    buffer_append(&copy->text, buffer_span(&vocab->text));
    RESERVE(copy->offsets, copy->offsets_capacity, (size_t)vocab->size + 1);
    memcpy(copy->offsets, vocab->offsets, ((size_t)vocab->size + 1) * sizeof *copy->offsets);
    return copy;
}

void vocab_free(Vocab *vocab)
{
    if (!vocab)
        return;
    buffer_free(&vocab->text);
    free(vocab->offsets);
    free(vocab->slots);
    free(vocab);
}

static Span token_at(const Vocab *vocab, int32_t id)
{
    return (Span){vocab->text.data + vocab->offsets[id], vocab->offsets[id + 1] - vocab->offsets[id]};
}

static inline Slot *find_slot(const Vocab *vocab, Span token, uint64_t key)
{
    for (size_t at = home_of(key, vocab->mask);; at++) {
        Slot *slot = &vocab->slots[at & vocab->mask];
        if (slot->id == NO_ID ||
            (slot->key == key && (token.size <= SHORT_TOKEN || span_equal(token_at(vocab, slot->id), token))))
            return slot;
    }
}

int32_t vocab_add(Vocab *vocab, Span token)
{
    const uint64_t key = key_of(token);
    Slot *slot = find_slot(vocab, token, key);
    if (slot->id != NO_ID)
        return slot->id;
    REQUIRE(vocab->size < INT32_MAX);
    int32_t id = vocab->size++;
    *slot = (Slot){key, id};
    buffer_append(&vocab->text, token);
    RESERVE(vocab->offsets, vocab->offsets_capacity, (size_t)id + 2);
    vocab->offsets[id + 1] = vocab->text.size;
    if ((size_t)vocab->size > vocab->mask / 2)
        resize_slots(vocab, 2 * (vocab->mask + 1));
    return id;
}

int32_t vocab_find(const Vocab *vocab, Span token)
{
    return find_slot(vocab, token, key_of(token))->id;
}

void vocab_find_many(const Vocab *vocab, const Span *tokens, int count, int32_t *ids)
{
    REQUIRE(count <= FIND_MANY);
    uint64_t keys[FIND_MANY];
    size_t homes[FIND_MANY];
    for (int i = 0; i < count; i++) {
        keys[i] = key_of(tokens[i]);
        homes[i] = home_of(keys[i], vocab->mask);
        __builtin_prefetch(&vocab->slots[homes[i]]);
    }
    /* The first slot with a long token's key is all but certainly its own. */
    int unsure[FIND_MANY], unsure_count = 0;
    for (int i = 0; i < count; i++) {
        size_t at = homes[i];
        while (vocab->slots[at].key != keys[i] && vocab->slots[at].id != NO_ID)
            at = (at + 1) & vocab->mask;
        ids[i] = vocab->slots[at].id;
        unsure[unsure_count] = i;
        unsure_count += tokens[i].size > SHORT_TOKEN && ids[i] != NO_ID;
    }
    for (int i = 0; i < unsure_count; i++)
        __builtin_prefetch(&vocab->offsets[ids[unsure[i]]]);
    for (int i = 0; i < unsure_count; i++)
        __builtin_prefetch(token_at(vocab, ids[unsure[i]]).data);
    for (const int *at = unsure; at < unsure + unsure_count; at++)
        if (!span_equal(token_at(vocab, ids[*at]), tokens[*at]))
            ids[*at] = find_slot(vocab, tokens[*at], keys[*at])->id;
}

Span vocab_token(const Vocab *vocab, int32_t id)
{
    REQUIRE(id >= 0 && id < vocab->size);
    return token_at(vocab, id);
}

int32_t vocab_size(const Vocab *vocab)
{
    return vocab->size;
}

bool vocab_equal(const Vocab *a, const Vocab *b)
{
    return a->size == b->size && span_equal(buffer_span(&a->text), buffer_span(&b->text)) &&
           memcmp(a->offsets, b->offsets, ((size_t)a->size + 1) * sizeof *a->offsets) == 0;
}

size_t language_tag_size(Span word)
{
    if (word.size < strlen(">>x<<") || memcmp(word.data, ">>", 2) != 0)
        return 0;
    const char *end = memmem(word.data + 3, word.size - 3, "<<", 2);
    return end ? (size_t)(end - word.data) + 2 : 0;
}

int vocab_list_tags(const Vocab *vocab, Buffer *tags)
{
    int count = 0;
    for (int32_t id = 0; id < vocab->size; id++) {
        const Span token = token_at(vocab, id);
        if (token.size && language_tag_size(token) == token.size) {
            buffer_printf(tags, " %.*s", SPAN_ARGS(token));
            count++;
        }
    }
    return count;
}

void vocab_save(const Vocab *vocab, Buffer *bytes)
{
    buffer_append_varint(bytes, vocab->size);
    for (int32_t id = 0; id < vocab->size; id++)
        buffer_append_sized(bytes, token_at(vocab, id));
}

Vocab *vocab_load(Cursor *cursor)
{
    Vocab *vocab = vocab_create();
    uint64_t size = cursor_varint(cursor);
    for (int32_t id = 0; (uint64_t)id < size && !cursor->failed; id++)
        if (vocab_add(vocab, cursor_sized(cursor)) != id)
            cursor->failed = true;
    return vocab;
}
