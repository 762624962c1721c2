/* Training curves as an SVG picture that stands alone: no script, no font and no link. */
#pragma once

#include "models/train/metrics/curves.h"

enum { MAX_CHART_RUNS = 8 };

typedef struct ChartRun {
    const char *label;
    Curves curves;
} ChartRun;

/* Appends the document. The title, which may be NULL, and the labels may hold any bytes. */
void chart_draw(Buffer *svg, const char *title, const ChartRun *runs, int count);
