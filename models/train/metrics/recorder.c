#include "models/train/metrics/recorder.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/io/file.h"
#include "core/io/journal.h"
#include "models/train/metrics/formats.h"
#include "models/train/metrics/tensorboard.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MILLION = 1000000 };

struct Recorder {
    const RecorderConfig *config;
    uint64_t run_id;
    Journal *lines, *events; /* NULL where not wanted */
    bool on_terminal;
    Buffer record;
};

static int64_t epoch_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * MILLION + now.tv_nsec / 1000;
}

static void send_record(Recorder *recorder, Journal *journal)
{
    if (journal == recorder->lines && recorder->on_terminal)
        progress_hide(); /* or the line would begin at the end of the progress bar */
    journal_append(journal, buffer_span(&recorder->record));
    buffer_truncate(&recorder->record, 0);
}

/* The folder depends on the run alone, so a restart continues its curves. TensorBoard reads files in name order. */
static void open_events(Recorder *recorder, int64_t now)
{
    const RecorderConfig *config = recorder->config;
    char *folder = mem_format("%s/%s-%08" PRIx64, config->tensorboard_folder, config->run_name, recorder->run_id >> 32);
    char *path = mem_format("%s/events.out.tfevents.%010" PRId64 ".%06" PRId64, folder, now / MILLION, now % MILLION);
    Error err;
    recorder->events = journal_open(path, false, &err);
    if (recorder->events)
        log_info("TensorBoard's events go to %s", folder);
    else
        log_warning("%s", err.message);
    free(folder);
    free(path);
}

void recorder_begin(Recorder *recorder, uint64_t run_id, int64_t step)
{
    const int64_t now = epoch_microseconds();
    recorder->run_id = run_id;
    if (recorder->config->format == METRICS_JSONL) {
        format_jsonl_start(&recorder->record, step, run_id, now / 1000);
        send_record(recorder, recorder->lines);
    }
    if (recorder->config->tensorboard)
        open_events(recorder, now);
    if (recorder->events) {
        tensorboard_start(&recorder->record, step, (double)now / MILLION);
        send_record(recorder, recorder->events);
    }
}

void recorder_write(Recorder *recorder, Reading reading)
{
    if (!recorder)
        return;
    const RecorderConfig *config = recorder->config;
    const EmfSource source = {config->emf_namespace, "Run", config->run_name, config->emf_log_group};
    const int64_t now = epoch_microseconds();
    if (config->format == METRICS_SAGEMAKER)
        format_sagemaker(&recorder->record, &reading);
    else if (config->format == METRICS_EMF)
        format_emf(&recorder->record, &reading, &source, now / 1000);
    else if (config->format == METRICS_JSONL)
        format_jsonl(&recorder->record, &reading, recorder->run_id, now / 1000);
    if (recorder->lines)
        send_record(recorder, recorder->lines);
    if (recorder->events) {
        tensorboard_scalars(&recorder->record, &reading, (double)now / MILLION);
        send_record(recorder, recorder->events);
    }
}

static bool prepare_path(const char *path, Error *err)
{
    return path_make_folders(path, err) && path_check_writable(path, err);
}

static bool prepare_folder(const char *folder, Error *err)
{
    char *path = mem_format("%s/events", folder);
    bool ok = prepare_path(path, err);
    free(path);
    return ok;
}

Recorder *recorder_open(const RecorderConfig *config, Error *err)
{
    if (config->tensorboard && !prepare_folder(config->tensorboard_folder, err))
        return NULL;
    Journal *lines = NULL;
    if (config->format != METRICS_NONE) {
        lines = prepare_path(config->path, err) ? journal_open(config->path, true, err) : NULL;
        if (!lines)
            return NULL;
    }
    Recorder *recorder = mem_alloc(1, sizeof *recorder);
    *recorder = (Recorder){config, .lines = lines,
                           .on_terminal = lines && strcmp(config->path, "-") == 0 && isatty(STDOUT_FILENO)};
    return recorder;
}

void recorder_close(Recorder *recorder)
{
    if (!recorder)
        return;
    journal_close(recorder->lines);
    journal_close(recorder->events);
    buffer_free(&recorder->record);
    free(recorder);
}
