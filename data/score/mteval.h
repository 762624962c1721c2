/* The text rules of scoring. Each rewrites `text`, and uses the empty buffer `spare` for room. */
#pragma once

#include "core/bytes.h"

/* Lower case as sacreBLEU has it. */
void mteval_lower(Buffer *text, Buffer *spare);
/* Puts spaces around the tokens of mteval-v13a, WMT's tokenizer. */
void mteval_tokenize(Buffer *text, Buffer *spare);
