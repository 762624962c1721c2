/* Which of the given options a -train_from checkpoint overrules. The checkpoint's values are put into a second
 * TrainSettings, so that the option tables can compare the two. */
#include "cmd/train/settings.h"

#include "cmd/options/value.h"
#include "core/base/log.h"

/* For an option that sets both sides: the value of a side that disagrees with it, if one does. */
static int both_sides(int given, const int sides[SIDE_COUNT])
{
    return given <= 0 ? given : sides[SOURCE] != given ? sides[SOURCE] : sides[TARGET];
}

/* The other kind of model's options have no meaning for this one, so they keep their given values. */
static void keep_unused(ModelSpec *model, const ModelSpec *given)
{
    if (model->decoder_type == DECODER_TRANSFORMER) {
        model->global_attention = given->global_attention;
        model->input_feed = given->input_feed;
        return;
    }
    model->heads = given->heads;
    model->feed_forward_size = given->feed_forward_size;
    model->activation = given->activation;
    model->attention_bias = given->attention_bias;
    model->feed_forward_bias = given->feed_forward_bias;
    model->norm_epsilon = given->norm_epsilon;
    model->attention_dropout = given->attention_dropout;
}

/* The lists point into `saved` and `steps`. */
static void take_checkpoint(TrainSettings *saved, int steps[MAX_STAGES], const TrainSettings *given,
                            const CheckpointHeader *header)
{
    *saved = *given;
    ModelSpec *model = &saved->config.model;
    *model = header->model;
    keep_unused(model, &given->config.model);
    saved->config.optimizer = header->optimizer;

    saved->side_rnn_size[SOURCE] = saved->side_rnn_size[TARGET] = model->hidden_size;
    saved->rnn_size = both_sides(given->rnn_size, saved->side_rnn_size);
    saved->layers = both_sides(given->layers, model->layers);
    saved->word_vec_size = both_sides(given->word_vec_size, model->embedding_size);
    saved->input_feed = model->input_feed;
    saved->start_token = model->start_with_eos;

    const Stages *longer =
        model->dropout.count >= model->attention_dropout.count ? &model->dropout : &model->attention_dropout;
    for (int i = 0; i < longer->count; i++)
        steps[i] = (int)longer->after_step[i];
    saved->dropout_steps = (IntList){longer->count, steps};
    saved->dropout = (FloatList){model->dropout.count, model->dropout.values};
    saved->attention_dropout = (FloatList){model->attention_dropout.count, model->attention_dropout.values};
}

static void name_overruled(const Option *options, const TrainSettings *given, const TrainSettings *saved,
                           const Arguments *arguments, const char *cure)
{
    for (const Option *option = options; option->name; option++) {
        if (!option_given(arguments, option->name))
            continue;
        Buffer asked = {0}, kept = {0};
        option_format(option, given, &asked);
        option_format(option, saved, &kept);
        if (!span_equal(buffer_span(&asked), buffer_span(&kept)))
            log_warning("-%.*s %.*s is not applied: the checkpoint has %.*s. %s",
                        SPAN_ARGS(option_spelling(arguments, option->name)), SPAN_ARGS(buffer_span(&asked)),
                        SPAN_ARGS(buffer_span(&kept)), cure);
        buffer_free(&asked);
        buffer_free(&kept);
    }
}

bool train_settings_check_checkpoint(const TrainSettings *settings, const Checkpoint *checkpoint, Error *err)
{
    /* train() would refuse too, but only after the shards of a data block have been made. */
    if (settings->config.reset_optim != RESET_ALL && !checkpoint_check_resumable(checkpoint, err))
        return false;
    return !uses_optimizer_options(&settings->config, checkpoint_header(checkpoint)) ||
           optimizer_config_check(&settings->config.optimizer, err);
}

void train_settings_warn_overruled(const TrainSettings *settings, const Arguments *arguments,
                                   const CheckpointHeader *start)
{
    TrainSettings saved;
    int steps[MAX_STAGES];
    take_checkpoint(&saved, steps, settings, start);

    name_overruled(train_model_options, settings, &saved, arguments,
                   "Only a new model, without -train_from, takes it.");
    if (!settings->config.override_dropout)
        name_overruled(train_dropout_options, settings, &saved, arguments, "Add -override_opts to apply it.");
    if (!uses_optimizer_options(&settings->config, start))
        name_overruled(train_optimizer_options, settings, &saved, arguments,
                       "Give -reset_optim keep_states, and every optimiser option, to apply it.");
}
