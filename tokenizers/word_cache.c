#include "tokenizers/word_cache.h"

#include "tokenizers/fallback.h"

/* The cache starts afresh when it holds this many ids, which bounds its memory. */
enum { MAX_IDS = 1 << 20 };

struct WordCache {
    const Codec *codec;
    Side side;
    Vocab *words;
    int32_t *ids;
    int32_t *offsets; /* word i has ids[offsets[i]] to ids[offsets[i + 1] - 1] */
    size_t id_capacity, offset_capacity;
    Buffer pieces;
};

WordCache *word_cache_create(const Codec *codec, Side side)
{
    WordCache *cache = mem_alloc(1, sizeof *cache);
    *cache = (WordCache){codec, side, vocab_create()};
    RESERVE(cache->ids, cache->id_capacity, 1);
    RESERVE(cache->offsets, cache->offset_capacity, 1);
    return cache;
}

void word_cache_free(WordCache *cache)
{
    vocab_free(cache->words);
    free(cache->ids);
    free(cache->offsets);
    buffer_free(&cache->pieces);
    free(cache);
}

static void add_word(WordCache *cache, Span word, int32_t index)
{
    const Codec *codec = cache->codec;
    buffer_truncate(&cache->pieces, 0);
    fallback_split(codec_tokenizer(codec, cache->side), codec_vocab(codec, cache->side), word, &cache->pieces);
    int32_t end = cache->offsets[index];
    for (Span rest = buffer_span(&cache->pieces), piece; tokenizer_next_piece(&rest, &piece); end++)
        RESERVE(cache->ids, cache->id_capacity, (size_t)end + 1)[end] = codec_token_id(codec, cache->side, piece);
    RESERVE(cache->offsets, cache->offset_capacity, (size_t)index + 2)[index + 1] = end;
}

const int32_t *word_cache_encode(WordCache *cache, Span word, int *count)
{
    if (cache->offsets[vocab_size(cache->words)] > MAX_IDS) {
        vocab_free(cache->words);
        cache->words = vocab_create();
    }
    const int32_t known = vocab_size(cache->words), index = vocab_add(cache->words, word);
    if (index == known)
        add_word(cache, word, index);
    *count = cache->offsets[index + 1] - cache->offsets[index];
    return cache->ids + cache->offsets[index];
}
