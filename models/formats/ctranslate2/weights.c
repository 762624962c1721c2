#include "models/formats/ctranslate2/weights.h"

#include "core/base/log.h"
#include "core/base/span.h"
#include "models/formats/checkpoint/checkpoint.h"

#include <math.h>

/* The converter ignores -norm_eps, so layer normalisation has this one. */
#define CTRANSLATE2_EPSILON 1e-5

static void list_ferry_options(const ModelSpec *spec, Buffer *list)
{
    ModelSpec usual = {0};
    fields_set_defaults(model_spec_fields, &usual);
    for (const Field *field = model_spec_fields; field->name; field++) {
        const long double value = member_get(field->member, spec);
        if (!field_applies(field, spec))
            continue;
        if (field->since && value != member_get(field->member, &usual))
            buffer_printf(list, ", -%s", field->name);
        else if (field->first_ferry_choice && value >= field->first_ferry_choice)
            buffer_printf(list, ", -%s %.*s", field->name, SPAN_ARGS(words_at(field->choices, (int)value)));
    }
}

/* Appends each thing that the converter refuses, after a comma and a space. */
static void list_unsupported(const ModelHeader *header, Buffer *list)
{
    const ModelSpec *spec = &header->spec;
    if (spec->decoder_type != DECODER_TRANSFORMER) {
        buffer_printf(list, ", an LSTM (-decoder_type rnn)");
        return;
    }
    list_ferry_options(spec, list);
    if (spec->position_encoding && spec->max_relative_positions)
        buffer_printf(list, ", both -position_encoding and -max_relative_positions");
    if (!spec->position_encoding && !spec->max_relative_positions && !spec->position_buckets)
        buffer_printf(list, ", neither -position_encoding nor -max_relative_positions");
    const int32_t start = codec_template(header->codec, TARGET).before;
    const SpecialIds target = codec_special_ids(header->codec, TARGET);
    if (template_size(codec_template(header->codec, SOURCE)) || (start != target.start && start != target.end))
        buffer_printf(list, ", the start and end tokens of a published model (-vocab_from)");
}

/* Multiplying the residual stream by k, and layer normalisation's epsilon by k squared, changes no output. */
typedef struct Rescaling {
    ModelFile *source;
    double k;
} Rescaling;

static double factor_of(const Rescaling *rescaling, const char *name)
{
    if (strstr(name, ".emb_luts.") || strstr(name, ".final_linear.") || strstr(name, ".w_2."))
        return rescaling->k;
    /* A tied output layer has grown with the embeddings, so its input shrinks. */
    const bool is_tied = rescaling->source->header.spec.share_decoder_embeddings;
    return is_tied && span_starts_with(span_of(name), "decoder.layer_norm.") ? 1 / rescaling->k : 1;
}

static bool read_rescaled(void *context, TensorPart part, const TensorInfo *tensor, float *values, Error *err)
{
    const Rescaling *rescaling = context;
    if (!model_file_read(rescaling->source, part, tensor->name, values, err))
        return false;
    const double factor = factor_of(rescaling, tensor->name);
    for (size_t i = 0, count = tensor_info_size(tensor); i < count; i++)
        values[i] = (float)(values[i] * factor);
    return true;
}

bool ctranslate2_write_weights(ModelFile *source, OutputFile *file, Error *err)
{
    ModelHeader header = source->header;
    ModelSpec *spec = &header.spec;
    header.has_training_state = false;
    spec->stack_dropout = false; /* only training has it, and the converter would refuse the file */
    Rescaling rescaling = {source, 1};
    AUTO(buffer_free) Buffer unsupported = {0};
    list_unsupported(&header, &unsupported);
    if (unsupported.size) {
        log_warning("CTranslate2 cannot convert this model, which has%s. The files are written for other uses.",
                    unsupported.data + 1);
    } else if (!spec->position_encoding) {
        /* Bare embeddings are small enough for the epsilon to matter. Sinusoids dwarf it, and cannot be rescaled. */
        rescaling.k = sqrt(CTRANSLATE2_EPSILON / spec->norm_epsilon);
        spec->norm_epsilon = CTRANSLATE2_EPSILON;
    } else if (spec->norm_epsilon > 2 * CTRANSLATE2_EPSILON) {
        log_warning("CTranslate2's converter ignores -norm_eps; set layer_norm_epsilon to %g in its config.json.",
                    spec->norm_epsilon);
    }
    return checkpoint_write_to(file, &header, read_rescaled, &rescaling, err);
}
