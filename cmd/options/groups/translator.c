#include "cmd/options/groups/translator.h"

#include "models/network/spec.h"
#include "models/train/checkpoints/inspect.h"

#define OWN(member) FIELD(TranslatorOptions, member)
#define SEARCH(member) OWN(config.search.member)

const Option translator_model_options[] = {
    {"model", OWN(models), NULL,
     "a checkpoint, a release, a transformers folder or hf:OWNER/MODEL; several make an ensemble", .aliases = "models",
     .required = true, .path = READS},
    {"avg_raw_probs", OWN(average_probabilities), NULL, "an ensemble averages probabilities, not their logarithms"},
    {"precision", OWN(precision), "auto",
     "the type to multiply in, auto being 16 bits on a GPU where that is safe, and on a CPU fp32, or int8 for an int8 "
     "release",
     .choices = PRECISION_CHOICES " int8"},
    {"fp32", OWN(force_fp32), NULL, "the same as -precision fp32"},
    {"batch_size", OWN(config.batch_size), NULL,
     "how much is translated at once; if unset, lines for 72 hypotheses on each thread, or what suits a GPU's memory",
     .min = 1, .max = MAX_BATCH_SIZE},
    {"batch_type", OWN(config.batch_unit), "sents", "what -batch_size counts", .choices = "sents tokens"},
    {"self_attn_type", NO_EFFECT(OPT_INT), "scaled-dot", "both names mean the same sums",
     .choices = "scaled-dot scaled-dot-flash", .refused_choices = "average"},
    {0},
};

const Option search_options[] = {
    {"beam_size", SEARCH(beam_size), NULL,
     "hypotheses kept for each line, 1 being greedy; if unset, the model's own or 5, and at least -n_best", .min = 1,
     .max = MAX_BEAM_SIZE},
    {"n_best", SEARCH(n_best), "1", "translations given for each line, best first", .min = 1, .max = MAX_BEAM_SIZE},
    {"split", OWN(split), "auto",
     "translate each sentence of a line alone; auto does not if the model trained on longer passages or on no prose",
     .choices = SPLIT_CHOICES},
    {"on_unreadable", OWN(config.on_unreadable), "stop",
     "a sentence that the model cannot read is copied, or translated anyway; stop copies it, but fails if most are "
     "such",
     .choices = UNREADABLE_CHOICES},
    {"min_length", SEARCH(min_length), "1", "fewest tokens in a translation", .max = MAX_POSITIONS},
    {"max_length", SEARCH(max_length), NULL,
     "most tokens in a translation; if unset, the source's length decides, and loops are cut", .min = 1,
     .max = MAX_POSITIONS},
    {"max_length_ratio", SEARCH(max_length_ratio), "0", "if not 0, a line of n tokens gets at most this times n, + 5"},
    {"length_penalty", SEARCH(length_penalty), "none",
     "what divides a score: 1, ((5 + length) / 6) ^ alpha, or length; patient_avg also waits for a longer hypothesis",
     .choices = PENALTY_CHOICES},
    {"alpha", SEARCH(alpha), "0", "the exponent of the wu penalty", .min = -MAX_ALPHA, .max = MAX_ALPHA},
    {"ratio", SEARCH(ratio), "0", "if not 0, stop by this expected ratio of target to source length"},
    {"block_ngram_repeat", SEARCH(blocked_ngram), "0", "no run of this many tokens occurs twice", .max = MAX_POSITIONS},
    {"ignore_when_blocking", OWN(exempt_tokens), NULL, "runs that hold one of these tokens may repeat"},
    {"coverage_penalty", REFUSED(OPT_STRING), "none", "ferry has no coverage penalties; try -length_penalty avg"},
    {"beta", NO_EFFECT(OPT_FLOAT), "0", "only a coverage penalty uses it", .min = -1e9},
    {"stepwise_penalty", NO_EFFECT(OPT_FLAG), NULL, "only a coverage penalty uses it"},
    {0},
};

const Option sampling_options[] = {
    {"random_sampling_topk", SEARCH(top_k), "0", "above 1, sample among this many best tokens; -1, among all",
     .min = -1},
    {"random_sampling_topp", SEARCH(top_p), "0", "if not 0, sample among the best tokens that have this probability",
     .max = 1},
    {"random_sampling_temp", SEARCH(temperature), "1", "what divides log-probabilities before sampling", .max = 1e6},
    {"seed", OWN(seed), "829", "for sampling; 0 or -1 draws a new one", .min = -1},
    {0},
};

const Option protection_options[] = {
    {"protect", OWN(protect), "all", "what a translation is sure to keep; none gives the model's raw output",
     .choices = PROTECT_CHOICES},
    {"protect_pattern", OWN(protect_patterns), NULL,
     "POSIX extended regular expressions, whose matches are copied and not translated", .adds_up = true},
    {0},
};

const Option unknown_word_options[] = {
    {"replace_unk", OWN(config.replace_unknown), NULL,
     "write in place of each <unk> the source word that it stands for"},
    {"phrase_table", OWN(phrase_table), NULL, "lines of source|||target, for the words that -replace_unk copies",
     .path = READS},
    {"ban_unk_token", SEARCH(ban_unknown), NULL, "never choose <unk>"},
    {0},
};

static Codec *apply_transforms(const void *options, const Codec *codec, Error *err)
{
    return transforms_apply(&((const TranslatorOptions *)options)->transforms, codec, err);
}

static Device *open_device(const void *options, Error *err)
{
    const DeviceOptions *devices = &((const TranslatorOptions *)options)->devices;
    return device_options_open(devices, device_options_gpu(devices), "-gpu 0", err);
}

static TranslatorSetup setup_of(const TranslatorOptions *options)
{
    TranslatorSetup setup = {
        .model = {options->models.items, options->models.count,
                  .has_precision = options->force_fp32 || options->precision != PRECISION_AUTO,
                  .precision = precision_type(options->precision, TYPE_F32),
                  .average_probabilities = options->average_probabilities, .adapt_codec = apply_transforms,
                  .context = options},
        .open_device = open_device,
        .config = options->config,
        .split = options->split,
        .patterns = options->protect_patterns.items,
        .pattern_count = options->protect_patterns.count,
        .seed = options->seed,
        .phrase_table = options->phrase_table,
        .encoding = options->encoding,
        .dictionary = options->dictionary,
    };
    for (int i = 0; i < options->protect.count; i++)
        setup.protect |= 1U << options->protect.items[i];
    setup.config.search.exempt_tokens = options->exempt_tokens.items;
    setup.config.search.exempt_count = options->exempt_tokens.count;
    return setup;
}

bool translator_options_check(const TranslatorOptions *options, Error *err)
{
    if (options->force_fp32 && precision_type(options->precision, TYPE_F32) != TYPE_F32)
        return fail_usage(err, "-fp32 contradicts -precision; give one of them");
    if (options->devices.world_size > 1)
        return fail_usage(err, "-world_size %d is not supported: one GPU translates; give each its own -gpu and -part",
                          options->devices.world_size);
    if (!device_options_check(&options->devices, err))
        return false;
    for (int i = 0; i < options->models.count; i++)
        if (!inspect_check_name(options->models.items[i], err))
            return false;
    const TranslatorSetup setup = setup_of(options);
    return translator_setup_check(&setup, err);
}

LoadedModel *model_options_load(const TranslatorOptions *options, Device *device, Error *err)
{
    LoaderConfig config = setup_of(options).model;
    config.device = device;
    return device ? loader_open(&config, err) : NULL;
}

bool translator_load(LoadedTranslator *loaded, const TranslatorOptions *options, const Arguments *arguments, Error *err)
{
    TranslatorSetup setup = setup_of(options);
    setup.config.has_length_penalty = option_given(arguments, "length_penalty");
    setup.config.has_alpha = option_given(arguments, "alpha");
    return translator_setup_load(&setup, loaded, err);
}
