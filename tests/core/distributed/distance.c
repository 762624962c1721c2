/* distance A B: prints the largest difference between the weights of two checkpoints of one architecture. */
#include "core/base/memory.h"
#include "models/formats/checkpoint/checkpoint.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool measure(ModelFile *a, ModelFile *b, double *largest, Error *err)
{
    const ModelHeader *header = &a->header;
    bool ok = true;
    for (int i = 0; i < header->tensor_count && ok; i++) {
        const size_t size = tensor_info_size(&header->tensors[i]);
        const int other = parameters_find(&b->network->parameters, span_of(header->tensors[i].name));
        REQUIRE(other >= 0 && tensor_info_size(&b->header.tensors[other]) == size);
        float *values = mem_alloc(2 * size, sizeof *values);
        ok = model_file_read(a, PART_WEIGHTS, a->header.tensors[i].name, values, err) &&
             model_file_read(b, PART_WEIGHTS, header->tensors[i].name, values + size, err);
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
    ModelFile *a = checkpoint_open(argv[1], &err), *b = a ? checkpoint_open(argv[2], &err) : NULL;
    const bool ok = b && measure(a, b, &largest, &err);
    if (ok)
        printf("%g\n", largest);
    else
        fprintf(stderr, "distance: %s\n", err.message);
    model_file_close(a);
    model_file_close(b);
    return !ok;
}
