#include "models/train/metrics/curves.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "data/text/lines.h"
#include "models/train/metrics/formats.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Curves in the making. A start voids nothing until a reading shows that the run did go on. */
typedef struct History {
    Curves curves;
    bool starting;
    int64_t start_step; /* or NO_STEP */
} History;

/* A file may hold both the log and the metrics, so the two are kept apart. */
typedef struct Reader {
    History metrics, log;
    int64_t loaded_step, valid_steps; /* what the log has said of the present start */
    int64_t position;                 /* the last step that the log has named */
} Reader;

static int64_t place_of(const Reading *reading)
{
    return 2 * reading->step + reading->is_validation;
}

static Reading *last_reading(const Curves *curves)
{
    return curves->count ? &curves->readings[curves->count - 1] : NULL;
}

static void forget_from(Curves *curves, int64_t place)
{
    while (curves->count && place_of(last_reading(curves)) >= place)
        curves->count--;
}

static void history_start(History *history, int64_t step)
{
    history->starting = true;
    history->start_step = step;
}

static void history_add(History *history, Reading reading)
{
    Curves *curves = &history->curves;
    const size_t before = curves->count;
    const bool knows_start = history->starting && history->start_step != NO_STEP && history->start_step <= reading.step;
    forget_from(curves, knows_start ? MIN(2 * history->start_step + 2, place_of(&reading)) : place_of(&reading));
    if (history->starting || curves->count < before) {
        int64_t step = !curves->count ? 0 : knows_start ? history->start_step : last_reading(curves)->step;
        while (curves->restart_count && curves->restarts[curves->restart_count - 1] >= step)
            curves->restart_count--;
        RESERVE(curves->restarts, curves->restart_capacity, curves->restart_count + 1);
        if (curves->count)
            curves->restarts[curves->restart_count++] = step;
    }
    history->starting = false;
    RESERVE(curves->readings, curves->capacity, curves->count + 1);
    curves->readings[curves->count++] = reading;
}

static void add_metrics(Reader *reader, Reading reading)
{
    bool any = false;
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        any |= isfinite(reading.values[figure]);
        reading.is_validation |= isfinite(reading.values[figure]) && figure >= FIGURE_VALID_LOSS;
    }
    if (any && reading.step != NO_STEP)
        history_add(&reader->metrics, reading);
}

/* A validation's lines name no step: it is the first one due, from the last step named on, that has had none. */
static int64_t validation_step(const Reader *reader)
{
    const Curves *curves = &reader->log.curves;
    const int64_t every = reader->valid_steps;
    if (every <= 0)
        return reader->position;
    const int64_t due = ROUND_UP(MAX(reader->position, 1), every);
    for (size_t i = curves->count; i > 0 && curves->readings[i - 1].step >= due; i--)
        if (curves->readings[i - 1].step == reader->position && curves->readings[i - 1].is_validation)
            return due + every;
    return due;
}

/* The perplexity's line begins a validation, and the other scores' lines add to it. */
static void add_validation(Reader *reader, Figure figure, double value)
{
    Reading *last = last_reading(&reader->log.curves);
    if (figure == FIGURE_VALID_PERPLEXITY) {
        reader->position = MIN(validation_step(reader), MAX_STEP);
        history_add(&reader->log, reading_of_validation(&(Validation){reader->position, value, NAN}));
    } else if (last && last->is_validation && isfinite(value)) {
        last->values[figure] = value;
    }
}

/* False for a damaged line of JSON. */
static bool read_line(Reader *reader, const char *line)
{
    const char *json = strstr(line, "{\"");
    Reading reading;
    bool is_start;
    Figure figure;
    double value;
    if (json && parse_json(json, &reading, &is_start)) {
        if (is_start)
            history_start(&reader->metrics, reading.step);
        add_metrics(reader, reading);
        return true;
    }
    if (parse_log_loading(line, &reader->loaded_step))
        return json != line;
    if (parse_log_start(line, &reader->valid_steps)) {
        history_start(&reader->log, reader->loaded_step);
        reader->position = MAX(reader->loaded_step, 0);
        reader->loaded_step = 0;
    } else if (parse_log_step(line, &reading)) {
        history_add(&reader->log, reading);
        reader->position = reading.step;
    } else if (parse_log_validation(line, &figure, &value)) {
        add_validation(reader, figure, value);
    } else if (parse_sagemaker(line, &reading)) {
        add_metrics(reader, reading);
    }
    return json != line;
}

static bool read_lines(Reader *reader, LineReader *lines, Error *err)
{
    Buffer text = {0};
    Span line;
    LineStatus status;
    int64_t damaged = 0, first_damaged = 0;
    while ((status = lines_next(lines, &line, err)) == LINE_READ) {
        buffer_truncate(&text, 0);
        buffer_append(&text, line);
        if (!read_line(reader, buffer_span(&text).data) && damaged++ == 0)
            first_damaged = lines_number(lines);
    }
    buffer_free(&text);
    if (damaged)
        log_warning("%s:%" PRId64 ": not a whole line of JSON, so it is left out (%" PRId64 " such in all)",
                    lines_name(lines), first_damaged, damaged);
    return status == LINE_END;
}

bool curves_read(Curves *curves, const char *path, Error *err)
{
    Reader reader = {0};
    LineReader *lines = lines_open(path, err);
    bool ok = lines && read_lines(&reader, lines, err);
    /* The metrics have more digits, but may have been turned on late. */
    bool use_metrics = reader.metrics.curves.count >= reader.log.curves.count;
    *curves = use_metrics ? reader.metrics.curves : reader.log.curves;
    curves_free(use_metrics ? &reader.log.curves : &reader.metrics.curves);
    if (ok && curves->count == 0)
        ok = fail(err, "%s: no line reports a training step; give the -log_file or the -metrics_file of train",
                  lines_name(lines));
    lines_close(lines);
    return ok;
}

void curves_free(Curves *curves)
{
    free(curves->readings);
    free(curves->restarts);
    *curves = (Curves){0};
}
