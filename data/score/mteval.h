/* sacreBLEU's tokenizers and lower-casing. Each rewrites `text`, and uses the empty buffer `scratch` as work space. */
#pragma once

#include "core/base/bytes.h"

typedef struct CharacterRange {
    int32_t first, last;
} CharacterRange;

/* The ranges are in rising order. */
static inline bool character_is_in(int32_t c, const CharacterRange *ranges, size_t count)
{
    for (size_t i = 0; i < count && c >= ranges[i].first; i++)
        if (c <= ranges[i].last)
            return true;
    return false;
}

/* Lower case as sacreBLEU has it. */
void mteval_lower(Buffer *text, Buffer *scratch);
/* These put spaces around tokens: those of mteval-v13a, WMT's tokenizer; of sacreBLEU's zh, which also takes each
 * Chinese character for one; and of mteval-v14's international mode. */
void mteval_tokenize_13a(Buffer *text, Buffer *scratch);
void mteval_tokenize_zh(Buffer *text, Buffer *scratch);
void mteval_tokenize_intl(Buffer *text, Buffer *scratch);
