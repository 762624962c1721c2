#include "models/formats/marian/names.h"

#include "core/base/bytes.h"
#include "core/base/memory.h"

static const struct {
    const char *own, *theirs;
} renamings[] = {
    {"encoder.embeddings.make_embedding.emb_luts.0.weight", MARIAN_SOURCE_TABLE},
    {"decoder.embeddings.make_embedding.emb_luts.0.weight", MARIAN_TARGET_TABLE},
    {"encoder.embeddings.make_embedding.pe.pe", MARIAN_SOURCE_POSITIONS},
    {"decoder.embeddings.make_embedding.pe.pe", MARIAN_TARGET_POSITIONS},
    {"generator.weight", MARIAN_OUTPUT},
    {"generator.bias", MARIAN_OUTPUT_BIAS},
    {"encoder.transformer.", "model.encoder.layers."},
    {"decoder.transformer_layers.", "model.decoder.layers."},
    {"context_attn.", "encoder_attn."},
    {"linear_query.", "q_proj."},
    {"linear_keys.", "k_proj."},
    {"linear_values.", "v_proj."},
    {"final_linear.", "out_proj."},
    {"feed_forward.w_1.", "fc1."},
    {"feed_forward.w_2.", "fc2."},
    {"feed_forward.layer_norm.", "final_layer_norm."},
    {"layer_norm.", "self_attn_layer_norm."},
    {"layer_norm_1.", "self_attn_layer_norm."},
    {"layer_norm_2.", "encoder_attn_layer_norm."},
};

char *marian_name(const char *own_name)
{
    Buffer name = {0};
    for (const char *rest = own_name; *rest;) {
        size_t i = 0;
        while (i < COUNT_OF(renamings) && strncmp(rest, renamings[i].own, strlen(renamings[i].own)) != 0)
            i++;
        if (i < COUNT_OF(renamings)) {
            buffer_append(&name, span_of(renamings[i].theirs));
            rest += strlen(renamings[i].own);
        } else {
            buffer_append_byte(&name, *rest++);
        }
    }
    return name.data;
}
