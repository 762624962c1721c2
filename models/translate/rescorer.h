/* Has the model score variants of one translation, which differ in what stands at one place. */
#pragma once

#include "models/network/predictor.h"
#include "models/translate/packed_ids.h"

/* Set the first two members, and zero the rest. */
typedef struct Rescorer {
    Predictor *predictor;
    const Codec *codec;
    EncodedLine target; /* the variant that was encoded last */
    PackedIds rows[SIDE_COUNT];
    Buffer text;
} Rescorer;

/* The source, and the translation on both sides of the place. */
typedef struct RescoreContext {
    const EncodedLine *source;
    Span before, after;
} RescoreContext;

/* Drops all rows. */
void rescorer_clear(Rescorer *rescorer);
/* Encodes the translation with `text` in the place. Returns false if the codec refuses it. */
bool rescorer_encode(Rescorer *rescorer, const RescoreContext *context, Span text);
/* Adds `target` as a row, and returns its index. */
int rescorer_add(Rescorer *rescorer, const EncodedLine *source);
/* Writes each row's log-probability. Call it only between the predictor's steps. */
bool rescorer_score(Rescorer *rescorer, float *log_probs, Error *err);
void rescorer_free(Rescorer *rescorer);
