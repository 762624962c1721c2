/* A real model, loaded without the option parser, and shared by translators on several threads. */
#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/io/file.h"
#include "models/translate/scheduler.h"
#include "tests/support/support.h"

#define FOLDER "tests/released/0.1.0/"

enum { THREADS = 3 };

typedef struct Client {
    LoadedModel *model;
    int batch_size;
    Span rest;
    Buffer output;
    bool ok;
    Error err;
} Client;

static SourceStatus read_line(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)index, (void)err;
    Client *client = context;
    if (!client->rest.size)
        return SOURCE_END;
    segment->text = span_cut(&client->rest, "\n");
    return SOURCE_READY;
}

static bool write_line(void *context, int64_t index, const Translation *translation, Error *err)
{
    (void)index, (void)err;
    const Hypothesis *best = &translation->hypotheses[0];
    buffer_printf(&((Client *)context)->output, "%a %.*s\n", best->score, SPAN_ARGS(best->text));
    return true;
}

static void *translate(void *context)
{
    static const SourceCallbacks callbacks = {read_line, write_line};
    Client *client = context;
    const TranslatorConfig config = {
        {.min_length = 3, .max_length = 12}, .batch_size = client->batch_size, .align = true};
    Translator *translator = translator_create(&config, client->model);
    SegmentSource source = {&callbacks, client, SEGMENTS_UNKNOWN, .in_order = true};
    client->ok = scheduler_run(&(Scheduler){translator}, &source, &client->err);
    translator_free(translator);
    return NULL;
}

static void expect_shared_results(const char *path)
{
    Error err;
    Buffer text = {0};
    expect_ok(file_read_whole(FOLDER "valid.en", INT32_MAX, &text, &err), &err);
    LoadedModel *model = loader_open(&(LoaderConfig){&path, 1, device_open_cpu(2, &err)}, &err);
    expect_ok(model, &err);

    /* The threads go first, while the model still fills its position tables on demand. */
    Client clients[THREADS], alone = {model, .rest = buffer_span(&text)};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        clients[i] = (Client){model, 1 + 4 * i, buffer_span(&text)};
        assert_int_equal(thread_start(&threads[i], translate, &clients[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    translate(&alone);
    expect_ok(alone.ok && alone.output.size > 0, &alone.err);
    for (int i = 0; i < THREADS; i++) {
        expect_ok(clients[i].ok, &clients[i].err);
        assert_string_equal(clients[i].output.data, alone.output.data);
        buffer_free(&clients[i].output);
    }
    buffer_free(&alone.output);
    buffer_free(&text);
    loader_close(model);
}

static void translators_on_one_model_give_the_results_of_one(void **state)
{
    (void)state;
    expect_shared_results(FOLDER "model_step_20.pt");
    expect_shared_results(FOLDER "model.ferry");
}

static void a_bad_model_is_an_error(void **state)
{
    (void)state;
    Error err;
    const char *paths[] = {FOLDER "model.ferry", scratch_file("bad.pt", span_of("no model"))};
    expect_error(loader_open(&(LoaderConfig){paths, COUNT_OF(paths), device_open_cpu(1, &err)}, &err), &err, "bad.pt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(translators_on_one_model_give_the_results_of_one),
        cmocka_unit_test(a_bad_model_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
