#include "models/train/metrics/curves.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "data/text/lines.h"
#include "models/train/metrics/formats.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Curves as they are read. A restart discards the later records only once a new record shows that training went on. */
typedef struct History {
    Curves curves;
    bool starting;
    int64_t start_step; /* or NO_STEP */
} History;

/* A file may hold both the log and the metrics, so the two are kept apart. */
typedef struct Reader {
    History metrics, log;
    int64_t loaded_step, valid_steps; /* what the log has said of the latest start */
    int64_t last_step;                /* the last step that the log has named */
} Reader;

/* Orders records by step, with a report before a validation. */
static int64_t order_of(const MetricsRecord *record)
{
    return 2 * record->step + record->is_validation;
}

static MetricsRecord *last_record(const Curves *curves)
{
    return curves->count ? &curves->records[curves->count - 1] : NULL;
}

static void truncate_from(Curves *curves, int64_t order)
{
    while (curves->count && order_of(last_record(curves)) >= order)
        curves->count--;
}

static void history_start(History *history, int64_t step)
{
    history->starting = true;
    history->start_step = step;
}

static void history_add(History *history, MetricsRecord record)
{
    Curves *curves = &history->curves;
    const size_t before = curves->count;
    const bool knows_start = history->starting && history->start_step != NO_STEP && history->start_step <= record.step;
    truncate_from(curves, knows_start ? MIN(2 * history->start_step + 2, order_of(&record)) : order_of(&record));
    if (history->starting || curves->count < before) {
        int64_t step = !curves->count ? 0 : knows_start ? history->start_step : last_record(curves)->step;
        while (curves->restart_count && curves->restarts[curves->restart_count - 1] >= step)
            curves->restart_count--;
        RESERVE(curves->restarts, curves->restart_capacity, curves->restart_count + 1);
        if (curves->count)
            curves->restarts[curves->restart_count++] = step;
    }
    history->starting = false;
    RESERVE(curves->records, curves->capacity, curves->count + 1);
    curves->records[curves->count++] = record;
}

static void add_metrics(Reader *reader, MetricsRecord record)
{
    bool any = false;
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++) {
        any |= isfinite(record.values[scalar]);
        record.is_validation |= isfinite(record.values[scalar]) && scalar >= SCALAR_VALID_LOSS;
    }
    if (any && record.step != NO_STEP)
        history_add(&reader->metrics, record);
}

/* A validation's lines name no step: it is the first step, from the last one named on, that is due a validation and has
 * had none. */
static int64_t validation_step(const Reader *reader)
{
    const Curves *curves = &reader->log.curves;
    const int64_t every = reader->valid_steps;
    if (every <= 0)
        return reader->last_step;
    const int64_t due = ROUND_UP(MAX(reader->last_step, 1), every);
    for (size_t i = curves->count; i > 0 && curves->records[i - 1].step >= due; i--)
        if (curves->records[i - 1].step == reader->last_step && curves->records[i - 1].is_validation)
            return due + every;
    return due;
}

/* The perplexity's line begins a validation, and the other scores' lines add to it. */
static void add_validation(Reader *reader, Scalar scalar, double value)
{
    MetricsRecord *last = last_record(&reader->log.curves);
    if (scalar == SCALAR_VALID_PERPLEXITY) {
        reader->last_step = MIN(validation_step(reader), MAX_STEP);
        history_add(&reader->log, metrics_record_of_validation(&(Validation){reader->last_step, value, NAN}));
    } else if (last && last->is_validation && isfinite(value)) {
        last->values[scalar] = value;
    }
}

/* False for a damaged line of JSON. */
static bool read_line(Reader *reader, const char *line)
{
    const char *json = strstr(line, "{\"");
    MetricsRecord record;
    bool is_start;
    Scalar scalar;
    double value;
    if (json && parse_json(json, &record, &is_start)) {
        if (is_start)
            history_start(&reader->metrics, record.step);
        add_metrics(reader, record);
        return true;
    }
    if (parse_loading_line(line, &reader->loaded_step))
        return json != line;
    if (parse_start_line(line, &reader->valid_steps)) {
        history_start(&reader->log, reader->loaded_step);
        reader->last_step = MAX(reader->loaded_step, 0);
        reader->loaded_step = 0;
    } else if (parse_step_line(line, &record)) {
        history_add(&reader->log, record);
        reader->last_step = record.step;
    } else if (parse_validation_line(line, &scalar, &value)) {
        add_validation(reader, scalar, value);
    } else if (parse_sagemaker(line, &record)) {
        add_metrics(reader, record);
    }
    return json != line;
}

static bool read_lines(Reader *reader, LineReader *lines, Error *err)
{
    AUTO(buffer_free) Buffer text = {0};
    Span line;
    LineStatus status;
    int64_t damaged = 0, first_damaged = 0;
    while ((status = lines_next(lines, &line, err)) == LINE_READ) {
        buffer_truncate(&text, 0);
        buffer_append(&text, line);
        if (!read_line(reader, buffer_span(&text).data) && damaged++ == 0)
            first_damaged = lines_number(lines);
    }
    if (damaged)
        log_warning("%s:%" PRId64 ": not a whole line of JSON, so it is left out (%" PRId64 " such in all)",
                    lines_name(lines), first_damaged, damaged);
    return status == LINE_END;
}

bool curves_read(Curves *curves, const char *path, Error *err)
{
    Reader reader = {0};
    AUTO_PTR(lines_close) LineReader *lines = lines_open_as(path, &(ReadOptions){0}, err);
    bool ok = lines && read_lines(&reader, lines, err);
    /* The metrics have more digits, but may have been turned on late. */
    bool use_metrics = reader.metrics.curves.count >= reader.log.curves.count;
    *curves = use_metrics ? reader.metrics.curves : reader.log.curves;
    curves_free(use_metrics ? &reader.log.curves : &reader.metrics.curves);
    return ok && (curves->count ||
                  fail(err, "%s: no line reports a training step; give the -log_file or the -metrics_file of train",
                       lines_name(lines)));
}

void curves_free(Curves *curves)
{
    free(curves->records);
    free(curves->restarts);
    *curves = (Curves){0};
}
