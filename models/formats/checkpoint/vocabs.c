#include "models/formats/checkpoint/vocabs.h"

#include "core/base/memory.h"
#include "models/formats/torch/pickle_writer.h"

#include <stdlib.h>

static const char *const side_keys[SIDE_COUNT] = {"src", "tgt"};

/* The oldest files have a list of (name, value) pairs for a dict. */
static const Value *get_entry(const Value *vocabs, const char *key)
{
    for (size_t i = 0; i < list_size(vocabs); i++)
        if (value_spells(list_item(list_item(vocabs, i), 0), key))
            return list_item(list_item(vocabs, i), 1);
    return dict_get(vocabs, key);
}

static bool has_features(const Value *vocabs)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (list_size(object_attribute(get_entry(vocabs, side_keys[side]), "fields")) > 1)
            return true;
    return value_is_true(get_entry(vocabs, "src_feats")) || get_entry(vocabs, "src_feat_0");
}

static const Value *first_field(const Value *side)
{
    return list_item(list_item(object_attribute(side, "fields"), 0), 1);
}

/* A side is a list of tokens, or a torchtext Vocab, or a field whose first sub-field has one. */
static const Value *tokens_of(const Value *side)
{
    const Value *field = first_field(side);
    if (field)
        side = object_attribute(field, "vocab");
    return value_is(side, VALUE_LIST) ? side : object_attribute(side, "itos");
}

static bool fill_vocab(Vocab *vocab, const Value *tokens, const char *key, Error *err)
{
    if (!list_size(tokens))
        return fail(err, "has no %s vocabulary", key);
    for (size_t i = 0; i < list_size(tokens); i++) {
        Span token = value_text(list_item(tokens, i));
        if (!value_is(list_item(tokens, i), VALUE_STRING))
            return fail(err, "entry %zu of its %s vocabulary is not text", i, key);
        if ((size_t)vocab_add(vocab, token) != i)
            return fail(err, "its %s vocabulary has '%.*s' twice", key, (int)MIN(token.size, 100), token.data);
    }
    return true;
}

static bool check_variant(const Value *vocabs, Error *err)
{
    const Value *start = dict_get(vocabs, "decoder_start_token");
    if (start && !value_spells(start, EOS_TOKEN) && !value_spells(start, BOS_TOKEN))
        return fail(err, "was trained with -decoder_start_token '%.*s', but ferry supports only <s> and </s>",
                    SPAN_ARGS(value_text(start)));
    return !has_features(vocabs) || fail(err, "was trained with word features, which ferry does not support");
}

static Codec *create_codec(const Value *vocabs, Error *err)
{
    Vocab *sides[SIDE_COUNT] = {vocab_create(), vocab_create()};
    bool ok = true;
    for (Side side = 0; ok && side < SIDE_COUNT; side++)
        ok = fill_vocab(sides[side], tokens_of(get_entry(vocabs, side_keys[side])), side_keys[side], err);
    if (ok && !vocab_equal(sides[SOURCE], sides[TARGET]))
        return codec_create(sides[SOURCE], sides[TARGET], err);
    vocab_free(sides[TARGET]);
    if (ok)
        return codec_create(sides[SOURCE], sides[SOURCE], err);
    vocab_free(sides[SOURCE]);
    return NULL;
}

/* A field's tokenizer is a functools.partial, whose state is (function, arguments, keywords, attributes). */
static int truncation_of(const Value *side)
{
    const Value *tokenizer = object_attribute(first_field(side), "tokenize");
    const Value *limit = dict_get(list_item(tokenizer ? tokenizer->state : NULL, 2), "truncate");
    return value_is(limit, VALUE_INT) ? (int)MAX(MIN(limit->integer, INT32_MAX), 0) : 0;
}

typedef struct Frequency {
    Span word;
    int64_t count;
} Frequency;

static int commonest_first(const void *left, const void *right)
{
    const Frequency *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : span_compare(a->word, b->word);
}

/* A torchtext Vocab keeps the Counter that it was cut from, and so all the words that its side was trained on. */
static void read_training_stats(Codec *codec, Side side, const Value *entry)
{
    const Value *field = first_field(entry);
    const Value *counter = object_attribute(field ? object_attribute(field, "vocab") : entry, "freqs");
    const Value *counts = value_is(counter, VALUE_OBJECT) ? list_item(counter->arguments, 0) : NULL;
    AUTO_FREE Frequency *frequencies = mem_alloc(dict_size(counts) + 1, sizeof *frequencies);
    size_t count = 0;
    for (size_t i = 0; i < dict_size(counts); i++)
        if (value_is(dict_value(counts, i), VALUE_INT) &&
            value_text(dict_key(counts, i)).size <= MAX_RECORDED_WORD_BYTES)
            frequencies[count++] = (Frequency){value_text(dict_key(counts, i)), dict_value(counts, i)->integer};
    qsort(frequencies, count, sizeof *frequencies, commonest_first);
    AUTO(buffer_free) Buffer words = {0};
    for (size_t i = 0; i < MIN(count, (size_t)MAX_RECORDED_WORDS); i++)
        if (frequencies[i].word.size)
            tokenizer_split(NULL, frequencies[i].word, &words);
    if (words.size)
        codec_add_training_stats(codec, side, (TrainingStats){.words = buffer_span(&words)});
}

Codec *vocabs_read(const Value *vocabs, Error *err)
{
    Codec *codec = check_variant(vocabs, err) ? create_codec(vocabs, err) : NULL;
    for (Side side = 0; codec && side < SIDE_COUNT; side++) {
        codec_set_truncation(codec, side, truncation_of(get_entry(vocabs, side_keys[side])));
        /* A shared vocabulary counts both sides together. */
        if (codec_vocab(codec, SOURCE) != codec_vocab(codec, TARGET))
            read_training_stats(codec, side, get_entry(vocabs, side_keys[side]));
    }
    if (codec && value_spells(dict_get(vocabs, "decoder_start_token"), EOS_TOKEN)) {
        const int32_t end = codec_special_ids(codec, TARGET).end;
        codec_set_template(codec, TARGET, (Template){end, end});
    }
    return codec;
}

void put_start_token(Buffer *out, const Codec *codec)
{
    const bool is_end = codec && codec_template(codec, TARGET).before == codec_special_ids(codec, TARGET).end;
    put_string_entry(out, "decoder_start_token", is_end ? EOS_TOKEN : BOS_TOKEN);
}

void vocabs_write(Buffer *out, const Codec *codec)
{
    begin_dict(out);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Vocab *vocab = codec_vocab(codec, side);
        put_string(out, side_keys[side]);
        begin_list(out);
        for (int32_t id = 0; id < vocab_size(vocab); id++) {
            continue_list(out, id);
            put_span(out, vocab_token(vocab, id));
        }
        end_list(out);
    }
    put_string_entry(out, "data_task", "seq2seq");
    put_start_token(out, codec);
    end_dict(out);
}
