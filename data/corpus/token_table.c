#include "data/corpus/token_table.h"

#include "core/base/memory.h"
#include "data/corpus/filters.h"
#include "tokenizers/fallback.h"
#include "tokenizers/text.h"

static inline void push(IdList *list, int32_t id)
{
    if (list->count == list->capacity)
        RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = id;
}

bool token_table_open(TokenTable *table, const TextRules *rules, Error *err)
{
    *table = (TokenTable){NULL, rules->fold_case, rules->truncation, counter_create(), counter_create()};
    push(&table->piece_ends, 0);
    push(&table->first_ends, 0);
    return tokenizer_create(rules->subwords, &table->tokenizer, err);
}

void token_table_free(TokenTable *table)
{
    tokenizer_free(table->tokenizer);
    counter_free(&table->types);
    counter_free(&table->words);
    free(table->pieces.items);
    free(table->piece_ends.items);
    free(table->first_pieces.items);
    free(table->first_ends.items);
    free(table->prefix.items);
    line_sample_free(&table->sample);
}

static void intern_pieces(TokenTable *table, Span pieces, IdList *ids)
{
    for (Span piece; tokenizer_next_piece(&pieces, &piece);)
        push(ids, counter_intern(&table->types, piece));
}

void token_table_begin_corpus(TokenTable *table, bool pretokenized, Span prefix)
{
    table->tokenizing = table->tokenizer && !pretokenized;
    table->prefix.count = 0;
    intern_pieces(table, prefix, &table->prefix);
}

void block_side_free(BlockSide *block)
{
    buffer_free(&block->folded);
    free(block->words.items);
    counter_free(&block->new_words);
    free(block->new_rank);
    buffer_free(&block->new_pieces);
    free(block->new_ids.items);
    free(block->kept_types.items);
    free(block->kept_words.items);
}

static bool rewrites_words(const TokenTable *table)
{
    return table->tokenizing || (!table->tokenizer && table->use_fallback && table->known);
}

static void tokenize_new_words(const TokenTable *table, BlockSide *block)
{
    free(block->new_rank);
    block->new_rank = counter_rank(&block->new_words, TIES_BY_SPELLING, block->new_words.counted);
    buffer_truncate(&block->new_pieces, 0);
    for (int32_t i = 0; i < block->new_words.counted && rewrites_words(table); i++) {
        const Span word = vocab_token(block->new_words.tokens, block->new_rank[i]);
        if (table->use_fallback)
            fallback_split(table->tokenizer, table->known, word, &block->new_pieces);
        else
            tokenizer_split(table->tokenizer, word, &block->new_pieces);
        buffer_append_byte(&block->new_pieces, '\0');
    }
}

static void look_up(const TokenTable *table, const Span *words, int count, BlockSide *block)
{
    IdList *list = &block->words;
    int32_t *ids = RESERVE(list->items, list->capacity, list->count + count) + list->count;
    list->count += count;
    vocab_find_many(table->tokenizing ? table->words.tokens : table->types.tokens, words, count, ids);
    for (int i = 0; i < count; i++) {
        if (ids[i] == NO_ID) {
            ids[i] = ~counter_intern(&block->new_words, words[i]);
            counter_add(&block->new_words, ~ids[i], 1);
        }
    }
}

Span token_table_fold(const TokenTable *table, Span text, BlockSide *block)
{
    if (!table->fold_case)
        return text;
    buffer_truncate(&block->folded, 0);
    text_append_lower(&block->folded, text);
    return buffer_span(&block->folded);
}

void token_table_scan(const TokenTable *table, Span text, int count, BlockSide *block)
{
    counter_free(&block->new_words);
    block->new_words = counter_create();
    block->words.count = block->kept_types.count = block->kept_words.count = 0;
    Span waiting[FIND_MANY];
    int waiting_count = 0;
    const char *next = text.data;
    for (int i = 0; i < count; i++) {
        Span line = block->lines[i] = span_of(next);
        next += line.size + 1;
        uint64_t length_hash = 0;
        while (text_next_word(&line, &waiting[waiting_count])) {
            length_hash = length_hash_add(length_hash, waiting[waiting_count]);
            if (++waiting_count == FIND_MANY) {
                look_up(table, waiting, waiting_count, block);
                waiting_count = 0;
            }
        }
        block->length_hashes[i] = length_hash;
        block->line_starts[i + 1] = block->words.count + waiting_count;
    }
    look_up(table, waiting, waiting_count, block);
    tokenize_new_words(table, block);
}

static void intern_first_pieces(TokenTable *table, Span pieces)
{
    AUTO(buffer_free) Buffer first = {0};
    buffer_append(&first, pieces);
    tokenizer_begin_line(table->tokenizer, &first, 0);
    intern_pieces(table, buffer_span(&first), &table->first_pieces);
    push(&table->first_ends, (int32_t)table->first_pieces.count);
}

void token_table_add_new(TokenTable *table, BlockSide *block)
{
    RESERVE(block->new_ids.items, block->new_ids.capacity, block->new_words.counted);
    const char *next_pieces = buffer_span(&block->new_pieces).data;
    for (int32_t i = 0; i < block->new_words.counted; i++) {
        int32_t word_id = block->new_rank[i];
        Span word = vocab_token(block->new_words.tokens, word_id), pieces = {0};
        if (rewrites_words(table)) {
            pieces = span_of(next_pieces);
            next_pieces += pieces.size + 1;
        }
        if (!table->tokenizing)
            tokenizer_next_piece(&pieces, &word); /* a whole word may have fallen back to its plain form */
        int32_t id = counter_intern(table->tokenizing ? &table->words : &table->types, word);
        block->new_ids.items[word_id] = id;
        if (table->tokenizing && (size_t)id + 1 == table->piece_ends.count) {
            intern_pieces(table, pieces, &table->pieces);
            REQUIRE(table->pieces.count <= INT32_MAX);
            push(&table->piece_ends, (int32_t)table->pieces.count);
            if (tokenizer_marks_line_start(table->tokenizer))
                intern_first_pieces(table, pieces);
        }
    }
}

int token_table_encode(const TokenTable *table, BlockSide *block, int line)
{
    IdList *types = &block->kept_types;
    for (size_t i = 0; i < table->prefix.count; i++)
        push(types, table->prefix.items[i]);
    size_t start = types->count, end = table->truncation ? start + table->truncation : SIZE_MAX;
    for (size_t i = block->line_starts[line]; i < block->line_starts[line + 1] && types->count < end; i++) {
        int32_t id = block->words.items[i];
        if (id < 0)
            id = block->new_ids.items[~id];
        if (!table->tokenizing) {
            push(types, id);
            continue;
        }
        push(&block->kept_words, id);
        const bool is_first = table->first_pieces.count && i == block->line_starts[line];
        const int32_t *pieces = is_first ? table->first_pieces.items : table->pieces.items;
        const int32_t *ends = is_first ? table->first_ends.items : table->piece_ends.items;
        for (int32_t piece = ends[id]; piece < ends[id + 1]; piece++)
            push(types, pieces[piece]);
    }
    types->count = MIN(types->count, end);
    return (int)(types->count - start);
}

void token_table_count(TokenTable *table, const BlockSide *block)
{
    for (size_t i = 0; i < block->kept_types.count; i++)
        counter_add(&table->types, block->kept_types.items[i], 1);
    for (size_t i = 0; i < block->kept_words.count; i++)
        counter_add(&table->words, block->kept_words.items[i], 1);
}

void token_table_common_words(const TokenTable *table, Buffer *words)
{
    const Counter *counter = table->tokenizer ? &table->words : &table->types;
    const int32_t count = MIN(counter->counted, MAX_RECORDED_WORDS), size = vocab_size(counter->tokens);
    AUTO_FREE int32_t *ids = counter_rank(counter, TIES_AS_SEEN, count);
    AUTO_FREE bool *common = mem_alloc(size, sizeof *common);
    for (int32_t i = 0; i < count; i++)
        common[ids[i]] = true;
    /* In the order of the list of types, they cost next to nothing in the vocabulary file. */
    for (int32_t id = 0; id < size; id++)
        if (common[id])
            tokenizer_split(NULL, vocab_token(counter->tokens, id), words);
}
