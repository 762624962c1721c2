#include "tests/models/network/gradient_check.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/models/network/meter.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

double objective_evaluate(const Objective *objective, float **gradient)
{
    Parameters *set = objective->set;
    Pass pass = pass_create(set->device, objective->precision);
    pass_begin(&pass, true, 5);
    Totals totals = {0}, *on_device = pass_upload(&pass, &totals, 1, sizeof totals);
    LAUNCH(&pass, zero, set->gradient, set->block_size * sizeof(float));
    parameters_use(set, set->values);
    objective->run(&pass, objective->context, on_device);
    LAUNCH(&pass, download, &totals, on_device, sizeof totals);
    Error err;
    expect_ok(pass_finish(&pass, &err), &err);
    pass_free(&pass);
    if (gradient)
        *gradient = fetch(set->device, set->gradient, set->block_size * sizeof(float));
    return totals.loss;
}

/* One tensor's part of the blocks. */
typedef struct Probe {
    const Objective *objective;
    const char *name;
    size_t size;
    float *on_device;
    const float *values, *gradient;
    double loss;
    float *direction;
} Probe;

static double loss_at(const Probe *probe, float step)
{
    Device *device = probe->objective->set->device;
    float *moved = mem_alloc(probe->size, sizeof *moved);
    for (size_t i = 0; i < probe->size; i++)
        moved[i] = probe->values[i] + step * probe->direction[i];
    device->kernels->upload(device, probe->on_device, moved, probe->size * sizeof *moved);
    free(moved);
    double loss = objective_evaluate(probe->objective, NULL);
    device->kernels->upload(device, probe->on_device, probe->values, probe->size * sizeof *moved);
    return loss;
}

/* A step may cross a ReLU's corner on one side, and a short one drowns in rounding: one of several has to agree. */
static void check_slope(const Probe *probe)
{
    static const float steps[] = {0x1p-7F, 0x1p-9F, 0x1p-11F, 0x1p-13F};
    double slope = 0, measured = 0;
    for (size_t i = 0; i < probe->size; i++)
        slope += (double)probe->gradient[i] * probe->direction[i];
    const double tolerance = 1e-3 + 3e-3 * fabs(slope);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        double ahead = (loss_at(probe, steps[i]) - probe->loss) / steps[i];
        double behind = (probe->loss - loss_at(probe, -steps[i])) / steps[i];
        measured = (ahead + behind) / 2;
        if (fmin(fabs(measured - slope), fmin(fabs(ahead - slope), fabs(behind - slope))) <= tolerance)
            return;
    }
    test_failed(__FILE__, __LINE__, "%s: a slope of %s is %g, but finite differences give %g", probe->objective->name,
                probe->name, slope, measured);
}

static bool check_tensor(Probe probe, size_t samples, Random *random)
{
    probe.direction = mem_alloc(probe.size, sizeof(float));
    for (size_t i = 0; i < MIN(samples, probe.size); i++) {
        size_t at = samples < probe.size ? random_below(random, probe.size) : i;
        probe.direction[at] = 1;
        check_slope(&probe);
        probe.direction[at] = 0;
    }
    double norm = 0;
    for (size_t i = 0; i < probe.size; i++)
        norm = hypot(norm, probe.gradient[i]);
    for (size_t i = 0; i < probe.size; i++)
        probe.direction[i] = norm == 0 ? 1 : (float)(probe.gradient[i] / norm);
    check_slope(&probe);
    free(probe.direction);
    return norm > 0;
}

int check_gradient(const Objective *objective, int samples)
{
    const Parameters *set = objective->set;
    float *gradient, *values = fetch(set->device, set->values, set->block_size * sizeof(float));
    const double loss = objective_evaluate(objective, &gradient);
    Random random = {1};
    int reached = 0;
    for (int i = 0; i < set->tensor_count; i++) {
        const TensorInfo *info = &set->tensors[i];
        if (!tensor_is_parameter(info))
            continue;
        size_t at = info->parameter->values - set->values + (size_t)info->first_row * info->parameter->columns;
        reached += check_tensor(
            (Probe){objective, info->name, tensor_info_size(info), set->values + at, values + at, gradient + at, loss},
            samples, &random);
    }
    free(gradient);
    free(values);
    return reached;
}

double relative_distance(const float *a, const float *b, size_t count)
{
    double difference = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        difference = hypot(difference, (double)a[i] - b[i]);
        size = hypot(size, b[i]);
    }
    return difference / size;
}
