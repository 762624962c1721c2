#include "models/train/metrics/formats.h"

#include "models/train/metrics/json_line.h"

#include <inttypes.h>
#include <stdio.h>

void format_sagemaker(Buffer *line, const Reading *reading)
{
    buffer_printf(line, "step=%" PRId64 ";", reading->step);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (isfinite(reading->values[figure]))
            buffer_printf(line, " %s=%.9g;", figure_info[figure].name, reading->values[figure]);
    buffer_append_byte(line, '\n');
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
