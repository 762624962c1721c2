/* Bad input returns false and leaves one line in an Error, which only cmd/ prints. Broken invariants abort. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The values are the exit statuses. */
typedef enum ErrorKind {
    ERROR_FAILED = 1,
    ERROR_USAGE = 2,
    ERROR_OUT_OF_TIME = 75, /* running the command again goes on */
    ERROR_SIGNAL = 128,     /* plus the signal's number */
} ErrorKind;

typedef struct Error {
    ErrorKind kind;
    char message[1024]; /* the file, the line, the cause and, where there is one, the cure */
} Error;

/* Control characters become spaces, so the message stays one line whatever it quotes. */
void error_set(Error *err, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
/* Appends ": " and the text of errno. */
void error_set_errno(Error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts a place and ": " before the message that a callee left. */
void error_prefix(Error *err, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail(err, ...)`. They are macros so that the compiler sees the false. */
#define fail(err, ...) (error_set(err, ERROR_FAILED, __VA_ARGS__), false)
#define fail_usage(err, ...) (error_set(err, ERROR_USAGE, __VA_ARGS__), false)
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), false)
#define fail_within(err, ...) (error_prefix(err, __VA_ARGS__), false)

__attribute__((noreturn)) void invariant_broken(const char *condition, const char *file, int line);

/* For what no input can make false. Checked in every build. */
#define REQUIRE(condition)                                                                                             \
    (__builtin_expect(!!(condition), 1) ? (void)0 : invariant_broken(#condition, __FILE__, __LINE__))
