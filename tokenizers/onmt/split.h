/* Cuts a word as pyonmttok does: into segments by the classes of its characters, then into subwords, and marks how they
 * join. Pieces are written as in tokenizers/tokenizer.h. */
#pragma once

#include "tokenizers/onmt/options.h"

/* Appends the pieces of a segment, as the options' subword model writes them. */
typedef void SplitSegment(const void *context, Span segment, Buffer *pieces);

/* `text` is one word. The result is that of a word in the middle of a line. */
void onmt_split(const OnmtOptions *options, Span text, SplitSegment *split_segment, const void *context,
                Buffer *pieces);
/* Turns the pieces from `start` on into those of the first word of a line, which may have no spacer. */
void onmt_begin_line(const OnmtOptions *options, Buffer *pieces, size_t start);
