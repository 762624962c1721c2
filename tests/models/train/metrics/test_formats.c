#include "tests/support/support.h"

#include "models/train/metrics/formats.h"
#include "models/train/metrics/tensorboard.h"

#include <math.h>

static const int64_t when = 1798000000000;
static const EmfSource source = {"ferry", "Run", "en \"de\""};

static void expect_text(Buffer *text, const char *expected)
{
    assert_string_equal(buffer_span(text).data, expected);
    buffer_free(text);
}

static void no_name_is_the_tail_of_another(void **state)
{
    (void)state;
    Buffer labels = {0};
    MetricsRecord full = {1};
    format_sagemaker(&labels, &full);
    for (Scalar scalar = 0; scalar <= SCALAR_COUNT; scalar++) {
        Buffer label = {0};
        buffer_printf(&label, "%s=", scalar < SCALAR_COUNT ? scalar_info[scalar].name : "step");
        const char *first = strstr(labels.data, label.data);
        expect(first && !strstr(first + 1, label.data), "%s should occur once in %s", label.data, labels.data);
        buffer_free(&label);
    }
    buffer_free(&labels);
}

static void what_is_not_finite_is_left_out(void **state)
{
    (void)state;
    const MetricsRecord record = metrics_record_of_validation(&(Validation){300, INFINITY, 62.5, true, NAN});
    Buffer line = {0};
    format_sagemaker(&line, &record);
    expect_text(&line, "step=300; valid_accuracy=62.5;\n");
    format_jsonl(&line, &record, 0xab, when);
    expect_text(&line, "{\"event\":\"valid\",\"run\":\"00000000000000ab\",\"time\":1798000000000,\"step\":300,"
                       "\"valid_accuracy\":62.5}\n");
    format_emf(&line, &record, &source, when);
    expect_text(&line, "{\"_aws\":{\"Timestamp\":1798000000000,\"CloudWatchMetrics\":[{\"Namespace\":\"ferry\","
                       "\"Dimensions\":[[\"Run\"]],\"Metrics\":[{\"Name\":\"valid_accuracy\",\"Unit\":\"Percent\"}]}]},"
                       "\"Run\":\"en \\\"de\\\"\",\"step\":300,\"valid_accuracy\":62.5}\n");
    const MetricsRecord empty = metrics_record_empty(300, true);
    format_emf(&line, &empty, &source, when);
    expect_text(&line, "");
}

static void emf_names_are_checked(void **state)
{
    (void)state;
    Error err;
    char name[257] = "";
    memset(name, 'x', 255);
    expect_ok(emf_check_namespace(name, &err), &err);
    name[255] = 'x';
    expect_error(emf_check_name(name, &err), &err, "1 to 255");
    expect_error(emf_check_name("  ", &err), &err, "1 to 255");
    expect_error(emf_check_name("caf\u00e9", &err), &err, "ASCII");
    expect_error(emf_check_namespace("AWS/EC2", &err), &err, "Amazon's own");
}

/* The bytes are those that TensorBoard's own writer gives for this event. */
static void an_event_is_framed_as_tensorboard_frames_it(void **state)
{
    (void)state;
    const MetricsRecord record = metrics_record_of_validation(&(Validation){300, NAN, 62.5, true, 31.25});
    Buffer event = {0}, hex = {0};
    tensorboard_scalars(&event, &record, 1798000000.5);
    for (size_t i = 0; i < event.size; i++)
        buffer_printf(&hex, "%02x", (unsigned char)event.data[i]);
    expect_text(&hex, "3800000000000000a3797d570900002060d3cada4110ac022a2a0a150a0e76616c69642f61"
                      "636375726163791500007a420a110a0a76616c69642f424c4555150000fa4188af6cc6");
    buffer_free(&event);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_is_the_tail_of_another),
        cmocka_unit_test(what_is_not_finite_is_left_out),
        cmocka_unit_test(emf_names_are_checked),
        cmocka_unit_test(an_event_is_framed_as_tensorboard_frames_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
