#include "models/train/resume.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/formats/checkpoint/opt.h"
#include "models/train/checkpoints/lineage.h"
#include "models/train/checkpoints/retention.h"
#include "models/train/metrics/formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t hash_and_free(Buffer *bytes)
{
    uint64_t hash = span_hash(buffer_span(bytes), 0);
    buffer_free(bytes);
    return hash;
}

static uint64_t hash_of_options(const TrainConfig *config)
{
    Buffer options = {0};
    opt_write(&options, &config->model, &config->optimizer);
    return hash_and_free(&options);
}

static void describe_stages(Buffer *text, const Stages *stages)
{
    for (int i = 0; i < stages->count; i++)
        buffer_printf(text, "%a:%lld ", stages->values[i], (long long)stages->after_step[i]);
}

/* Of all that may change within a run and alters its weights. */
static uint64_t hash_of_conditions(const TrainConfig *config, const TrainContext *context)
{
    const BatchConfig *batches = &config->batches;
    Buffer text = {0};
    buffer_printf(&text, "%s %d %d %d %d %d %d %d %a %a %a %lld ", context->device->name, config->precision,
                  batches->size, batches->unit, batches->multiple, batches->pool_factor, batches->pool_pairs,
                  config->normalization, config->label_smoothing, config->max_memory, config->average_decay,
                  (long long)config->average_every);
    describe_stages(&text, &config->accum_count);
    if (config->override_dropout) {
        describe_stages(&text, &config->model.dropout);
        describe_stages(&text, &config->model.attention_dropout);
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        buffer_printf(&text, "%s%s", config->frozen.layers[side] ? side_name(side) : "",
                      config->frozen.embeddings[side] ? side_option(side) : "");
    if (distributed_rank(context->world).ranks > 1)
        buffer_printf(&text, "%d ranks ", distributed_rank(context->world).ranks);
    int count;
    const Corpus *corpora = dataset_corpora(context->dataset, &count);
    for (int i = 0; i < count; i++)
        if (!corpora[i].validation)
            buffer_printf(&text, "%d,", corpora[i].weight);
    return hash_and_free(&text);
}

/* Otherwise they are the -train_from file's. */
static bool takes_optimizer_options(const StartPoint *fresh)
{
    return fresh->reset == RESET_ALL || fresh->reset == RESET_KEEP_STATES;
}

/* The run that the command would begin if -save_model held nothing. */
static StartPoint start_afresh(const TrainConfig *config, const TrainContext *context)
{
    Checkpoint *start = context->start;
    const uint64_t data_hash = dataset_hash(context->dataset);
    StartPoint origin = {start, .reset = start ? config->reset_optim : RESET_ALL};
    const CheckpointHeader *header = start ? checkpoint_header(start) : NULL;
    uint64_t seed = config->seed > 0 ? (uint64_t)config->seed : random_fresh_seed();
    if (header && header->run.id && header->run.data_hash == data_hash && origin.reset == RESET_NONE &&
        (config->seed <= 0 || seed == header->run.seed))
        origin.run = header->run;
    else
        origin.run = (RunRecord){.seed = seed, .data_hash = data_hash};
    if (!header || !header->has_training_state)
        origin.reset = RESET_ALL;

    /* A run is known by where it began, so a branch from an older step is a run of its own. */
    origin.run.parent_id = header ? checkpoint_identity(start) : 0;
    origin.run.parent_step = header ? header->step : 0;
    const uint64_t beginning = origin.run.parent_id ^ (takes_optimizer_options(&origin) ? hash_of_options(config) : 0);
    if (!origin.run.id || store_config(context->store)->overwrite)
        origin.run.id = random_derive(random_derive(data_hash, origin.run.seed), beginning) | 1;
    return origin;
}

/* Why a checkpoint with this record is not a later state of the run that `fresh` begins; NULL if it may be. */
static const char *difference_in_record(const StartPoint *fresh, const RunRecord *found)
{
    if (!found->id)
        return "was not saved by `ferry train`";
    if (found->data_hash != fresh->run.data_hash)
        return "was trained on other data";
    bool descends = !fresh->checkpoint || found->parent_id == fresh->run.parent_id ||
                    lineage_includes(found, &fresh->run, fresh->run.parent_step);
    return descends ? NULL : "does not descend from the -train_from file";
}

/* The same for a whole checkpoint. `option` may get a name. */
static const char *difference(const TrainConfig *config, const Codec *codec, const StartPoint *fresh,
                              const CheckpointHeader *found, const char **option)
{
    const char *cause = difference_in_record(fresh, found->has_training_state ? &found->run : &(RunRecord){0});
    if (cause)
        return cause;
    for (Side side = 0; side < SIDE_COUNT && !fresh->checkpoint; side++)
        if (!vocab_equal(codec_vocab(found->codec, side), codec_vocab(codec, side)))
            return "has another vocabulary";
    const char *name = fresh->checkpoint ? NULL : model_spec_difference(&config->model, &found->model);
    if (!name && takes_optimizer_options(fresh))
        name = optimizer_config_difference(&config->optimizer, &found->optimizer);
    if (!name && config->seed > 0 && (uint64_t)config->seed != found->run.seed)
        name = "seed";
    *option = name ? name : "";
    return name ? "was trained with another -" : NULL;
}

typedef struct Search {
    const TrainConfig *config;
    const TrainContext *context;
    StartPoint *origin;
    size_t next[PLACE_COUNT]; /* each shelf's first item not yet considered */
    uint64_t rejected_run;    /* spares opening each of its files */
    Error obstacle;           /* a file that is not the run's to write over; no message if there is none */
    bool obstacle_is_checkpoint;
    int64_t generation; /* above that of every other run that is in the way */
} Search;

/* The newest file left on any shelf; of equals, the nearest. */
static CheckpointEntry *next_candidate(Search *search, CheckpointDir **dir)
{
    const CheckpointStore *store = search->context->store;
    CheckpointEntry *newest = NULL;
    Place chosen = 0;
    for (Place place = 0; place < PLACE_COUNT; place++) {
        const CheckpointDir *listed = store_dir(store, place);
        if (!listed || search->next[place] == listed->count)
            continue;
        CheckpointEntry *saved = &listed->items[search->next[place]];
        if (!newest || saved->step > newest->step) {
            newest = saved;
            chosen = place;
        }
    }
    search->next[chosen] += newest != NULL;
    *dir = store_dir(store, chosen);
    return newest;
}

static void note_obstacle(Search *search, CheckpointEntry *saved, const char *cause, const char *option)
{
    if (!search->obstacle_is_checkpoint)
        error_set(&search->obstacle, ERROR_FAILED,
                  "%s %s%s; give another -save_model, or -overwrite on the command line to write over it", saved->path,
                  cause, option);
    if (saved->label.run.id)
        search->generation = MAX(search->generation, saved->label.run.generation + 1);
    search->obstacle_is_checkpoint |= saved->label.health != HEALTH_UNREADABLE;
    saved->mentioned = true;
}

/* Leaves `*found` NULL unless `path`, which is the file or a copy of it, is the one to continue from. */
static bool judge(Search *search, CheckpointDir *dir, CheckpointEntry *saved, const char *path, Checkpoint **found,
                  Error *err)
{
    if (!checkpoint_dir_examine(dir, saved, path, found, err))
        return false;
    if (!*found) {
        log_warning("Passing over a checkpoint: %s%s%s", dir->remote ? saved->path : "", dir->remote ? ": " : "",
                    err->message);
        if (saved->label.health != HEALTH_DAMAGED)
            note_obstacle(search, saved, "cannot be read", "");
        return true;
    }
    const char *option = "", *cause = difference(search->config, search->context->codec, search->origin,
                                                 checkpoint_header(*found), &option);
    if (cause) {
        note_obstacle(search, saved, cause, option);
        search->rejected_run = saved->label.run.id;
        checkpoint_close(*found);
        *found = NULL;
    }
    return true;
}

/* Gives a fetched checkpoint its place on the disk, as if it had been saved there. */
static bool shelve(const TrainContext *context, int64_t step, const char *temporary, Checkpoint **found, Error *err)
{
    CheckpointDir *disk = store_dir(context->store, PLACE_DISK);
    const Retention retention = {store_config(context->store), checkpoint_header(*found)->run,
                                 .start_path = context->start ? checkpoint_path(context->start) : NULL};
    char *name = retention_place(&retention, disk, step, err);
    char *path = name ? mem_format("%s%s", disk->folder, name) : NULL;
    checkpoint_close(*found);
    *found = NULL;
    bool ok = path &&
              (rename(temporary, path) == 0 || fail_errno(err, "%s: cannot give the fetched file its name", path)) &&
              checkpoint_dir_refresh(disk, err);
    CheckpointEntry *saved = ok ? checkpoint_dir_find(disk, name) : NULL;
    ok = ok && (saved || fail(err, "%s: is gone right after it was fetched", path)) &&
         checkpoint_dir_examine(disk, saved, path, found, err) && *found;
    free(name);
    free(path);
    return ok;
}

static bool fetch_and_judge(Search *search, CheckpointDir *dir, CheckpointEntry *saved, Checkpoint **found, Error *err)
{
    CheckpointStore *store = search->context->store;
    char *temporary =
        mem_format("%s%s.%ld-fetched.tmp", store_dir(store, PLACE_DISK)->folder, saved->name, (long)getpid());
    log_info("Fetching %s", saved->path);
    bool ok = remote_download(dir->remote, saved->name, temporary, err) &&
              judge(search, dir, saved, temporary, found, err) &&
              (!*found || shelve(search->context, saved->step, temporary, found, err));
    unlink(temporary);
    free(temporary);
    return ok;
}

static bool consider(Search *search, CheckpointDir *dir, CheckpointEntry *saved, Checkpoint **found, Error *err)
{
    if (!checkpoint_dir_read_summary(dir, saved, err))
        return false;
    const RunRecord *run = &saved->label.run;
    if (run->id && run->id == search->rejected_run) {
        saved->mentioned = true;
        return true;
    }
    const char *cause = run->id || dir->remote ? difference_in_record(search->origin, run) : NULL;
    if (cause && saved->label.health != HEALTH_DAMAGED) {
        note_obstacle(search, saved, run->id ? cause : "is not a checkpoint that this ferry can continue", "");
        return true;
    }
    return dir->remote ? fetch_and_judge(search, dir, saved, found, err)
                       : judge(search, dir, saved, saved->path, found, err);
}

/* A remote has one data set to a prefix, so an older run there would lose its shards. One that this run began from is
 * meant to be succeeded. */
static void mind_remote_data(Search *search, const RunRecord *run)
{
    CheckpointDir *remote = store_dir(search->context->store, PLACE_REMOTE);
    CheckpointEntry *newest = remote && remote->count ? remote->items : NULL;
    if (newest && !run->parent_id && checkpoint_dir_read_summary(remote, newest, &(Error){0}) && newest->label.run.id &&
        newest->label.run.data_hash != run->data_hash)
        note_obstacle(search, newest, "was trained on other data", "");
}

/* A file that is no checkpoint at all does not keep a run from going on, and is left alone. */
static bool check_way_is_clear(const Search *search, bool resumed, Error *err)
{
    const CheckpointStore *store = search->context->store;
    if (!resumed && !store_check_remote_listed(store, err))
        return false;
    if (!search->obstacle.message[0] || store_config(store)->overwrite || (resumed && !search->obstacle_is_checkpoint))
        return true;
    *err = search->obstacle;
    return false;
}

const RunRecord *resume_peek(const TrainConfig *config, const TrainContext *context)
{
    StartPoint fresh = start_afresh(config, context);
    Search search = {config, context, &fresh};
    CheckpointDir *dir;
    for (CheckpointEntry *saved; (saved = next_candidate(&search, &dir));) {
        const RunRecord *run = &saved->label.run;
        if (!checkpoint_dir_read_summary(dir, saved, &(Error){0}))
            return NULL; /* resume_find reports it */
        if (!difference_in_record(&fresh, run) && (config->seed <= 0 || (uint64_t)config->seed == run->seed))
            return run;
    }
    return NULL;
}

bool resume_find(StartPoint *origin, const TrainConfig *config, const TrainContext *context, Error *err)
{
    *origin = start_afresh(config, context);
    int64_t step = origin->reset == RESET_ALL ? 0 : origin->run.parent_step;
    Search search = {config, context, origin};
    Checkpoint *found = NULL;
    CheckpointDir *dir;
    bool ok = true;
    for (CheckpointEntry *saved; ok && !found && (saved = next_candidate(&search, &dir)) && saved->step > step;)
        ok = consider(&search, dir, saved, &found, err);
    if (found)
        mind_remote_data(&search, &checkpoint_header(found)->run);
    if (!ok || !check_way_is_clear(&search, found != NULL, err)) {
        checkpoint_close(found);
        return false;
    }
    if (found) {
        log_loading(checkpoint_path(found));
        log_info("That is the newest checkpoint of this run, which continues from there.");
        *origin = (StartPoint){found, true, RESET_NONE, checkpoint_header(found)->run};
        step = checkpoint_header(found)->step;
    }
    origin->run.recipe = config->recipe;
    origin->run.generation = MAX(origin->run.generation, search.generation);
    lineage_continue(&origin->run, step, hash_of_conditions(config, context));
    store_adopt(context->store, &origin->run, step);
    return true;
}
