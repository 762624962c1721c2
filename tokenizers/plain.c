#include "tokenizers/plain.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

#include <uchar.h>
#include <utf8proc.h>

enum { SOFT_HYPHEN = 0xad, ZERO_WIDTH_SPACE = 0x200b, ZWNJ = 0x200c, ZWJ = 0x200d, MAX_PARTS = 4 };

bool is_southeast_asian(int32_t c)
{
    return (c >= 0xe00 && c <= 0xeff) || (c >= 0x1000 && c <= 0x109f) || (c >= 0x1780 && c <= 0x17ff);
}

static bool is_dropped(int32_t c, int32_t previous)
{
    return c == SOFT_HYPHEN || (c == ZERO_WIDTH_SPACE && !is_southeast_asian(previous)) || c == 0x200e || c == 0x200f ||
           (c >= 0x202a && c <= 0x202e) || (c >= 0x2060 && c <= 0x206f);
}

/* Whether a character that starts with the byte `lead` may be one to drop. */
static bool may_drop(Span text, int lead)
{
    const char *end = text.data + text.size;
    for (Span rest = text; rest.size && (rest.data = memchr(rest.data, lead, rest.size));) {
        rest.size = end - rest.data;
        if (is_dropped(text_next_character(&rest), 0))
            return true;
    }
    return false;
}

Span plain_visible_text(Span text, Buffer *scratch)
{
    if (!may_drop(text, 0xc2) && !may_drop(text, 0xe2))
        return text;
    buffer_truncate(scratch, 0);
    const char *kept = text.data;
    for (int32_t previous = 0; text.size;) {
        const char *start = text.data;
        const int32_t c = text_next_character(&text);
        if (is_dropped(c, previous)) {
            buffer_append(scratch, (Span){kept, start - kept});
            kept = text.data;
        }
        previous = c;
    }
    buffer_append(scratch, (Span){kept, text.data - kept});
    return buffer_span(scratch);
}

static const char *plain_punctuation(int32_t c)
{
    static const struct {
        const char32_t *characters;
        const char *plain;
    } forms[] = {
        {U"“”„‟«»″〝〞「」『』《》", "\""},
        {U"‘’‚‛‹›′´`ʼʻ", "'"},
        {U"‐‑‒–−⁃", "-"},
        {U"—―⸺⸻", " - "},
        {U"。｡۔", "."},
        {U"、､،", ","},
        {U"؟", "?"},
        {U"؛", ";"},
        {U"∶", ":"},
        {U"⁄∕", "/"},
        {U"【〔", "["},
        {U"】〕", "]"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        for (const char32_t *listed = forms[i].characters; *listed; listed++)
            if (*listed == (char32_t)c)
                return forms[i].plain;
    return NULL;
}

/* Superscripts, subscripts and fractions are left alone: 10² is not 102, and 1½ is not 11/2. */
static bool append_compatible(Buffer *plain, int32_t c)
{
    const int type = utf8proc_get_property(c)->decomp_type;
    if (!type || type == UTF8PROC_DECOMP_TYPE_SUPER || type == UTF8PROC_DECOMP_TYPE_SUB ||
        type == UTF8PROC_DECOMP_TYPE_FRACTION || type == UTF8PROC_DECOMP_TYPE_SQUARE)
        return false;
    int32_t parts[MAX_PARTS + 1];
    const ptrdiff_t count = utf8proc_decompose_char(c, parts, MAX_PARTS, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL);
    if (count < 1 || count > MAX_PARTS || parts[0] == ' ')
        return false;
    buffer_append(plain, (Span){(const char *)parts, utf8proc_reencode(parts, count, 0)});
    return true;
}

bool plain_append(Buffer *plain, int32_t character)
{
    const utf8proc_property_t *property = utf8proc_get_property(character);
    if (property->ignorable || property->category == UTF8PROC_CATEGORY_CC)
        return character != ZWNJ && character != ZWJ;
    const char *punctuation = plain_punctuation(character);
    if (punctuation)
        buffer_append(plain, span_of(punctuation));
    return punctuation || append_compatible(plain, character);
}
