#include "models/train/memory_budget.h"

#include "core/base/log.h"
#include "core/base/memory.h"

static double megabytes(size_t bytes)
{
    return (double)bytes / 1e6;
}

bool budget_for_passes(const TrainConfig *config, const TrainState *state, const Device *device, size_t *budget,
                       Error *err)
{
    const Parameters *set = &state->model->parameters;
    /* A tenth is left to the system and to whatever else runs. */
    size_t memory = config->max_memory > 0 ? (size_t)(config->max_memory * 1e6) : device->memory / 10 * 9;
    /* Every parameter has its values and up to two prepared copies. A trainable one also has a gradient, the
     * optimiser's state and the average. */
    const size_t fixed = parameters_total(set, false) * (sizeof(float) + 2 * type_size(config->precision)) +
                         parameters_total(set, true) * sizeof(float) * (1 + (config->average_decay > 0)) +
                         optimizer_state_size(state->optimizer.config.type, set) * sizeof(float);
    if (fixed >= memory && device->is_gpu && config->max_memory <= 0)
        return fail(err,
                    "the model needs %.0f MB to train, and GPU %d (%s) has %.0f MB for it; end what else runs there, "
                    "use a larger GPU, or make the model or its vocabulary smaller",
                    megabytes(fixed), device->gpu, device->name, megabytes(memory));
    if (fixed >= memory)
        return fail(err, "the model needs %.0f MB to train, and there are %.0f MB; make it or its vocabulary smaller",
                    megabytes(fixed), megabytes(memory));
    /* A third goes to gaps in the arena, to the kernels' scratch memory and to the data. */
    *budget = (memory - fixed) / 3 * 2;
    return true;
}

/* Only lengths matter to a dry run, so every token is the first of its vocabulary. */
static size_t dry_run_uniform(Worker *worker, int sentences, const int length[SIDE_COUNT], const PassOptions *options)
{
    AUTO_FREE int32_t *ids = mem_alloc((size_t)sentences * MAX(length[SOURCE], length[TARGET]), sizeof *ids);
    AUTO_FREE int32_t *source = mem_alloc(sentences + 1, sizeof *source),
                      *target = mem_alloc(sentences + 1, sizeof *target);
    for (int i = 0; i <= sentences; i++) {
        source[i] = i * length[SOURCE];
        target[i] = i * length[TARGET];
    }
    return worker_dry_run(worker, &(Batch){{{sentences, ids, source}, {sentences, ids, target}}}, options);
}

static bool try_batch(Worker *worker, int64_t sentences, const int length[SIDE_COUNT], const PassOptions *options,
                      Error *err)
{
    enum { MAX_DRY_RUN_TOKENS = 1 << 16 }; /* beyond this, memory is in proportion */
    const char *kind = options->training ? "training" : "validation";
    const int longest = MAX(length[SOURCE], length[TARGET]);
    size_t alone = dry_run_uniform(worker, 1, length, options);
    if (alone > worker->budget)
        return fail(err,
                    "a %s sentence of %d tokens needs %.0f MB, and there are %.0f MB for it; preprocess with a lower "
                    "-src_seq_length and -tgt_seq_length%s",
                    kind, longest, megabytes(alone), megabytes(worker->budget),
                    options->training ? "" : ", and -filter_valid");
    int tried = (int)MIN(sentences, DIVIDE_UP(MAX_DRY_RUN_TOKENS, longest));
    double needed = (double)dry_run_uniform(worker, tried, length, options) * (double)sentences / tried;
    if (needed > (double)worker->budget)
        log_info("The largest %s batches may need %.0f MB, and there are %.0f MB for them. Those will be split, which "
                 "changes only the rounding.",
                 kind, needed / 1e6, megabytes(worker->budget));
    return true;
}

static int64_t most_sentences(const BatchConfig *config, const int length[SIDE_COUNT])
{
    return config->unit == UNIT_TOKENS ? DIVIDE_UP(config->size, MAX(length[SOURCE] + 2, length[TARGET] + 1))
                                       : config->size;
}

/* Validation data is not filtered, so its lengths have to be looked up. This also finds a damaged shard early. */
static bool longest_in_validation(const TrainConfig *config, const TrainContext *context, int length[SIDE_COUNT],
                                  Error *err)
{
    Batcher *batches = batcher_open_validation(context->dataset, context->codec, &config->valid_batches, err);
    if (!batches)
        return false;
    Batch batch;
    BatchStatus status;
    while ((status = batcher_next(batches, &batch, err)) == BATCH_READ)
        for (Side side = 0; side < SIDE_COUNT; side++)
            for (int i = 0; i < batch.side[side].count; i++)
                length[side] = MAX(length[side], sentence_length(&batch.side[side], i));
    batcher_close(batches);
    return status == BATCH_END;
}

bool budget_try_worst_batches(Worker *worker, const TrainConfig *config, const TrainContext *context, Error *err)
{
    int trained[SIDE_COUNT], validated[SIDE_COUNT] = {1, 1};
    for (Side side = 0; side < SIDE_COUNT; side++)
        trained[side] = MAX(codec_training_stats(dataset_codec(context->dataset), side).longest, 1);
    const PassOptions training = {.training = true, .consistency = (float)config->consistency_weight};
    if (!try_batch(worker, most_sentences(&config->batches, trained), trained, &training, err))
        return false;
    return !dataset_has_validation(context->dataset) ||
           (longest_in_validation(config, context, validated, err) &&
            try_batch(worker, most_sentences(&config->valid_batches, validated), validated, &(PassOptions){0}, err));
}
