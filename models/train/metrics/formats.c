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

void log_loading_line(const char *path)
{
    log_info("Loading checkpoint from %s", path);
}

bool parse_loading_line(const char *line, int64_t *step)
{
    const char *last = strstr(line, "Loading checkpoint from ");
    for (const char *next = last; next && (next = strstr(next, "_step_")); next++)
        last = next;
    if (last)
        *step = as_step(number_after(last, "_step_", "pt")); /* the number takes the full stop of "100.pt" with it */
    return last != NULL;
}

void log_start_line(int64_t valid_steps)
{
    if (valid_steps)
        log_info("Start training loop and validate every %" PRId64 " steps...", valid_steps);
    else
        log_info("Start training loop without validation...");
}

bool parse_start_line(const char *line, int64_t *valid_steps)
{
    if (!strstr(line, "Start training loop"))
        return false;
    *valid_steps = as_step(number_after(line, "validate every ", " "));
    return true;
}

void log_step_line(const MetricsRecord *record, int64_t last_step, double seconds)
{
    const double *values = record->values;
    char of_all[24] = "";
    if (last_step)
        snprintf(of_all, sizeof of_all, "/%5" PRId64, last_step);
    log_info("Step %2" PRId64 "%s; acc: %6.2f; ppl: %5.2f; xent: %4.2f; lr: %7.5f; %3.0f/%3.0f tok/s; %6.0f sec",
             record->step, of_all, values[SCALAR_TRAIN_ACCURACY], values[SCALAR_TRAIN_PERPLEXITY],
             values[SCALAR_TRAIN_LOSS], values[SCALAR_LEARNING_RATE], values[SCALAR_SOURCE_SPEED],
             values[SCALAR_TARGET_SPEED], seconds);
}

bool parse_step_line(const char *line, MetricsRecord *record)
{
    *record = metrics_record_empty(as_step(number_after(line, "Step ", "/;")), false);
    record->values[SCALAR_TRAIN_ACCURACY] = number_after(line, "; acc:", ";");
    record->values[SCALAR_TRAIN_PERPLEXITY] = number_after(line, "; ppl:", ";");
    record->values[SCALAR_TRAIN_LOSS] = number_after(line, "; xent:", ";");
    record->values[SCALAR_LEARNING_RATE] = number_after(line, "; lr:", ";\n");
    const char *unit = strstr(line, " tok/s"), *speeds = unit ? memrchr(line, ';', unit - line) : NULL;
    if (speeds) {
        record->values[SCALAR_SOURCE_SPEED] = number_after(speeds, ";", "/");
        record->values[SCALAR_TARGET_SPEED] = number_after(speeds, "/", " ");
    }
    return record->step != NO_STEP && strstr(line, "; acc:");
}

static const char *const validation_labels[SCALAR_COUNT] = {
    [SCALAR_VALID_PERPLEXITY] = "Validation perplexity:",
    [SCALAR_VALID_ACCURACY] = "Validation accuracy:",
    [SCALAR_VALID_BLEU] = "Validation BLEU:",
};

void log_validation_lines(const Validation *validation)
{
    log_info("%s %g", validation_labels[SCALAR_VALID_PERPLEXITY], validation->perplexity);
    log_info("%s %g", validation_labels[SCALAR_VALID_ACCURACY], validation->accuracy);
    if (validation->has_bleu)
        log_info("%s %g", validation_labels[SCALAR_VALID_BLEU], validation->bleu);
}

bool parse_validation_line(const char *line, Scalar *scalar, double *value)
{
    for (*scalar = 0; *scalar < SCALAR_COUNT; ++*scalar)
        if (validation_labels[*scalar] && strstr(line, validation_labels[*scalar])) {
            *value = number_after(line, validation_labels[*scalar], " \n");
            return true;
        }
    return false;
}

void format_sagemaker(Buffer *line, const MetricsRecord *record)
{
    buffer_printf(line, "step=%" PRId64 ";", record->step);
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        if (isfinite(record->values[scalar]))
            buffer_printf(line, " %s=%.9g;", scalar_info[scalar].name, record->values[scalar]);
    buffer_append_byte(line, '\n');
}

bool parse_sagemaker(const char *line, MetricsRecord *record)
{
    *record = (MetricsRecord){as_step(number_after(line, "step=", ";"))};
    for (Scalar scalar = 0; scalar < SCALAR_COUNT && record->step != NO_STEP; scalar++) {
        AUTO_FREE char *label = mem_format("%s=", scalar_info[scalar].name);
        record->values[scalar] = number_after(line, label, ";");
    }
    return record->step != NO_STEP;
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
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++) {
        buffer_printf(text, ",\n");
        append_definition(text, scalar_info[scalar].name);
    }
    buffer_printf(text, "\n]\n");
}

void format_emf(Buffer *line, const MetricsRecord *record, const EmfSource *source, int64_t epoch_milliseconds)
{
    EmfValue values[1 + SCALAR_COUNT] = {{"step", NULL, (double)record->step}};
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        values[1 + scalar] = (EmfValue){scalar_info[scalar].name, scalar_info[scalar].unit, record->values[scalar]};
    emf_append(line, source, epoch_milliseconds, values, 1 + SCALAR_COUNT);
}

/* The run is text, since many readers of JSON keep only 53 bits of a number. */
static json_t *new_event(const char *kind, int64_t step, uint64_t run_id, int64_t epoch_milliseconds)
{
    char run[2 * sizeof run_id + 1];
    snprintf(run, sizeof run, "%016" PRIx64, run_id);
    return json_pack("{s:s, s:s, s:I, s:I}", "event", kind, "run", run, "time", (json_int_t)epoch_milliseconds, "step",
                     (json_int_t)step);
}

void format_jsonl(Buffer *line, const MetricsRecord *record, uint64_t run_id, int64_t epoch_milliseconds)
{
    json_t *event = new_event(record->is_validation ? "valid" : "train", record->step, run_id, epoch_milliseconds);
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        json_line_set_number(event, scalar_info[scalar].name, record->values[scalar]);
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

bool parse_json(const char *text, MetricsRecord *record, bool *is_start)
{
    json_auto_t *object = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    if (!object)
        return false;
    *record = (MetricsRecord){as_step(json_number_at(object, "step"))};
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        record->values[scalar] = json_number_at(object, scalar_info[scalar].name);
    const char *event = json_string_value(json_object_get(object, "event"));
    *is_start = event && strcmp(event, "start") == 0;
    return true;
}
