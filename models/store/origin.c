#include "models/store/origin.h"

#include "core/log.h"
#include "core/random.h"
#include "models/store/store.h"

#include <stdlib.h>

/* The run that the command would begin if -save_model held nothing. */
static Origin origin_afresh(const TrainConfig *config, const TrainContext *context)
{
    Checkpoint *start = context->start;
    const uint64_t data_hash = dataset_hash(context->dataset);
    Origin origin = {start, .reset = start ? config->reset_optim : RESET_ALL};
    const CheckpointHeader *header = start ? checkpoint_header(start) : NULL;
    uint64_t seed = config->seed > 0 ? (uint64_t)config->seed : random_fresh_seed();
    if (header && header->run.id && header->run.data_hash == data_hash && origin.reset == RESET_NONE &&
        (config->seed <= 0 || seed == header->run.seed))
        origin.run = header->run;
    else
        origin.run = (RunRecord){.seed = seed, .data_hash = data_hash, .loss_scale = 1};
    if (!header || !header->has_training_state)
        origin.reset = RESET_ALL;

    /* A run is known by where it began, so a branch from an older step is a run of its own. */
    origin.run.parent_id = header ? checkpoint_identity(start) : 0;
    origin.run.parent_step = header ? header->step : 0;
    uint64_t id = random_derive(random_derive(data_hash, origin.run.seed), origin.run.parent_id) | 1;
    if (!origin.run.id || store_config(context->store)->overwrite)
        origin.run.id = id;
    return origin;
}

/* Why `found` is not a later state of the run that `fresh` begins; NULL if it is. `option` may get a name. */
static const char *difference(const TrainConfig *config, const Codec *codec, const Origin *fresh,
                              const CheckpointHeader *found, const char **option)
{
    if (!found->run.id || !found->has_training_state)
        return "was not saved by `ferry train`";
    if (found->run.data_hash != fresh->run.data_hash)
        return "was trained on other data";
    if (fresh->checkpoint) {
        bool descends = found->run.id == fresh->run.id || found->run.parent_id == fresh->run.parent_id;
        return descends ? NULL : "does not descend from the -train_from file";
    }
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (!vocab_equal(codec_vocab(found->codec, side), codec_vocab(codec, side)))
            return "has another vocabulary";
    *option = model_config_difference(&config->model, &found->model);
    if (!*option)
        *option = optimizer_config_difference(&config->optimizer, &found->optimizer);
    if (!*option && config->seed > 0 && (uint64_t)config->seed != found->run.seed)
        *option = "seed";
    return *option ? "was trained with another -" : NULL;
}

typedef struct Search {
    const TrainConfig *config;
    const Codec *codec;
    Origin *origin;
    bool obstructed; /* by a file that the run might write over */
    bool foreign;    /* that file is sound, and another run's */
    Error obstacle;
} Search;

static void note_obstacle(Search *search, const char *path, const char *cause, const char *option)
{
    if (!search->obstructed)
        error_set(&search->obstacle, ERROR_FAILED, "%s %s%s; give another -save_model, or -overwrite to write over it",
                  path, cause, option);
    search->obstructed = true;
}

/* True when the file is the one to continue from. */
static bool consider(Search *search, const char *path)
{
    Error err;
    Checkpoint *found = checkpoint_open(path, &err);
    const char *option = NULL, *cause = found ? difference(search->config, search->codec, search->origin,
                                                           checkpoint_header(found), &option)
                                              : NULL;
    if (cause) {
        note_obstacle(search, path, cause, option ? option : "");
        search->foreign = true;
    } else if (found && checkpoint_verify(found, &err)) {
        log_info("Loading checkpoint from %s", path);
        log_info("That is the newest checkpoint of this run, which continues from there.");
        *search->origin = (Origin){found, true, RESET_NONE, checkpoint_header(found)->run};
        return true;
    } else {
        log_warning("Passing over a checkpoint: %s", err.message);
        if (!found)
            note_obstacle(search, path, "cannot be read", "");
    }
    checkpoint_close(found);
    return false;
}

bool origin_find(Origin *origin, const TrainConfig *config, const TrainContext *context, Error *err)
{
    const StoreConfig *kept = store_config(context->store);
    *origin = origin_afresh(config, context);
    if (kept->keep_checkpoint == 0)
        return true;
    const int64_t first_step = origin->reset == RESET_ALL ? 0 : origin->run.parent_step;
    Search search = {config, context->codec, origin};
    StepList list;
    bool ok = store_list(kept->prefix, &list, err), resumed = false;
    for (size_t i = 0; ok && !resumed && i < list.count && list.steps[i] > first_step; i++) {
        char *path = store_path(kept->prefix, list.steps[i]);
        resumed = consider(&search, path);
        free(path);
    }
    free(list.steps);
    if (ok && search.obstructed && (search.foreign || !resumed) && !kept->overwrite) {
        *err = search.obstacle;
        return false;
    }
    return ok;
}
