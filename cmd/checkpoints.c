/* `ferry checkpoints`: lists a run's checkpoints, prints the best one's path, or prunes them by their scores. */
#include "cmd/command.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/io/file.h"
#include "models/formats/checkpoint/run_record.h"
#include "models/train/checkpoints/inspect.h"
#include "models/train/checkpoints/lineage.h"

#include <inttypes.h>

typedef enum Verify { VERIFY_LOCAL, VERIFY_ALL, VERIFY_NONE } Verify;

typedef struct Settings {
    const char *prefix;
    int verify, best;
    bool prune, yes;
    Thresholds thresholds;
} Settings;

static const Option options[] = {
    {"prefix", FIELD(Settings, prefix), NULL, "what train got as -save_model, or that name within a remote folder",
     .aliases = "save_model", .required = true, .path = READS},
    {"verify", FIELD(Settings, verify), "local", "which files to read in full; those of a remote have to be fetched",
     .choices = "local all none"},
    {"best", FIELD(Settings, best), NULL,
     "print only the path of the checkpoint that validated best by this, or failing that the newest",
     .choices = "ppl accuracy BLEU"},
    {"prune", FIELD(Settings, prune), NULL,
     "mark the checkpoints that miss a threshold below, but for the newest and the best"},
    {"min_accuracy", FIELD(Settings, thresholds.accuracy), NULL, "the lowest validation accuracy to keep", .max = 100},
    {"max_ppl", FIELD(Settings, thresholds.perplexity), NULL, "the highest validation perplexity to keep"},
    {"min_bleu", FIELD(Settings, thresholds.bleu), NULL, "the lowest validation BLEU to keep", .max = 100},
    {"yes", FIELD(Settings, yes), NULL, "really remove them"},
    {0},
};

static bool check_options(const Settings *settings, const Arguments *arguments, Error *err)
{
    if (option_given(arguments, "best") && (settings->prune || option_given(arguments, "verify")))
        return fail_usage(err, "-best only prints a path; give it without -prune and -verify");
    const bool has_threshold =
        settings->thresholds.accuracy > 0 || settings->thresholds.perplexity > 0 || settings->thresholds.bleu > 0;
    if (settings->prune && !has_threshold)
        return fail_usage(err, "-prune needs a threshold: -min_accuracy, -max_ppl or -min_bleu");
    return settings->prune || !(has_threshold || settings->yes) ||
           fail_usage(err, "-yes, -min_accuracy, -max_ppl and -min_bleu need -prune");
}

/* Whatever the options say, the newest checkpoint is verified before any other is removed. */
static bool verify(const Settings *settings, CheckpointDir *dir, Error *err)
{
    bool ok = true;
    if (settings->verify == VERIFY_ALL || (settings->verify == VERIFY_LOCAL && !dir->remote)) {
        Progress progress = progress_start("Verifying", 0, (double)dir->count);
        for (size_t i = 0; ok && i < dir->count; i++) {
            ok = inspect_verify(dir, &dir->entries[i], err);
            progress_update(&progress, (double)i + 1);
        }
        progress_finish(&progress);
    }
    CheckpointEntry *newest;
    return ok && (!settings->yes || inspect_verify_newest(dir, &newest, err));
}

static void put_score(Buffer *table, bool known, double score)
{
    if (known)
        buffer_printf(table, " %9.2f", score);
    else
        buffer_printf(table, " %9s", "-");
}

static const char *note_for(const CheckpointEntry *entry, const CheckpointEntry *newest)
{
    const RunRecord *run = &entry->summary.run;
    if (!newest || !run->id || entry->summary.status < CHECKPOINT_UNCHECKED)
        return "";
    if (entry == newest)
        return "  (continues)";
    if (run->id != newest->summary.run.id)
        return "  (another run)";
    return lineage_includes(&newest->summary.run, run, entry->step) ? "" : "  (another branch)";
}

static void put_row(Buffer *table, const CheckpointEntry *entry, const char *note)
{
    static const char *const statuses[] = {[CHECKPOINT_UNREADABLE] = "unreadable",
                                           [CHECKPOINT_FOREIGN] = "foreign",
                                           [CHECKPOINT_DAMAGED] = "damaged",
                                           [CHECKPOINT_UNCHECKED] = "unchecked",
                                           [CHECKPOINT_VERIFIED] = "ok"};
    const Validation *own = entry_validation(entry), scores = own ? *own : (Validation){0};
    char size[SIZE_TEXT];
    buffer_printf(table, "%9" PRId64 " %8s", entry->step, format_size(size, (double)entry->size));
    put_score(table, own != NULL, scores.perplexity);
    put_score(table, own != NULL, scores.accuracy);
    put_score(table, scores.has_bleu, scores.bleu);
    buffer_printf(table, "  %-8s  %-10s  %s%s\n",
                  entry->summary.run.id ? save_reason_name(entry->summary.run.reason) : "-",
                  statuses[entry->summary.status], entry->name, note);
}

/* Prints the table, and fills in `rejected` for each entry. */
static bool list(const Settings *settings, CheckpointDir *dir, bool *rejected, Error *err)
{
    const CheckpointEntry *newest = inspect_newest(dir);
    AUTO(buffer_free) Buffer table = {0};
    buffer_printf(&table, "%9s %8s %9s %9s %9s  %-8s  %-10s  %s\n", "step", "size", "ppl", "accuracy", "BLEU",
                  "saved_by", "health", "file");
    for (size_t i = dir->count; i-- > 0;) {
        CheckpointEntry *entry = &dir->entries[i];
        rejected[i] = settings->prune && newest && inspect_rejects(dir, newest, entry, settings->thresholds);
        put_row(&table, entry, rejected[i] ? "  (prune)" : note_for(entry, newest));
    }
    return file_write_whole("-", buffer_span(&table), err);
}

static bool prune(const Settings *settings, CheckpointDir *dir, const bool *rejected, Error *err)
{
    int count = 0;
    double bytes = 0;
    for (size_t i = dir->count; i-- > 0;) {
        CheckpointEntry *entry = &dir->entries[i];
        if (!rejected[i])
            continue;
        count++;
        bytes += (double)entry->size;
        if (settings->yes && !checkpoint_dir_remove(dir, entry, err))
            return false;
    }
    char size[SIZE_TEXT];
    log_info("%s %d checkpoint%s, %s.%s", settings->yes ? "Removed" : "Would remove", count, count == 1 ? "" : "s",
             format_size(size, bytes), settings->yes || !count ? "" : " Add -yes to do it.");
    return true;
}

static bool print_best(const Settings *settings, CheckpointDir *dir, Error *err)
{
    CheckpointEntry *chosen;
    if (!inspect_verify_newest(dir, &chosen, err))
        return false;
    if (!chosen)
        return fail(err, "%s: no checkpoint of a run of ferry's is intact; leave out -best to list them",
                    settings->prefix);
    const RunRecord *run = &chosen->summary.run;
    if (settings->best == METRIC_BLEU && run->validation_count && !run->validations[run->validation_count - 1].has_bleu)
        return fail(err, "%s: the run was validated without -valid_metrics BLEU; try -best ppl", settings->prefix);
    if (!inspect_prefer_best(dir, settings->best, &chosen, err))
        return false;
    AUTO_FREE char *line = mem_format("%s\n", chosen->path);
    return file_write_whole("-", span_of(line), err);
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    const Settings *settings = context;
    AUTO_PTR(checkpoint_dir_free)
    CheckpointDir *dir = check_options(settings, arguments, err) ? inspect_open(settings->prefix, err) : NULL;
    if (!dir)
        return false;
    if (!dir->count)
        return fail(err, "%s%s_step_N.pt: there are none; give the prefix that train got as -save_model", dir->folder,
                    dir->stem);
    if (option_given(arguments, "best"))
        return print_best(settings, dir, err);
    AUTO_FREE bool *rejected = mem_alloc(dir->count, sizeof *rejected);
    return verify(settings, dir, err) && list(settings, dir, rejected, err) &&
           (!settings->prune || prune(settings, dir, rejected, err));
}

const Command checkpoints_command = {
    .name = "checkpoints",
    .summary = "list a run's checkpoints with their scores and health, and prune them",
    .operand = "prefix",
    .groups = (const OptionGroup[]){{"Checkpoints", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
