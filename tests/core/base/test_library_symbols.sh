#!/usr/bin/env bash
# test_library_symbols.sh ARCHIVE: the library never exits, prints or changes what belongs to the whole process.
archive=$(realpath -- "$1")
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

forbidden=(
    exit _exit _Exit quick_exit atexit at_quick_exit on_exit abort __assert_fail raise alarm
    stdin stdout stderr printf __printf_chk vprintf __vprintf_chk puts putchar perror '_ZSt4(cout|cerr|clog)'
    chdir fchdir chroot umask setenv unsetenv putenv clearenv setlocale setrlimit setrlimit64 srand srandom
    signal __sysv_signal sigaction
)
nm --print-file-name --undefined-only "$archive" >symbols
found=$(IFS='|' && sed -nE "s/.*[:/]([^:/]+)\.o: +U (${forbidden[*]})\$/\1 \2/p" symbols | sort | xargs)

# The one exception is error_abort, which acts as assert does, on a broken invariant or when a small allocation fails.
equal "$found" "core_base_error.c abort core_base_error.c stderr"
! grep -q /proc/self/exe < <(strings "$archive") || die "the library looks for the program's own file"
