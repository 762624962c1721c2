/* The translator: segments in, text out, with continuous batching. A segment is split into sentences, which wait for a
 * slot in the batch, start between two steps, and leave as they finish. A sentence's result does not depend on the
 * others. One thread at a time may use a translator. Most callers drive it through scheduler.h. */
#pragma once

#include "models/translate/config.h"
#include "models/translate/segment.h"
#include "models/translate/sentences.h"

typedef struct Translator Translator;
typedef struct PendingSegment PendingSegment;

/* `given` has passed search_config_check. The model, and what the config points to, must outlive the translator. */
Translator *translator_create(const TranslatorConfig *given, LoadedModel *model);
/* Cancels what is left. */
void translator_free(Translator *translator);

/* With its defaults filled in. */
const TranslatorConfig *translator_config(const Translator *translator);
/* Fails if a user's segment without languages of its own would be refused for the config's. */
bool translator_check_languages(const Translator *translator, Error *err);
/* An input is judged at its end, since a book may begin with foreign text. A long or endless one is also judged
 * whenever it has this many unreadable characters. */
enum { MOST_UNREADABLE = 100000 };
/* `input` is the sum over the translations of one file or request. Fails if on_unreadable says to refuse it. */
bool translator_check_input(const Translator *translator, Readability input, Error *err);

/* Whether less than a batch of sentences is waiting. */
bool translator_has_room(const Translator *translator);
/* Copies the segment. Fails for a text that is too long and has to stay whole, a wrong or missing language, a span
 * outside the text, and an n_best above the beam size. The caller adds the place to the message. */
PendingSegment *translator_submit(Translator *translator, const Segment *segment, Error *err);
/* Starts waiting sentences, and adds a token to every running one. After a failure, every segment is still there. */
bool translator_step(Translator *translator, Error *err);
/* NULL until the segment is finished. Then it releases the segment, and the result lasts until the next submit. */
const Translation *translator_collect(Translator *translator, PendingSegment *pending);
/* Releases a segment that is waiting, running or finished. */
void translator_cancel(Translator *translator, PendingSegment *pending);

typedef struct SegmentProgress {
    int sentences, started, finished;
} SegmentProgress;

SegmentProgress translator_progress(const PendingSegment *pending);
