#include "cmd/options/groups/data_block.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "data/dataset/augment_config.h"
#include "data/dataset/manifest.h"
#include "tokenizers/onmt/options.h"
#include "tokenizers/text.h"

#include <stdlib.h>

#define CORPUS_KEYS "path_src path_tgt path_tsv weight transforms src_prefix tgt_prefix"

enum { SKIP_EMPTY_IS_ERROR = 2, TARGET_SPECIAL_TOKENS = 2 };

static const char *const path_keys[SIDE_COUNT] = {"path_src", "path_tgt"};
static const char *const prefix_keys[SIDE_COUNT] = {"src_prefix", "tgt_prefix"};

/* A corpus's transforms, in order. Each may occur only once. */
typedef struct Pipeline {
    int items[TRANSFORM_COUNT];
    int count;
} Pipeline;

static IntList as_list(const Pipeline *pipeline)
{
    return (IntList){pipeline->count, pipeline->items};
}

static bool add_transform(Pipeline *pipeline, int transform)
{
    bool is_new = transforms_find(as_list(pipeline), transform) == pipeline->count;
    if (is_new)
        pipeline->items[pipeline->count++] = transform;
    return is_new;
}

static bool read_transform(const ConfigNode *item, Pipeline *pipeline, Error *err)
{
    int transform;
    if (item->kind != CONFIG_SCALAR)
        return fail_usage(err, "%s: transforms takes a list of names", item->place);
    if (!transform_parse(item->text, &transform, err))
        return fail_within(err, "%s", item->place);
    return add_transform(pipeline, transform) || fail_usage(err, "%s: the list has a transform twice", item->place);
}

static bool read_pipeline(const ConfigNode *corpus, IntList inherited, Pipeline *pipeline, Error *err)
{
    const ConfigNode *list = config_find(corpus, "transforms");
    if (!list) {
        for (int i = 0; i < inherited.count; i++)
            if (!add_transform(pipeline, inherited.items[i]))
                return fail_usage(err, "-transforms has a transform twice");
        return true;
    }
    if (list->kind != CONFIG_LIST)
        return read_transform(list, pipeline, err);
    for (int i = 0; i < list->count; i++)
        if (!read_transform(&list->children[i], pipeline, err))
            return false;
    return true;
}

static bool check_keys(const ConfigNode *corpus, Error *err)
{
    if (corpus->kind != CONFIG_MAPPING)
        return fail_usage(err, "%s: expected a corpus, with path_src and path_tgt indented below %s", corpus->place,
                          corpus->key);
    for (const ConfigNode *node = corpus->children; node < corpus->children + corpus->count; node++) {
        Span key = span_of(node->key), nearest = words_nearest(CORPUS_KEYS, key);
        if (node->kind == CONFIG_NULL)
            continue;
        if (words_find(CORPUS_KEYS, key) < 0)
            return fail_usage(err, "%s: %s is not supported in a corpus%s%.*s%s", node->place, node->key,
                              nearest.size ? "; did you mean " : "", SPAN_ARGS(nearest), nearest.size ? "?" : "");
        if (node->kind != CONFIG_SCALAR && strcmp(node->key, "transforms") != 0)
            return fail_usage(err, "%s: %s takes one value", node->place, node->key);
    }
    const ConfigNode *tsv = config_find(corpus, "path_tsv");
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        if (tsv && config_find(corpus, path_keys[side]))
            return fail_usage(err, "%s: path_tsv holds both sides, so it excludes %s", tsv->place, path_keys[side]);
        if (!tsv && !config_find(corpus, path_keys[side]))
            return fail_usage(err, "%s: the corpus %s lacks %s", corpus->place, corpus->key, path_keys[side]);
    }
    return true;
}

static bool read_weight(const ConfigNode *corpus, int *weight, Error *err)
{
    const ConfigNode *node = config_find(corpus, "weight");
    const char *text = node ? node->text : "1";
    char *end;
    long value = strtol(text, &end, 10);
    *weight = (int)value;
    return !node || (end > text && !*end && value >= 0 && value <= MAX_CORPUS_WEIGHT) ||
           fail_usage(err, "%s: weight must be a whole number from 0 to %d", node->place, MAX_CORPUS_WEIGHT);
}

static bool read_corpus(DataBlock *block, const CorporaOptions *options, int index, IntList transforms, Error *err)
{
    const ConfigNode *node = &options->data->children[index];
    int subwords = transforms_find_subwords(transforms), prefix = transforms_find(transforms, TRANSFORM_PREFIX);
    int filter = transforms_find(transforms, TRANSFORM_FILTER_TOO_LONG);
    bool validation = strcmp(node->key, "valid") == 0, tokenizes = subwords < transforms.count;
    CorpusText *corpus = &block->corpora[index];
    *corpus = (CorpusText){validation ? "" : node->key,
                           .validation = validation,
                           .pretokenized = !tokenizes,
                           .length_in_words = tokenizes && filter < subwords,
                           .empty = options->skip_empty_level == SKIP_EMPTY_IS_ERROR ? EMPTY_REFUSED : EMPTY_DROPPED,
                           .one_file = config_find(node, "path_tsv") != NULL};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const ConfigNode *given = config_find(node, prefix_keys[side]);
        if (given && given->text[0] && prefix == transforms.count)
            return fail_usage(err, "%s: %s needs the prefix transform", given->place, given->key);
        Buffer *tokens = &block->prefixes[index * SIDE_COUNT + side];
        transforms_tokenize_prefix(transforms, block->tokenizers[side], given ? given->text : NULL, tokens);
        corpus->prefix[side] = buffer_span(tokens);
        corpus->path[side] = config_find(node, corpus->one_file ? "path_tsv" : path_keys[side])->text;
        /* OpenNMT-py 3.5's filter counts the target's <s> and </s>, and a prefix that was added before it. */
        Span counted = corpus->length_in_words && given ? span_of(given->text) : corpus->prefix[side];
        int added = (side == TARGET ? TARGET_SPECIAL_TOKENS : 0) + (prefix < filter ? text_count_words(counted) : 0);
        corpus->max_length[side] = filter < transforms.count ? options->max_length[side] - added : NO_LENGTH_LIMIT;
    }
    return read_weight(node, &corpus->weight, err);
}

/* Those that OpenNMT-py adds to a vocabulary for these transforms, or NULL. */
static const char *special_tokens(const Tokenizer *tokenizer, IntList transforms, Side side)
{
    const bool masks = side == SOURCE && transforms_find(transforms, TRANSFORM_TOKENMASK) < transforms.count;
    if (tokenizer_marks_case(tokenizer))
        return masks ? CASE_MARKUP_TOKENS MASK_TOKEN : CASE_MARKUP_TOKENS;
    return masks ? MASK_TOKEN : NULL;
}

/* The model stores the prefix that the options name, or else one that all its training corpora share. */
static void choose_rules(DataBlock *block, const CorporaOptions *options, IntList transforms, Side side)
{
    TextRules *rules = &block->job.rules[side];
    rules->subwords = tokenizer_model(block->tokenizers[side]);
    block->job.vocab.specials[side] = special_tokens(block->tokenizers[side], transforms, side);
    Buffer *named = &block->prefixes[block->job.corpus_count * SIDE_COUNT + side];
    if (transforms_find(transforms, TRANSFORM_PREFIX) < transforms.count)
        transforms_tokenize_prefix(transforms, block->tokenizers[side], options->transforms.prefix[side], named);
    const Span *common = NULL;
    bool agreed = true;
    for (const CorpusText *corpus = block->corpora; corpus < block->corpora + block->job.corpus_count; corpus++) {
        if (corpus->validation)
            continue;
        agreed = agreed && (!common || span_equal(*common, corpus->prefix[side]));
        common = &corpus->prefix[side];
    }
    rules->prefix = !named->size && common && agreed ? *common : buffer_span(named);
}

/* These are warnings because OpenNMT-py ignores such options, so real configurations have them. */
static void warn_of_unused_options(const Arguments *arguments, IntList transforms)
{
    bool tokenizes = transforms_find_subwords(transforms) < transforms.count;
    bool filters = transforms_find(transforms, TRANSFORM_FILTER_TOO_LONG) < transforms.count;
    bool prefixes = transforms_find(transforms, TRANSFORM_PREFIX) < transforms.count;
    const struct {
        const char *names[SIDE_COUNT], *transform;
        bool used;
    } settings[] = {
        {{"src_subword_model", "tgt_subword_model"}, "sentencepiece, bpe or onmt_tokenize", tokenizes},
        {{"src_seq_length", "tgt_seq_length"}, "filtertoolong", filters},
        {{"src_prefix", "tgt_prefix"}, "prefix", prefixes},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            if (!settings[i].used && option_given(arguments, settings[i].names[side]))
                log_warning("-%s is not used: no corpus has the %s transform", settings[i].names[side],
                            settings[i].transform);
}

static bool read_corpora(DataBlock *block, const CorporaOptions *options, const Arguments *arguments,
                         Pipeline *pipelines, Error *err)
{
    const ConfigNode *data = options->data;
    Pipeline all = {0};
    for (int i = 0; i < data->count; i++) {
        if (!check_keys(&data->children[i], err) ||
            !read_pipeline(&data->children[i], options->transforms.transforms, &pipelines[i], err))
            return false;
        for (int j = 0; j < pipelines[i].count; j++)
            add_transform(&all, pipelines[i].items[j]);
    }
    if (data->count == (config_find(data, "valid") != NULL))
        return fail_usage(err, "%s: data lists no corpus to train on", data->place);
    warn_of_unused_options(arguments, as_list(&all));
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!transforms_load(&options->transforms, as_list(&all), side, options->share_vocab, &block->tokenizers[side],
                             err))
            return false;
    for (int i = 0; i < data->count; i++)
        if (!read_corpus(block, options, i, as_list(&pipelines[i]), err))
            return false;
    choose_rules(block, options, as_list(&all), SOURCE);
    choose_rules(block, options, as_list(&all), TARGET);
    return true;
}

unsigned data_block_transforms(const CorporaOptions *options, const char *corpus)
{
    const ConfigNode *node = config_find(options->data, corpus);
    Pipeline pipeline = {0};
    const bool has_own = node && read_pipeline(node, options->transforms.transforms, &pipeline, &(Error){0});
    const IntList transforms = has_own ? as_list(&pipeline) : options->transforms.transforms;
    unsigned bits = 0;
    for (int i = 0; i < transforms.count; i++)
        bits |= 1U << transforms.items[i];
    return bits;
}

bool data_block_read(DataBlock *block, const CorporaOptions *options, const Arguments *arguments, Error *err)
{
    int count = options->data->count;
    *block = (DataBlock){.corpora = mem_alloc(count, sizeof(CorpusText)),
                         .prefixes = mem_alloc(count + 1, SIDE_COUNT * sizeof(Buffer))};
    block->job = (PreprocessJob){
        .corpora = block->corpora,
        .corpus_count = count,
        .vocab = {STYLE_V3, options->share_vocab, options->vocab_multiple,
                  .size = {options->vocab_size[SOURCE], options->vocab_size[TARGET]},
                  .min_frequency = {options->min_frequency[SOURCE], options->min_frequency[TARGET]},
                  .path = {options->vocab[SOURCE], options->share_vocab ? NULL : options->vocab[TARGET]}},
    };
    if (options->data->kind != CONFIG_MAPPING)
        return fail_usage(err, "%s: expected a data block, with path_src and path_tgt for each corpus",
                          options->data->place);
    AUTO_FREE Pipeline *pipelines = mem_alloc(count, sizeof *pipelines);
    return read_corpora(block, options, arguments, pipelines, err) &&
           corpus_options_apply(&options->corpus, arguments, block->corpora, &block->job, err);
}

void data_block_free(DataBlock *block)
{
    for (int i = 0; i < (block->job.corpus_count + 1) * SIDE_COUNT; i++)
        buffer_free(&block->prefixes[i]);
    free(block->prefixes);
    free(block->corpora);
    tokenizer_free(block->tokenizers[SOURCE]);
    tokenizer_free(block->tokenizers[TARGET]);
}
