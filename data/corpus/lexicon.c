#include "data/corpus/lexicon.h"

#include "core/base/memory.h"
#include "data/corpus/filters.h"
#include "tokenizers/fallback.h"
#include "tokenizers/text.h"

#include <stdlib.h>

static inline void push(IdList *list, int32_t id)
{
    if (list->count == list->capacity)
        RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = id;
}

bool lexicon_open(Lexicon *lexicon, const TextRules *rules, Error *err)
{
    *lexicon = (Lexicon){NULL, rules->fold_case, rules->truncation, counter_create(), counter_create()};
    push(&lexicon->piece_ends, 0);
    return tokenizer_create(rules->subwords, &lexicon->tokenizer, err);
}

void lexicon_free(Lexicon *lexicon)
{
    tokenizer_free(lexicon->tokenizer);
    counter_free(&lexicon->types);
    counter_free(&lexicon->words);
    free(lexicon->pieces.items);
    free(lexicon->piece_ends.items);
    free(lexicon->prefix.items);
    line_sample_free(&lexicon->sample);
}

static void enter_pieces(Lexicon *lexicon, Span pieces, IdList *ids)
{
    for (Span piece; tokenizer_next_piece(&pieces, &piece);)
        push(ids, counter_enter(&lexicon->types, piece));
}

void lexicon_begin_corpus(Lexicon *lexicon, bool already_cut, Span prefix)
{
    lexicon->cutting = lexicon->tokenizer && !already_cut;
    lexicon->prefix.count = 0;
    enter_pieces(lexicon, prefix, &lexicon->prefix);
}

void block_side_free(BlockSide *block)
{
    buffer_free(&block->folded);
    free(block->words.items);
    counter_free(&block->fresh);
    free(block->fresh_rank);
    buffer_free(&block->fresh_pieces);
    free(block->fresh_ids.items);
    free(block->kept_types.items);
    free(block->kept_words.items);
}

static bool rewrites_words(const Lexicon *lexicon)
{
    return lexicon->cutting || (!lexicon->tokenizer && lexicon->falls_back && lexicon->known);
}

static void cut_fresh_words(const Lexicon *lexicon, BlockSide *block)
{
    free(block->fresh_rank);
    block->fresh_rank = counter_rank(&block->fresh, TIES_BY_SPELLING, block->fresh.counted);
    buffer_truncate(&block->fresh_pieces, 0);
    for (int32_t i = 0; i < block->fresh.counted && rewrites_words(lexicon); i++) {
        const Span word = vocab_token(block->fresh.tokens, block->fresh_rank[i]);
        if (lexicon->falls_back)
            fallback_split(lexicon->tokenizer, lexicon->known, word, &block->fresh_pieces);
        else
            tokenizer_split(lexicon->tokenizer, word, &block->fresh_pieces);
        buffer_append_byte(&block->fresh_pieces, '\0');
    }
}

static void look_up(const Lexicon *lexicon, const Span *words, int count, BlockSide *block)
{
    IdList *list = &block->words;
    int32_t *ids = RESERVE(list->items, list->capacity, list->count + count) + list->count;
    list->count += count;
    vocab_find_many(lexicon->cutting ? lexicon->words.tokens : lexicon->types.tokens, words, count, ids);
    for (int i = 0; i < count; i++) {
        if (ids[i] == NO_ID) {
            ids[i] = ~counter_enter(&block->fresh, words[i]);
            counter_count(&block->fresh, ~ids[i], 1);
        }
    }
}

Span lexicon_fold(const Lexicon *lexicon, Span text, BlockSide *block)
{
    if (!lexicon->fold_case)
        return text;
    buffer_truncate(&block->folded, 0);
    text_append_lower(&block->folded, text);
    return buffer_span(&block->folded);
}

void lexicon_scan(const Lexicon *lexicon, Span text, int count, BlockSide *block)
{
    counter_free(&block->fresh);
    block->fresh = counter_create();
    block->words.count = block->kept_types.count = block->kept_words.count = 0;
    Span waiting[FIND_MANY];
    int waiting_count = 0;
    const char *next = text.data;
    for (int i = 0; i < count; i++) {
        Span line = block->lines[i] = span_of(next);
        next += line.size + 1;
        uint64_t shape = 0;
        while (text_next_word(&line, &waiting[waiting_count])) {
            shape = shape_add(shape, waiting[waiting_count]);
            if (++waiting_count == FIND_MANY) {
                look_up(lexicon, waiting, waiting_count, block);
                waiting_count = 0;
            }
        }
        block->shapes[i] = shape;
        block->line_starts[i + 1] = block->words.count + waiting_count;
    }
    look_up(lexicon, waiting, waiting_count, block);
    cut_fresh_words(lexicon, block);
}

void lexicon_learn(Lexicon *lexicon, BlockSide *block)
{
    RESERVE(block->fresh_ids.items, block->fresh_ids.capacity, block->fresh.counted);
    const char *next_pieces = buffer_span(&block->fresh_pieces).data;
    for (int32_t i = 0; i < block->fresh.counted; i++) {
        int32_t fresh = block->fresh_rank[i];
        Span word = vocab_token(block->fresh.tokens, fresh), pieces = {0};
        if (rewrites_words(lexicon)) {
            pieces = span_of(next_pieces);
            next_pieces += pieces.size + 1;
        }
        if (!lexicon->cutting)
            tokenizer_next_piece(&pieces, &word); /* a whole word may have fallen back to its plain form */
        int32_t id = counter_enter(lexicon->cutting ? &lexicon->words : &lexicon->types, word);
        block->fresh_ids.items[fresh] = id;
        if (lexicon->cutting && (size_t)id + 1 == lexicon->piece_ends.count) {
            enter_pieces(lexicon, pieces, &lexicon->pieces);
            REQUIRE(lexicon->pieces.count <= INT32_MAX);
            push(&lexicon->piece_ends, (int32_t)lexicon->pieces.count);
        }
    }
}

int lexicon_spell(const Lexicon *lexicon, BlockSide *block, int line)
{
    IdList *types = &block->kept_types;
    for (size_t i = 0; i < lexicon->prefix.count; i++)
        push(types, lexicon->prefix.items[i]);
    size_t start = types->count, end = lexicon->truncation ? start + lexicon->truncation : SIZE_MAX;
    for (size_t i = block->line_starts[line]; i < block->line_starts[line + 1] && types->count < end; i++) {
        int32_t id = block->words.items[i];
        if (id < 0)
            id = block->fresh_ids.items[~id];
        if (!lexicon->cutting) {
            push(types, id);
            continue;
        }
        push(&block->kept_words, id);
        for (int32_t piece = lexicon->piece_ends.items[id]; piece < lexicon->piece_ends.items[id + 1]; piece++)
            push(types, lexicon->pieces.items[piece]);
    }
    types->count = MIN(types->count, end);
    return (int)(types->count - start);
}

void lexicon_count(Lexicon *lexicon, const BlockSide *block)
{
    for (size_t i = 0; i < block->kept_types.count; i++)
        counter_count(&lexicon->types, block->kept_types.items[i], 1);
    for (size_t i = 0; i < block->kept_words.count; i++)
        counter_count(&lexicon->words, block->kept_words.items[i], 1);
}

void lexicon_common_words(const Lexicon *lexicon, Buffer *words)
{
    const Counter *counter = lexicon->tokenizer ? &lexicon->words : &lexicon->types;
    const int32_t count = MIN(counter->counted, MAX_EXPOSED_WORDS), size = vocab_size(counter->tokens);
    int32_t *ids = counter_rank(counter, TIES_AS_SEEN, count);
    bool *common = mem_alloc(size, sizeof *common);
    for (int32_t i = 0; i < count; i++)
        common[ids[i]] = true;
    /* In the order of the list of types, they cost next to nothing in the vocabulary file. */
    for (int32_t id = 0; id < size; id++)
        if (common[id])
            tokenizer_split(NULL, vocab_token(counter->tokens, id), words);
    free(common);
    free(ids);
}
