/* distance A B: prints the largest difference between the weights of two checkpoints of one architecture. */
#include "core/base/memory.h"
#include "models/formats/checkpoint/checkpoint.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool measure(Checkpoint *a, Checkpoint *b, double *largest, Error *err)
{
    const CheckpointHeader *header = checkpoint_header(a);
    bool ok = true;
    for (int i = 0; i < header->tensor_count && ok; i++) {
        const size_t size = tensor_info_size(&header->tensors[i]);
        const int other = checkpoint_find(b, header->tensors[i].name);
        REQUIRE(other >= 0 && tensor_info_size(&checkpoint_header(b)->tensors[other]) == size);
        float *values = mem_alloc(2 * size, sizeof *values);
        ok = checkpoint_read(a, PART_WEIGHTS, i, values, err) &&
             checkpoint_read(b, PART_WEIGHTS, other, values + size, err);
        for (size_t j = 0; j < size && ok; j++) {
            const double difference = fabsf(values[j] - values[size + j]);
            ok = isfinite(difference) || fail(err, "%s is not finite", header->tensors[i].name);
            *largest = fmax(*largest, difference);
        }
        free(values);
    }
    return ok;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    Error err;
    double largest = 0;
    Checkpoint *a = checkpoint_open(argv[1], &err), *b = a ? checkpoint_open(argv[2], &err) : NULL;
    const bool ok = b && measure(a, b, &largest, &err);
    if (ok)
        printf("%g\n", largest);
    else
        fprintf(stderr, "distance: %s\n", err.message);
    checkpoint_close(a);
    checkpoint_close(b);
    return !ok;
}
