#include "models/train/metrics/chart.h"

#include "core/base/span.h"
#include "models/train/metrics/axis.h"

#include <inttypes.h>
#include <math.h>
#include <utf8proc.h>

/* In pixels. A panel is a plot with its heading and its axes' labels. */
enum { COLUMNS = 2, PANEL_WIDTH = 500, PANEL_HEIGHT = 300, PAGE_WIDTH = COLUMNS * PANEL_WIDTH, MARGIN = 24 };
enum { PLOT_LEFT = 72, PLOT_TOP = 36, PLOT_WIDTH = 400, PLOT_HEIGHT = 216 };
enum { TITLE_HEIGHT = 34, LEGEND_LINE = 20, SAMPLE_WIDTH = 26, KEY_WIDTH = 110, MAX_DOTS = 60, MAX_LABEL_LENGTH = 80 };

#define NO_SCALAR SCALAR_COUNT
#define GREY "#666"
#define TRAINING_LINE "stroke-width=\"1.3\" stroke-opacity=\"0.6\""
#define VALIDATION_LINE "stroke-width=\"2.2\""
#define RESTART_LINE "stroke-dasharray=\"3 4\" stroke-opacity=\"0.6\""

typedef struct Panel {
    const char *heading;
    Scalar training, validation;
    bool lower_is_better, logarithmic, from_zero;
} Panel;

static const Panel panels[] = {
    {"Perplexity", SCALAR_TRAIN_PERPLEXITY, SCALAR_VALID_PERPLEXITY, .lower_is_better = true, .logarithmic = true},
    {"Accuracy (%)", SCALAR_TRAIN_ACCURACY, SCALAR_VALID_ACCURACY},
    {"BLEU", NO_SCALAR, SCALAR_VALID_BLEU},
    {"Learning rate", SCALAR_LEARNING_RATE, NO_SCALAR, .from_zero = true},
    {"Target tokens a second", SCALAR_TARGET_SPEED, NO_SCALAR, .from_zero = true},
};

/* Mostly Okabe and Ito's, which stay apart for colour-blind readers. */
static const char *const colours[MAX_CHART_RUNS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                    "#e69f00", "#56b4e9", "#000000", "#7f3c8d"};

typedef struct Plot {
    Buffer *svg;
    const ChartRun *runs;
    int run_count;
    const Panel *panel;
    Axis steps, values;
} Plot;

typedef struct Point {
    double x, y;
} Point;

static bool is_xml_text(utf8proc_int32_t code)
{
    return code >= ' ' && code != 0xfffe && code != 0xffff;
}

/* What XML cannot hold becomes U+FFFD. Of a long text the end is kept, which is where paths differ. */
static void append_text(Buffer *svg, const char *text)
{
    Span rest = span_of(text);
    size_t left = 0;
    for (const char *c = text; *c; c++)
        left += (*c & 0xc0) != 0x80;
    if (left > MAX_LABEL_LENGTH)
        buffer_printf(svg, "\u2026");
    while (rest.size) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size =
            utf8proc_iterate((const utf8proc_uint8_t *)rest.data, (utf8proc_ssize_t)rest.size, &code);
        Span character = {rest.data, MAX(size, 1)};
        rest = span_after(rest, character.size);
        if (left > MAX_LABEL_LENGTH)
            left--;
        else if (size < 0 || !is_xml_text(code))
            buffer_printf(svg, "\ufffd");
        else if (code == '<' || code == '>' || code == '&')
            buffer_printf(svg, "&#%d;", (int)code);
        else
            buffer_append(svg, character);
    }
}

/* NaN where the panel has nothing to draw. */
static double value_of(const Panel *panel, const MetricsRecord *record)
{
    Scalar scalar = record->is_validation ? panel->validation : panel->training;
    return scalar != NO_SCALAR && axis_can_show(panel->logarithmic, record->values[scalar]) ? record->values[scalar]
                                                                                            : NAN;
}

static double x_of(const Plot *plot, double step)
{
    return PLOT_WIDTH * axis_fraction(&plot->steps, step);
}

static double y_of(const Plot *plot, double value)
{
    return PLOT_HEIGHT * (1 - axis_fraction(&plot->values, value));
}

static void draw_axes(const Plot *plot)
{
    Buffer *svg = plot->svg;
    buffer_printf(svg, "<text y=\"-12\" font-size=\"14\" font-weight=\"bold\">%s</text>\n", plot->panel->heading);
    for (int i = 0; i < plot->values.tick_count; i++) {
        double y = y_of(plot, plot->values.ticks[i]);
        buffer_printf(svg, "<path d=\"M0 %.1fH%d\" stroke=\"#e6e6e6\"/>", y, PLOT_WIDTH);
        buffer_printf(svg, "<text x=\"-8\" y=\"%.1f\" text-anchor=\"end\" fill=\"" GREY "\">", y + 4);
        axis_label(&plot->values, plot->values.ticks[i], svg);
        buffer_printf(svg, "</text>\n");
    }
    for (int i = 0; i < plot->steps.tick_count; i++) {
        double x = x_of(plot, plot->steps.ticks[i]);
        buffer_printf(svg, "<path d=\"M%.1f %dv4\" stroke=\"" GREY "\"/>", x, PLOT_HEIGHT);
        buffer_printf(svg, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\" fill=\"" GREY "\">", x, PLOT_HEIGHT + 18);
        axis_label(&plot->steps, plot->steps.ticks[i], svg);
        buffer_printf(svg, "</text>\n");
    }
    buffer_printf(svg, "<path d=\"M0 %dH%d\" stroke=\"" GREY "\"/>\n", PLOT_HEIGHT, PLOT_WIDTH);
    buffer_printf(svg, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" fill=\"" GREY "\">step</text>\n", PLOT_WIDTH / 2,
                  PLOT_HEIGHT + 35);
}

static void append_extremes(Buffer *svg, Point top, Point bottom)
{
    Point first = top.x <= bottom.x ? top : bottom, second = top.x <= bottom.x ? bottom : top;
    buffer_printf(svg, "%.1f,%.1f ", first.x, first.y);
    if (top.y != bottom.y)
        buffer_printf(svg, "%.1f,%.1f ", second.x, second.y);
}

/* Of the points in one column of pixels, only the highest and the lowest are kept: a long run makes a small file, and
 * every spike still shows. Returns the number of records that the line stands for. */
static size_t draw_line(const Plot *plot, const Curves *curves, bool validation, const char *colour)
{
    size_t count = 0;
    Point top = {0}, bottom = {0};
    for (const MetricsRecord *record = curves->records; record < curves->records + curves->count; record++) {
        double value = value_of(plot->panel, record);
        if (record->is_validation != validation || isnan(value))
            continue;
        Point point = {x_of(plot, (double)record->step), y_of(plot, value)};
        bool new_column = count == 0 || floor(point.x) != floor(top.x);
        if (count++ == 0)
            buffer_printf(plot->svg, "<polyline fill=\"none\" stroke=\"%s\" %s points=\"", colour,
                          validation ? VALIDATION_LINE : TRAINING_LINE);
        else if (new_column)
            append_extremes(plot->svg, top, bottom);
        top = new_column || point.y < top.y ? point : top;
        bottom = new_column || point.y > bottom.y ? point : bottom;
    }
    if (count) {
        append_extremes(plot->svg, top, bottom);
        buffer_printf(plot->svg, "\"/>\n");
    }
    return count;
}

/* A browser shows a dot's title when the pointer rests on it. */
static void draw_dots(const Plot *plot, const Curves *curves, bool validation, const char *colour)
{
    for (const MetricsRecord *record = curves->records; record < curves->records + curves->count; record++) {
        double value = value_of(plot->panel, record);
        if (record->is_validation == validation && !isnan(value))
            buffer_printf(
                plot->svg,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"%s\"><title>%g at step %" PRId64 "</title></circle>\n",
                x_of(plot, (double)record->step), y_of(plot, value), validation ? 3 : 2, colour, value, record->step);
    }
}

static void draw_run(const Plot *plot, const Curves *curves, const char *colour)
{
    for (size_t i = 0; i < curves->restart_count; i++)
        buffer_printf(plot->svg,
                      "<path d=\"M%.1f 0V%d\" stroke=\"%s\" " RESTART_LINE "><title>resumed from step %" PRId64
                      "</title></path>\n",
                      x_of(plot, (double)curves->restarts[i]), PLOT_HEIGHT, colour, curves->restarts[i]);
    if (draw_line(plot, curves, false, colour) == 1) /* which has no length */
        draw_dots(plot, curves, false, colour);
    if (draw_line(plot, curves, true, colour) <= MAX_DOTS)
        draw_dots(plot, curves, true, colour);
}

static void draw_best(const Plot *plot)
{
    const double sign = plot->panel->lower_is_better ? -1 : 1;
    const MetricsRecord *best = NULL;
    int best_run = 0;
    for (int run = 0; run < plot->run_count; run++) {
        const Curves *curves = &plot->runs[run].curves;
        for (const MetricsRecord *record = curves->records; record < curves->records + curves->count; record++) {
            double value = value_of(plot->panel, record);
            if (record->is_validation && !isnan(value) &&
                (!best || sign * value > sign * value_of(plot->panel, best))) {
                best = record;
                best_run = run;
            }
        }
    }
    if (best)
        buffer_printf(plot->svg,
                      "<text x=\"%d\" y=\"-12\" text-anchor=\"end\" fill=\"%s\">best validation %.4g at step %" PRId64
                      "</text>\n",
                      PLOT_WIDTH, colours[best_run], value_of(plot->panel, best), best->step);
}

/* Every panel spans the same steps. False if this one has no value. */
static bool fit_axes(Plot *plot)
{
    double first = INFINITY, last = 0, least = INFINITY, most = -INFINITY;
    for (const ChartRun *run = plot->runs; run < plot->runs + plot->run_count; run++)
        for (size_t i = 0; i < run->curves.count; i++) {
            const MetricsRecord *record = &run->curves.records[i];
            first = fmin(first, (double)record->step);
            last = fmax(last, (double)record->step);
            least = fmin(least, value_of(plot->panel, record));
            most = fmax(most, value_of(plot->panel, record));
        }
    if (least > most)
        return false;
    plot->steps = axis_for_steps(first, last);
    plot->values = axis_for_values(plot->panel->from_zero ? fmin(least, 0) : least, most, plot->panel->logarithmic);
    return true;
}

/* Returns their height. */
static int draw_panels(Buffer *svg, const ChartRun *runs, int count, int top)
{
    int drawn = 0;
    for (const Panel *panel = panels; panel < panels + COUNT_OF(panels); panel++) {
        Plot plot = {svg, runs, count, panel};
        if (!fit_axes(&plot))
            continue;
        buffer_printf(svg, "<g transform=\"translate(%d %d)\">\n", drawn % COLUMNS * PANEL_WIDTH + PLOT_LEFT,
                      top + drawn / COLUMNS * PANEL_HEIGHT + PLOT_TOP);
        draw_axes(&plot);
        for (int run = 0; run < count; run++)
            draw_run(&plot, &runs[run].curves, colours[run]);
        draw_best(&plot);
        buffer_printf(svg, "</g>\n");
        drawn++;
    }
    return DIVIDE_UP(drawn, COLUMNS) * PANEL_HEIGHT;
}

static void draw_legend_entry(Buffer *svg, int x, int y, const char *colour, const char *style, const char *label)
{
    buffer_printf(svg, "<path d=\"M%d %dh%d\" stroke=\"%s\" %s/><text x=\"%d\" y=\"%d\">", x, y - 4, SAMPLE_WIDTH,
                  colour, style, x + SAMPLE_WIDTH + 6, y);
    append_text(svg, label);
    buffer_printf(svg, "</text>\n");
}

/* Returns its height. */
static int draw_header(Buffer *svg, const char *title, const ChartRun *runs, int count)
{
    const int top = MARGIN + (title ? TITLE_HEIGHT : 0), keys = PAGE_WIDTH - 3 * KEY_WIDTH;
    if (title) {
        buffer_printf(svg, "<text x=\"%d\" y=\"%d\" font-size=\"18\" font-weight=\"bold\">", MARGIN, MARGIN + 8);
        append_text(svg, title);
        buffer_printf(svg, "</text>\n");
    }
    bool restarted = false;
    for (int run = 0; run < count; run++) {
        draw_legend_entry(svg, MARGIN, top + run * LEGEND_LINE, colours[run], "stroke-width=\"8\"", runs[run].label);
        restarted |= runs[run].curves.restart_count > 0;
    }
    draw_legend_entry(svg, keys, top, GREY, TRAINING_LINE, "training");
    draw_legend_entry(svg, keys + KEY_WIDTH, top, GREY, VALIDATION_LINE, "validation");
    if (restarted)
        draw_legend_entry(svg, keys + 2 * KEY_WIDTH, top, GREY, RESTART_LINE, "restart");
    return top + count * LEGEND_LINE - LEGEND_LINE / 2;
}

void chart_draw(Buffer *svg, const char *title, const ChartRun *runs, int count)
{
    REQUIRE(count > 0 && count <= MAX_CHART_RUNS);
    AUTO(buffer_free) Buffer body = {0};
    int height = draw_header(&body, title, runs, count);
    height += draw_panels(&body, runs, count, height);
    buffer_printf(svg,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
                  "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\" stroke-linejoin=\"round\">\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                  PAGE_WIDTH, height, PAGE_WIDTH, height);
    buffer_append(svg, buffer_span(&body));
    buffer_printf(svg, "</svg>\n");
}
