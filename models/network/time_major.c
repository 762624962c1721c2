#include "models/network/time_major.h"

static int length_of(const Layout *layout, int sentence)
{
    return layout->offsets[sentence + 1] - layout->offsets[sentence];
}

/* A stable counting sort. Leaves in running[t] how many sentences are longer than t. */
static int32_t *sort_by_length(Pass *p, const Layout *layout, int *running)
{
    for (int s = 0; s < layout->sentences; s++)
        running[length_of(layout, s) - 1]++;
    for (int t = layout->longest - 1; t > 0; t--)
        running[t - 1] += running[t];
    int32_t *sorted = pass_host(p, layout->sentences, sizeof *sorted);
    int *placed = pass_host(p, layout->longest + 1, sizeof *placed);
    for (int s = 0; s < layout->sentences; s++) {
        int length = length_of(layout, s);
        sorted[running[length] + placed[length]++] = s;
    }
    return sorted;
}

const TimeMajor *time_major_of(Pass *p, const Layout *layout, bool reverse)
{
    const int steps = layout->longest, rows = layout->rows;
    TimeMajor *order = pass_host(p, 1, sizeof *order);
    int *running = pass_host(p, steps + 1, sizeof *running);
    order->steps = steps;
    order->sentences = sort_by_length(p, layout, running);
    order->step = pass_host(p, steps, sizeof *order->step);
    order->first_row = pass_host(p, steps, sizeof *order->first_row);

    int32_t *from_packed = pass_host(p, rows, sizeof(int32_t)), *to_packed = pass_host(p, rows, sizeof(int32_t));
    int32_t *last_rows = pass_host(p, layout->sentences, sizeof(int32_t));
    uint32_t *keys = pass_host(p, rows, sizeof *keys);
    for (int t = 0, row = 0; t < steps; t++) {
        order->first_row[t] = row;
        for (int i = 0; i < running[t]; i++, row++) {
            int s = order->sentences[i], packed = reverse ? layout->offsets[s + 1] - 1 - t : layout->offsets[s] + t;
            from_packed[row] = packed;
            to_packed[packed] = last_rows[s] = row;
            keys[row] = p->training ? layout->host_row_keys[packed] : 0;
        }
    }
    order->from_packed = pass_upload(p, from_packed, rows, sizeof(int32_t));
    order->to_packed = pass_upload(p, to_packed, rows, sizeof(int32_t));
    order->from_sentences = pass_upload(p, order->sentences, layout->sentences, sizeof(int32_t));
    order->last_rows = pass_upload(p, last_rows, layout->sentences, sizeof(int32_t));
    order->whole = (Layout){.rows = rows, .row_keys = p->training ? pass_upload(p, keys, rows, sizeof *keys) : NULL};
    for (int t = 0; t < steps; t++)
        order->step[t] = (Layout){
            .rows = running[t], .row_keys = order->whole.row_keys ? order->whole.row_keys + order->first_row[t] : NULL};
    return order;
}
