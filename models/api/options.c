#include "models/api/options.h"

#include "core/base/log.h"
#include "core/base/span.h"
#include "core/base/words.h"
#include "core/compute/gpus.h"
#include "models/network/spec.h"

#include <limits.h>

/* As `translate` has it. */
enum { DEFAULT_SEED = 829 };
enum { NO_GPU = -1, MAX_GPU_DIGITS = 4 };

bool options_copy(void *own, size_t own_size, const void *given, Error *err)
{
    memset(own, 0, own_size);
    if (!given)
        return true;
    const size_t size = *(const size_t *)given, most = 4096;
    if (size < sizeof size || size % sizeof size || size > most)
        return fail_usage(err, "the options' size is %zu; set it to the sizeof their struct", size);
    for (size_t i = own_size; i < size; i++)
        if (((const char *)given)[i])
            return fail_usage(err, "an option is set that ferry " FERRY_VERSION " lacks; upgrade the library");
    memcpy(own, given, MIN(size, own_size));
    return true;
}

static bool check_ranges(const ferry_options *options, Error *err)
{
    const struct {
        const char *name;
        double value, min, max;
    } ranges[] = {
        {"threads", options->threads, 0, MAX_THREADS},
        {"batch_size", options->batch_size, 0, MAX_BATCH_SIZE},
        {"beam_size", options->beam_size, 0, MAX_BEAM_SIZE},
        {"n_best", options->n_best, 0, MAX_BEAM_SIZE},
        {"max_length", options->max_length, 0, MAX_POSITIONS},
        {"alpha", options->alpha, -MAX_ALPHA, MAX_ALPHA},
        {"random_sampling_topk", options->random_sampling_topk, -1, INT_MAX},
        {"random_sampling_topp", options->random_sampling_topp, 0, 1},
        {"random_sampling_temp", options->random_sampling_temp, 0, 1e6},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (!(ranges[i].value >= ranges[i].min && ranges[i].value <= ranges[i].max)) /* so NaN fails too */
            return fail_usage(err, "%s must be from %.0f to %.0f, not %.10g", ranges[i].name, ranges[i].min,
                              ranges[i].max, ranges[i].value);
    return true;
}

static bool choose_word(const char *name, Span word, const char *choices, int *index, Error *err)
{
    *index = words_find(choices, word);
    if (*index >= 0)
        return true;
    AUTO(buffer_free) Buffer listed = {0};
    words_enumerate(choices, &listed);
    return fail_usage(err, "%s must be %s, not '%.*s'", name, listed.data, SPAN_ARGS(word));
}

static bool choose(const char *name, const char *value, const char *otherwise, const char *choices, int *index,
                   Error *err)
{
    return choose_word(name, span_of(value ? value : otherwise), choices, index, err);
}

static bool choose_protection(const char *kinds, unsigned *protect, Error *err)
{
    kinds = kinds ? kinds : "all";
    int index;
    for (Span kind; words_next(&kinds, &kind); *protect |= 1U << index)
        if (!choose_word("protect", kind, PROTECT_CHOICES, &index, err))
            return false;
    return *protect || fail_usage(err, "protect is empty; for the model's raw output, give none");
}

static bool parse_device(const char *device, int *gpu, Error *err)
{
    Span rest = span_of(device ? device : "cpu");
    *gpu = span_equal(rest, span_of("cpu")) ? NO_GPU : 0;
    if (*gpu == NO_GPU || span_equal(rest, span_of("cuda")))
        return true;
    if (!span_drop_prefix(&rest, "cuda:") || !rest.size || rest.size > MAX_GPU_DIGITS ||
        strspn(rest.data, "0123456789") < rest.size)
        return fail_usage(err, "device must be cpu, cuda, or cuda:N with a GPU's number, not '%s'", device);
    *gpu = (int)strtol(rest.data, NULL, 10);
    return true;
}

static Device *open_device(const void *context, Error *err)
{
    const ferry_options *options = context;
    int gpu;
    if (!parse_device(options->device, &gpu, err))
        return NULL;
    if (gpu != NO_GPU)
        return device_open_gpu(gpu, err);
    if (!options->device && gpus_present() > 0)
        log_warning("This machine has a GPU, but this runs on the CPU; set device to cuda to use it.");
    return device_open_cpu(options->threads, err);
}

bool options_to_setup(const char *const *model, const ferry_options *options, TranslatorSetup *setup, Error *err)
{
    *setup = (TranslatorSetup){
        .model = {model, 1, .context = options},
        .open_device = open_device,
        .config.search = {.beam_size = options->beam_size,
                          .n_best = MAX(options->n_best, 1),
                          .min_length = 1,
                          .max_length = options->max_length,
                          .alpha = options->alpha,
                          .top_k = options->random_sampling_topk,
                          .top_p = options->random_sampling_topp,
                          .temperature = options->random_sampling_temp != 0 ? options->random_sampling_temp : 1},
        .config.has_length_penalty = options->length_penalty != NULL,
        .config.has_alpha = options->alpha != 0,
        .config.batch_size = options->batch_size,
        .config.batch_unit = UNIT_SENTENCES,
        .config.replace_unknown = options->replace_unk,
        .config.align = options->report_align,
        .patterns = options->protect_pattern,
        .seed = options->seed ? options->seed : DEFAULT_SEED,
        .dictionary = {{options->dict, options->table, options->src_lang, options->tgt_lang},
                       .glossary = options->glossary},
    };
    while (setup->patterns && setup->patterns[setup->pattern_count])
        setup->pattern_count++;
    TranslatorConfig *config = &setup->config;
    int precision; /* after auto, in DataType's order */
    if (!check_ranges(options, err) || !parse_device(options->device, &(int){0}, err) ||
        !choose("precision", options->precision, "auto", "auto fp32 bf16 fp16 int8", &precision, err) ||
        !choose("length_penalty", options->length_penalty, "none", PENALTY_CHOICES, &config->search.length_penalty,
                err) ||
        !choose("split", options->split, "auto", SPLIT_CHOICES, &setup->split, err) ||
        !choose("on_unreadable", options->on_unreadable, "stop", UNREADABLE_CHOICES, &config->on_unreadable, err) ||
        !choose_protection(options->protect, &setup->protect, err))
        return false;
    setup->model.has_precision = precision > 0;
    setup->model.precision = (DataType)MAX(precision - 1, 0);
    return true;
}
