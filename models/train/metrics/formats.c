#include "models/train/metrics/formats.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "models/train/metrics/json_line.h"

#include <inttypes.h>
#include <stdio.h>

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
    return value >= 0 && value <= MAX_STEP && value == trunc(value) ? (int64_t)value : NO_STEP;
}

void log_loading(const char *path)
{
    log_info("Loading checkpoint from %s", path);
}

bool parse_log_loading(const char *line, int64_t *step)
{
    const char *last = strstr(line, "Loading checkpoint from ");
    for (const char *next = last; next && (next = strstr(next, "_step_")); next++)
        last = next;
    if (last)
        *step = as_step(number_after(last, "_step_", "pt")); /* the number takes the full stop of "100.pt" with it */
    return last != NULL;
}

void log_start(int64_t valid_steps)
{
    if (valid_steps)
        log_info("Start training loop and validate every %" PRId64 " steps...", valid_steps);
    else
        log_info("Start training loop without validation...");
}

bool parse_log_start(const char *line, int64_t *valid_steps)
{
    if (!strstr(line, "Start training loop"))
        return false;
    *valid_steps = as_step(number_after(line, "validate every ", " "));
    return true;
}

void log_step(const Reading *reading, int64_t last_step, double seconds)
{
    const double *values = reading->values;
    char of_all[24] = "";
    if (last_step)
        snprintf(of_all, sizeof of_all, "/%5" PRId64, last_step);
    log_info("Step %2" PRId64 "%s; acc: %6.2f; ppl: %5.2f; xent: %4.2f; lr: %7.5f; %3.0f/%3.0f tok/s; %6.0f sec",
             reading->step, of_all, values[FIGURE_TRAIN_ACCURACY], values[FIGURE_TRAIN_PERPLEXITY],
             values[FIGURE_TRAIN_LOSS], values[FIGURE_LEARNING_RATE], values[FIGURE_SOURCE_SPEED],
             values[FIGURE_TARGET_SPEED], seconds);
}

bool parse_log_step(const char *line, Reading *reading)
{
    *reading = reading_empty(as_step(number_after(line, "Step ", "/;")), false);
    reading->values[FIGURE_TRAIN_ACCURACY] = number_after(line, "; acc:", ";");
    reading->values[FIGURE_TRAIN_PERPLEXITY] = number_after(line, "; ppl:", ";");
    reading->values[FIGURE_TRAIN_LOSS] = number_after(line, "; xent:", ";");
    reading->values[FIGURE_LEARNING_RATE] = number_after(line, "; lr:", ";\n");
    const char *unit = strstr(line, " tok/s"), *speeds = unit ? memrchr(line, ';', unit - line) : NULL;
    if (speeds) {
        reading->values[FIGURE_SOURCE_SPEED] = number_after(speeds, ";", "/");
        reading->values[FIGURE_TARGET_SPEED] = number_after(speeds, "/", " ");
    }
    return reading->step != NO_STEP && strstr(line, "; acc:");
}

static const char *const validation_labels[FIGURE_COUNT] = {
    [FIGURE_VALID_PERPLEXITY] = "Validation perplexity:",
    [FIGURE_VALID_ACCURACY] = "Validation accuracy:",
    [FIGURE_VALID_BLEU] = "Validation BLEU:",
};

void log_validation(const Validation *validation)
{
    log_info("%s %g", validation_labels[FIGURE_VALID_PERPLEXITY], validation->perplexity);
    log_info("%s %g", validation_labels[FIGURE_VALID_ACCURACY], validation->accuracy);
    if (validation->has_bleu)
        log_info("%s %g", validation_labels[FIGURE_VALID_BLEU], validation->bleu);
}

bool parse_log_validation(const char *line, Figure *figure, double *value)
{
    for (*figure = 0; *figure < FIGURE_COUNT; ++*figure)
        if (validation_labels[*figure] && strstr(line, validation_labels[*figure])) {
            *value = number_after(line, validation_labels[*figure], " \n");
            return true;
        }
    return false;
}

void format_sagemaker(Buffer *line, const Reading *reading)
{
    buffer_printf(line, "step=%" PRId64 ";", reading->step);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (isfinite(reading->values[figure]))
            buffer_printf(line, " %s=%.9g;", figure_info[figure].name, reading->values[figure]);
    buffer_append_byte(line, '\n');
}

bool parse_sagemaker(const char *line, Reading *reading)
{
    *reading = (Reading){as_step(number_after(line, "step=", ";"))};
    for (Figure figure = 0; figure < FIGURE_COUNT && reading->step != NO_STEP; figure++) {
        char *label = mem_format("%s=", figure_info[figure].name);
        reading->values[figure] = number_after(line, label, ";");
        free(label);
    }
    return reading->step != NO_STEP;
}

/* The pattern has no backslash and no anchor, so it means the same in every dialect and through any quoting. */
static void append_definition(Buffer *text, const char *name)
{
    buffer_printf(text, "    {\"Name\": \"%s\", \"Regex\": \"%s=([-+0-9.eE]+);\"}", name, name);
}

void format_sagemaker_definitions(Buffer *text)
{
    buffer_printf(text, "[\n");
    append_definition(text, "step");
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        buffer_printf(text, ",\n");
        append_definition(text, figure_info[figure].name);
    }
    buffer_printf(text, "\n]\n");
}

void format_emf(Buffer *line, const Reading *reading, const EmfSource *source, int64_t epoch_milliseconds)
{
    EmfValue values[1 + FIGURE_COUNT] = {{"step", NULL, (double)reading->step}};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        values[1 + figure] = (EmfValue){figure_info[figure].name, figure_info[figure].unit, reading->values[figure]};
    emf_append(line, source, epoch_milliseconds, values, 1 + FIGURE_COUNT);
}

/* The run is text, since many readers of JSON keep only 53 bits of a number. */
static json_t *new_event(const char *kind, int64_t step, uint64_t run_id, int64_t epoch_milliseconds)
{
    char run[2 * sizeof run_id + 1];
    snprintf(run, sizeof run, "%016" PRIx64, run_id);
    return json_pack("{s:s, s:s, s:I, s:I}", "event", kind, "run", run, "time", (json_int_t)epoch_milliseconds, "step",
                     (json_int_t)step);
}

void format_jsonl(Buffer *line, const Reading *reading, uint64_t run_id, int64_t epoch_milliseconds)
{
    json_t *event = new_event(reading->is_validation ? "valid" : "train", reading->step, run_id, epoch_milliseconds);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        json_line_set_number(event, figure_info[figure].name, reading->values[figure]);
    json_line_append(line, event);
}

void format_jsonl_start(Buffer *line, int64_t step, uint64_t run_id, int64_t epoch_milliseconds)
{
    json_line_append(line, new_event("start", step, run_id, epoch_milliseconds));
}

static double json_number_at(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool parse_json(const char *text, Reading *reading, bool *is_start)
{
    json_t *object = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    if (!object)
        return false;
    *reading = (Reading){as_step(json_number_at(object, "step"))};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        reading->values[figure] = json_number_at(object, figure_info[figure].name);
    const char *event = json_string_value(json_object_get(object, "event"));
    *is_start = event && strcmp(event, "start") == 0;
    json_decref(object);
    return true;
}
