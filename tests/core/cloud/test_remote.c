/* What ferry assumes of the rclone on the PATH, tried on a local folder. */
#include "tests/support/support.h"

#include "core/base/memory.h"
#include "core/cloud/remote.h"
#include "core/io/file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static Transfer transfer;
static Error err;

static Remote *open_or_skip(const char *address)
{
    Remote *remote = remote_open(address, &transfer, &err);
    if (!remote && strstr(err.message, "not on the PATH"))
        _exit(EXIT_SKIPPED);
    expect_ok(remote, &err);
    return remote;
}

static void test_deleting_fails_only_if_the_file_may_remain(void **state)
{
    (void)state;
    Remote *remote = open_or_skip(scratch_path("deleting"));
    expect_ok(remote_delete(remote, "in no folder", &err), &err);
    expect_ok(remote_write(remote, "file", span_of("text"), &err), &err);

    setenv("RCLONE_MAX_DELETE", "0", true);
    expect_error(remote_delete(remote, "file", &err), &err, "cannot remove");
    unsetenv("RCLONE_MAX_DELETE");
    expect_ok(remote_delete(remote, "file", &err), &err);
    assert_false(path_exists(scratch_path("deleting/file")));
    expect_ok(remote_delete(remote, "file", &err), &err);
    remote_close(remote);

    remote = open_or_skip("unknown:folder");
    expect_error(remote_delete(remote, "file", &err), &err, "cannot remove");
    remote_close(remote);
}

static void test_the_users_variables_spoil_no_transfer(void **state)
{
    (void)state;
    static const char *const switches[] = {"RCLONE_PROGRESS",        "RCLONE_DRY_RUN", "RCLONE_INTERACTIVE",
                                           "RCLONE_IGNORE_EXISTING", "RCLONE_UPDATE",  "RCLONE_ERROR_ON_NO_TRANSFER"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        setenv(switches[i], "true", true);
    setenv("RCLONE_LOG_FILE", scratch_path("log"), true);
    const char *second = scratch_file("second", span_of("second"));
    Remote *remote = open_or_skip(scratch_path("variables"));
    expect_ok(remote_write(remote, "file", span_of("first"), &err), &err);
    expect_ok(remote_upload(remote, second, "file", UPLOAD_ALWAYS, &err), &err);
    expect_ok(remote_upload(remote, second, "file", UPLOAD_IF_DIFFERENT, &err), &err);

    Buffer text = {0};
    expect_ok(remote_read(remote, "file", 100, &text, &err), &err);
    assert_string_equal(buffer_span(&text).data, "second");
    expect_error(remote_read(remote, "absent", 100, &text, &err), &err, "not found");
    buffer_free(&text);
    remote_close(remote);
}

/* With a script in rclone's place, which answers with its arguments and the variable. */
static void test_aws_certificates_go_by_flag(void **state)
{
    (void)state;
    assert_int_equal(
        chmod(scratch_file("rclone", span_of("#!/bin/sh\necho \"$@\" \"bundle=$AWS_CA_BUNDLE.\"\n")), 0700), 0);
    setenv("PATH", scratch_path(""), true);
    setenv("AWS_CA_BUNDLE", "company.pem", true);
    unsetenv("RCLONE_CA_CERT");
    Remote *remote = open_or_skip("s3://bucket");
    Buffer call = {0};
    expect_ok(remote_read(remote, "file", 1, &call, &err), &err);
    assert_non_null(strstr(buffer_span(&call).data, " --ca-cert=company.pem "));
    assert_non_null(strstr(buffer_span(&call).data, " bundle=."));
    buffer_free(&call);
    remote_close(remote);
}

int main(void)
{
    setenv("RCLONE_CONFIG", scratch_file("rclone.conf", span_of("")), true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_deleting_fails_only_if_the_file_may_remain),
        cmocka_unit_test(test_the_users_variables_spoil_no_transfer),
        cmocka_unit_test(test_aws_certificates_go_by_flag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
