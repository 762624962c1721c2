#include "tokenizers/onmt/join.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

typedef struct Token {
    Span text; /* without its marks */
    bool join_left, join_right;
} Token;

static bool is_unknown(Span token)
{
    return span_equal(token, span_of("<unk>"));
}

static bool is_case_markup(Span token)
{
    return span_starts_with(token, PLACEHOLDER_OPEN) && words_contain(CASE_MARKUP_TOKENS, token);
}

/* <unk> has lost its spacer, if it had one. It is taken for the start of a word. */
static Token parse(const OnmtOptions *options, Span text)
{
    Token token = {text};
    if (options->flags[ONMT_SPACER_ANNOTATE]) {
        token.join_left = !span_drop_prefix(&token.text, ONMT_SPACER) && !is_unknown(text);
    } else {
        token.join_right = span_drop_suffix(&token.text, options->joiner);
        token.join_left = !token.text.size || span_drop_prefix(&token.text, options->joiner);
    }
    return token;
}

/* Makes capitals of the first character, or of all. */
static void append_capitals(Buffer *text, Span token, bool all)
{
    enum { SHARP_S = 0xdf }; /* whose capital pyonmttok does not use */
    for (bool raises = true; token.size; raises = all) {
        const int32_t character = text_next_character(&token);
        text_append_character(text, raises && character != SHARP_S ? utf8proc_toupper(character) : character);
    }
}

void onmt_join(const OnmtOptions *options, const Span *tokens, int count, Buffer *text)
{
    AUTO(buffer_free) Buffer bytes = {0};
    bool joined = true, in_capitals = false, capital = false;
    for (int i = 0; i < count; i++) {
        if (is_case_markup(tokens[i])) {
            capital = span_equal(tokens[i], span_of(CASE_MODIFIER));
            in_capitals = capital ? in_capitals : span_equal(tokens[i], span_of(CASE_REGION_BEGIN));
            continue;
        }
        const Token token = parse(options, tokens[i]);
        if (!joined && !token.join_left)
            buffer_append_byte(&bytes, ' ');
        joined = token.join_right;
        const Span own = token.text;
        if (options->subwords == ONMT_SENTENCEPIECE && is_byte_piece(own))
            buffer_append_byte(&bytes, byte_piece_value(own));
        else if (!(in_capitals || capital) || is_unknown(own) || span_starts_with(own, PLACEHOLDER_OPEN) ||
                 text_valid_prefix(own) < own.size)
            buffer_append(&bytes, own);
        else
            append_capitals(&bytes, own, !capital);
        capital &= !own.size; /* it passes over a lone joiner or spacer */
    }
    text_append_valid(text, buffer_span(&bytes)); /* bytes that a model wrote need not spell a character */
}

bool onmt_marks(const OnmtOptions *options, Span token)
{
    return is_case_markup(token) || parse(options, token).text.size < token.size;
}

bool onmt_opens_word(const OnmtOptions *options, Span token)
{
    return is_case_markup(token) ? !span_equal(token, span_of(CASE_REGION_END))
                                 : options->flags[ONMT_SPACER_ANNOTATE] && span_equal(token, span_of(ONMT_SPACER));
}

bool onmt_separates(const OnmtOptions *options, Span before, Span after)
{
    if (onmt_opens_word(options, before) || parse(options, before).join_right)
        return false;
    return is_case_markup(after) ? onmt_opens_word(options, after) : !parse(options, after).join_left;
}

/* Case markup has no joiners or spacers, so the tokens beside it decide. What opens a case goes with what follows. */
bool onmt_next_word(const OnmtOptions *options, Span *text, Span *tokens)
{
    Span rest = *text, next;
    if (!text_next_word(&rest, &next))
        return false;
    const char *start = next.data;
    bool joined = true;
    do {
        if (!is_case_markup(next)) {
            const Token token = parse(options, next);
            if (!joined && !token.join_left)
                break;
            joined = token.join_right || onmt_opens_word(options, next);
        } else if (!joined && onmt_opens_word(options, next)) {
            continue;
        }
        *text = rest;
    } while (text_next_word(&rest, &next));
    *tokens = text_strip((Span){start, text->data - start});
    return true;
}
