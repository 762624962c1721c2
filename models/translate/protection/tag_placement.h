/* Finds where the tags that were hidden from the model go in its translation. A start tag and its end tag are projected
 * as a span (../spans.h), as a document's are, and any other tag as a point.
 *
 * `places` has an offset in the translation for each requirement, of which only those of hidden tags are used. */
#pragma once

#include "models/translate/protection/attempt.h"
#include "models/translate/spans.h"

static inline bool is_hidden_tag(const Requirement *requirement)
{
    return requirement->kind == REQUIRED_TAG && requirement->treatment == TREAT_HIDDEN;
}

/* `pair` has the text that the model read in this attempt, and what it wrote. It may use the aligner, so call it only
 * between the predictor's steps. */
bool tags_project(Aligner *aligner, const Attempt *attempt, const SentencePair *pair, size_t *places, Error *err);

/* Tags at one place are written in the source's order. If they would then not nest as they did, this moves each to no
 * earlier than the one before it in the source. */
void tags_keep_nesting(const Requirements *list, size_t *places);
