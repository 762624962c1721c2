/* Writes the final form of a hypothesis: each requirement's target in its place, capitals if the source had them, and
 * marks and links that refer to the user's own sentence. */
#pragma once

#include "models/translate/protection/placement.h"

/* Zero it once, and reuse it. */
typedef struct Restorer {
    Placer placer;
    EditedText edited;
    EncodedLine sentence, shown; /* as the user wrote it and as the model read it, for their words */
    HypothesisStore result;
    Buffer scratch;
} Restorer;

/* In both, what the result points to lasts until the next call. With `align`, each of its words has a link. */

/* Fills in the draft's source. `verifier` is as for placer_place. Adds to the set of `fallbacks`. */
Hypothesis restorer_apply(Restorer *restorer, Draft *draft, Verifier *verifier, bool align, unsigned *fallbacks);
/* The sentence as its own translation. */
Hypothesis restorer_copy(Restorer *restorer, const Attempt *attempt, bool align);
void restorer_free(Restorer *restorer);
