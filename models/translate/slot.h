/* A slot of the translator's batch takes one sentence through its attempts, of which there are at most two. In each,
 * the slot prepares the source, the translator runs the encoder and advances the slot's beam, and the slot renders the
 * results. The attempt with the fewest faults gives the sentence's hypotheses. */
#pragma once

#include "models/translate/pending.h"
#include "models/translate/render.h"
#include "models/translate/terms/term_constraints.h"

/* What all the slots of a translator share. */
typedef struct SlotContext {
    const TranslatorConfig *config;
    Predictor *predictor;
    const Codec *codec;
    Renderer renderer;
    Protection protection;
    RareWords *rare_words; /* or NULL */
    SearchRules rules;
    int32_t *prefix; /* the codec's, with which every target began in training */
    int prefix_length;
} SlotContext;

/* The config, the predictor and the codec must outlive it. */
void slot_context_init(SlotContext *context, const TranslatorConfig *config, Predictor *predictor, const Codec *codec,
                       InputKind input_kind);
void slot_context_free(SlotContext *context);

/* How the best hypothesis of an attempt turned out. */
typedef struct Outcome {
    int faults;
    unsigned fallbacks; /* a set of Fallback */
    bool looped, capped;
} Outcome;

typedef struct Slot {
    SlotContext *context;
    PendingSegment *pending;
    int sentence;
    Attempt attempt;
    /* What the model reads, and the user's target prefix: the segment's lines if the attempt reads them unchanged, and
     * otherwise those in `own`. */
    const EncodedLine *source, *forced;
    EncodedLine own[SIDE_COUNT];
    int32_t language; /* the token that the translation begins with, or NO_ID */
    TermConstraints constraints;
    Beam *beam;
    bool awaits_encoder; /* `source` is to be encoded, for slot_start_search */
    Outcome outcome;     /* of the best attempt so far */
} Slot;

/* The context must outlive it. */
Slot *slot_create(SlotContext *context);
void slot_free(Slot *slot);

/* Prepares the first attempt at a sentence. One that is only to be copied awaits no encoder, and has no search. */
void slot_assign(Slot *slot, PendingSegment *pending, int sentence);
/* `history` is the predictor's start for the slot's source. */
void slot_start_search(Slot *slot, History history);
/* For a slot whose beam is finished. If `is_last`, the segment has the sentence's result; otherwise a second attempt
 * is prepared. It may use the predictor, so call it only between the predictor's steps. */
bool slot_finish_attempt(Slot *slot, bool *is_last, Error *err);
