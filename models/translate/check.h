/* Looks for an attempt's requirements in the text that the model wrote. */
#pragma once

#include "models/translate/attempt.h"

/* Something that the model wrote and no requirement asks for: a second copy of a mask, a placeholder, a number, or a
 * subword model's <unk>. */
typedef struct Stray {
    ByteRange range;
    bool is_number;
} Stray;

/* Zero it once, and reuse it. */
typedef struct Check {
    /* For each requirement: whether the text lacks it, and otherwise the range that its target is to replace. That is
     * empty for a number or a rare word that the model wrote correctly itself. */
    bool *is_missing;
    ByteRange *found;
    Stray *strays;
    int stray_count;
    Buffer is_taken; /* a byte for each of the text's: whether it belongs to any of these, or to a correct number */

    bool is_reordered; /* positional placeholders have changed places */
    bool has_unknown;  /* an <unk> is among the strays */
    int faults;        /* 0 if that is false, and every requirement that the model was given is there, in order */

    WordForms forms;
    Requirements placeholders;
    Numbers numbers, source_numbers;
    size_t missing_capacity, found_capacity, stray_capacity;
} Check;

void check_translation(Check *check, const Attempt *attempt, Span text);
/* Whether the text has a requirement to place or a stray to judge, which takes a word alignment. */
bool check_needs_links(const Check *check, const Attempt *attempt);
/* Sets has_failed for each requirement, and wrote_unknown. */
void check_record(const Check *check, Attempt *attempt);
void check_free(Check *check);

static inline bool check_is_free(const Check *check, ByteRange range)
{
    return !memchr(check->is_taken.data + range.start, true, range.end - range.start);
}

static inline void check_take(Check *check, ByteRange range)
{
    memset(check->is_taken.data + range.start, true, range.end - range.start);
}
