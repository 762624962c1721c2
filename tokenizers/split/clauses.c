#include "tokenizers/split/clauses.h"

#include "tokenizers/split/characters.h"
#include "tokenizers/split/word_lists.h"
#include "tokenizers/text.h"

#include <math.h>
#include <uchar.h>

/* The score of a break. It loses up to OFF_CENTRE by its distance from the middle. */
enum { BEFORE_ACCENT, IN_WORD = 5, AT_SPACE = 10, AT_CONJUNCTION = 14, AT_COMMA = 16, AT_DASH = 17, AT_COLON = 19 };
enum { OFF_CENTRE = 4 };

static bool attaches_to_the_left(int32_t code)
{
    return is_terminator(code) || is_clause_mark(code) || is_closing_bracket(code) || code == U'”' || code == '\'';
}

static int break_score(Span text, Character left, Character right, bool central)
{
    const bool spaced = left.end < right.start;
    const bool continues_syllable = right.code >= 0x1160 && right.code <= 0x11ff; /* of decomposed Hangul */
    if (!spaced && (is_accent(right.code) || continues_syllable))
        return BEFORE_ACCENT;
    if (attaches_to_the_left(right.code) || (spaced && cuts_inside_word(text, left.end, right.start)))
        return spaced ? IN_WORD + 1 : IN_WORD - 1;
    if (!spaced && !(is_unspaced(left.code) && is_unspaced(right.code)))
        return IN_WORD;
    if (!central)
        return spaced ? AT_SPACE : IN_WORD;
    const bool conjunction = spaced && word_is_in(letters_at(text, right.start), WORDS_CONJUNCTION);
    if (left.code == ';' || left.code == ':' || left.code == U'；' || left.code == U'：')
        return AT_COLON;
    if (is_clause_mark(left.code))
        return AT_COMMA + conjunction;
    if (is_dash(right.code) && character_at(text, right.end).code == ' ')
        return AT_DASH;
    if (conjunction || is_terminator(left.code) || is_closing_bracket(left.code))
        return is_terminator(left.code) && word_is_in(letters_before(text, left.start), WORDS_TITLE) ? AT_SPACE - 1
                                                                                                     : AT_CONJUNCTION;
    return spaced ? AT_SPACE : IN_WORD;
}

bool clause_cut(Span sentence, Span halves[2])
{
    double best = -INFINITY;
    Character left = character_at(sentence, 0);
    for (Character right; (right = visible_at(sentence, left.end)).start < sentence.size; left = right) {
        /* Punctuation near an end would cut off a stub, and could make the cutting of a long line quadratic. */
        const double distance = fabs(2.0 * (double)left.end / (double)sentence.size - 1);
        const double score = break_score(sentence, left, right, distance < 0.75) - OFF_CENTRE * distance;
        if (score > best) {
            best = score;
            halves[0] = text_strip(text_between(sentence, 0, left.end));
            halves[1] = text_strip(text_between(sentence, left.end, sentence.size));
        }
    }
    return best > -INFINITY;
}
