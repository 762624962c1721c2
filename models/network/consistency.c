#include "models/network/consistency.h"

#include <string.h>

/* A sentence's copy follows it, so both keep their place in the update, and their dropout, however that is split. */
static Sentences each_twice(Pass *p, const Sentences *sentences)
{
    const int count = 2 * sentences->count;
    int32_t *ids = pass_host(p, 2 * (size_t)sentences_tokens(sentences), sizeof *ids);
    int32_t *offsets = pass_host(p, count + 1, sizeof *offsets);
    for (int s = 0; s < count; s++) {
        const int length = sentence_length(sentences, s / 2);
        if (length)
            memcpy(ids + offsets[s], sentences->ids + sentences->offsets[s / 2], length * sizeof *ids);
        offsets[s + 1] = offsets[s] + length;
    }
    return (Sentences){count, ids, offsets};
}

/* Brings the two rows of each label together, as the loss kernel takes them. */
static Tensor *pair_rows(Pass *p, Tensor *hidden, const Sentences *labels)
{
    const int count = hidden->value.rows;
    int32_t *rows = pass_host(p, count, sizeof *rows), *next = rows;
    for (int s = 0; s < labels->count; s++) {
        for (int i = labels->offsets[s]; i < labels->offsets[s + 1]; i++) {
            *next++ = i + labels->offsets[s];
            *next++ = i + labels->offsets[s + 1];
        }
    }
    return op_gather(p, hidden, pass_upload(p, rows, count, sizeof *rows), count, NULL);
}

void consistency_loss(Pass *p, const Model *model, const Batch *batch, int first_sentence, float smoothing,
                      float weight, Totals *totals)
{
    const Batch doubled = {{each_twice(p, &batch->side[SOURCE]), each_twice(p, &batch->side[TARGET])}};
    Tensor *hidden = model_force(p, model, &doubled, 2 * first_sentence, (Matrix){0}).hidden;
    const Sentences labels = apply_template(p, (Template){NO_ID, model->templates[TARGET].after}, &batch->side[TARGET]);
    const Targets targets = {pass_upload(p, labels.ids, sentences_tokens(&labels), sizeof *labels.ids), smoothing,
                             model->pad_id, weight};
    op_cross_entropy(p, &model->output, pair_rows(p, hidden, &labels), targets, totals);
    pass_backward(p);
}
