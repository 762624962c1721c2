/* libFuzzer's entry points. Besides its options, which have one dash:
 *   --target=NAME   the parser to fuzz; without it, the names are listed
 *   --seeds=FOLDER  write the target's seeds there first
 *   --seconds=N     stop after so much CPU time
 * libFuzzer's own limits go by the wall clock, which on a busy machine says little. */
#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "core/io/file.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SECONDS_PER_INPUT = 1 };

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const FuzzTarget *target;
static timer_t input_timer;

static const char *find_option(char **arguments, const char *prefix)
{
    for (; *arguments; arguments++)
        if (strncmp(*arguments, prefix, strlen(prefix)) == 0)
            return *arguments + strlen(prefix);
    return NULL;
}

static timer_t create_cpu_timer(int signal_number)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal_number};
    REQUIRE(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
    return timer;
}

static void set_timer(timer_t timer, long seconds)
{
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL) == 0);
}

static void write_seeds(const char *folder)
{
    Seeds seeds = {0};
    target->sow(&seeds);
    for (size_t i = 0; i < seeds.count; i++) {
        Error err;
        char *path = mem_format("%s/seed%zu", folder, i);
        expect_ok(file_write_whole(path, buffer_span(&seeds.inputs[i]), &err), &err);
        free(path);
    }
    seeds_free(&seeds);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    const char *name = find_option(*argv, "--target="), *folder = find_option(*argv, "--seeds=");
    const char *seconds = find_option(*argv, "--seconds=");
    for (const FuzzTarget *const *known = fuzz_targets; *known; known++) {
        if (!name)
            puts((*known)->name);
        else if (strcmp(name, (*known)->name) == 0)
            target = *known;
    }
    if (!target)
        exit(name ? ERROR_USAGE : 0);
    if (folder)
        write_seeds(folder);
    /* libFuzzer takes the first for a request to finish, and the second for a finding. */
    if (seconds)
        set_timer(create_cpu_timer(SIGUSR1), strtol(seconds, NULL, 10));
    input_timer = create_cpu_timer(SIGABRT);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error err = {0};
    set_timer(input_timer, SECONDS_PER_INPUT);
    REQUIRE(target->run((Span){(const char *)data, size}, &err) || err.message[0]);
    set_timer(input_timer, 0);
    return 0;
}
