#include "tests/support/support.h"

#include "cmd/logging.h"
#include "core/io/file.h"
#include "core/io/journal.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static Journal *open_journal(const char *path)
{
    Error err;
    Journal *journal = journal_open(path, true, &err);
    expect_ok(journal, &err);
    return journal;
}

static bool holds(const char *path, const char *text, bool exactly)
{
    Buffer contents = {0};
    Error err;
    bool found = file_read_whole(path, SIZE_MAX, &contents, &err) &&
                 (exactly ? strcmp(contents.data, text) == 0 : strstr(contents.data, text) != NULL);
    buffer_free(&contents);
    return found;
}

static void wait_for(const char *path, const char *text)
{
    for (int tries = 0; !holds(path, text, false); tries++) {
        expect(tries < 6000, "%s never got \"%s\"", path, text);
        usleep(10000);
    }
}

static const char *capture_log(const char *name)
{
    Error err;
    const char *path = scratch_path(name);
    expect_ok(log_file_open(path, LOG_INFO, &err), &err);
    return path;
}

static void a_torn_line_is_ended_first(void **state)
{
    (void)state;
    const char *path = scratch_file("torn", span_of("one\ntw"));
    for (int start = 0; start < 2; start++) {
        Journal *journal = open_journal(path);
        journal_append(journal, span_of("three\n"), false);
        journal_close(journal);
    }
    assert_true(holds(path, "one\ntw\nthree\nthree\n", true));
}

/* The limit is far above what the log and this program's own output reach. */
static void a_record_cut_short_by_a_full_disk_is_finished_later(void **state)
{
    (void)state;
    enum { ROOM = 1 << 20 };
    Buffer contents = {0};
    memset(buffer_extend(&contents, ROOM - 3), '\n', ROOM - 3);
    const char *log = capture_log("full.log"), *path = scratch_file("full", buffer_span(&contents));
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, before.rlim_max}), 0);

    Journal *journal = open_journal(path);
    journal_append(journal, span_of("first\n"), false);
    wait_for(log, "File too large");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    journal_append(journal, span_of("second\n"), false);
    journal_close(journal);

    buffer_printf(&contents, "first\nsecond\n");
    assert_true(holds(path, contents.data, true));
    assert_true(holds(log, "can be written again", false));
    assert_false(holds(log, "missing", false));
    buffer_free(&contents);
}

static void an_outage_costs_bounded_memory_and_whole_records(void **state)
{
    (void)state;
    enum { RECORD = 1000, RECORDS = 10000 };
    const char *log = capture_log("outage.log"), *obstacle = scratch_file("folder", span_of(""));
    const char *path = scratch_path("folder/file");
    char record[RECORD] = "";
    Journal *journal = open_journal(path);
    for (int i = 0; i < RECORDS; i++)
        journal_append(journal, (Span){record, RECORD}, false);
    wait_for(log, "Not a directory");
    assert_int_equal(unlink(obstacle), 0);
    journal_close(journal);

    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    assert_in_range(info.st_size, RECORD, RECORD * RECORDS / 2);
    assert_int_equal(info.st_size % RECORD, 0);
    assert_true(holds(log, "Some records are missing", false));
}

/* A pipe that nobody has opened hangs its writer, as a dead mount does. */
static void a_hung_log_file_holds_nothing_up_and_gets_its_lines_later(void **state)
{
    (void)state;
    assert_int_equal(mkfifo(scratch_path("hung.log"), 0600), 0);
    const char *path = capture_log("hung.log");
    log_info("first");
    log_to_file_only(LOG_INFO, "second\n\033[2J");

    FILE *reader = fopen(path, "re");
    expect(reader, "cannot open %s", path);
    log_file_close();
    char lines[256] = "";
    assert_true(fread(lines, 1, sizeof lines - 1, reader) > 0);
    fclose(reader);
    const char *first = strstr(lines, "INFO] first\n");
    expect(first && strstr(first, "INFO] second\n\\x1b[2J\n"), "the log has \"%s\"", lines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_torn_line_is_ended_first),
        cmocka_unit_test(a_hung_log_file_holds_nothing_up_and_gets_its_lines_later),
        cmocka_unit_test(a_record_cut_short_by_a_full_disk_is_finished_later),
        cmocka_unit_test(an_outage_costs_bounded_memory_and_whole_records),
    };
    logging_install();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    log_file_close();
    return failed;
}
