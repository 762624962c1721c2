#include "models/translate/config.h"

#include "core/base/caller.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "models/network/model.h"
#include "models/network/predictor.h"

enum { DEFAULT_BEAM_SIZE = 5, TOKENS_PER_SENTENCE = 24 };
/* More hypotheses than this on a core take more memory and are no faster: their keys and values leave the CPU cache. */
enum { HYPOTHESES_PER_THREAD = 72 };
/* Source tokens in a GPU's batch, and the most of them times the beam size. */
enum { FEWEST_GPU_TOKENS = 512, MOST_GPU_TOKENS = 8192, MOST_HYPOTHESIS_TOKENS = 65536 };

/* The model's defaults are for a beam search, so sampling leaves them out. */
static void complete_search(TranslatorConfig *config, SearchDefaults defaults)
{
    SearchConfig *search = &config->search;
    AUTO(buffer_free) Buffer taken = {0};
    if (search_samples(search))
        defaults = (SearchDefaults){0};
    search->n_best = MAX(search->n_best, 1);
    if (!search->beam_size) {
        search->beam_size = MAX(defaults.beam_size ? defaults.beam_size : DEFAULT_BEAM_SIZE, search->n_best);
        if (defaults.beam_size)
            buffer_printf(&taken, " %sbeam_size %d", option_dash(), search->beam_size);
    }
    if (defaults.has_penalty && !config->has_length_penalty) {
        search->length_penalty = defaults.length_penalty;
        buffer_printf(&taken, " %slength_penalty %.*s", option_dash(),
                      SPAN_ARGS(words_at(PENALTY_CHOICES, search->length_penalty)));
    }
    if (defaults.alpha != 0 && search->length_penalty == PENALTY_WU && !config->has_alpha) {
        search->alpha = defaults.alpha;
        buffer_printf(&taken, " %salpha %g", option_dash(), search->alpha);
    }
    if (taken.size)
        log_info("Searching with the model's own%s", taken.data);
}

/* The source tokens for which the predictor's state fits in a quarter of the memory that the weights leave. */
static double tokens_that_fit(const LoadedModel *model, int beam_size)
{
    double memory = (double)model->device->memory, each = 0;
    for (int i = 0; i < model->count; i++) {
        memory -= (double)parameters_weight_bytes(&model->networks[i]->parameters);
        each += (double)predictor_bytes_per_token(model->networks[i], beam_size);
    }
    return memory / 4 / each;
}

static int cpu_sentences(const LoadedModel *model, int beam_size)
{
    const int wanted = MAX(HYPOTHESES_PER_THREAD / beam_size, 1) * MAX(model->device->subdevice_count, 1);
    return (int)MIN(wanted, MAX(tokens_that_fit(model, beam_size) / TOKENS_PER_SENTENCE, 1));
}

/* Counting tokens bounds the memory however long the lines are. */
static int gpu_tokens(const LoadedModel *model, int beam_size)
{
    const double most = MIN(tokens_that_fit(model, beam_size), (double)MOST_HYPOTHESIS_TOKENS / beam_size);
    int tokens = MOST_GPU_TOKENS;
    while (tokens > FEWEST_GPU_TOKENS && tokens > most)
        tokens /= 2;
    return tokens;
}

static void complete_batch_size(TranslatorConfig *config, const LoadedModel *model)
{
    const int per_sentence = config->batch_unit == UNIT_TOKENS ? TOKENS_PER_SENTENCE : 1;
    if (!config->batch_size && model->device->is_gpu) {
        config->batch_size = gpu_tokens(model, config->search.beam_size);
        config->batch_unit = UNIT_TOKENS;
    } else if (!config->batch_size) {
        config->batch_size = cpu_sentences(model, config->search.beam_size) * per_sentence;
    }
}

void translator_config_complete(TranslatorConfig *config, const LoadedModel *model)
{
    complete_search(config, model->search_defaults);
    complete_batch_size(config, model);
    config->keep_loops |= config->search.max_length > 0;
    config->replace_unknown |= config->dictionary != NULL;
    /* A word model's unknown words, whatever their letters, are copied and then looked up. */
    const bool looks_up_words = codec_rules(model->codec, SOURCE).subwords.kind == TOKENIZER_WORDS &&
                                (config->dictionary || (config->phrases && config->replace_unknown));
    config->protect.shows_unknown_letters = looks_up_words || config->on_unreadable == UNREADABLE_TRANSLATE;
}
