/* cmocka, and what most unit tests need beside it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a `fail` too; ours is the one in core/base/error.h. */
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#pragma pop_macro("fail")

#include "core/base/bytes.h"

enum { EXIT_SKIPPED = 77 };

/* Unlike cmocka's own assertions, the compiler and the analyser know that these do not return on failure. */
_Noreturn void test_failed(const char *file, int line, const char *format, ...) PRINTF_LIKE(3);
#define expect(condition, ...) ((condition) ? (void)0 : test_failed(__FILE__, __LINE__, __VA_ARGS__))
#define expect_ok(call, err) expect(call, "%s", (err)->message)
#define expect_error(call, err, part)                                                                                  \
    (expect(!(call), "succeeded, but should fail with \"%s\"", part),                                                  \
     expect(strstr((err)->message, part), "\"%s\" lacks \"%s\"", (err)->message, part))
#define expect_near(actual, expected, tolerance) check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *what, const char *file, int line);

/* A path in a folder that is removed at exit. The string lasts until then too. */
const char *scratch_path(const char *name);
/* The same, for a new file with these contents. */
const char *scratch_file(const char *name, Span contents);

/* A path under ../shared that lasts until exit. Without that folder the whole program exits as skipped, so tests
 * that need it have a program of their own. */
const char *shared_path(const char *name);
