/* Writes the final form of a hypothesis: each requirement's target in its place, capitals if the source had them, and
 * marks and links that refer to the user's own sentence. */
#pragma once

#include "models/translate/placement.h"

/* Zero it once, and reuse it. */
typedef struct Repairer {
    Placer placer;
    Rewriter rewriter;
    EncodedLine sentence, shown; /* as the user wrote it and as the model read it, for their words */
    HypothesisStore result;
    Buffer scratch;
} Repairer;

/* In both, what the result points to lasts until the next call. With `align`, each of its words has a link. */

/* Fills in the draft's source. `check` is of the draft, and is used up. Adds to the set of `fallbacks`. */
Hypothesis repair(Repairer *repairer, Draft *draft, Check *check, bool align, unsigned *fallbacks);
/* The sentence as its own translation. */
Hypothesis repair_copy(Repairer *repairer, const Attempt *attempt, bool align);
void repairer_free(Repairer *repairer);
