#include "tokenizers/split/sentences.h"

#include "core/base/memory.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/word_lists.h"
#include "tokenizers/text.h"

#include <uchar.h>

enum { MAX_OPENING_MARKS = 8, MAX_ORDINAL_DIGITS = 3, MAX_NOTE_BYTES = 24, SHORTEST_PLAIN_WORD = 3 };

/* Stops, with the quotes, brackets and footnote marks that follow them. */
typedef struct Ending {
    size_t start, end;
    int dots;    /* an ellipsis counts three */
    bool strong; /* it has a stop of another kind */
    bool wide;   /* one that needs no space after it */
    bool quoted, bracketed;
} Ending;

/* What follows an ending. */
typedef struct Opening {
    Character mark;   /* the first that is visible */
    Character letter; /* or digit */
    Span word;
} Opening;

Sentencer sentencer_start(Span line)
{
    Sentencer sentencer = {line};
    for (Character next = character_at(line, 0); next.start < line.size; next = character_at(line, next.end)) {
        sentencer.cased |= is_capital(next.code);
        if (is_alphanumeric(next.code))
            sentencer.last_letter = next.start;
    }
    return sentencer;
}

static bool closes_open_quote(const Sentencer *sentencer, int32_t code)
{
    static const char32_t pairs[][3] = {U"\"\"", U"''", U"„“", U"„”", U"“”", U"«»", U"»«", U"‹›", U"›‹"};
    for (size_t i = 0; i < COUNT_OF(pairs) && sentencer->open_count > 0; i++)
        if (pairs[i][0] == (char32_t)sentencer->open_quotes[sentencer->open_count - 1] && pairs[i][1] == (char32_t)code)
            return true;
    return false;
}

static bool has_space_before(Span line, Character character)
{
    return character_before(line, character.start).code == ' ';
}

static bool has_space_after(Span line, Character character)
{
    return character_at(line, character.end).code == ' ';
}

/* Spacing tells which way a quote faces. Where it is the same on both sides, the quotes so far do. */
static bool is_closing_quote(const Sentencer *sentencer, Character quote)
{
    const bool before = has_space_before(sentencer->line, quote), after = has_space_after(sentencer->line, quote);
    if (before != after)
        return after;
    /* A straight quote just before another closes, even one that an earlier line opened. */
    const bool straight = quote.code == '"' || (quote.code == '\'' && !before);
    return closes_open_quote(sentencer, quote.code) || quote.code == U'”' || quote.code == U'’' ||
           (straight && visible_at(sentencer->line, quote.end).code == '"');
}

static void note_quote(Sentencer *sentencer, Character quote)
{
    const bool may_be_apostrophe =
        quote.code == U'‘' || quote.code == U'’' || quote.code == U'‚' ||
        (quote.code == '\'' && !(has_space_before(sentencer->line, quote) && has_space_after(sentencer->line, quote)));
    if (may_be_apostrophe)
        return;
    if (is_closing_quote(sentencer, quote))
        sentencer->open_count -= closes_open_quote(sentencer, quote.code);
    else if (sentencer->open_count < MAX_OPEN_QUOTES)
        sentencer->open_quotes[sentencer->open_count++] = quote.code;
}

/* As in "No. ...And then", where the dots belong to what follows. */
static bool leads_a_word(Span line, Character stop)
{
    if (!has_space_before(line, stop))
        return false;
    for (int count = 0; count < 3 && (stop.code == '.' || stop.code == U'…'); count++)
        stop = character_at(line, stop.end);
    return is_alphanumeric(stop.code);
}

/* Greek's question mark is usually typed as a semicolon, and Armenian's full stop as a colon. */
static bool is_stop_here(Span line, Character mark)
{
    if (mark.code != ';' && mark.code != ':')
        return is_stop(mark.code);
    const char32_t last = visible_before(line, mark.start).code;
    return mark.code == ';' ? (last >= U'Ά' && last <= U'ώ') || (last >= U'ἀ' && last <= U'ῼ')
                            : last >= U'Ա' && last <= U'և';
}

/* Latin and Greek marks have other uses inside a word. Those of other scripts end a sentence wherever they stand. */
static bool needs_no_space(char32_t stop)
{
    return stop >= U'։' && !(stop >= U'…' && stop <= U'⁉');
}

/* Whether a word is unlikely to be an abbreviation or a part of a name. */
static bool is_plain_word(Span line, Span word)
{
    int letters = 0;
    for (Character next = character_at(word, 0); next.start < word.size; next = character_at(word, next.end), letters++)
        if (!is_small(next.code) && !is_accent(next.code))
            return false;
    return letters >= SHORTEST_PLAIN_WORD && character_before(line, word.data - line.data).code == ' ' &&
           !word_is_in(word, WORDS_BEFORE_NUMBER) && !word_is_in(word, WORDS_ABBREVIATION);
}

/* The end of the footnote mark or closing tag that begins with `first` and touches an ending, or 0. */
static size_t note_end(Span line, const Ending *ending, Character first)
{
    if (first.start > ending->end)
        return 0;
    if (is_note_mark(first.code))
        return first.end;
    if (is_digit(first.code)) {
        const Span number = letters_at(line, first.start);
        const size_t end = first.start + number.size;
        const bool is_note = number.size <= 2 && character_at(line, end).code == ' ' && !ending->wide &&
                             is_plain_word(line, letters_before(line, ending->start));
        return is_note ? end : 0;
    }
    const int32_t second = character_at(line, first.end).code;
    const int32_t closer = first.code == '[' && (!ending->wide || is_digit(second)) ? ']'
                           : first.code == '<' && second == '/'                     ? '>'
                                                                                    : 0;
    for (Character next = first; closer && next.end < MIN(line.size, first.start + MAX_NOTE_BYTES);) {
        next = character_at(line, next.end);
        if (next.code == closer)
            return next.end;
    }
    return 0;
}

static Ending take_ending(Sentencer *sentencer, Character next)
{
    const Span line = sentencer->line;
    Ending ending = {next.start, next.start};
    for (;; ending.end = next.end, next = visible_at(line, next.end)) {
        const size_t note = note_end(line, &ending, next);
        if (next.start == ending.start || (is_stop(next.code) && !leads_a_word(line, next))) {
            const int dots = next.code == U'…' ? 3 : next.code == '.' || next.code == U'．';
            ending.dots += dots;
            ending.strong |= dots == 0;
            ending.wide |= needs_no_space(next.code);
        } else if (note) {
            next.end = note;
        } else if (is_closing_bracket(next.code)) {
            ending.bracketed = true;
        } else if (is_quote(next.code) && is_closing_quote(sentencer, next)) {
            note_quote(sentencer, next);
            ending.quoted = true;
        } else {
            return ending;
        }
    }
}

static Opening find_opening(Span line, size_t start)
{
    Character mark = visible_at(line, start), letter = mark;
    for (int count = 0; count < MAX_OPENING_MARKS && !is_alphanumeric(letter.code); count++)
        letter = visible_at(line, letter.end);
    return (Opening){mark, letter, letters_at(line, letter.start)};
}

/* As in "Stop!" he said. */
static bool names_the_speaker(Span line, const Opening *opening)
{
    const Span second = letters_at(line, visible_at(line, opening->letter.start + opening->word.size).start);
    return !is_quote(opening->mark.code) &&
           (word_is_in(opening->word, WORDS_OF_SPEECH) || word_is_in(second, WORDS_OF_SPEECH));
}

static bool is_initial(Span word)
{
    const Character first = character_at(word, 0);
    return first.end == word.size && (is_capital(first.code) || (is_small(first.code) && first.code != U'я'));
}

/* The word before a stop, unless it is only the tail of one, like the t of "don't". */
static Span word_before(Span line, size_t stop)
{
    const Span word = letters_before(line, visible_before(line, stop).end);
    const Character before = character_before(line, word.data - line.data);
    const bool is_tail = (before.code == '\'' || before.code == U'’' || before.code == U'°') &&
                         (before.end - before.start > strlen("’") || !has_space_before(line, before));
    return is_tail ? span_of("") : word;
}

static bool number_goes_on(Span line, Span number, const Ending *ending, const Opening *opening)
{
    if (number.size > MAX_ORDINAL_DIGITS && !ending->wide)
        return false;
    if (is_digit(opening->mark.code))
        return ending->wide || character_before(line, ending->start).code == ' ';
    return word_is_in(word_before(line, number.data - line.data), WORDS_BEFORE_ORDINAL);
}

static bool leads_on(Span abbreviation, int32_t next)
{
    return word_is_in(abbreviation, WORDS_TITLE) || (is_digit(next) && word_is_in(abbreviation, WORDS_BEFORE_NUMBER));
}

/* For one dot with nothing closing after it: whether it is an abbreviation's or a number's, within a sentence. */
static bool dot_is_inner(const Sentencer *sentencer, const Ending *ending, const Opening *opening)
{
    const Span line = sentencer->line, word = word_before(line, ending->start);
    if (is_digit(character_before(word, word.size).code))
        return number_goes_on(line, word, ending, opening);
    if (leads_on(word, opening->mark.code))
        return true;
    if (!is_initial(word) && !word_is_in(word, WORDS_ABBREVIATION))
        return false;
    /* A capital proves nothing here, as a name may follow. A tokeniser leaves an abbreviation its dot. */
    const bool apart = character_before(line, ending->start).code == ' ';
    return !(word_is_in(opening->word, WORDS_OPENING) && (sentencer->cased ? is_capital(opening->letter.code) : apart));
}

/* As in "It rained.We left", but not in an address or a dotted name. */
static bool lacks_its_space(Span line, const Ending *ending, const Opening *opening)
{
    const Character second = character_at(line, opening->letter.end);
    const int32_t after = character_at(line, opening->letter.start + opening->word.size).code;
    return opening->letter.start == opening->mark.start && is_capital(opening->letter.code) &&
           !is_capital(second.code) && (after == ' ' || after == ',' || after == '\'' || after == U'’') &&
           is_plain_word(line, letters_before(line, ending->start));
}

/* In a line that has capitals, whether a sentence begins without one, as in truecased or hastily typed text. */
static bool opens_in_lower_case(Span line, const Ending *ending, const Opening *opening)
{
    if (ending->quoted || ending->bracketed || is_dash(opening->mark.code) || ending->dots > 1)
        return false;
    const Span word = word_before(line, ending->start);
    if (ending->strong) /* "Yahoo! is a company" */
        return !is_capital(character_at(word, 0).code) && !names_the_speaker(line, opening);
    return character_before(line, ending->start).code == ' ' || is_plain_word(line, word);
}

static bool ends_sentence(const Sentencer *sentencer, const Ending *ending)
{
    const Span line = sentencer->line;
    const Opening opening = find_opening(line, ending->end);
    const int32_t mark = opening.mark.code, letter = opening.letter.code;
    const bool closed = ending->quoted || ending->bracketed, plain_dot = !ending->strong && ending->dots == 1;
    if (ending->end > sentencer->last_letter || is_pause(mark) || pieces_cling(line, ending->end, opening.mark.start))
        return false;
    if (opening.mark.start == ending->end && !ending->wide && !is_unspaced(mark) &&
        !lacks_its_space(line, ending, &opening))
        return false;
    if (plain_dot && !closed && dot_is_inner(sentencer, ending, &opening))
        return false;
    if (ending->wide) /* Japanese follows a quotation with one of these */
        return !closed || (mark != U'と' && mark != U'っ');
    if (sentencer->cased && is_small(letter))
        return opens_in_lower_case(line, ending, &opening);
    if (plain_dot)
        return true;
    if (!ending->strong && (!is_capital(letter) || span_equal(opening.word, span_of("I"))))
        return false;
    if (!sentencer->cased && ending->bracketed)
        return false;
    return !((ending->quoted || (is_dash(mark) && !sentencer->cased)) && names_the_speaker(line, &opening));
}

bool sentencer_next(Sentencer *sentencer, Span *sentence)
{
    const Span line = sentencer->line;
    const size_t start = sentencer->at;
    bool has_letter = false, ended = false; /* "1." and "..." are no sentences */
    while (sentencer->at < line.size && !ended) {
        const Character next = character_at(line, sentencer->at);
        sentencer->at = next.end;
        if (is_letter(next.code)) {
            has_letter = true;
        } else if (is_quote(next.code)) {
            note_quote(sentencer, next);
        } else if (is_stop_here(line, next)) {
            const Ending ending = take_ending(sentencer, next);
            sentencer->at = ending.end;
            ended = has_letter && ends_sentence(sentencer, &ending);
        }
    }
    *sentence = text_strip(text_between(line, start, sentencer->at));
    return sentence->size > 0;
}

/* Whether a mark that touches the word before it is one that a tokeniser would have parted from it. */
static bool should_be_apart(Span line, Character mark)
{
    const Span word = word_before(line, mark.start);
    if (is_unspaced(mark.code))
        return true;
    if (!has_space_after(line, mark) && !is_quote(character_at(line, mark.end).code))
        return false;
    return mark.code != '.' ||
           !(character_before(line, mark.start).code == '.' || is_initial(word) ||
             leads_on(word, visible_at(line, mark.end).code) || word_is_in(word, WORDS_ABBREVIATION));
}

bool line_is_tokenised(Span line)
{
    int apart = 0, touching = 0;
    for (Character next = character_at(line, 0); next.start < line.size; next = character_at(line, next.end)) {
        if (is_letter(next.code) || !(is_stop(next.code) || is_pause(next.code)))
            continue;
        if (!has_space_before(line, next))
            touching += should_be_apart(line, next);
        else if (next.code == ',' || is_unspaced(next.code)) /* French puts a space before the others */
            apart++;
        else if (next.code == '.' && has_space_after(line, next))
            apart += visible_before(line, next.start).code != '.' && visible_at(line, next.end).code != '.';
    }
    return apart >= touching;
}
