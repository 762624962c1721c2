#include "models/network/layers.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>

void *model_keep(Model *model, size_t count, size_t size)
{
    return arena_take(&model->parameters.host, count * size);
}

Projection declare_projection(Model *model, int inputs, int outputs, bool bias)
{
    Projection projection = {parameters_add(&model->parameters, outputs, inputs, USE_WEIGHTS)};
    if (bias)
        projection.bias = parameters_add(&model->parameters, outputs, 1, USE_VALUES);
    return projection;
}

void name_projection(Model *model, const Projection *projection, int part, int parts, const char *prefix,
                     const char *name)
{
    Initial initial = {INITIAL_UNIFORM, 1 / sqrtf((float)projection->weight->columns)};
    const char *dot = prefix[0] ? "." : "";
    parameters_name(&model->parameters, projection->weight, part, parts, 2, initial, "%s%s%s.weight", prefix, dot,
                    name);
    if (projection->bias)
        parameters_name(&model->parameters, projection->bias, part, parts, 1, initial, "%s%s%s.bias", prefix, dot,
                        name);
}

Projection declare_linear(Model *model, int inputs, int outputs, bool bias, const char *prefix, const char *name)
{
    Projection projection = declare_projection(model, inputs, outputs, bias);
    name_projection(model, &projection, 0, 1, prefix, name);
    return projection;
}

void declare_embeddings(Model *model, Side side)
{
    static const char *const position_names[] = {"encoder.embeddings.make_embedding.pe.pe",
                                                 "decoder.embeddings.make_embedding.pe.pe"};
    Parameters *set = &model->parameters;
    const int width = model->config.embedding_size[side];
    bool shared = side == TARGET && model->config.share_embeddings;
    model->embeddings[side] =
        shared ? model->embeddings[SOURCE] : parameters_add(set, model->vocab_size[side], width, USE_VALUES);
    parameters_name(set, model->embeddings[side], 0, 1, 2, (Initial){INITIAL_NORMAL},
                    "%s.embeddings.make_embedding.emb_luts.0.weight", side == SOURCE ? "encoder" : "decoder");
    if (model->config.position_encoding)
        parameters_name_constant(set, (TensorInfo){position_names[side], 3, {MAX_POSITIONS, 1, width}});
}

void declare_output(Model *model)
{
    Parameters *set = &model->parameters;
    const int words = model->vocab_size[TARGET];
    if (model->config.share_decoder_embeddings) {
        model->output = (Projection){model->embeddings[TARGET], parameters_add(set, words, 1, USE_VALUES)};
        parameters_multiply(set, model->output.weight);
    } else {
        model->output = declare_projection(model, model->config.hidden_size, words, true);
    }
    name_projection(model, &model->output, 0, 1, "", "generator");
}

static float round_to_half(float value)
{
    const int exponent = fabsf(value) < 0x1p-14F ? -14 : ilogbf(value);
    return ldexpf(nearbyintf(ldexpf(value, 10 - exponent)), exponent - 10);
}

/* From doubles, as the stored table was, or some values would round the other way. */
static void fill_rounded_positions(float *table, int first, int count, int width)
{
    const int half = width / 2;
    for (int i = 0; i < half; i++) {
        const double period = pow(10000, (double)i / half);
        for (int row = 0; row < count; row++) {
            table[(size_t)row * width + i] = round_to_half((float)sin((first + row) / period));
            table[(size_t)row * width + half + i] = round_to_half((float)cos((first + row) / period));
        }
    }
}

void fill_positions(float *table, int first, int count, int width, PositionType type)
{
    if (type == POSITIONS_MARIAN_F16) {
        fill_rounded_positions(table, first, count, width);
        return;
    }
    const int half = width / 2;
    const bool interleaved = type == POSITIONS_INTERLEAVED;
    float *frequencies = mem_alloc(half, sizeof *frequencies);
    for (int i = 0; i < half; i++)
        frequencies[i] = expf((float)i * (float)(-log(10000) / (type == POSITIONS_CONCATENATED ? half - 1 : half)));
    for (int position = first; position < first + count; position++) {
        float *row = table + (size_t)(position - first) * width;
        for (int i = 0; i < half; i++)
            sincosf((float)position * frequencies[i], &row[interleaved ? 2 * i : i],
                    &row[interleaved ? 2 * i + 1 : half + i]);
    }
    free(frequencies);
}

/* In OpenNMT-py 1.2 the scaling and the dropout belong to the position encoding, and go when it goes. */
Tensor *embed(Pass *p, const Model *model, Side side, Tokens tokens)
{
    Parameter *table = model->embeddings[side];
    if (!model->config.position_encoding)
        return op_embed(p, table, tokens, 1, (Matrix){0}, 0);
    const float scale = model->config.unscaled_embeddings ? 1 : sqrtf((float)table->columns);
    return op_embed(p, table, tokens, scale, model->position_tables[side], model->dropout);
}

AttentionRanges ranges_by_sentence(Pass *p, const Layout *queries, const Layout *keys, bool causal)
{
    AttentionSegment *segments = pass_host(p, queries->sentences, sizeof *segments);
    for (int s = 0; s < queries->sentences; s++)
        segments[s] = (AttentionSegment){queries->offsets[s], queries->offsets[s + 1] - queries->offsets[s],
                                         keys->offsets[s], keys->offsets[s + 1] - keys->offsets[s]};
    return (AttentionRanges){pass_upload(p, segments, queries->sentences, sizeof *segments), queries->sentences,
                             keys->longest, causal};
}
