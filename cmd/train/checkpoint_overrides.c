/* Which of the given options a -train_from checkpoint overrules. The checkpoint's values are put into a second
 * TrainSettings, so that the option tables can compare the two. */
#include "cmd/train/settings.h"

#include "cmd/options/value.h"
#include "core/base/log.h"
#include "core/base/words.h"

/* For an option that sets both sides: the value of a side that disagrees with it, if one does. */
static int both_sides(int given, const int sides[SIDE_COUNT])
{
    return given <= 0 ? given : sides[SOURCE] != given ? sides[SOURCE] : sides[TARGET];
}

/* The lists point into `saved` and `steps`. */
static void take_checkpoint(TrainSettings *saved, int steps[MAX_STAGES], const TrainSettings *given,
                            const ModelHeader *header)
{
    *saved = *given;
    ModelSpec *spec = &saved->config.spec;
    *spec = header->spec;
    fields_copy_unused(model_spec_fields, spec, &given->config.spec);
    saved->config.optimizer = header->optimizer;

    saved->side_rnn_size[SOURCE] = saved->side_rnn_size[TARGET] = spec->hidden_size;
    saved->rnn_size = both_sides(given->rnn_size, saved->side_rnn_size);
    saved->layers = both_sides(given->layers, spec->layers);
    saved->word_vec_size = both_sides(given->word_vec_size, spec->embedding_size);
    saved->start_with_eos =
        codec_template(header->codec, TARGET).before == codec_special_ids(header->codec, TARGET).end;

    const Stages *longer =
        spec->dropout.count >= spec->attention_dropout.count ? &spec->dropout : &spec->attention_dropout;
    for (int i = 0; i < longer->count; i++)
        steps[i] = (int)longer->after_step[i];
    saved->dropout_steps = (IntList){longer->count, steps};
    saved->dropout = (FloatList){spec->dropout.count, spec->dropout.values};
    saved->attention_dropout = (FloatList){spec->attention_dropout.count, spec->attention_dropout.values};
}

static void warn_overruled(const Option *options, const TrainSettings *given, const TrainSettings *saved,
                           const Arguments *arguments, const char *cure)
{
    for (const Option *option = options; option->name; option++) {
        if (!option_given(arguments, option->name))
            continue;
        AUTO(buffer_free) Buffer asked = {0}, kept = {0};
        option_format(option, given, &asked);
        option_format(option, saved, &kept);
        if (!span_equal(buffer_span(&asked), buffer_span(&kept)))
            log_warning("-%.*s %.*s is not applied: the checkpoint has %.*s. %s",
                        SPAN_ARGS(option_spelling(arguments, option->name)), SPAN_ARGS(buffer_span(&asked)),
                        SPAN_ARGS(buffer_span(&kept)), cure);
    }
}

bool train_settings_check_checkpoint(const TrainSettings *settings, const ModelFile *checkpoint, Error *err)
{
    /* train() would refuse too, but only after the shards of a data block have been made. */
    if (settings->config.reset_optim != RESET_ALL && !model_file_check_resumable(checkpoint, err))
        return false;
    return !uses_optimizer_options(&settings->config, &checkpoint->header) ||
           optimizer_config_check(&settings->config.optimizer, err);
}

bool train_settings_check_optimizer(const TrainSettings *settings, const Arguments *arguments, const ModelFile *start,
                                    Error *err)
{
    const TrainConfig *config = &settings->config;
    const ModelHeader *header = &start->header;
    if (!header->has_training_state || header->optimizer.type == OPTIMIZER_SGD ||
        !uses_optimizer_options(config, header) || config->optimizer.type != OPTIMIZER_SGD ||
        option_given(arguments, "optim"))
        return true;
    const Span name = words_at(arguments_find(arguments, span_of("optim"))->option->choices, header->optimizer.type);
    return fail_usage(err,
                      "%s was trained with %.*s, but this -reset_optim takes the command's optimiser, by default SGD; "
                      "give -optim %.*s and its options, or -optim sgd",
                      start->path, SPAN_ARGS(name), SPAN_ARGS(name));
}

void train_settings_warn_overruled(const TrainSettings *settings, const Arguments *arguments, const ModelHeader *start)
{
    TrainSettings saved;
    int steps[MAX_STAGES];
    take_checkpoint(&saved, steps, settings, start);

    warn_overruled(train_model_options, settings, &saved, arguments,
                   "Only a new model, without -train_from, takes it.");
    if (!settings->config.override_dropout)
        warn_overruled(train_dropout_options, settings, &saved, arguments, "Add -override_opts to apply it.");
    if (!uses_optimizer_options(&settings->config, start))
        warn_overruled(train_optimizer_options, settings, &saved, arguments,
                       "Give -reset_optim keep_states, and every optimiser option, to apply it.");
}
