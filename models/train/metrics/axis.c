#include "models/train/metrics/axis.h"

#include "core/base/memory.h"

#include <math.h>

enum { INTERVALS = 5 };

/* Beyond a float32's range, and far within a double's, so that no arithmetic below overflows. */
#define LARGEST 1e60

static const double round_numbers[] = {1, 2, 5};

bool axis_can_show(bool logarithmic, double value)
{
    return fabs(value) <= LARGEST && (!logarithmic || value >= 1 / LARGEST);
}

/* The series ... 0.5, 1, 2, 5, 10 ..., in which 1 has the index 0. */
static double round_number(int index)
{
    const int count = COUNT_OF(round_numbers), decade = (int)floor((double)index / count);
    return round_numbers[index - decade * count] * pow(10, decade);
}

/* The index of the least round number that is not below `value`. */
static int round_index(double value)
{
    int index = (int)COUNT_OF(round_numbers) * ((int)floor(log10(value)) - 1);
    while (round_number(index) < value * (1 - 1e-9))
        index++;
    return index;
}

static Axis linear_axis(double least, double most, double finest)
{
    const double interval = round_number(round_index(fmax((most - least) / INTERVALS, finest)));
    const double first = floor(least / interval + 1e-9), last = fmax(ceil(most / interval - 1e-9), first + 1);
    Axis axis = {false, first * interval, last * interval, (int)(last - first) + 1};
    for (int i = 0; i < axis.tick_count; i++)
        axis.ticks[i] = (first + i) * interval;
    return axis;
}

static Axis logarithmic_axis(double least, double most)
{
    const int per_decade = COUNT_OF(round_numbers);
    const int first = round_index(least * (1 + 1e-6)) - 1, last = round_index(most);
    const int stride = last - first < 8 ? 1 : per_decade * DIVIDE_UP(last - first, per_decade * 7);
    Axis axis = {true, round_number(first), round_number(last)};
    for (int index = first; index <= last; index++)
        if (index % stride == 0)
            axis.ticks[axis.tick_count++] = round_number(index);
    return axis;
}

Axis axis_for_values(double least, double most, bool logarithmic)
{
    if (logarithmic && most > 5 * least)
        return logarithmic_axis(least, most);
    double size = fmax(fabs(least), fabs(most));
    if (size < 1 / LARGEST)
        return linear_axis(0, 1, 0);
    double margin = most - least < size * 1e-4 ? size / 10 : 0; /* a flat line goes in the middle */
    return linear_axis(least - margin, most + margin, 0);
}

Axis axis_for_steps(double least, double most)
{
    Axis axis = linear_axis(least < most / INTERVALS ? 0 : least, most, 1);
    /* The curves run to the right edge, rather than stop short of a round number. */
    if (axis.tick_count > 2 && axis.high > most) {
        axis.high = most;
        axis.tick_count--;
    }
    return axis;
}

double axis_fraction(const Axis *axis, double value)
{
    return axis->logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                             : (value - axis->low) / (axis->high - axis->low);
}

void axis_label(const Axis *axis, double tick, Buffer *text)
{
    const double size = axis->logarithmic ? tick : axis->high;
    if (tick != 0 && size >= 1e4 && size < 1e9)
        buffer_printf(text, "%.9g%s", tick / (size < 1e6 ? 1e3 : 1e6), size < 1e6 ? "k" : "M");
    else
        buffer_printf(text, "%.9g", tick);
}
