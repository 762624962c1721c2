/* An axis of a chart: round limits, and round ticks between them. */
#pragma once

#include "core/base/bytes.h"

enum { MOST_TICKS = 12 };

typedef struct Scale {
    bool logarithmic;
    double low, high;
    int tick_count;
    double ticks[MOST_TICKS];
} Scale;

/* Whether a scale of that kind has a place for the value. */
bool scale_takes(bool logarithmic, double value);
/* Each covers the values from `least` to `most`, which it takes. A narrow range is not made logarithmic. */
Scale scale_for_values(double least, double most, bool logarithmic);
Scale scale_for_steps(double least, double most);
/* From 0 at the low end to 1 at the high end. */
double scale_fraction(const Scale *scale, double value);
/* Appends a tick's text, such as 0.002, 35 or 20k. */
void scale_label(const Scale *scale, double tick, Buffer *text);
