/* Reads the marks on pyonmttok's tokens: where words end, and the text that the tokens spell. */
#pragma once

#include "tokenizers/onmt/options.h"

/* Appends the text, with spaces between its words. */
void onmt_join(const OnmtOptions *options, const Span *tokens, int count, Buffer *text);

/* These are as in tokenizers/tokenizer.h. */
bool onmt_marks(const OnmtOptions *options, Span token);
bool onmt_opens_word(const OnmtOptions *options, Span token);
bool onmt_separates(const OnmtOptions *options, Span before, Span after);
bool onmt_next_word(const OnmtOptions *options, Span *text, Span *tokens);
