#include "cmd/options/groups/translator.h"

#include "cmd/options/words.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/check/check.h"
#include "models/network/spec.h"

/* On a core, more hypotheses than LANE_ROWS take more memory and are no faster: their keys and values leave the cache.
 */
enum { LANE_ROWS = 72, MOST_DEFAULT_LINES = 240, GPU_LINES = 30 };

#define OWN(member) FIELD(TranslatorOptions, member)
#define SEARCH(member) OWN(config.search.member)

#define PENALTY_CHOICES "none wu avg"

enum { MAX_BATCH_SIZE = 1 << 20, DEFAULT_BEAM_SIZE = 5, TOKENS_PER_LINE = 24 };

/* In the order of -split's choices, which unfinished translations record. */
static const SplitMode split_modes[] = {SPLIT_NEVER, SPLIT_AUTO, SPLIT_ALWAYS};

const Option translator_model_options[] = {
    {"model", OWN(models), NULL, "the checkpoint or release, or several for an ensemble", .aliases = "models",
     .required = true, .path = READS},
    {"avg_raw_probs", OWN(average_probabilities), NULL, "an ensemble averages probabilities, not their logarithms"},
    {"precision", OWN(precision), "auto",
     "the type to multiply in, auto being 16 bits on a GPU, and on a CPU fp32, or int8 for an int8 release",
     .choices = PRECISION_CHOICES " int8"},
    {"fp32", OWN(force_fp32), NULL, "the same as -precision fp32"},
    {"batch_size", OWN(config.batch_size), NULL,
     "how much is translated at once; if unset, lines for 72 hypotheses on each thread, or 24 tokens for each line",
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

const Option unknown_word_options[] = {
    {"replace_unk", OWN(config.replace_unknown), NULL,
     "write in place of each <unk> the source word that it stands for"},
    {"phrase_table", OWN(phrase_table), NULL, "lines of source|||target, for the words that -replace_unk copies",
     .path = READS},
    {"ban_unk_token", SEARCH(ban_unknown), NULL, "never choose <unk>"},
    {0},
};

static bool replaces_unknown(const TranslatorOptions *options)
{
    return options->config.replace_unknown || options->dictionary.name.path;
}

static void warn_of_unused_options(const TranslatorOptions *options)
{
    const SearchConfig *search = &options->config.search;
    if (search->temperature != 1 && !search_samples(search))
        log_warning("-random_sampling_temp has no effect without sampling; add -random_sampling_topk -1");
    if (search->ratio > 0 && search_samples(search))
        log_warning("-ratio has no effect on sampling");
    if (options->exempt_tokens.count > 0 && search->blocked_ngram == 0)
        log_warning("-ignore_when_blocking has no effect without -block_ngram_repeat");
    if (options->phrase_table && !replaces_unknown(options))
        log_warning("-phrase_table has no effect without -replace_unk");
}

bool translator_options_check(const TranslatorOptions *options, Error *err)
{
    if (options->force_fp32 && precision_type(options->precision, TYPE_F32) != TYPE_F32)
        return fail_usage(err, "-fp32 contradicts -precision; give one of them");
    if (options->devices.world_size > 1)
        return fail_usage(err, "-world_size %d is not supported: one GPU translates; give each its own -gpu and -part",
                          options->devices.world_size);
    if (!device_options_check(&options->devices, err) || !search_config_check(&options->config.search, err))
        return false;
    warn_of_unused_options(options);
    return true;
}

static bool open_files(LoadedTranslator *loaded, const TranslatorOptions *options, Error *err)
{
    if (options->phrase_table) {
        loaded->phrases = phrase_table_load(options->phrase_table, options->encoding, err);
        if (!loaded->phrases)
            return false;
    }
    if (!dictionary_load(&loaded->dictionary, &options->dictionary, true, err))
        return false;
    loaded->ensemble = loader_open(options->models.items, options->models.count, err);
    if (loaded->ensemble)
        loaded->codec = transforms_apply(&options->transforms, loader_codec(loaded->ensemble), err);
    return loaded->codec != NULL;
}

static bool choose_precision(LoadedTranslator *loaded, const TranslatorOptions *options, Error *err)
{
    const Device *device = loaded->device;
    DataType automatic = options->force_fp32 ? TYPE_F32 : loader_precision(loaded->ensemble, device);
    loaded->precision = precision_type(options->precision, automatic);
    if (!device_has_type(device, loaded->precision))
        return fail(err, "-precision %s: this device (%s) does not multiply in %s; use %s",
                    type_name(loaded->precision), device->name, type_name(loaded->precision), type_name(automatic));
    return true;
}

/* The model's defaults are for a beam, so sampling leaves them out. */
static void settle_search(SearchConfig *search, SearchDefaults defaults, const Arguments *arguments)
{
    Buffer taken = {0};
    if (search_samples(search))
        defaults = (SearchDefaults){0};
    if (!search->beam_size) {
        search->beam_size = MAX(defaults.beam_size ? defaults.beam_size : DEFAULT_BEAM_SIZE, search->n_best);
        if (defaults.beam_size)
            buffer_printf(&taken, " -beam_size %d", search->beam_size);
    }
    if (defaults.has_penalty && !option_given(arguments, "length_penalty")) {
        search->length_penalty = defaults.length_penalty;
        buffer_printf(&taken, " -length_penalty %.*s", SPAN_ARGS(words_at(PENALTY_CHOICES, search->length_penalty)));
    }
    if (defaults.alpha != 0 && search->length_penalty == PENALTY_WU && !option_given(arguments, "alpha")) {
        search->alpha = defaults.alpha;
        buffer_printf(&taken, " -alpha %g", search->alpha);
    }
    if (taken.size)
        log_info("Searching with the model's own%s", taken.data);
    buffer_free(&taken);
    /* OpenNMT-py 3.5 says avg with an alpha of 1 for what 1.2 calls avg. */
    bool plain_average = search->length_penalty == PENALTY_AVERAGE && search->alpha == 1;
    if (search->alpha != 0 && search->length_penalty != PENALTY_WU && !plain_average)
        log_warning("-alpha has no effect without -length_penalty wu");
}

static int default_lines(const Device *device, int beam_size)
{
    if (device->is_gpu)
        return GPU_LINES;
    return MIN(MAX(LANE_ROWS / beam_size, 1) * MAX(device->subdevice_count, 1), MOST_DEFAULT_LINES);
}

bool translator_load(LoadedTranslator *loaded, const TranslatorOptions *options, const Arguments *arguments, Error *err)
{
    *loaded = (LoadedTranslator){0};
    loaded->device = device_options_open(&options->devices, device_options_gpu(&options->devices), "-gpu 0", err);
    if (!loaded->device || !open_files(loaded, options, err) || !choose_precision(loaded, options, err) ||
        !device_check_once(loaded->device, loaded->precision, err))
        return false;
    loaded->search = options->config.search;
    settle_search(&loaded->search, loader_search_defaults(loaded->ensemble), arguments);
    Predictor *predictor =
        loader_load(loaded->ensemble, loaded->device, loaded->precision, options->average_probabilities, err);
    if (!predictor)
        return false;

    TranslatorConfig config = options->config;
    config.search = loaded->search;
    config.split = split_modes[options->split];
    if (!config.batch_size)
        config.batch_size = default_lines(loaded->device, config.search.beam_size) *
                            (config.batch_unit == UNIT_TOKENS ? TOKENS_PER_LINE : 1);
    config.search.exempt_tokens = options->exempt_tokens.items;
    config.search.exempt_count = options->exempt_tokens.count;
    config.search.seed = options->seed > 0 ? (uint64_t)options->seed : random_fresh_seed();
    config.replace_unknown = replaces_unknown(options);
    config.keep_loops = config.search.max_length > 0;
    config.phrases = loaded->phrases;
    config.dictionary = loaded->dictionary.dictionary;
    config.editor = loaded->dictionary.editor;
    loaded->batch_size = config.batch_size;
    loaded->translator = translator_create(&config, predictor, loaded->codec);
    return true;
}

void translator_unload(LoadedTranslator *loaded)
{
    translator_free(loaded->translator);
    codec_free(loaded->codec);
    loader_free(loaded->ensemble);
    dictionary_unload(&loaded->dictionary);
    phrase_table_free(loaded->phrases);
    if (loaded->device)
        device_close(loaded->device);
    *loaded = (LoadedTranslator){0};
}
