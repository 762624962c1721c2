#include "tests/kernels/rig.h"

/* The first trial is large enough to be shared among threads. */
static void copy_and_zero(Rig *rig)
{
    const int count = rig->number ? draw_size(rig, 100) : (1 << 18) + 3;
    Array *from = new_floats(rig, 1, count), *to = new_floats(rig, 1, count);
    rig_upload(rig);
    RUN(rig, copy, to->matrix.data, from->matrix.data, count * sizeof(float));
    RUN(rig, zero, from->matrix.data, count * sizeof(float));
    RUN(rig, zero, to->matrix.data, 0);
    if (!rig_download(rig))
        return;

    memcpy(to->values, from->values, count * sizeof(double));
    scale_values(from, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(copy_and_zero, 8)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
