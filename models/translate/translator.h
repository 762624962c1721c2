/* Raw text in, raw text out. Submitted lines are cut into parts, which wait for a slot, join the running ones between
 * steps, and leave as they finish. A part's result does not depend on the others. One thread at a time may use a
 * translator. */
#pragma once

#include "data/dataset/batcher.h"
#include "data/dictionary/post_editor.h"
#include "models/network/predictor.h"
#include "models/search/config.h"
#include "models/translate/hypothesis.h"
#include "models/translate/phrase_table.h"
#include "models/translate/sentences.h"
#include "tokenizers/encode.h"

/* What becomes of a user's sentences that the model cannot read. STOP copies them too, and refuses an input that
 * consists mostly of them. In the order of -on_unreadable's choices. */
typedef enum OnUnreadable { UNREADABLE_STOP, UNREADABLE_COPY, UNREADABLE_TRANSLATE } OnUnreadable;

/* Outside the search and the batch, zero is the setting that loses no text. */
typedef struct TranslatorConfig {
    SearchConfig search;
    int batch_size;    /* what may run at once; a part that is larger runs alone */
    int batch_unit;    /* BatchUnit. A part costs its source tokens and two more. */
    int split;         /* SplitMode */
    int on_unreadable; /* OnUnreadable */
    bool keep_loops;
    bool replace_unknown;
    bool align;                   /* every hypothesis gets links, and not only one that has a copy */
    const PhraseTable *phrases;   /* NULL, or applied to the words that replace_unknown copies */
    const Dictionary *dictionary; /* NULL, or applied to each finished translation */
    PostEditConfig editor;
} TranslatorConfig;

typedef struct Segment {
    Span text;
    Span target;                     /* for the two uses below */
    bool score_target, force_target; /* the whole line is scored */
    uint64_t number;                 /* with the seed, decides what sampling draws */
    bool verbatim;                   /* the source, which may then be any bytes, comes back as every hypothesis */
    bool from_user;    /* on_unreadable applies, and a model with several target languages needs a language tag */
    bool keep_margins; /* as in SplitRules */
    int n_best;        /* if not 0, in place of the config's */
} Segment;

/* A blank source scores 0. A split line scores the sum of its parts. */
typedef struct Translation {
    const EncodedLine *source;
    const Hypothesis *hypotheses; /* best first */
    int count;                    /* n_best */
    Hypothesis gold;              /* with score_target: the target as the model reads it, and its log-probability */
    bool looped;                  /* a loop was cut out of the best hypothesis */
    bool capped; /* it, or a part of it, has no loop and yet ran to the length limit. Neither with keep_loops. */
    bool copied; /* it has a sentence of the source that the model cannot read */
    Readability readability;
} Translation;

typedef struct Translator Translator;
typedef struct PendingSegment PendingSegment;

/* The config has passed search_config_check. The predictor, the codec, the phrases and the dictionary must outlive the
 * translator. */
Translator *translator_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec);
/* Cancels what is left. */
void translator_free(Translator *translator);

const TranslatorConfig *translator_config(const Translator *translator);
/* `input` is the sum over the translations of one file or request. Fails if on_unreadable says to refuse it. */
bool translator_check_input(const Translator *translator, Readability input, Error *err);

/* Whether fewer parts wait than could be put to use. A caller with plenty submits until this is false. */
bool translator_has_room(const Translator *translator);
/* Copies the text. Fails for a line that is too long and has to stay whole, for a wrong or missing language tag, and
 * for an n_best above the beam size. The caller adds the place to the message. */
PendingSegment *translator_submit(Translator *translator, const Segment *segment, Error *err);
/* Lets waiting parts join, and adds a token to every running one. After a failure, every job is still there. */
bool translator_step(Translator *translator, Error *err);
typedef struct SegmentProgress {
    int sentences, started, finished;
} SegmentProgress;

SegmentProgress translator_progress(const PendingSegment *pending);
/* NULL until the job is finished. Then it ends the job, and the result lasts until the next submit. */
const Translation *translator_collect(Translator *translator, PendingSegment *pending);
/* Ends a job that is waiting, running or finished. */
void translator_cancel(Translator *translator, PendingSegment *pending);
