#include "models/train/metrics/writer.h"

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

struct MetricsWriter {
    const MetricsConfig *config;
    uint64_t run_id;
    Journal *lines, *events; /* NULL where not wanted */
    bool on_terminal;        /* the lines go to one */
};

static int64_t epoch_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * MILLION + now.tv_nsec / 1000;
}

static void append_line(const MetricsWriter *writer, const Buffer *line)
{
    if (writer->on_terminal)
        progress_hide(); /* or the line would begin at the end of the progress bar */
    journal_append(writer->lines, buffer_span(line), false);
}

/* The folder depends on the run alone, so a restart continues its curves. TensorBoard reads files in name order. */
static void open_events(MetricsWriter *writer, int64_t now)
{
    const MetricsConfig *config = writer->config;
    AUTO_FREE char *folder =
        mem_format("%s/%s-%08" PRIx64, config->tensorboard_folder, config->run_name, writer->run_id >> 32);
    AUTO_FREE char *path =
        mem_format("%s/events.out.tfevents.%010" PRId64 ".%06" PRId64, folder, now / MILLION, now % MILLION);
    Error err;
    writer->events = journal_open(path, false, &err);
    if (writer->events)
        log_info("TensorBoard's events go to %s", folder);
    else
        log_warning("%s", err.message);
}

void metrics_begin(MetricsWriter *writer, uint64_t run_id, int64_t step)
{
    const int64_t now = epoch_microseconds();
    writer->run_id = run_id;
    AUTO(buffer_free) Buffer line = {0}, events = {0};
    if (writer->config->format == METRICS_JSONL) {
        format_jsonl_start(&line, step, run_id, now / 1000);
        append_line(writer, &line);
    }
    if (writer->config->tensorboard)
        open_events(writer, now);
    if (writer->events) {
        tensorboard_start(&events, step, (double)now / MILLION);
        journal_append(writer->events, buffer_span(&events), false);
    }
}

void metrics_write(MetricsWriter *writer, MetricsRecord record)
{
    if (!writer)
        return;
    const MetricsConfig *config = writer->config;
    const EmfSource source = {config->emf_namespace, "Run", config->run_name, config->emf_log_group};
    const int64_t now = epoch_microseconds();
    AUTO(buffer_free) Buffer line = {0}, events = {0};
    if (config->format == METRICS_SAGEMAKER)
        format_sagemaker(&line, &record);
    else if (config->format == METRICS_EMF)
        format_emf(&line, &record, &source, now / 1000);
    else if (config->format == METRICS_JSONL)
        format_jsonl(&line, &record, writer->run_id, now / 1000);
    if (writer->lines)
        append_line(writer, &line);
    if (writer->events) {
        tensorboard_scalars(&events, &record, (double)now / MILLION);
        journal_append(writer->events, buffer_span(&events), false);
    }
}

static bool prepare_path(const char *path, Error *err)
{
    return path_make_folders(path, err) && path_check_writable(path, err);
}

MetricsWriter *metrics_open(const MetricsConfig *config, Error *err)
{
    AUTO_FREE char *events = config->tensorboard ? mem_format("%s/events", config->tensorboard_folder) : NULL;
    if (events && !prepare_path(events, err))
        return NULL;
    Journal *lines = NULL;
    if (config->format != METRICS_NONE &&
        (!prepare_path(config->path, err) || !(lines = journal_open(config->path, true, err))))
        return NULL;
    MetricsWriter *writer = mem_alloc(1, sizeof *writer);
    *writer = (MetricsWriter){config, .lines = lines,
                              .on_terminal = lines && strcmp(config->path, "-") == 0 && isatty(STDOUT_FILENO)};
    return writer;
}

void metrics_close(MetricsWriter *writer)
{
    if (!writer)
        return;
    journal_close(writer->lines);
    journal_close(writer->events);
    free(writer);
}
