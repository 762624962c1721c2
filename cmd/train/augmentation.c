/* How the options of `train` become the settings of the augmentation stage. */
#include "cmd/train/settings.h"

#include "cmd/options/groups/data_block.h"
#include "core/base/log.h"
#include "data/dataset/text_noise.h"
#include "models/formats/augment_fields.h"
#include "tokenizers/subword_sampler.h"

#define SETTING(member) FIELD(TrainSettings, member)
#define CHANGES ": k tokens of a sentence are changed with a probability that falls as exp(-k times this)"

const Option train_noise_options[] = {
    {"uppercase_ratio", SETTING(text_noise.uppercase), "0", "share of the pairs whose source is in capitals", .max = 1},
    {"titlecase_ratio", SETTING(text_noise.titlecase), "0", "share whose source has a capital on each word", .max = 1},
    {"drop_stop_ratio", SETTING(text_noise.drop_stop), "0", "share that lose their final punctuation", .max = 1},
    {"typo_ratio", SETTING(text_noise.typo), "0", "share whose source has typing errors", .max = 1},
    {"join_ratio", SETTING(text_noise.join), "0", "share that are joined to the next pair", .max = 1},
    {"copy_ratio", SETTING(text_noise.copy), "0", "share with a random number, code or placeholder to copy", .max = 1},
    {"no_text_noise", SETTING(no_text_noise), NULL, "ignore those six ratios, which a preset sets for raw text"},
    {"switchout_temperature", SETTING(temperature[AUGMENT_SWITCHOUT]), "1", "for the switchout transform" CHANGES,
     .max = MAX_TEMPERATURE},
    {"tokendrop_temperature", SETTING(temperature[AUGMENT_TOKENDROP]), "1", "the same for tokendrop",
     .max = MAX_TEMPERATURE},
    {"tokenmask_temperature", SETTING(temperature[AUGMENT_TOKENMASK]), "1", "the same for tokenmask",
     .max = MAX_TEMPERATURE},
    {0},
};

/* A bit for each Augmentation that a corpus's transforms call for. */
static unsigned augmentations_of(const CorporaOptions *options, const char *corpus)
{
    const unsigned transforms = data_block_transforms(options, corpus);
    const unsigned tokenizers = 1 << TRANSFORM_SENTENCEPIECE | 1 << TRANSFORM_BPE | 1 << TRANSFORM_ONMT_TOKENIZE;
    return (options->data->kind != CONFIG_MAPPING || transforms & tokenizers) << AUGMENT_SUBWORDS |
           (transforms >> TRANSFORM_SWITCHOUT & 1) << AUGMENT_SWITCHOUT |
           (transforms >> TRANSFORM_TOKENDROP & 1) << AUGMENT_TOKENDROP |
           (transforms >> TRANSFORM_TOKENMASK & 1) << AUGMENT_TOKENMASK;
}

void train_settings_spare_corpora(const TrainSettings *settings, Dataset *dataset)
{
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    for (int i = 0; i < count && settings->corpora.data->kind == CONFIG_MAPPING; i++)
        dataset_spare(dataset, i, ~augmentations_of(&settings->corpora, corpora[i].id));
}

static void resolve_sampling(const TransformOptions *options, const Arguments *arguments, const Codec *codec, Side side,
                             AugmentConfig *config)
{
    const bool has_nbest = option_given(arguments, side == SOURCE ? "src_subword_nbest" : "tgt_subword_nbest");
    const bool has_alpha = option_given(arguments, side == SOURCE ? "src_subword_alpha" : "tgt_subword_alpha");
    const int nbest = has_nbest ? options->subword_nbest[side] : options->both_nbest;
    const double alpha = has_alpha ? options->subword_alpha[side] : options->both_alpha;
    const Tokenizer *tokenizer = codec_tokenizer(codec, side);
    const TokenizerKind kind = tokenizer_subword_model(tokenizer).kind;
    if (subword_sampling_applies(tokenizer, nbest, alpha)) {
        config->subword_nbest[side] = kind == TOKENIZER_BPE ? 0 : nbest;
        config->subword_alpha[side] = alpha;
    } else if (alpha > 0 || nbest < 0 || nbest > 1) {
        log_warning("The %s's subwords are not sampled: %s", side_name(side),
                    kind == TOKENIZER_WORDS ? "it has no subword model"
                    : kind == TOKENIZER_BPE ? "BPE codes need a -subword_alpha"
                                            : "SentencePiece needs a -subword_nbest other than 0 and 1, such as -1");
    }
}

static bool is_any_given(const Arguments *arguments)
{
    bool given = option_given(arguments, "subword_nbest") || option_given(arguments, "subword_alpha") ||
                 option_given(arguments, "no_text_noise");
    for (const Field *field = augment_fields; field->name; field++)
        given |= option_given(arguments, field->shorthand ? field->shorthand : field->name);
    return given;
}

static void log_augmentation(const AugmentConfig *config)
{
    AUTO(buffer_free) Buffer text = {0};
    for (const Field *field = augment_fields; field->name; field++) {
        const double value = (double)member_get(field->member, config);
        if (value != 0 && field->member.type == MEMBER_BOOL)
            buffer_printf(&text, ", %s", field->name);
        else if (value != 0)
            buffer_printf(&text, ", %s %g", field->name, value);
    }
    if (text.size)
        log_info("Augmenting with%s.", text.data + 1);
}

void train_settings_resolve_augmentation(TrainSettings *settings, const Arguments *arguments,
                                         const TrainContext *context, const Codec *codec)
{
    unsigned used = 0;
    int count;
    const Corpus *corpora = dataset_corpora(context->dataset, &count);
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++)
        used |= corpus->validation || !corpus->weight ? 0 : augmentations_of(&settings->corpora, corpus->id);
    AugmentConfig *config = &settings->config.augment;
    TokenNoise *noises[] = {[AUGMENT_SWITCHOUT] = &config->switchout,
                            [AUGMENT_TOKENDROP] = &config->tokendrop,
                            [AUGMENT_TOKENMASK] = &config->tokenmask};
    for (Augmentation kind = AUGMENT_SWITCHOUT; kind <= AUGMENT_TOKENMASK; kind++)
        if (used >> kind & 1)
            *noises[kind] = (TokenNoise){true, settings->temperature[kind]};
    for (Side side = SOURCE; side < SIDE_COUNT && used >> AUGMENT_SUBWORDS & 1; side++)
        resolve_sampling(&settings->corpora.transforms, arguments, codec, side, config);
    if (!settings->no_text_noise && text_noise_applies(codec))
        config->text = settings->text_noise;
    else if (!settings->no_text_noise && text_noise_is_set(&settings->text_noise))
        log_warning("There is no text noise, such as -typo_ratio asks for: it needs SentencePiece on both sides.");

    const RunRecord *earlier = context->start ? &context->start->header.run : NULL;
    if (earlier && earlier->data_hash == dataset_hash(context->dataset) &&
        settings->corpora.data->kind != CONFIG_MAPPING && !is_any_given(arguments))
        *config = earlier->augment;
    log_augmentation(config);
}
