/* Verifies a translation: looks for an attempt's requirements in the text that the model wrote. */
#pragma once

#include "models/translate/protection/attempt.h"

/* Something that the model wrote and no requirement asks for: a second copy of a mask, a placeholder, a number, or a
 * subword model's <unk>. */
typedef struct Stray {
    ByteRange range;
    bool is_number;
} Stray;

/* Zero it once, and reuse it. */
typedef struct Verifier {
    /* For each requirement: whether the text lacks it, and otherwise the range that its target is to replace. That is
     * empty for a number or a rare word that the model wrote correctly itself. */
    bool *is_missing;
    ByteRange *found;
    Stray *strays;
    int stray_count;
    Buffer is_taken; /* a byte for each of the text's: whether it belongs to any of these, or to a correct number */

    bool is_reordered; /* positional placeholders have changed places */
    bool has_unknown;  /* an <unk> is among the strays */
    int faults;        /* missing requirements that the model was given, and 1 for each of those two flags */

    WordForms forms;
    Requirements placeholders;
    Numbers numbers, source_numbers;
    size_t missing_capacity, found_capacity, stray_capacity;
} Verifier;

void verifier_scan(Verifier *verifier, const Attempt *attempt, Span text);
/* Whether the text has a requirement to place or a stray to judge, which takes a word alignment. */
bool verifier_needs_links(const Verifier *verifier, const Attempt *attempt);
/* Sets has_failed for each requirement, and wrote_unknown. */
void verifier_record(const Verifier *verifier, Attempt *attempt);
void verifier_free(Verifier *verifier);

static inline bool verifier_is_free(const Verifier *verifier, ByteRange range)
{
    return !memchr(verifier->is_taken.data + range.start, true, range.end - range.start);
}

static inline void verifier_take(Verifier *verifier, ByteRange range)
{
    memset(verifier->is_taken.data + range.start, true, range.end - range.start);
}
