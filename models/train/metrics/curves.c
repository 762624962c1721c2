#include "models/train/metrics/curves.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "data/text/lines.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#define LAST_STEP 1e15

enum { NO_STEP = -1 };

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

/* The number between `label` and one of the characters of `ends`, or the end of the line if `ends` has a newline. A
 * line that a kill cut short may lack that end, and then gives NaN, like one without the label. */
static double number_after(const char *line, const char *label, const char *ends)
{
    const char *start = strstr(line, label);
    if (!start)
        return NAN;
    start += strlen(label);
    char *end;
    double value = strtod(start, &end);
    return end > start && strchr(ends, *end ? *end : '\n') ? value : NAN;
}

static int64_t as_step(double value)
{
    return value >= 0 && value <= LAST_STEP && value == trunc(value) ? (int64_t)value : NO_STEP;
}

static void add_metrics(Reader *reader, Reading reading)
{
    bool any = false;
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        any |= isfinite(reading.values[figure]);
        reading.is_validation |= isfinite(reading.values[figure]) && figure_is_validation(figure);
    }
    if (any && reading.step != NO_STEP)
        history_add(&reader->metrics, reading);
}

static double json_number_at(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* jsonl and EMF name their values alike. False if the text is not JSON. */
static bool read_json(Reader *reader, const char *text)
{
    json_t *object = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    if (!object)
        return false;
    Reading reading = {as_step(json_number_at(object, "step"))};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        reading.values[figure] = json_number_at(object, figure_info[figure].name);
    const char *event = json_string_value(json_object_get(object, "event"));
    if (event && strcmp(event, "start") == 0)
        history_start(&reader->metrics, reading.step);
    add_metrics(reader, reading);
    json_decref(object);
    return true;
}

static void read_labelled(Reader *reader, const char *line)
{
    Reading reading = {as_step(number_after(line, "step=", ";"))};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        char *label = mem_format("%s=", figure_info[figure].name);
        reading.values[figure] = number_after(line, label, ";");
        free(label);
    }
    add_metrics(reader, reading);
}

/* "...; 812/ 930 tok/s" */
static void read_speeds(const char *line, Reading *reading)
{
    const char *start = strstr(line, " tok/s");
    while (start && start > line && start[-1] != ';')
        start--;
    if (start) {
        reading->values[FIGURE_SOURCE_SPEED] = number_after(start, "", "/");
        reading->values[FIGURE_TARGET_SPEED] = number_after(start, "/", " ");
    }
}

static void read_report(Reader *reader, const char *line)
{
    Reading reading = reading_empty(as_step(number_after(line, "Step ", "/;")), false);
    if (reading.step == NO_STEP)
        return;
    reading.values[FIGURE_TRAIN_ACCURACY] = number_after(line, "; acc:", ";");
    reading.values[FIGURE_TRAIN_PERPLEXITY] = number_after(line, "; ppl:", ";");
    reading.values[FIGURE_TRAIN_LOSS] = number_after(line, "; xent:", ";");
    reading.values[FIGURE_LEARNING_RATE] = number_after(line, "; lr:", ";\n");
    read_speeds(line, &reading);
    history_add(&reader->log, reading);
    reader->position = reading.step;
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

static void read_validation(Reader *reader, const char *line)
{
    if (strstr(line, "Validation perplexity:")) {
        double perplexity = number_after(line, "Validation perplexity:", " \n");
        reader->position = MIN(validation_step(reader), (int64_t)LAST_STEP);
        history_add(&reader->log, reading_of_validation(&(Validation){reader->position, perplexity, NAN}));
        return;
    }
    Reading *last = last_reading(&reader->log.curves);
    bool is_bleu = strstr(line, "Validation BLEU:");
    double value = number_after(line, is_bleu ? "Validation BLEU:" : "Validation accuracy:", " \n");
    if (last && last->is_validation && isfinite(value))
        last->values[is_bleu ? FIGURE_VALID_BLEU : FIGURE_VALID_ACCURACY] = value;
}

/* The number takes the full stop of "_step_100.pt" with it. */
static int64_t step_in_file_name(const char *line)
{
    const char *last = line;
    for (const char *next = line; (next = strstr(next, "_step_")); next++)
        last = next;
    return as_step(number_after(last, "_step_", "pt"));
}

static void read_start(Reader *reader, const char *line)
{
    history_start(&reader->log, reader->loaded_step);
    reader->position = MAX(reader->loaded_step, 0);
    reader->valid_steps = as_step(number_after(line, "validate every ", " "));
    reader->loaded_step = 0;
}

/* Whatever precedes the message, such as a time stamp, is passed over. False for a damaged line of JSON. */
static bool read_line(Reader *reader, const char *line)
{
    const char *json = strstr(line, "{\"");
    if (json && read_json(reader, json))
        return true;
    if (strstr(line, "Loading checkpoint from "))
        reader->loaded_step = step_in_file_name(line);
    else if (strstr(line, "Start training loop"))
        read_start(reader, line);
    else if (strstr(line, "; acc:"))
        read_report(reader, line);
    else if (strstr(line, "Validation "))
        read_validation(reader, line);
    else if (strstr(line, "step="))
        read_labelled(reader, line);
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
