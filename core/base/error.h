/* Errors as values. On bad input a function returns false and leaves one line in an Error, for its caller to report.
 * Only a broken invariant aborts. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The values are the exit statuses. */
typedef enum ErrorKind {
    ERROR_FAILED = 1,
    ERROR_USAGE = 2,
    ERROR_OUT_OF_TIME = 75, /* running the same command again resumes the work */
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
/* Puts context, such as a file name, and ": " before the message that a callee left. */
void error_prefix(Error *err, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail(err, ...)`. They are macros so that the compiler sees the false. */
#define fail(err, ...) (error_set(err, ERROR_FAILED, __VA_ARGS__), false)
#define fail_usage(err, ...) (error_set(err, ERROR_USAGE, __VA_ARGS__), false)
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), false)
#define fail_within(err, ...) (error_prefix(err, __VA_ARGS__), false)

/* Prints one line on stderr and aborts, as a failed assert does. Nothing else in the library prints.
 * Inside caller_run (caller.h), it abandons that work instead. */
__attribute__((noreturn)) void error_abort(const char *format, ...) PRINTF_LIKE(1);

/* An assertion, for conditions that no input can make false. It is checked in every build. */
#define REQUIRE(condition)                                                                                             \
    (__builtin_expect(!!(condition), 1) ? (void)0                                                                      \
                                        : error_abort("internal error at %s:%d: %s does not hold. Please report it.",  \
                                                      __FILE__, __LINE__, #condition))
