/* `ferry train`: opens the devices, the storage and the data on each rank, and calls the trainer. */
#include "cmd/train/ranks.h"

#include "cmd/options/arguments.h"
#include "cmd/train/data_source.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "data/corpus/coverage.h"
#include "models/formats/huggingface/hub.h"
#include "models/formats/open.h"
#include "models/train/broadcast_state.h"
#include "models/train/metrics/formats.h"
#include "models/train/trainer.h"

static const OptionGroup groups[] = {
    {"Preset", train_preset_options},
    CORPORA_GROUPS(offsetof(TrainSettings, corpora)),
    {"Noise", train_noise_options},
    {"Saving", train_saving_options},
    {"Storage", train_storage_options},
    {"Checkpoints", train_file_options},
    {"Stopping", stop_options, offsetof(TrainSettings, stop)},
    {"Model", train_model_options},
    {"Dropout", train_dropout_options},
    {"Optimiser", train_optimizer_options},
    {"Batches", train_batch_options},
    {"Training", train_loop_options},
    {"Search, kept in the checkpoint", train_search_options},
    {"Metrics", train_metrics_options},
    {"Devices", device_options, offsetof(TrainSettings, devices)},
    {"OpenNMT-py's threads", train_thread_options},
    {"Several GPUs or hosts", train_rank_options},
    {"No effect", train_inert_options},
    {"Refused", train_refused_options},
    {0},
};

static bool open_start(const TrainSettings *settings, ModelFile **start, Error *err)
{
    const char *path = settings->train_from;
    if (!path)
        return true;
    log_loading_line(path);
    *start = model_file_open_unquantized(path, err);
    if (!*start)
        return false;
    /* The hub may have other files under this name by the time that a new machine continues the run. */
    if (hub_is_address(path))
        (*start)->identity = hub_address_hash(path);
    log_info("Loading vocab from checkpoint at %s.", (*start)->path);
    return train_settings_check_checkpoint(settings, *start, err);
}

static bool check_validation(const TrainSettings *settings, const Dataset *dataset, Error *err)
{
    const char *option = settings->config.early_stopping ? "early_stopping"
                         : settings->store.keep_best     ? "keep_best"
                                                         : NULL;
    if (settings->dump_preds && !(settings->config.valid_bleu && dataset_has_validation(dataset)))
        log_warning("-dump_preds is not used: only -valid_metrics BLEU, with a validation set, makes translations");
    return !option || dataset_has_validation(dataset) ||
           fail_usage(err, "-%s needs a validation set, and the data has none", option);
}

static bool check_both_directions(const TrainConfig *config, const Codec *codec, Error *err)
{
    if (config->both_directions <= 0)
        return true;
    if (!vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET)))
        return fail_usage(err,
                          "-both_directions needs one vocabulary for both sides; prepare the data with -share_vocab");
    if (codec_has_prompts(codec))
        return fail_usage(err, "-both_directions cannot swap pairs that have a prefix or a language token; add the "
                               "other direction as a corpus");
    return (!config->batches.single_pass && (config->train_steps > 0 || config->time_budget > 0)) ||
           fail_usage(err, "-both_directions needs -train_steps or -time_budget, and no -single_pass");
}

/* Refuses new data that the model's vocabulary cannot read, as `preprocess -vocab_from` does. */
static bool check_coverage(const TrainSettings *settings, const TrainContext *context, const Codec *codec, Error *err)
{
    return context->start->header.run.data_hash == dataset_hash(context->dataset) ||
           settings->corpora.corpus.filters.skip_checks || coverage_check_dataset(codec, context->dataset, err) ||
           fail_within(err, "-train_from %s", settings->train_from);
}

/* A new machine fetches the shards that were made from a data block, but not the text that it names. */
static Dataset *open_data(const TrainSettings *settings, const Arguments *arguments, const TrainContext *context,
                          Error *err)
{
    const Codec *kept = context->start && !settings->update_vocab ? context->start->header.codec : NULL;
    Dataset *dataset = corpora_open(settings, arguments, kept, err);
    SyncedInputs *synced = context->store ? store_inputs(context->store) : NULL;
    if (!synced)
        return dataset;
    const CorporaOptions *corpora = &settings->corpora;
    AUTO_FREE char *prefix = corpora_prefix(settings);
    if (!dataset && corpora->data->kind == CONFIG_MAPPING && !corpora->ids.count &&
        strcasestr(err->message, "no such file")) {
        dataset = dataset_open(prefix, &(Error){0});
        if (dataset)
            log_warning("%s. Using the shards %s.* as they are.", err->message, prefix);
    }
    if (dataset)
        synced_inputs_enqueue(synced, prefix, dataset, settings->train_from);
    return dataset;
}

/* Rank 0 opens the data first, then one rank on each other host, then the rest: a data block may have to be made into
 * shards once on each host. */
static Dataset *open_data_in_turn(const TrainSettings *settings, const Arguments *arguments,
                                  const TrainContext *context, Error *err)
{
    const RankInfo rank_info = distributed_rank(context->world);
    const int own_turn = rank_info.rank == 0 ? 0 : rank_info.local_rank == 0 ? 1 : 2;
    Dataset *dataset = NULL;
    bool ok = true;
    for (int turn = 0; turn < 3 && ok; turn++) {
        if (turn == own_turn)
            dataset = open_data(settings, arguments, context, err);
        ok = distributed_agree(context->world, turn != own_turn || dataset, err);
    }
    if (ok)
        return dataset;
    dataset_close(dataset);
    return NULL;
}

static bool train_on_data(TrainSettings *settings, const Arguments *arguments, TrainContext *context, Error *err)
{
    Dataset *dataset = open_data_in_turn(settings, arguments, context, err);
    if (!dataset)
        return false;
    AUTO_PTR(codec_free) Codec *codec = NULL;
    int *recipe = &settings->config.recipe.kind;
    context->dataset = dataset;
    train_settings_spare_corpora(settings, dataset);
    bool resumed = false;
    bool ok = !distributed_is_root(context->world) ||
              (corpora_apply_vocabs(settings, dataset, &context->start, err) &&
               train_settings_recall_recipe(settings, arguments, context, &resumed, err));
    ok = ok && distributed_broadcast(context->world, recipe, sizeof *recipe, err) &&
         corpora_select(&settings->corpora, dataset, *recipe == RECIPE_UNRECORDED, err);
    if (ok && distributed_is_root(context->world)) {
        const ModelHeader *start = context->start ? &context->start->header : NULL;
        if (train_settings_apply_recipe(settings, arguments, context, resumed, err))
            codec = corpora_codec(&settings->corpora, dataset, start ? start->codec : NULL, err);
        if (codec && !start && settings->start_with_eos) {
            const int32_t end = codec_special_ids(codec, TARGET).end;
            codec_set_template(codec, TARGET, (Template){end, end});
        }
        if (codec)
            train_settings_resolve_augmentation(settings, arguments, context, codec);
        if (codec && start)
            train_settings_warn_overruled(settings, arguments, start);
        ok = codec && check_validation(settings, dataset, err) &&
             check_both_directions(&settings->config, codec, err) &&
             (resumed || !start ||
              (train_settings_check_optimizer(settings, arguments, context->start, err) &&
               check_coverage(settings, context, codec, err)));
    }
    ok = ok && broadcast_data_state(context->world, dataset, &codec, err) &&
         distributed_broadcast(context->world, &settings->config, sizeof settings->config, err) &&
         train_avoid_overflow(settings, context->start, context->device, context->world, err);
    context->codec = codec;
    ok = ok && train(&settings->config, context, err);
    dataset_close(dataset);
    return ok;
}

/* Only rank 0 reads checkpoints or writes anything. */
static bool open_files(TrainSettings *settings, TrainContext *context, Error *err)
{
    AUTO_FREE char *prefix = corpora_prefix(settings);
    context->store = store_open(&settings->store, err);
    context->metrics = context->store ? metrics_open(&settings->metrics, err) : NULL;
    if (!context->metrics)
        return false;
    SyncedInputs *synced = store_inputs(context->store);
    return (!synced || synced_inputs_fetch(synced, prefix, settings->train_from, err)) &&
           open_start(settings, &context->start, err);
}

static bool run_rank(TrainSettings *settings, const Arguments *arguments, ProcessGroup *world, Error *err)
{
    const double started = clock_seconds();
    const bool is_root = distributed_is_root(world);
    if (is_root && (!command_open_outputs(arguments, err) || !train_settings_resolve(settings, arguments, err)))
        return false;
    if (!stop_options_apply(&settings->stop, err) ||
        (is_root && !train_settings_resolve_files(settings, arguments, err)))
        return false;
    TrainContext context = {.device = train_open_device(settings, world, err),
                            .world = world,
                            .predictions_folder = settings->dump_preds,
                            .started = started};
    if (!context.device)
        return false;
    const bool ok =
        (!is_root || open_files(settings, &context, err)) && train_on_data(settings, arguments, &context, err);
    metrics_close(context.metrics);
    store_close(context.store);
    model_file_close(context.start);
    distributed_set_watchdog(world, context.device->is_gpu); /* NCCL may wait for a lost rank as it closes */
    device_close(context.device);
    distributed_set_watchdog(world, false);
    return ok;
}

static bool run_train(void *given, const Arguments *arguments, Error *err)
{
    TrainSettings *settings = given;
    if (!option_given(arguments, "threads") && !arguments_find(arguments, span_of("num_threads"))->place)
        settings->devices.threads = settings->num_threads;
    return train_run_ranks(settings, arguments, run_rank, err);
}

const Command train_command = {
    .name = "train",
    .onmt_name = "onmt_train",
    .summary = "train a model, or continue from a checkpoint",
    .groups = groups,
    .settings_size = sizeof(TrainSettings),
    .run = run_train,
    .forks = true,
};
