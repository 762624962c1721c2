#include "data/cleaning/noise.h"

#include "core/base/span.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

enum { NEIGHBOURS = 4 };

static bool chance(Random *random, float probability)
{
    return random_unit(random) < probability;
}

/* Real misalignments often take a neighbour, which is on the same subject. */
static const TextPair *other_pair(const TextPair *pairs, int count, int index, Random *random)
{
    const int reach = chance(random, 0.3F) ? MIN(NEIGHBOURS, count - 1) : count - 1;
    return &pairs[(index + 1 + random_below(random, reach)) % count];
}

static size_t character_start(Span text, size_t at)
{
    while (at && text_is_continuation(text.data[at]))
        at--;
    return at;
}

/* Keeps a tenth to three quarters, nearly always of the beginning, and often up to a space. */
static Span cut_short(Span text, Random *random)
{
    size_t at = character_start(text, (size_t)((float)text.size * (0.1F + 0.65F * random_unit(random))));
    const char *space = memrchr(text.data, ' ', at);
    at = space && chance(random, 0.6F) ? (size_t)(space - text.data) : at;
    return chance(random, 0.1F) ? span_after(text, at) : (Span){text.data, at};
}

static Span join(Span first, Span second, Buffer *scratch)
{
    buffer_printf(scratch, "%.*s %.*s", SPAN_ARGS(first), SPAN_ARGS(second));
    return buffer_span(scratch);
}

static bool is_letter(Span text)
{
    const utf8proc_category_t category = utf8proc_category(text_next_character(&text));
    return category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LO;
}

/* Stands in for a third language: some of the letters are replaced by letters of `alphabet`. */
static Span garble(Span text, Span alphabet, Random *random, Buffer *scratch)
{
    const float rate = 0.2F + 0.6F * random_unit(random);
    while (text.size) {
        const Span own = text_next_character_bytes(&text);
        Span other = span_after(alphabet, character_start(alphabet, random_below(random, alphabet.size)));
        const bool replaced = is_letter(own) && is_letter(other) && chance(random, rate);
        buffer_append(scratch, replaced ? text_next_character_bytes(&other) : own);
    }
    return buffer_span(scratch);
}

TextPair noise_spoil(const TextPair *pairs, int count, int index, Verdict kind, Random *random, Buffer *scratch)
{
    buffer_truncate(scratch, 0);
    TextPair pair = pairs[index];
    const Side side = chance(random, 0.5F) ? SOURCE : TARGET;
    const TextPair *other = other_pair(pairs, count, index, random);
    Span *text = &pair.side[side];
    switch (kind) {
    case VERDICT_SWAPPED:
        return (TextPair){{pair.side[TARGET], pair.side[SOURCE]}};
    case VERDICT_OTHER_LANGUAGE:
        *text = (chance(random, 0.5F) ? other : &pair)->side[chance(random, 0.3F) ? !side : side];
        if (text->data != other->side[!side].data)
            *text = garble(*text, other->side[chance(random, 0.3F) ? !side : side], random, scratch);
        break;
    case VERDICT_TRUNCATED:
        *text = cut_short(*text, random);
        break;
    case VERDICT_MERGED:
        *text =
            chance(random, 0.75F) ? join(*text, other->side[side], scratch) : join(other->side[side], *text, scratch);
        break;
    default:
        *text = other->side[side];
    }
    return pair;
}
