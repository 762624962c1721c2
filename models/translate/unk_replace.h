/* Unknown-word replacement (-replace_unk): writes a translation with the aligned source word in place of each <unk>,
 * and links every word to the source word that it came from. aligner.h finds the alignment. */
#pragma once

#include "models/translate/aligner.h"
#include "models/translate/hypothesis.h"
#include "models/translate/phrase_table.h"
#include "tokenizers/encode.h"

typedef struct UnkReplacer UnkReplacer;

/* A copied word is replaced by its entry in `phrases`, which may be NULL. All three must outlive the replacer. */
UnkReplacer *unk_replacer_create(Predictor *predictor, const Codec *codec, const PhraseTable *phrases);
void unk_replacer_free(UnkReplacer *replacer);

/* These set the text of `hypothesis`, a mark for each copied word, and a link for each word; all last until the next
 * call. A literal <unk> in the source is copied as nothing. Call them only between the predictor's steps. */

/* For the model's own ids. Where it has spelled some of the source word around an <unk>, those pieces are dropped.
 * Without `copy`, there are only links. */
bool unk_replacer_decode(UnkReplacer *replacer, const EncodedLine *source, const int32_t *ids, int count, bool copy,
                         Hypothesis *hypothesis, Error *err);
/* For another system's line, in which an <unk> may touch other text. Every other byte is kept. A line without one is
 * not aligned, and has no links. */
bool unk_replacer_replace_line(UnkReplacer *replacer, const EncodedLine *source, Span line, Hypothesis *hypothesis,
                               Error *err);
/* For each id of the last call. */
const Alignment *unk_replacer_alignments(const UnkReplacer *replacer);
