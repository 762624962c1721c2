#include "models/translate/config.h"

#include "core/base/log.h"
#include "core/base/memory.h"

enum { DEFAULT_BEAM_SIZE = 5, TOKENS_PER_SENTENCE = 24, GPU_SENTENCES = 30, MOST_CPU_SENTENCES = 240 };
/* More hypotheses than this on a core take more memory and are no faster: their keys and values leave the CPU cache. */
enum { HYPOTHESES_PER_THREAD = 72 };

/* The model's defaults are for a beam search, so sampling leaves them out. */
static void complete_search(TranslatorConfig *config, SearchDefaults defaults)
{
    static const char *const penalties[] = {[PENALTY_NONE] = "none", [PENALTY_WU] = "wu", [PENALTY_AVERAGE] = "avg"};
    SearchConfig *search = &config->search;
    AUTO(buffer_free) Buffer taken = {0};
    if (search_samples(search))
        defaults = (SearchDefaults){0};
    search->n_best = MAX(search->n_best, 1);
    if (!search->beam_size) {
        search->beam_size = MAX(defaults.beam_size ? defaults.beam_size : DEFAULT_BEAM_SIZE, search->n_best);
        if (defaults.beam_size)
            buffer_printf(&taken, " -beam_size %d", search->beam_size);
    }
    if (defaults.has_penalty && !config->has_length_penalty) {
        search->length_penalty = defaults.length_penalty;
        buffer_printf(&taken, " -length_penalty %s", penalties[search->length_penalty]);
    }
    if (defaults.alpha != 0 && search->length_penalty == PENALTY_WU && !config->has_alpha) {
        search->alpha = defaults.alpha;
        buffer_printf(&taken, " -alpha %g", search->alpha);
    }
    if (taken.size)
        log_info("Searching with the model's own%s", taken.data);
}

static int default_sentences(const Device *device, int beam_size)
{
    if (device->is_gpu)
        return GPU_SENTENCES;
    return MIN(MAX(HYPOTHESES_PER_THREAD / beam_size, 1) * MAX(device->subdevice_count, 1), MOST_CPU_SENTENCES);
}

void translator_config_complete(TranslatorConfig *config, const LoadedModel *model)
{
    complete_search(config, model->search_defaults);
    if (!config->batch_size)
        config->batch_size = default_sentences(model->device, config->search.beam_size) *
                             (config->batch_unit == UNIT_TOKENS ? TOKENS_PER_SENTENCE : 1);
    config->keep_loops |= config->search.max_length > 0;
    config->replace_unknown |= config->dictionary != NULL;
    /* A word model's unknown words, whatever their letters, are copied and then looked up. */
    const bool looks_up_words = codec_rules(model->codec, SOURCE).subwords.kind == TOKENIZER_WORDS &&
                                (config->dictionary || (config->phrases && config->replace_unknown));
    config->protect.shows_unknown_letters = looks_up_words || config->on_unreadable == UNREADABLE_TRANSLATE;
}
