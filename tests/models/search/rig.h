/* A translator over the scripted predictor. */
#pragma once

#include "core/base/random.h"
#include "models/translate/translator.h"
#include "tests/models/search/reference.h"
#include "tests/support/support.h"

/* Set `script` and `config`, then open it. */
typedef struct Rig {
    Script script;
    TranslatorConfig config;
    Codec *codec; /* rig_open makes one if it is NULL */
    LoadedModel model;
    Translator *translator;
} Rig;

/* Beam 4, in batches of 8 sentences, over 12 tokens. Lines stay whole, and loops stay. */
Rig rig_default(void);
void rig_open(Rig *rig);
/* Also checks that every history was released. */
void rig_close(Rig *rig);

PendingSegment *rig_submit(Rig *rig, const Segment *segment);
void rig_step(Rig *rig);
/* Steps until the segment is finished. */
const Translation *rig_wait(Rig *rig, PendingSegment *pending);
const Translation *rig_translate(Rig *rig, const char *source);

/* Of letters. */
Sequence random_sequence(Random *random, int length, int vocab_size);
/* The text lasts until the fourth call after this one. */
Span sequence_text(const Rig *rig, const Sequence *sequence);
Sequence sequence_of(const Rig *rig, Span text);

#define expect_text(actual, expected)                                                                                  \
    expect(span_equal(actual, expected), "\"%.*s\" is not \"%.*s\"", SPAN_ARGS(actual), SPAN_ARGS(expected))
