#include "models/network/layers.h"

#include <math.h>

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
    const int width = model->spec.embedding_size[side];
    set->declaring = side == SOURCE ? COMPONENT_SOURCE_EMBEDDINGS : COMPONENT_TARGET_EMBEDDINGS;
    bool shared = side == TARGET && model->spec.share_embeddings;
    model->embeddings[side] =
        shared ? model->embeddings[SOURCE] : parameters_add(set, model->vocab_size[side], width, USE_VALUES);
    parameters_name(set, model->embeddings[side], 0, 1, 2, (Initial){INITIAL_NORMAL},
                    "%s.embeddings.make_embedding.emb_luts.0.weight", side == SOURCE ? "encoder" : "decoder");
    if (model->spec.position_encoding)
        parameters_name_positions(set, position_names[side], MAX_POSITIONS, width);
    set->declaring = side == SOURCE ? COMPONENT_ENCODER : COMPONENT_DECODER;
}

void declare_output(Model *model, bool bias)
{
    Parameters *set = &model->parameters;
    const int words = model->vocab_size[TARGET];
    set->declaring = COMPONENT_OUTPUT;
    if (model->spec.share_decoder_embeddings) {
        model->output =
            (Projection){model->embeddings[TARGET], bias ? parameters_add(set, words, 1, USE_VALUES) : NULL};
        parameters_multiply(set, model->output.weight);
    } else {
        model->output = declare_projection(model, model->spec.hidden_size, words, bias);
    }
    name_projection(model, &model->output, 0, 1, "", "generator");
}

/* In OpenNMT-py 1.2 the scaling and the dropout belong to the position encoding, and go when it goes. */
Tensor *embed(Pass *p, const Model *model, Side side, Tokens tokens)
{
    Parameter *table = model->embeddings[side];
    if (!model->spec.position_encoding)
        return op_embed(p, table, tokens, 1, (Matrix){0}, 0);
    const float scale = model->spec.unscaled_embeddings ? 1 : sqrtf((float)table->columns);
    return op_embed(p, table, tokens, scale, model->position_tables[side], model->dropout);
}
