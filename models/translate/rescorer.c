#include "models/translate/rescorer.h"

void rescorer_clear(Rescorer *rescorer)
{
    rescorer->rows[SOURCE].count = rescorer->rows[TARGET].count = 0;
}

bool rescorer_encode(Rescorer *rescorer, const RescoreContext *context, Span text)
{
    buffer_truncate(&rescorer->text, 0);
    buffer_append(&rescorer->text, context->before);
    buffer_append(&rescorer->text, text);
    buffer_append(&rescorer->text, context->after);
    return codec_encode(rescorer->codec, TARGET, buffer_span(&rescorer->text), &rescorer->target, &(Error){0});
}

int rescorer_add(Rescorer *rescorer, const EncodedLine *source)
{
    packed_ids_add(&rescorer->rows[SOURCE], source);
    packed_ids_add(&rescorer->rows[TARGET], &rescorer->target);
    return rescorer->rows[TARGET].count - 1;
}

bool rescorer_score(Rescorer *rescorer, float *log_probs, Error *err)
{
    const Batch batch = {{packed_ids_view(&rescorer->rows[SOURCE]), packed_ids_view(&rescorer->rows[TARGET])}};
    return predictor_score(rescorer->predictor, &batch, log_probs, err);
}

void rescorer_free(Rescorer *rescorer)
{
    buffer_free(&rescorer->text);
    encoded_line_free(&rescorer->target);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        packed_ids_free(&rescorer->rows[side]);
}
