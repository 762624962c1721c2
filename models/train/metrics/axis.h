/* An axis of a chart: round limits, and round ticks between them. */
#pragma once

#include "core/base/bytes.h"

enum { MAX_TICKS = 12 };

typedef struct Axis {
    bool logarithmic;
    double low, high;
    int tick_count;
    double ticks[MAX_TICKS];
} Axis;

/* Whether the value can be drawn on an axis of that kind. */
bool axis_can_show(bool logarithmic, double value);
/* Each covers `least` to `most`, which must pass axis_can_show. A narrow range is not made logarithmic. */
Axis axis_for_values(double least, double most, bool logarithmic);
Axis axis_for_steps(double least, double most);
/* From 0 at the low end to 1 at the high end. */
double axis_fraction(const Axis *axis, double value);
/* Appends a tick's text, such as 0.002, 35 or 20k. */
void axis_label(const Axis *axis, double tick, Buffer *text);
