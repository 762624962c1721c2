#include "cmd/command.h"

#include "core/threads.h"

/* clang-format off */
#define THREADS_OPTION \
    {"threads", {OPT_INT, OPTION_STORED, 0}, "0", "threads to use; 0 for all usable cores", .max = MAX_THREADS}
/* clang-format on */

const Option thread_options[] = {THREADS_OPTION, {0}};

const Option device_options[] = {
    THREADS_OPTION,
    {"gpu", REFUSED(OPT_INT), "-1", "ferry has no GPU support; leave out -gpu to run on the CPU"},
    {"gpu_ranks", REFUSED(OPT_INTS), NULL, "ferry has no GPU support; leave out -gpu_ranks to run on the CPU"},
    {"world_size", REFUSED(OPT_INT), "1",
     "ferry has no GPU support; leave out -world_size and -gpu_ranks to run on the CPU"},
    {0},
};
