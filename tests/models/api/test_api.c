/* libferry.so, through ferry.h alone. An argument gives the number of opens for the test of leaks. */
#include "models/api/ferry.h"
#include "tests/support/support.h"

#include "core/base/span.h"
#include "core/io/file.h"

#include <fenv.h>
#include <glob.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MODEL "tests/models/formats/marian/stand-in"
#define RELEASE "tests/released/0.1.0/model.ferry"
#define OPTIONS(...) (&(ferry_options){.size = sizeof(ferry_options), .threads = 2, __VA_ARGS__})
#define JOB(...) (&(ferry_job_options){.size = sizeof(ferry_job_options), __VA_ARGS__})
#define expect_status(call, status, part) (expect((call) == (status), "%s", error.message), expect_text(part))
#define expect_text(part) expect(strstr(error.message, part), "\"%s\" lacks \"%s\"", error.message, part)
#define succeeds(call) expect((call) == FERRY_OK, "%s", error.message)

static const char bear[] = "Red bear sleeps.", german_bear[] = "Roter Bär schläft.";
static const char page[] = "<p>Red bear sleeps.</p>";
static int opens = 10;
static ferry_error error;

static ferry_translator *open_model(const char *model, const ferry_options *options)
{
    ferry_translator *translator;
    succeeds(ferry_open(model, options, &translator, &error));
    return translator;
}

/* A job that has the text so many times. */
static ferry_job *start(ferry_translator *translator, const ferry_job_options *options, const char *text, int count)
{
    ferry_job *job;
    succeeds(ferry_start(translator, options, &job, &error));
    for (int i = 0; i < count; i++)
        succeeds(ferry_add(job, text, strlen(text), &error));
    return job;
}

static const ferry_translation *next(ferry_job *job)
{
    const ferry_translation *translation;
    succeeds(ferry_next(job, FERRY_FOREVER, &translation, &error));
    assert_int_equal(strlen(translation->text), translation->size);
    return translation;
}

/* Reads all that there is, and frees the job. */
static ferry_status finish(ferry_job *job)
{
    ferry_status status;
    for (const ferry_translation *unused; (status = ferry_next(job, FERRY_FOREVER, &unused, &error)) == FERRY_OK;)
        continue;
    ferry_job_free(job);
    return status;
}

static void expect_bear(ferry_translator *translator)
{
    ferry_job *job = start(translator, NULL, bear, 1);
    assert_string_equal(next(job)->text, german_bear);
    assert_int_equal(finish(job), FERRY_DONE);
}

static void test_results(void **state)
{
    (void)state;
    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de", .n_best = 2, .report_align = 1));
    ferry_job *job = start(translator, NULL, bear, 1);
    const ferry_translation *best = next(job);
    assert_string_equal(best->text, german_bear);
    expect_near(best->score, -0.0595, 1e-3);
    assert_int_equal(best->link_count, 3);
    assert_int_equal(best->alignment[2].target, 2);
    assert_int_equal(best->review, 0);
    assert_true(best->next_best->score < best->score && !best->next_best->next_best);
    assert_int_equal(ferry_next(job, 0, &best, &error), FERRY_DONE);
    expect_near(ferry_progress(job), 1, 0);

    /* It goes on after FERRY_DONE, and blank texts keep their places. */
    succeeds(ferry_add(job, NULL, 0, &error));
    succeeds(ferry_add(job, "Привет, как дела сегодня", strlen("Привет, как дела сегодня"), &error));
    assert_string_equal(next(job)->text, "");
    assert_true(next(job)->review & FERRY_REVIEW_UNREADABLE);
    assert_string_equal(ferry_review_name(FERRY_REVIEW_CUT_OFF), "cut_off");
    assert_null(ferry_review_name(3));
    ferry_job_free(job);

    job = start(translator, JOB(.terms = &(ferry_term){"bear", "Hund"}, .term_count = 1), bear, 1);
    ferry_job *swedish = start(translator, JOB(.tgt_lang = "sv"), "Green dog sleeps today.", 1);
    assert_non_null(strstr(next(job)->text, "Hund"));
    assert_string_equal(next(swedish)->text, "Grön hund sover idag.");
    ferry_job_free(swedish);
    ferry_job_free(job);
    /* More than the scheduler reads in a step. */
    assert_int_equal(finish(start(translator, NULL, " ", 5000)), FERRY_DONE);
    ferry_close(translator);
}

static void refuses_open(const char *model, const ferry_options *options, ferry_status status, const char *part)
{
    ferry_translator *translator = (void *)&error;
    expect_status(ferry_open(model, options, &translator, &error), status, part);
    assert_null(translator);
    assert_int_equal(ferry_open(model, options, &translator, NULL), status);
}

static void test_bad_models(void **state)
{
    (void)state;
    refuses_open("absent -model.pt", NULL, FERRY_ERROR, "absent -model.pt: No such file");
    refuses_open("", NULL, FERRY_ERROR, "");
    refuses_open("tests", NULL, FERRY_ERROR, "tests");
    refuses_open("hf:", NULL, FERRY_MISUSE, "hf:");
    const char *const whole[] = {RELEASE, "tests/released/0.1.0/model_step_20.pt"};
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        AUTO(buffer_free) Buffer bytes = {0};
        Error err;
        expect_ok(file_read_whole(whole[i], SIZE_MAX, &bytes, &err), &err);
        for (size_t size = 0; size < bytes.size; size += bytes.size / 5 + 1)
            refuses_open(scratch_file("cut", (Span){bytes.data, size}), OPTIONS(), FERRY_ERROR, "cut");
        memset(bytes.data + 100, 0xff, bytes.size / 2);
        refuses_open(scratch_file("damaged", buffer_span(&bytes)), OPTIONS(), FERRY_ERROR, "damaged");
    }
}

/* As `cp` does to the file that it replaces. */
static void test_model_is_truncated_while_open(void **state)
{
    (void)state;
    const char *const models[] = {RELEASE, "tests/released/0.1.0/model_step_20.pt"};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        AUTO(buffer_free) Buffer bytes = {0};
        Error err;
        expect_ok(file_read_whole(models[i], SIZE_MAX, &bytes, &err), &err);
        const char *copy = scratch_file("copy", buffer_span(&bytes));
        ferry_translator *translator = open_model(copy, OPTIONS());
        ferry_job *job = start(translator, NULL, bear, 1);
        const double score = next(job)->score;
        assert_int_equal(truncate(copy, 0), 0);
        succeeds(ferry_add(job, bear, strlen(bear), &error));
        expect_near(next(job)->score, score, 0);
        ferry_job_free(job);
        ferry_close(translator);
    }
}

static void test_bad_options(void **state)
{
    (void)state;
    refuses_open(NULL, NULL, FERRY_MISUSE, "needs a model");
    refuses_open(MODEL, &(ferry_options){0}, FERRY_MISUSE, "size is 0");
    refuses_open(MODEL, OPTIONS(.beam_size = -1), FERRY_MISUSE, "beam_size must be from 0 to 1000, not -1");
    refuses_open(MODEL, OPTIONS(.alpha = NAN), FERRY_MISUSE, "alpha must be");
    refuses_open(MODEL, OPTIONS(.split = "maybe"), FERRY_MISUSE, "never, auto or always, not 'maybe'");
    refuses_open(MODEL, OPTIONS(.device = "cuda:-1"), FERRY_MISUSE, "device must be");
    refuses_open(MODEL, OPTIONS(.device = "cuda:999"), FERRY_ERROR, "");
    refuses_open(MODEL, OPTIONS(.protect = ""), FERRY_MISUSE, "protect is empty");
    /* The library's own messages name options as the structs do. */
    refuses_open(MODEL, OPTIONS(.protect = "none urls"), FERRY_MISUSE, "protect none contradicts");
    refuses_open(MODEL, OPTIONS(.protect_pattern = (const char *[]){"( -x", NULL}), FERRY_MISUSE, "pattern: '( -x'");
    refuses_open(MODEL, OPTIONS(.n_best = 3, .beam_size = 2), FERRY_MISUSE, "");
    assert_string_equal(error.message, "n_best 3 is more than beam_size 2; raise beam_size");
    refuses_open(MODEL, OPTIONS(.tgt_lang = "fi"), FERRY_MISUSE, "tgt_lang fi: the model has no such");
    assert_null(strstr(error.message, "-tgt"));
    refuses_open(MODEL, OPTIONS(.glossary = "absent.csv"), FERRY_MISUSE, "glossary needs src_lang and tgt_lang");
}

/* The structs of an earlier ferry.h, and of a later one. */
static void test_struct_sizes(void **state)
{
    (void)state;
    ferry_options earlier = {offsetof(ferry_options, glossary), .tgt_lang = "de", .beam_size = -1};
    ferry_close(open_model(MODEL, &earlier));
    struct {
        ferry_options known;
        size_t added;
    } later = {{sizeof later}};
    ferry_close(open_model(MODEL, &later.known));
    later.added = 1;
    refuses_open(MODEL, &later.known, FERRY_MISUSE, "upgrade the library");
}

static void test_bad_arguments(void **state)
{
    (void)state;
    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de"));
    ferry_job *job;
    const ferry_translation *translation;
    expect_status(ferry_open(MODEL, NULL, NULL, &error), FERRY_MISUSE, "a place");
    expect_status(ferry_start(NULL, NULL, &job, &error), FERRY_MISUSE, "NULL");
    expect_status(ferry_start(translator, NULL, NULL, &error), FERRY_MISUSE, "a place");
    expect_status(ferry_start(translator, JOB(.term_count = 1), &job, &error), FERRY_MISUSE, "term 1 is NULL");
    expect_status(ferry_start(translator, JOB(.terms = &(ferry_term){" ", "a"}, .term_count = 1), &job, &error),
                  FERRY_ERROR, "blank");
    expect_status(ferry_add(NULL, "a", 1, &error), FERRY_MISUSE, "NULL");
    expect_status(ferry_next(NULL, 0, &translation, &error), FERRY_MISUSE, "NULL");
    ferry_cancel(NULL);
    ferry_job_free(NULL);
    ferry_close(NULL);
    expect_status(finish(start(translator, JOB(.tgt_lang = "\xff"), bear, 1)), FERRY_MISUSE, "no such");
    expect_bear(translator);
    ferry_close(translator);
}

static void test_bad_texts(void **state)
{
    (void)state;
    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de", .split = "never"));
    ferry_job *job = start(translator, NULL, bear, 1);
    static char large[2 << 20];
    memset(large, 'a', sizeof large);
    expect_status(ferry_add(job, NULL, 1, &error), FERRY_MISUSE, "NULL");
    expect_status(ferry_add(job, "ab\xc3", 3, &error), FERRY_ERROR, "text 2: invalid UTF-8 at byte 3");
    expect_status(ferry_add(job, large, sizeof large, &error), FERRY_ERROR, "longer than the limit");
    expect_status(ferry_add(job, large, 1 << 17, &error), FERRY_ERROR, "a word is longer");
    assert_string_equal(next(job)->text, german_bear);
    succeeds(ferry_add(job, "Red\0bear\r\n\x1b", 11, &error));
    assert_int_equal(finish(job), FERRY_DONE);

    for (size_t i = 1; i < 20000; i += 2)
        large[i] = ' ';
    large[20000] = '\0';
    expect_status(finish(start(translator, NULL, large, 1)), FERRY_ERROR, "; use split auto");
    expect_status(finish(start(translator, NULL, ">>xyz<< Red", 1)), FERRY_ERROR, "text 1: the model has no language");
    expect_status(finish(start(translator, NULL, "Привет, как дела сегодня", 20)), FERRY_ERROR, "with on_unreadable");
    expect_bear(translator);
    ferry_close(translator);
}

static ferry_job *start_document(ferry_translator *translator, const char *format, const char *bytes)
{
    ferry_job *job = start(translator, NULL, NULL, 0);
    succeeds(ferry_add_document(job, format, bytes, strlen(bytes), &error));
    return job;
}

static void test_documents(void **state)
{
    (void)state;
    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de"));
    /* So the system, and not the library, collects the children. */
    for (int ignored = 0; ignored < 2; ignored++) {
        signal(SIGCHLD, ignored ? SIG_IGN : SIG_DFL);
        ferry_job *job = start_document(translator, "html", page);
        expect_status(ferry_add(job, "a", 1, &error), FERRY_MISUSE, "has a document");
        assert_string_equal(next(job)->text, "<p>Roter Bär schläft.</p>");
        assert_int_equal(finish(job), FERRY_DONE);
    }
    signal(SIGCHLD, SIG_DFL);
    expect_status(finish(start_document(translator, "epub", page)), FERRY_ERROR, "the document: ");
    expect_status(finish(start_document(translator, "srt", "\xe4")), FERRY_ERROR, "as in encoding WINDOWS");
    ferry_job_free(start_document(translator, "html", page));
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);

    ferry_job *job = start(translator, NULL, NULL, 0);
    expect_status(ferry_add_document(job, "pdf", "", 0, &error), FERRY_MISUSE, "`ferry translate -paragraphs`");
    expect_status(ferry_add_document(job, "text", "", 0, &error), FERRY_MISUSE, "no document");
    expect_status(ferry_add_document(job, NULL, "", 0, &error), FERRY_MISUSE, "NULL");
    succeeds(ferry_add(job, "", 0, &error));
    expect_status(ferry_add_document(job, "html", "", 0, &error), FERRY_MISUSE, "a job of its own");
    ferry_job_free(job);
    ferry_close(translator);
}

static void *cancel(void *job)
{
    ferry_cancel(job);
    return NULL;
}

static void test_cancelling(void **state)
{
    (void)state;
    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de"));
    ferry_job *cancelled = start(translator, NULL, bear, 50000), *other = start(translator, NULL, bear, 20);
    /* A short job does not wait behind a long one. */
    for (int i = 0; i < 10; i++)
        assert_string_equal(next(other)->text, german_bear);
    assert_true(ferry_progress(cancelled) < 1);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel, cancelled), 0);
    const ferry_translation *translation;
    while (ferry_next(cancelled, FERRY_FOREVER, &translation, &error) == FERRY_OK)
        continue;
    pthread_join(thread, NULL);
    expect_status(ferry_add(cancelled, "a", 1, &error), FERRY_CANCELLED, "cancelled");
    assert_true(ferry_progress(cancelled) < 1);
    assert_int_equal(finish(cancelled), FERRY_CANCELLED);
    assert_int_equal(finish(other), FERRY_DONE);

    /* A job may outlive its translator. */
    ferry_job *job = start(translator, NULL, bear, 50000);
    ferry_status status;
    while ((status = ferry_next(job, 0, &translation, &error)) == FERRY_OK)
        continue;
    assert_int_equal(status, FERRY_TIMEOUT);
    ferry_close(translator);
    expect_status(finish(job), FERRY_CANCELLED, "closed");
}

typedef struct Share {
    ferry_translator *translator;
    int first;
    Buffer texts[24];
} Share;

/* Translates each of the texts, from the share's own first on, in jobs of one to four. */
static void *translate_share(void *argument)
{
    static const char *const colours[] = {"Red", "Green", "Old"}, *const animals[] = {"bear", "dog"},
                             *const ends[] = {"sleeps.", "runs outside.", "sleeps today. Red dog runs.", "runs 12 km."};
    Share *share = argument;
    const int count = COUNT_OF(share->texts), per_job = 1 + share->first % 4;
    for (int done = 0; done < count; done += per_job) {
        ferry_job *job;
        ferry_start(share->translator, NULL, &job, NULL);
        for (int i = 0; i < per_job; i++) {
            const int n = (share->first + done + i) % count;
            AUTO_FREE char *text = mem_format("%s %s %s", colours[n % 3], animals[n / 3 % 2], ends[n / 6]);
            ferry_add(job, text, strlen(text), NULL);
        }
        const ferry_translation *translation;
        for (int i = 0; ferry_next(job, FERRY_FOREVER, &translation, NULL) == FERRY_OK; i++)
            buffer_printf(&share->texts[(share->first + done + i) % count], "%a %s", translation->score,
                          translation->text);
        ferry_job_free(job);
    }
    ferry_job *job; /* and one that is freed while it runs */
    ferry_start(share->translator, NULL, &job, NULL);
    share->first % 4 ? ferry_add(job, bear, strlen(bear), NULL)
                     : ferry_add_document(job, "html", page, strlen(page), NULL);
    ferry_next(job, 1, &(const ferry_translation *){0}, NULL);
    ferry_job_free(job);
    return NULL;
}

static void test_threads(void **state)
{
    (void)state;
    Share alone = {open_model(MODEL, &(ferry_options){sizeof(ferry_options), .tgt_lang = "de", .threads = 1})};
    translate_share(&alone);
    ferry_close(alone.translator);

    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de"));
    Share shares[8];
    pthread_t threads[COUNT_OF(shares)];
    for (int i = 0; i < (int)COUNT_OF(shares); i++) {
        shares[i] = (Share){translator, 3 * i};
        assert_int_equal(pthread_create(&threads[i], NULL, translate_share, &shares[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        pthread_join(threads[i], NULL);
    ferry_close(translator);
    for (size_t text = 0; text < COUNT_OF(alone.texts); text++) {
        assert_true(alone.texts[text].size > 0);
        for (size_t i = 0; i < COUNT_OF(shares); i++) {
            assert_string_equal(buffer_span(&shares[i].texts[text]).data, alone.texts[text].data);
            buffer_free(&shares[i].texts[text]);
        }
        buffer_free(&alone.texts[text]);
    }
}

static void keep_line(void *lines, int level, const char *message)
{
    buffer_printf(lines, "%d %s\n", level, message);
}

static void test_each_has_its_log(void **state)
{
    (void)state;
    AUTO(buffer_free) Buffer first = {0}, second = {0};
    ferry_translator *translator =
        open_model(MODEL, OPTIONS(.alpha = 1, .length_penalty = "none", .log = keep_line, .context = &first));
    ferry_close(open_model(MODEL, OPTIONS(.random_sampling_temp = 2, .log = keep_line, .context = &second)));
    ferry_job *job = start_document(translator, "html", "<p>&gt;&gt;deu&lt;&lt; Red bear sleeps.</p>");
    finish(job);
    ferry_close(translator);
    assert_non_null(strstr(first.data, "30 alpha has no effect without length_penalty wu\n"));
    assert_non_null(strstr(first.data, "30 The translation will claim to be in the source's language"));
    assert_non_null(strstr(second.data, "30 random_sampling_temp has no effect"));
    assert_null(strstr(first.data, "random_sampling"));
}

static double score_of_bear(void)
{
    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de"));
    ferry_job *job = start(translator, NULL, bear, 1);
    const double score = next(job)->score;
    ferry_job_free(job);
    ferry_close(translator);
    return score;
}

static void test_rounding_mode(void **state)
{
    (void)state;
    fesetround(FE_UPWARD);
    const double score = score_of_bear();
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    expect_near(score, score_of_bear(), 0);
}

static void test_fork(void **state)
{
    (void)state;
    ferry_translator *translator = open_model(MODEL, OPTIONS(.tgt_lang = "de"));
    ferry_job *job = start(translator, NULL, bear, 20), *unused;
    const pid_t child = fork();
    if (child == 0) {
        const bool refused =
            ferry_start(translator, NULL, &unused, NULL) == FERRY_MISUSE && finish(job) == FERRY_MISUSE;
        ferry_close(translator);
        _exit(refused && strstr(error.message, "before a fork") ? 0 : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(finish(job), FERRY_DONE);
    ferry_close(translator);
}

static size_t count_paths(const char *pattern)
{
    AUTO(globfree) glob_t paths = {0};
    assert_int_equal(glob(pattern, 0, NULL, &paths), 0);
    return paths.gl_pathc;
}

static void open_and_close(int count)
{
    for (int i = 0; i < count; i++) {
        ferry_translator *translator = open_model(i % 2 ? RELEASE : MODEL, OPTIONS(.tgt_lang = "de"));
        ferry_job *job = start(translator, JOB(.terms = &(ferry_term){"dog", "Bär"}, .term_count = 1), bear, 3);
        next(job);
        ferry_close(translator);
        ferry_job_free(job);
        refuses_open(MODEL, OPTIONS(.tgt_lang = "fi", .n_best = i % 10 ? -1 : 1), FERRY_MISUSE, "");
    }
}

/* A release's weights are in a mapping of their own, which neither malloc nor ASan counts. It asks for huge pages, and
 * that tells it from the threads' stacks and malloc's arenas. */
static long huge_page_kilobytes(void)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    expect(maps, "there is no /proc");
    long total = 0, size = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        if (strstr(line, "Size:") == line)
            size = strtol(line + strlen("Size:"), NULL, 10);
        else if (strstr(line, "VmFlags:") == line && strstr(line, " hg"))
            total += size;
    }
    fclose(maps);
    return total;
}

/* Under a sanitizer the heap's figures are 0, and ASan's own leak check takes their place. */
static void test_nothing_leaks(void **state)
{
    (void)state;
    open_and_close(4);
    const size_t descriptors = count_paths("/proc/self/fd/*");
    const long mapped = huge_page_kilobytes();
    const struct mallinfo2 before = mallinfo2();
    open_and_close(opens);
    const struct mallinfo2 after = mallinfo2();
    const long grown = (long)(after.uordblks + after.hblkhd) - (long)(before.uordblks + before.hblkhd);
    print_message("%d opens: the heap grew by %ld bytes\n", opens, grown);
    /* What malloc caches for this thread counts as used. A thousand leaks of the smallest block would be 32 kB. */
    assert_true(grown < 16384);
    assert_int_equal(count_paths("/proc/self/fd/*"), descriptors);
    assert_true(huge_page_kilobytes() <= mapped);
}

int main(int argc, char **argv)
{
    opens = argc > 1 ? (int)strtol(argv[1], NULL, 10) : opens;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_results),       cmocka_unit_test(test_bad_models),
        cmocka_unit_test(test_bad_options),   cmocka_unit_test(test_struct_sizes),
        cmocka_unit_test(test_bad_arguments), cmocka_unit_test(test_bad_texts),
        cmocka_unit_test(test_documents),     cmocka_unit_test(test_cancelling),
        cmocka_unit_test(test_threads),       cmocka_unit_test(test_each_has_its_log),
        cmocka_unit_test(test_rounding_mode), cmocka_unit_test(test_fork),
        cmocka_unit_test(test_nothing_leaks), cmocka_unit_test(test_model_is_truncated_while_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
