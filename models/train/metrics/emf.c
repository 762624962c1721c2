#include "models/train/metrics/emf.h"

#include "models/train/metrics/json_line.h"

/* The shortest of the limits on namespaces, dimensions and log groups. */
enum { MAX_NAME_LENGTH = 255 };

bool emf_check_name(const char *name, Error *err)
{
    bool printable = true;
    for (const char *c = name; *c; c++)
        printable &= *c >= ' ' && *c <= '~';
    return (printable && name[strspn(name, " ")] && strlen(name) <= MAX_NAME_LENGTH) ||
           fail_usage(err, "a name in CloudWatch takes 1 to %d printable ASCII characters", MAX_NAME_LENGTH);
}

bool emf_check_namespace(const char *name, Error *err)
{
    return emf_check_name(name, err) &&
           (strncmp(name, "AWS/", strlen("AWS/")) != 0 || fail_usage(err, "namespaces under AWS/ are Amazon's own"));
}

void emf_append(Buffer *line, const EmfSource *source, int64_t epoch_milliseconds, const EmfValue *values, int count)
{
    json_t *metrics = json_array();
    for (const EmfValue *v = values; v < values + count; v++)
        if (v->unit && isfinite(v->value))
            json_array_append_new(metrics, json_pack("{s:s, s:s}", "Name", v->name, "Unit", v->unit));
    REQUIRE(json_array_size(metrics) <= EMF_MAX_METRICS);
    if (json_array_size(metrics) == 0) {
        json_decref(metrics);
        return;
    }
    json_t *event =
        json_pack("{s:{s:I, s:s*, s:[{s:s, s:[[s]], s:o}]}, s:s}", "_aws", "Timestamp", (json_int_t)epoch_milliseconds,
                  "LogGroupName", source->log_group, "CloudWatchMetrics", "Namespace", source->space, "Dimensions",
                  source->dimension, "Metrics", metrics, source->dimension, source->dimension_value);
    for (const EmfValue *v = values; v < values + count; v++)
        json_line_set_number(event, v->name, v->value);
    json_line_append(line, event);
}
