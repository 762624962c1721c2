#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/io/file.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static Error err;

static void expect_contents(const char *path, Span expected)
{
    Buffer contents = {0};
    expect_ok(file_read_whole(path, SIZE_MAX, &contents, &err), &err);
    expect(span_equal(buffer_span(&contents), expected), "%s holds something else", path);
    buffer_free(&contents);
}

static int temporary_is_left(void **state)
{
    (void)state;
    glob_t found;
    int status = glob(scratch_path("*.tmp"), 0, NULL, &found);
    globfree(&found);
    return status != GLOB_NOMATCH;
}

static OutputFile *open_with(const char *path, const char *text)
{
    OutputFile *file = output_open(path, &err);
    expect_ok(file && output_write(file, span_of(text), &err), &err);
    return file;
}

static void writes_of_any_size_arrive_in_order(void **state)
{
    (void)state;
    const char *path = scratch_path("chunks");
    OutputFile *file = open_with(path, "");
    Buffer all = {0};
    Random random = {1};
    for (int i = 0; i < 44; i++) {
        size_t size = random_below(&random, 1 << i % 22);
        char *chunk = buffer_extend(&all, size);
        for (size_t at = 0; at < size; at++)
            chunk[at] = (char)random_next(&random);
        expect_ok(output_write(file, (Span){chunk, size}, &err), &err);
    }
    assert_int_equal(output_size(file), all.size);
    assert_false(path_exists(path));
    expect_ok(output_commit(file, &err), &err);
    expect_contents(path, buffer_span(&all));
    buffer_free(&all);
}

static void an_older_file_lasts_until_the_commit(void **state)
{
    (void)state;
    const char *path = scratch_file("older", span_of("old"));
    output_abandon(open_with(path, "abandoned"));
    OutputFile *file = open_with(path, "new");
    expect_ok(output_seal(file, &err), &err);
    expect_contents(path, span_of("old"));
    expect_ok(output_commit(file, &err), &err);
    expect_contents(path, span_of("new"));
}

static void a_replaced_file_keeps_its_links_and_mode(void **state)
{
    (void)state;
    const char *path = scratch_file("private", span_of("old")), *link = scratch_path("link");
    assert_int_equal(chmod(path, 0600) | symlink("private", link), 0);
    expect_ok(file_write_whole(link, span_of("new"), &err), &err);
    expect_contents(path, span_of("new"));
    assert_true(path_same_file(path, link));
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
}

/* The limit on a file's size stands in for a full disk: at the commit for a small file, and before it for a large. */
static void a_failed_write_harms_nothing(void **state)
{
    (void)state;
    static char zeros[1 << 20];
    const char *path = scratch_file("full", span_of("old"));
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t size = 1024; size <= sizeof zeros; size *= 1024) {
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}), 0);
        bool written = file_write_whole(path, (Span){zeros, size}, &err);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
        expect_error(written, &err, "full: cannot write: File too large");
        expect_contents(path, span_of("old"));
    }
}

static void a_failed_rename_leaves_nothing(void **state)
{
    (void)state;
    OutputFile *file = open_with(scratch_path("taken"), "text");
    assert_int_equal(mkdir(scratch_path("taken"), 0777), 0);
    expect_error(output_commit(file, &err), &err, "taken: cannot give the finished file its name");
}

static void unfinished_files_can_be_removed_at_once(void **state)
{
    OutputFile *first = open_with(scratch_path("first"), "1"), *second = open_with(scratch_path("second"), "2");
    expect_ok(output_seal(second, &err), &err);
    assert_true(temporary_is_left(state));
    output_remove_unfinished();
    assert_false(temporary_is_left(state));
    output_abandon(first);
    output_abandon(second);
}

static void a_pipe_is_written_directly_and_never_read(void **state)
{
    (void)state;
    const char *path = scratch_path("pipe");
    assert_int_equal(mkfifo(path, 0666), 0);
    expect_ok(path_check_writable(path, &err) && path_check_readable(path, &err), &err);
    InputFile input;
    expect_error(input_open(&input, path, &err), &err, "is a pipe or a device");

    int reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    OutputFile *file = open_with(path, "line");
    expect_ok(output_flush(file, &err), &err);
    char received[8] = "";
    assert_int_equal(read(reader, received, sizeof received - 1), 4);
    assert_string_equal(received, "line");
    expect_ok(output_commit(file, &err), &err);
    close(reader);
}

static void reads_are_exact_or_fail(void **state)
{
    (void)state;
    const char *path = scratch_file("digits", span_of("0123456789"));
    InputFile file;
    char bytes[16] = "";
    expect_ok(input_open(&file, path, &err) && input_read(&file, 7, bytes, 3, &err), &err);
    assert_string_equal(bytes, "789");
    expect_error(input_read(&file, 7, bytes, 4, &err), &err, "cut short");
    expect_error(input_read(&file, UINT64_MAX, bytes, 2, &err), &err, "cut short");
    expect_error(input_read(&file, 2, bytes, SIZE_MAX, &err), &err, "cut short");
    assert_int_equal(truncate(path, 8), 0);
    expect_error(input_read(&file, 7, bytes, 3, &err), &err, "shrank");
    input_close(&file);
    input_close(&file);

    Buffer contents = {0};
    expect_error(file_read_whole(path, 7, &contents, &err), &err, "larger than the limit of 7 bytes");
    expect_error(file_read_whole(scratch_path(""), 7, &contents, &err), &err, "is a folder");
    expect_error(file_read_whole(scratch_path("missing"), 7, &contents, &err), &err, "missing: No such file");
    assert_int_equal(contents.size, 0);
}

static void paths_are_checked_without_a_trace(void **state)
{
    (void)state;
    const char *deep = scratch_path("a//b/model");
    expect_error(path_check_writable(deep, &err), &err, "cannot write: No such file");
    expect_ok(path_make_folders(deep, &err) && path_make_folders(deep, &err) && path_check_writable(deep, &err), &err);
    expect_error(path_check_readable(deep, &err), &err, "No such file");
    expect_error(path_check_readable(scratch_path("a"), &err), &err, "is a folder");
    expect_error(path_check_writable(scratch_path("a"), &err), &err, "Is a directory");
    expect_error(path_check_writable("", &err), &err, "is empty");
    expect_ok(path_check_readable("-", &err) && path_check_writable("-", &err), &err);

    const char *plain = scratch_file("plain", span_of("text"));
    expect_ok(path_check_writable(plain, &err), &err);
    expect_contents(plain, span_of("text"));
    expect_error(path_make_folders(scratch_path("plain/a/b"), &err), &err, "plain/a: cannot create the folder");
    assert_false(path_same_file(plain, scratch_file("twin", span_of("text"))));

    static const char *const folders[][2] = {{"m", "."}, {"runs/m", "runs"}, {"runs/", "runs"}, {"/m", "/"}, {"", "."}};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *folder = path_folder(folders[i][0]);
        assert_string_equal(folder, folders[i][1]);
        free(folder);
    }
}

#define TIDY_TEST(test) cmocka_unit_test_teardown(test, temporary_is_left)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIDY_TEST(writes_of_any_size_arrive_in_order),
        TIDY_TEST(an_older_file_lasts_until_the_commit),
        TIDY_TEST(a_replaced_file_keeps_its_links_and_mode),
        TIDY_TEST(a_failed_write_harms_nothing),
        TIDY_TEST(a_failed_rename_leaves_nothing),
        TIDY_TEST(unfinished_files_can_be_removed_at_once),
        TIDY_TEST(a_pipe_is_written_directly_and_never_read),
        TIDY_TEST(reads_are_exact_or_fail),
        TIDY_TEST(paths_are_checked_without_a_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
