#include "models/train/resume.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/formats/augment_fields.h"
#include "models/formats/checkpoint/opt.h"
#include "models/train/checkpoints/lineage.h"
#include "models/train/checkpoints/retention.h"
#include "models/train/metrics/formats.h"
#include "models/train/plan.h"

#include <stdio.h>
#include <unistd.h>

static uint64_t hash_of_options(const TrainConfig *config, const Codec *codec)
{
    AUTO(buffer_free) Buffer options = {0};
    opt_write(&options, &(ModelHeader){config->spec, codec, config->search, .optimizer = config->optimizer});
    return span_hash(buffer_span(&options), 0);
}

static void describe_stages(Buffer *text, const Stages *stages)
{
    for (int i = 0; i < stages->count; i++)
        buffer_printf(text, "%a:%lld ", stages->values[i], (long long)stages->after_step[i]);
}

const OptimizerConfig *resume_optimizer(const StartPoint *start_point, const TrainConfig *config)
{
    const bool kept = start_point->reset == RESET_NONE || start_point->reset == RESET_STATES;
    return kept ? &start_point->checkpoint->header.optimizer : &config->optimizer;
}

/* A hash of all that may change within a run and alters its weights. */
static uint64_t hash_of_conditions(const TrainConfig *config, const TrainContext *context, const StartPoint *start)
{
    const BatchConfig *batches = &config->batches;
    AUTO(buffer_free) Buffer text = {0};
    buffer_printf(&text, "%s %d %d %d %d %d %d %d %a %a %a %lld ", context->device->name, config->precision,
                  batches->size, batches->unit, batches->multiple, batches->pool_factor, batches->pool_pairs,
                  config->normalization, config->label_smoothing, config->max_memory, config->average_decay,
                  (long long)config->average_every);
    describe_stages(&text, &config->accum_count);
    if (config->override_dropout) {
        describe_stages(&text, &config->spec.dropout);
        describe_stages(&text, &config->spec.attention_dropout);
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        buffer_printf(&text, "%s%s", config->frozen.layers[side] ? side_name(side) : "",
                      config->frozen.embeddings[side] ? side_option(side) : "");
    if (has_final_decay(config, resume_optimizer(start, config)))
        buffer_printf(&text, "decay %a %lld %a %d ", config->decay_fraction, (long long)config->train_steps,
                      config->time_budget, config->early_stopping);
    const int64_t cut =
        MAX(config->warmup_cut, plan_warmup_cut(config, resume_optimizer(start, config), config->train_steps));
    if (cut)
        buffer_printf(&text, "cut %lld ", (long long)cut);
    if (config->consistency_weight > 0)
        buffer_printf(&text, "consistency %a %d ", config->consistency_weight, config->consistency_in_decay);
    if (config->both_directions > 0)
        buffer_printf(&text, "both %a %lld ", config->both_directions, (long long)config->train_steps);
    if (distributed_rank(context->world).ranks > 1)
        buffer_printf(&text, "%d ranks ", distributed_rank(context->world).ranks);
    int count;
    const Corpus *corpora = dataset_corpora(context->dataset, &count);
    for (int i = 0; i < count; i++)
        if (!corpora[i].validation)
            buffer_printf(&text, "%d,", corpora[i].weight);
    if (augment_config_is_set(&config->augment)) {
        for (const Field *field = augment_fields; field->name; field++)
            buffer_printf(&text, "%a ", (double)member_get(field->member, &config->augment));
        for (int i = 0; i < count; i++)
            buffer_printf(&text, "%u,", corpora[i].spared);
    }
    return span_hash(buffer_span(&text), 0);
}

static bool has_seed(const TrainConfig *config, const RunRecord *run)
{
    return config->seed <= 0 || (uint64_t)config->seed == run->seed;
}

bool resume_continues_start(const TrainConfig *config, const TrainContext *context)
{
    const RunRecord *run = context->start ? &context->start->header.run : NULL;
    return run && run->id && run->data_hash == dataset_hash(context->dataset) && config->reset_optim == RESET_NONE &&
           has_seed(config, run);
}

/* The run that the command would begin if -save_model held nothing. */
static StartPoint fresh_start(const TrainConfig *config, const TrainContext *context)
{
    ModelFile *start = context->start;
    const uint64_t data_hash = dataset_hash(context->dataset);
    StartPoint start_point = {start, .reset = start ? config->reset_optim : RESET_ALL};
    const ModelHeader *header = start ? &start->header : NULL;
    uint64_t seed = config->seed > 0 ? (uint64_t)config->seed : random_fresh_seed();
    if (resume_continues_start(config, context))
        start_point.run = header->run;
    else
        start_point.run = (RunRecord){.seed = seed, .data_hash = data_hash};
    if (!header || !header->has_training_state)
        start_point.reset = RESET_ALL;

    /* A run's id depends on where it began, so -train_from an older step makes a new run. */
    start_point.run.parent_id = header ? start->identity : 0;
    start_point.run.parent_step = header ? header->step : 0;
    const uint64_t beginning =
        start_point.run.parent_id ^
        (uses_optimizer_options(config, header) ? hash_of_options(config, start ? NULL : context->codec) : 0);
    if (!start_point.run.id || store_config(context->store)->overwrite)
        start_point.run.id = random_derive(random_derive(data_hash, start_point.run.seed), beginning) | 1;
    return start_point;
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
                              const ModelHeader *found, const char **option)
{
    const char *cause = difference_in_record(fresh, found->has_training_state ? &found->run : &(RunRecord){0});
    if (cause)
        return cause;
    for (Side side = 0; side < SIDE_COUNT && !fresh->checkpoint; side++)
        if (!vocab_equal(codec_vocab(found->codec, side), codec_vocab(codec, side)))
            return "has another vocabulary";
    const char *name =
        fresh->checkpoint ? NULL : model_header_difference(&(ModelHeader){config->spec, codec}, found, true);
    if (!name && uses_optimizer_options(config, fresh->checkpoint ? &fresh->checkpoint->header : NULL))
        name = fields_difference(optimizer_fields, &config->optimizer, &found->optimizer, true);
    if (!name)
        name = fields_difference(augment_fields, &config->augment, &found->run.augment, true);
    if (!name && !has_seed(config, &found->run))
        name = "seed";
    *option = name ? name : "";
    return name ? "was trained with another -" : NULL;
}

typedef struct ResumeSearch {
    const TrainConfig *config;
    const TrainContext *context;
    StartPoint *start_point;
    uint64_t rejected_run; /* so that its other files need not be opened */
    Error conflict;        /* a file that is not the run's to write over; no message if there is none */
    bool conflict_is_checkpoint;
    int64_t generation; /* above that of every other run that is in the way */
} ResumeSearch;

/* The newest file left in any directory; of equal steps, the cheapest to read. */
static CheckpointEntry *next_candidate(const CheckpointStore *store, ResumeCursor *cursor, CheckpointDir **dir)
{
    CheckpointEntry *newest = NULL;
    Location chosen = 0;
    for (Location location = 0; location < LOCATION_COUNT; location++) {
        const CheckpointDir *listed = store_dir(store, location);
        if (!listed || cursor->next[location] == listed->count)
            continue;
        CheckpointEntry *entry = &listed->entries[cursor->next[location]];
        if (!newest || entry->step > newest->step) {
            newest = entry;
            chosen = location;
        }
    }
    cursor->next[chosen] += newest != NULL;
    *dir = store_dir(store, chosen);
    return newest;
}

static void note_conflict(ResumeSearch *search, CheckpointEntry *entry, const char *cause, const char *option)
{
    if (!search->conflict_is_checkpoint)
        error_set(&search->conflict, ERROR_FAILED,
                  "%s %s%s; give another -save_model, or -overwrite on the command line to write over it", entry->path,
                  cause, option);
    if (entry->summary.run.id)
        search->generation = MAX(search->generation, entry->summary.run.generation + 1);
    search->conflict_is_checkpoint |= entry->summary.status != CHECKPOINT_UNREADABLE;
    entry->warned = true;
}

/* Leaves `*found` NULL unless `path`, which is the file or a copy of it, is the one to continue from. */
static bool open_if_resumable(ResumeSearch *search, CheckpointDir *dir, CheckpointEntry *entry, const char *path,
                              ModelFile **found, Error *err)
{
    if (!checkpoint_dir_verify(dir, entry, path, found, err))
        return false;
    if (!*found) {
        log_warning("Skipping a checkpoint: %s%s%s", dir->remote ? entry->path : "", dir->remote ? ": " : "",
                    err->message);
        if (entry->summary.status != CHECKPOINT_DAMAGED)
            note_conflict(search, entry, "cannot be read", "");
        return true;
    }
    const char *option = "", *cause = difference(search->config, search->context->codec, search->start_point,
                                                 &(*found)->header, &option);
    if (cause) {
        note_conflict(search, entry, cause, option);
        search->rejected_run = entry->summary.run.id;
        model_file_close(*found);
        *found = NULL;
    }
    return true;
}

/* Renames a fetched checkpoint on the local disk, as if it had been saved there. */
static bool install_fetched(const TrainContext *context, int64_t step, const char *temporary, ModelFile **found,
                            Error *err)
{
    CheckpointDir *disk = store_dir(context->store, LOCATION_DISK);
    const Retention retention = {store_config(context->store), (*found)->header.run,
                                 .start_path = context->start ? context->start->path : NULL};
    AUTO_FREE char *name = retention_choose_name(&retention, disk, step, err);
    AUTO_FREE char *path = name ? mem_format("%s%s", disk->folder, name) : NULL;
    model_file_close(*found);
    *found = NULL;
    return path &&
           (rename(temporary, path) == 0 || fail_errno(err, "%s: cannot give the fetched file its name", path)) &&
           checkpoint_dir_verify_new(disk, name, found, err);
}

static bool fetch_if_resumable(ResumeSearch *search, CheckpointDir *dir, CheckpointEntry *entry, ModelFile **found,
                               Error *err)
{
    const CheckpointDir *disk = store_dir(search->context->store, LOCATION_DISK);
    AUTO_FREE char *temporary = mem_format("%s%s.%ld-fetched.tmp", disk->folder, entry->name, (long)getpid());
    log_info("Fetching %s", entry->path);
    bool ok = remote_download(dir->remote, entry->name, temporary, err) &&
              open_if_resumable(search, dir, entry, temporary, found, err) &&
              (!*found || install_fetched(search->context, entry->step, temporary, found, err));
    unlink(temporary);
    return ok;
}

static bool try_candidate(ResumeSearch *search, CheckpointDir *dir, CheckpointEntry *entry, ModelFile **found,
                          Error *err)
{
    if (!checkpoint_dir_read_summary(dir, entry, err))
        return false;
    const RunRecord *run = &entry->summary.run;
    if (run->id && run->id == search->rejected_run) {
        entry->warned = true;
        return true;
    }
    const char *cause = run->id || dir->remote ? difference_in_record(search->start_point, run) : NULL;
    if (cause && entry->summary.status != CHECKPOINT_DAMAGED) {
        note_conflict(search, entry, run->id ? cause : "is not a checkpoint that this ferry can continue", "");
        return true;
    }
    return dir->remote ? fetch_if_resumable(search, dir, entry, found, err)
                       : open_if_resumable(search, dir, entry, entry->path, found, err);
}

/* A remote has one data set to a prefix, so an older run there would lose its shards. That is intended if this run
 * began from it. */
static void check_remote_data(ResumeSearch *search, const RunRecord *run)
{
    CheckpointDir *remote = store_dir(search->context->store, LOCATION_REMOTE);
    CheckpointEntry *newest = remote && remote->count ? remote->entries : NULL;
    if (newest && !run->parent_id && checkpoint_dir_read_summary(remote, newest, &(Error){0}) &&
        newest->summary.run.id && newest->summary.run.data_hash != run->data_hash)
        note_conflict(search, newest, "was trained on other data", "");
}

/* A file that is no checkpoint at all does not keep a run from going on, and is left alone. */
static bool check_no_conflict(const ResumeSearch *search, bool resumed, Error *err)
{
    const CheckpointStore *store = search->context->store;
    if (!resumed && !store_check_remote_listed(store, err))
        return false;
    if (!search->conflict.message[0] || store_config(store)->overwrite || (resumed && !search->conflict_is_checkpoint))
        return true;
    *err = search->conflict;
    return false;
}

CheckpointEntry *resume_peek(const TrainConfig *config, const TrainContext *context, ResumeCursor *cursor)
{
    const StartPoint fresh = fresh_start(config, context);
    CheckpointDir *dir;
    for (CheckpointEntry *entry; (entry = next_candidate(context->store, cursor, &dir));) {
        const RunRecord *run = &entry->summary.run;
        if (!checkpoint_dir_read_summary(dir, entry, &(Error){0}))
            return NULL; /* resume_find reports it */
        if (!difference_in_record(&fresh, run) && has_seed(config, run))
            return entry;
    }
    return NULL;
}

bool resume_find(StartPoint *start_point, const TrainConfig *config, const TrainContext *context, Error *err)
{
    *start_point = fresh_start(config, context);
    int64_t step = start_point->reset == RESET_ALL ? 0 : start_point->run.parent_step;
    ResumeSearch search = {config, context, start_point};
    ResumeCursor cursor = {0};
    ModelFile *found = NULL;
    CheckpointDir *dir;
    bool ok = true;
    for (CheckpointEntry *entry;
         ok && !found && (entry = next_candidate(context->store, &cursor, &dir)) && entry->step > step;)
        ok = try_candidate(&search, dir, entry, &found, err);
    if (found)
        check_remote_data(&search, &found->header.run);
    if (!ok || !check_no_conflict(&search, found != NULL, err)) {
        model_file_close(found);
        return false;
    }
    if (found) {
        log_loading_line(found->path);
        log_info("That is the newest checkpoint of this run, which continues from there.");
        *start_point = (StartPoint){found, true, RESET_NONE, found->header.run};
        step = found->header.step;
    }
    start_point->run.recipe = config->recipe;
    start_point->run.augment = config->augment;
    start_point->run.generation = MAX(start_point->run.generation, search.generation);
    lineage_continue(&start_point->run, step, hash_of_conditions(config, context, start_point));
    store_set_run(context->store, &start_point->run, step);
    return true;
}
