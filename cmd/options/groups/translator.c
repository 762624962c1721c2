#include "cmd/options/groups/translator.h"

#include "core/base/log.h"
#include "core/base/random.h"
#include "core/io/file.h"
#include "models/formats/open.h"
#include "models/network/spec.h"
#include "models/train/checkpoints/inspect.h"

#define OWN(member) FIELD(TranslatorOptions, member)
#define SEARCH(member) OWN(config.search.member)

enum { MAX_BATCH_SIZE = 1 << 20 };

/* In the order of -split's choices, which unfinished translations record. */
static const SplitMode split_modes[] = {SPLIT_NEVER, SPLIT_AUTO, SPLIT_ALWAYS};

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
     .choices = "never auto always"},
    {"on_unreadable", OWN(config.on_unreadable), "stop",
     "a sentence that the model cannot read is copied, or translated anyway; stop copies it, but fails if most are "
     "such",
     .choices = "stop copy translate"},
    {"min_length", SEARCH(min_length), "1", "fewest tokens in a translation", .max = MAX_POSITIONS},
    {"max_length", SEARCH(max_length), NULL,
     "most tokens in a translation; if unset, the source's length decides, and loops are cut", .min = 1,
     .max = MAX_POSITIONS},
    {"max_length_ratio", SEARCH(max_length_ratio), "0", "if not 0, a line of n tokens gets at most this times n, + 5"},
    {"length_penalty", SEARCH(length_penalty), "none", "what divides a score: 1, ((5 + length) / 6) ^ alpha, or length",
     .choices = "none wu avg"},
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

/* The choices after these two are the bits of ProtectKind. */
enum { CHOICE_ALL, CHOICE_NONE };

const Option protection_options[] = {
    {"protect", OWN(protect), "all", "what a translation is sure to keep; none gives the model's raw output",
     .choices = "all none urls emails placeholders emoji unknown numbers letterless capitals"},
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

static void warn_of_unused_options(const TranslatorOptions *options)
{
    const SearchConfig *search = &options->config.search;
    if (search->temperature != 1 && !search_samples(search))
        log_warning("-random_sampling_temp has no effect without sampling; add -random_sampling_topk -1");
    if (search->ratio > 0 && search_samples(search))
        log_warning("-ratio has no effect on sampling");
    if (options->exempt_tokens.count > 0 && search->blocked_ngram == 0)
        log_warning("-ignore_when_blocking has no effect without -block_ngram_repeat");
    if (options->phrase_table && !options->config.replace_unknown && !options->dictionary.name.path)
        log_warning("-phrase_table has no effect without -replace_unk");
}

static unsigned protected_kinds(IntList choices)
{
    unsigned kinds = 0;
    for (int i = 0; i < choices.count; i++)
        if (choices.items[i] != CHOICE_NONE)
            kinds |= choices.items[i] == CHOICE_ALL ? PROTECT_ALL : 1U << (choices.items[i] - CHOICE_NONE - 1);
    return kinds;
}

static UserPatterns *compile_patterns(const TranslatorOptions *options, Error *err)
{
    UserPatterns *patterns =
        user_patterns_compile(options->protect_patterns.items, options->protect_patterns.count, err);
    if (!patterns)
        error_prefix(err, "-protect_pattern");
    return patterns;
}

static bool check_protection(const TranslatorOptions *options, Error *err)
{
    for (int i = 0; i < options->protect.count; i++)
        if (options->protect.items[i] == CHOICE_NONE && protected_kinds(options->protect))
            return fail_usage(err, "-protect none contradicts the other kinds; give it alone");
    AUTO_PTR(user_patterns_free) UserPatterns *patterns = compile_patterns(options, err);
    return patterns != NULL;
}

bool translator_options_check(const TranslatorOptions *options, Error *err)
{
    if (options->force_fp32 && precision_type(options->precision, TYPE_F32) != TYPE_F32)
        return fail_usage(err, "-fp32 contradicts -precision; give one of them");
    if (options->devices.world_size > 1)
        return fail_usage(err, "-world_size %d is not supported: one GPU translates; give each its own -gpu and -part",
                          options->devices.world_size);
    if (!device_options_check(&options->devices, err) || !search_config_check(&options->config.search, err) ||
        !check_protection(options, err))
        return false;
    for (int i = 0; i < options->models.count; i++)
        if (!inspect_check_name(options->models.items[i], err) || !model_file_check_path(options->models.items[i], err))
            return false;
    warn_of_unused_options(options);
    return true;
}

static Codec *apply_transforms(const void *transforms, const Codec *codec, Error *err)
{
    return transforms_apply(transforms, codec, err);
}

LoadedModel *model_options_load(const TranslatorOptions *options, Device *device, Error *err)
{
    const LoaderConfig config = {
        options->models.items,
        options->models.count,
        device,
        .has_precision = options->force_fp32 || options->precision != PRECISION_AUTO,
        .precision = precision_type(options->precision, TYPE_F32),
        .average_probabilities = options->average_probabilities,
        .adapt_codec = apply_transforms,
        .context = &options->transforms,
    };
    return device ? loader_open(&config, err) : NULL;
}

LanguagePair model_options_languages(const DictionaryOptions *options, const Languages *languages)
{
    const char *source = options->name.source_language, *target = options->name.target_language;
    const LanguagePair given = {{span_of(source ? source : ""), span_of(target ? target : "")}};
    return options->name.path || options->glossary ? languages_among_columns(languages, given) : given;
}

bool translator_load(LoadedTranslator *loaded, const TranslatorOptions *options, const Arguments *arguments, Error *err)
{
    *loaded = (LoadedTranslator){.patterns = compile_patterns(options, err)};
    if (!loaded->patterns)
        return false;
    if (options->phrase_table)
        loaded->phrases = phrase_table_load(options->phrase_table, options->encoding, err);
    if ((options->phrase_table && !loaded->phrases) ||
        !dictionary_load_glossary(&loaded->glossary, &options->dictionary, options->encoding, err) ||
        !dictionary_load(&loaded->dictionary, &options->dictionary, true, err))
        return false;
    Device *device = device_options_open(&options->devices, device_options_gpu(&options->devices), "-gpu 0", err);
    loaded->model = model_options_load(options, device, err);
    if (!loaded->model)
        return false;

    TranslatorConfig config = options->config;
    AUTO(languages_free) Languages languages = languages_of(loaded->model->codec);
    config.languages = model_options_languages(&options->dictionary, &languages);
    /* A server may leave its languages to the requests, but those that it is given must be the model's. */
    if (!languages_check(&languages, config.languages, err))
        return false;
    config.split = split_modes[options->split];
    config.has_length_penalty = option_given(arguments, "length_penalty");
    config.has_alpha = option_given(arguments, "alpha");
    config.search.exempt_tokens = options->exempt_tokens.items;
    config.search.exempt_count = options->exempt_tokens.count;
    config.search.seed = options->seed > 0 ? (uint64_t)options->seed : random_fresh_seed();
    config.protect = (ProtectConfig){protected_kinds(options->protect), loaded->patterns};
    config.phrases = loaded->phrases;
    config.dictionary = loaded->dictionary.dictionary;
    config.glossary = loaded->glossary;
    config.post_edit = loaded->dictionary.editor;
    loaded->translator = translator_create(&config, loaded->model);

    /* OpenNMT-py 3.5 says avg with an alpha of 1 for what 1.2 calls avg. */
    const SearchConfig *search = &translator_config(loaded->translator)->search;
    const bool plain_average = search->length_penalty == PENALTY_AVERAGE && search->alpha == 1;
    if (search->alpha != 0 && search->length_penalty != PENALTY_WU && !plain_average)
        log_warning("-alpha has no effect without -length_penalty wu");
    return true;
}

void translator_unload(LoadedTranslator *loaded)
{
    translator_free(loaded->translator);
    loader_close(loaded->model);
    dictionary_unload(&loaded->dictionary);
    glossary_free(loaded->glossary);
    phrase_table_free(loaded->phrases);
    user_patterns_free(loaded->patterns);
    *loaded = (LoadedTranslator){0};
}
