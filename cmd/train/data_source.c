#include "cmd/train/data_source.h"

#include "cmd/options/groups/data_block.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "models/formats/new_vocab.h"

enum { SHARD_SIZE = 1000000 };

static bool is_block(const CorporaOptions *options)
{
    return options->data->kind == CONFIG_MAPPING;
}

static bool check_block_options_unused(const CorporaOptions *options, const Arguments *arguments, Error *err)
{
    static const char *const block_only[] = {"save_data",
                                             "src_vocab",
                                             "tgt_vocab",
                                             "share_vocab",
                                             "src_seq_length",
                                             "tgt_seq_length",
                                             "src_prefix",
                                             "tgt_prefix",
                                             "skip_empty_level",
                                             "src_vocab_size",
                                             "tgt_vocab_size",
                                             "vocab_size_multiple",
                                             "src_words_min_frequency",
                                             "tgt_words_min_frequency",
                                             "src_subword_model",
                                             "tgt_subword_model"};
    const char *given = corpus_options_given(arguments);
    for (size_t i = 0; i < COUNT_OF(block_only) && !given; i++)
        given = option_given(arguments, block_only[i]) ? block_only[i] : NULL;
    const IntList transforms = options->transforms.transforms;
    for (int i = 0; i < transforms.count && !given; i++)
        given = transforms.items[i] < TRANSFORM_SWITCHOUT ? "transforms" : NULL;
    return !given ||
           fail_usage(err,
                      "-%s needs a data block; with -data PREFIX, preprocess has settled the text and the vocabulary",
                      given);
}

static bool make_shards(const TrainSettings *settings, const Arguments *arguments, const char *prefix,
                        const Codec *trained, Error *err)
{
    AUTO(data_block_free) DataBlock block = {0};
    if (!data_block_read(&block, &settings->corpora, arguments, err))
        return false;
    PreprocessJob *job = &block.job;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (job->vocab.path[side] && !path_exists(job->vocab.path[side]))
            return fail(err, "%s: no such file; run build_vocab with this configuration first", job->vocab.path[side]);
    job->prefix = prefix;
    job->trained = trained;
    job->shard_size = SHARD_SIZE;
    job->threads = settings->devices.threads;
    job->replacement = REPLACE_CHANGED;
    return path_make_folders(prefix, err) && preprocess_run(job, err);
}

static int own_weight(const Dataset *dataset, const char *id)
{
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    for (int i = 0; i < count; i++)
        if (!corpora[i].validation && strcmp(corpora[i].id, id) == 0)
            return corpora[i].weight;
    return 0;
}

bool corpora_select(const CorporaOptions *options, Dataset *dataset, bool equal_weights, Error *err)
{
    const IntList given = options->weights;
    const int count = options->ids.count;
    if (given.count > 1 && given.count != count)
        return fail_usage(err, "-data_weights needs one weight for each of -data_ids, which names %d", count);
    AUTO_FREE int *weights = mem_alloc(count, sizeof *weights);
    for (int i = 0; i < count; i++)
        weights[i] = given.count     ? given.items[given.count > 1 ? i : 0]
                     : equal_weights ? 1
                                     : own_weight(dataset, options->ids.items[i]);
    return !count || dataset_select(dataset, options->ids.items, weights, count, err);
}

char *corpora_prefix(const TrainSettings *settings)
{
    const CorporaOptions *options = &settings->corpora;
    if (!is_block(options))
        return mem_strdup(options->data->text);
    return options->save_data ? mem_strdup(options->save_data) : mem_format("%s.data", settings->store.prefix);
}

Dataset *corpora_open(const TrainSettings *settings, const Arguments *arguments, const Codec *trained, Error *err)
{
    AUTO_FREE char *prefix = corpora_prefix(settings);
    bool ok = is_block(&settings->corpora) ? make_shards(settings, arguments, prefix, trained, err)
                                           : check_block_options_unused(&settings->corpora, arguments, err);
    return ok ? dataset_open(prefix, err) : NULL;
}

static bool has_same_tokens(const Codec *a, const Codec *b)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!vocab_equal(codec_vocab(a, side), codec_vocab(b, side)) ||
            !subword_model_equal(codec_rules(a, side).subwords, codec_rules(b, side).subwords))
            return false;
    return true;
}

bool corpora_apply_vocabs(const TrainSettings *settings, const Dataset *dataset, ModelFile **start, Error *err)
{
    if (!*start)
        return !settings->update_vocab || fail_usage(err, "-update_vocab changes a model, so it needs -train_from");
    const VocabOrigin *origin = &dataset_manifest(dataset)->origin;
    const ModelHeader *header = &(*start)->header;
    const bool is_origin = origin->hash && origin->hash == codec_vocab_hash(header->codec);
    if (!(is_origin || settings->update_vocab) || has_same_tokens(header->codec, dataset_codec(dataset)))
        return true;
    if (!is_origin && header->pretrained)
        return fail_usage(err, "-update_vocab would replace a published model's tokenizer; extend that with "
                               "preprocess -vocab_from MODEL -update_vocab");
    log_info("The model takes the data set's vocabularies.");
    *start = model_file_with_vocabs(*start, dataset_codec(dataset), buffer_span(&origin->copies), err);
    return *start != NULL;
}

/* A model is to translate with the prompt that it was last trained with. For a data set that was not made with
 * -vocab_from, that is its prefix, or none. */
static bool follow_prompts(Codec *codec, const Codec *of_data, Side side, Error *err)
{
    TextRules rules = codec_rules(codec, side);
    const bool had_prompts = codec_prompts(codec, side)->count > 0;
    codec_set_prompts(codec, side, codec_prompts(of_data, side));
    rules.prefix = codec_rules(of_data, side).prefix;
    return !had_prompts || !rules.prefix.size || codec_set_rules(codec, side, &rules, err);
}

Codec *corpora_codec(const CorporaOptions *options, const Dataset *dataset, const Codec *trained, Error *err)
{
    const Codec *own = dataset_codec(dataset);
    Codec *codec = codec_copy(trained ? trained : own, err);
    if (!codec || (trained && !(follow_prompts(codec, own, SOURCE, err) && follow_prompts(codec, own, TARGET, err)))) {
        codec_free(codec);
        return NULL;
    }
    if (trained && !codec_statistics(trained).size &&
        vocab_equal(codec_vocab(own, SOURCE), codec_vocab(codec, SOURCE)) &&
        vocab_equal(codec_vocab(own, TARGET), codec_vocab(codec, TARGET)))
        codec_set_statistics(codec, codec_statistics(own));
    for (Side side = SOURCE; side < SIDE_COUNT && trained; side++) {
        TextRules rules = codec_rules(codec, side), made = codec_rules(own, side);
        /* What an imported model saw before is unknown, and a record of the new text alone would mislead. */
        bool imported = !codec_training_stats(trained, side).longest;
        if (!imported)
            codec_add_training_stats(codec, side, codec_training_stats(own, side));
        bool same_vocab = vocab_equal(codec_vocab(own, side), codec_vocab(codec, side));
        if (!same_vocab && options->vocab[side])
            log_warning("-%s_vocab and its limits are not applied: the checkpoint keeps its own vocabulary. Add "
                        "-update_vocab to apply them.",
                        side_option(side));
        bool fits = same_vocab || (imported && is_block(options));
        if (rules.subwords.kind != TOKENIZER_WORDS || !fits)
            continue;
        rules.subwords = made.subwords;
        rules.prefix = rules.prefix.size ? rules.prefix : made.prefix;
        if (!codec_set_rules(codec, side, &rules, err)) {
            codec_free(codec);
            return NULL;
        }
    }
    return codec;
}
