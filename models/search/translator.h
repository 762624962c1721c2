/* Raw text in, raw text out. Submitted lines are cut into parts, which wait for a slot, join the running ones between
 * steps, and leave as they finish. A part's result does not depend on the others. One thread at a time may use a
 * translator. */
#pragma once

#include "data/batcher.h"
#include "data/codec.h"
#include "data/dictionary/gloss.h"
#include "models/predictor.h"
#include "models/search/config.h"
#include "models/search/hypothesis.h"
#include "models/search/parts.h"
#include "models/search/phrase_table.h"

typedef struct TranslatorConfig {
    SearchConfig search;
    int batch_size; /* what may run at once; a part that is larger runs alone */
    int batch_unit; /* BatchUnit. A part costs its source tokens and two more. */
    int split;      /* SplitMode */
    bool cut_loops;
    bool replace_unknown;
    bool align;                   /* every hypothesis gets links, and not only one that has a copy */
    const PhraseTable *phrases;   /* NULL, or applied to the words that replace_unknown copies */
    const Dictionary *dictionary; /* NULL, or applied to each finished translation */
    GlossConfig gloss;
} TranslatorConfig;

typedef struct Request {
    Span source;
    Span target;                     /* for the two uses below */
    bool score_target, force_target; /* the whole line is scored. One with a forced beginning is not split. */
    uint64_t number;                 /* with the seed, decides what sampling draws */
    bool verbatim;                   /* the source, which may then be any bytes, comes back as every hypothesis */
} Request;

/* A blank source gives empty hypotheses, and scores of 0. A split line scores the sum of its parts. */
typedef struct Translation {
    const EncodedLine *source;
    const Hypothesis *hypotheses; /* best first */
    int count;                    /* always n_best */
    Hypothesis gold;              /* with score_target: the target as the model reads it, and its log-probability */
    bool looped;                  /* a loop was cut out of the best hypothesis */
    bool capped; /* it, or a part of it, has no loop and yet ran to the length limit. Both need cut_loops. */
} Translation;

typedef struct Translator Translator;
typedef struct Job Job;

/* The config has passed search_config_check. The predictor, the codec, the phrases and the dictionary must outlive the
 * translator. */
Translator *translator_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec);
/* Cancels what is left. */
void translator_free(Translator *translator);

/* Whether fewer parts wait than could be put to use. A caller with plenty submits until this is false. */
bool translator_has_room(const Translator *translator);
/* Copies the text. Fails for a line that is too long and has to stay whole, and the caller adds the place to the
 * message. */
Job *translator_submit(Translator *translator, const Request *request, Error *err);
/* Lets waiting parts join, and adds a token to every running one. After a failure, every job is still there. */
bool translator_step(Translator *translator, Error *err);
typedef struct JobProgress {
    int parts, started, finished;
} JobProgress;

JobProgress job_progress(const Job *job);
/* NULL until the job is finished. Then it ends the job, and the result lasts until the next submit. */
const Translation *translator_collect(Translator *translator, Job *job);
/* Ends a job that is waiting, running or finished. */
void translator_cancel(Translator *translator, Job *job);
