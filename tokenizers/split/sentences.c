#include "tokenizers/split/sentences.h"

#include "core/base/memory.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/word_lists.h"
#include "tokenizers/text.h"

#include <uchar.h>

enum { MAX_OPENING_MARKS = 8, MAX_ORDINAL_DIGITS = 3, MAX_NOTE_BYTES = 24, SHORTEST_PLAIN_WORD = 3 };

/* Sentence terminators, with the quotes, brackets and footnote marks that follow them. */
typedef struct Ending {
    size_t start, end;
    int dots;    /* an ellipsis counts three */
    bool strong; /* it has a terminator that is no dot */
    bool wide;   /* it has one that needs no space after it */
    bool quoted, bracketed;
} Ending;

/* What follows an ending. */
typedef struct Opening {
    Character mark;   /* the first that is visible */
    Character letter; /* or digit */
    Span word;
} Opening;

SentenceFinder sentence_finder_start(Span line)
{
    SentenceFinder finder = {line};
    for (Character next = character_at(line, 0); next.start < line.size; next = character_at(line, next.end)) {
        finder.cased |= is_capital(next.code);
        if (is_alphanumeric(next.code))
            finder.last_letter = next.start;
    }
    return finder;
}

static bool closes_open_quote(const SentenceFinder *finder, int32_t code)
{
    static const char32_t pairs[][3] = {U"\"\"", U"''", U"„“", U"„”", U"“”", U"«»", U"»«", U"‹›", U"›‹"};
    for (size_t i = 0; i < COUNT_OF(pairs) && finder->open_count > 0; i++)
        if (pairs[i][0] == (char32_t)finder->open_quotes[finder->open_count - 1] && pairs[i][1] == (char32_t)code)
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
static bool is_closing_quote(const SentenceFinder *finder, Character quote)
{
    const bool before = has_space_before(finder->line, quote), after = has_space_after(finder->line, quote);
    if (before != after)
        return after;
    /* A straight quote just before another closes, even one that an earlier line opened. */
    const bool straight = quote.code == '"' || (quote.code == '\'' && !before);
    return closes_open_quote(finder, quote.code) || quote.code == U'”' || quote.code == U'’' ||
           (straight && visible_at(finder->line, quote.end).code == '"');
}

static void track_quote(SentenceFinder *finder, Character quote)
{
    const bool may_be_apostrophe =
        quote.code == U'‘' || quote.code == U'’' || quote.code == U'‚' ||
        (quote.code == '\'' && !(has_space_before(finder->line, quote) && has_space_after(finder->line, quote)));
    if (may_be_apostrophe)
        return;
    if (is_closing_quote(finder, quote))
        finder->open_count -= closes_open_quote(finder, quote.code);
    else if (finder->open_count < MAX_OPEN_QUOTES)
        finder->open_quotes[finder->open_count++] = quote.code;
}

/* As in "No. ...And then", where the dots belong to what follows. */
static bool begins_a_word(Span line, Character stop)
{
    if (!has_space_before(line, stop))
        return false;
    for (int count = 0; count < 3 && (stop.code == '.' || stop.code == U'…'); count++)
        stop = character_at(line, stop.end);
    return is_alphanumeric(stop.code);
}

/* Greek's question mark is usually typed as a semicolon, and Armenian's full stop as a colon. */
static bool is_terminator_here(Span line, Character mark)
{
    if (mark.code != ';' && mark.code != ':')
        return is_terminator(mark.code);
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
        if (!is_lowercase(next.code) && !is_accent(next.code))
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

static Ending take_ending(SentenceFinder *finder, Character next)
{
    const Span line = finder->line;
    Ending ending = {next.start, next.start};
    for (;; ending.end = next.end, next = visible_at(line, next.end)) {
        const size_t note = note_end(line, &ending, next);
        if (next.start == ending.start || (is_terminator(next.code) && !begins_a_word(line, next))) {
            const int dots = next.code == U'…' ? 3 : next.code == '.' || next.code == U'．';
            ending.dots += dots;
            ending.strong |= dots == 0;
            ending.wide |= needs_no_space(next.code);
        } else if (note) {
            next.end = note;
        } else if (is_closing_bracket(next.code)) {
            ending.bracketed = true;
        } else if (is_quote(next.code) && is_closing_quote(finder, next)) {
            track_quote(finder, next);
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
    return first.end == word.size && (is_capital(first.code) || (is_lowercase(first.code) && first.code != U'я'));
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

static bool precedes_name_or_number(Span abbreviation, int32_t next)
{
    return word_is_in(abbreviation, WORDS_TITLE) || (is_digit(next) && word_is_in(abbreviation, WORDS_BEFORE_NUMBER));
}

/* For one dot with nothing closing after it: whether it is an abbreviation's or a number's, within a sentence. */
static bool dot_is_inner(const SentenceFinder *finder, const Ending *ending, const Opening *opening)
{
    const Span line = finder->line, word = word_before(line, ending->start);
    if (is_digit(character_before(word, word.size).code))
        return number_goes_on(line, word, ending, opening);
    if (precedes_name_or_number(word, opening->mark.code))
        return true;
    if (!is_initial(word) && !word_is_in(word, WORDS_ABBREVIATION))
        return false;
    /* A capital proves nothing here, as a name may follow. A tokeniser leaves an abbreviation its dot. */
    const bool apart = character_before(line, ending->start).code == ' ';
    return !(word_is_in(opening->word, WORDS_OPENING) && (finder->cased ? is_capital(opening->letter.code) : apart));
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

static bool ends_sentence(const SentenceFinder *finder, const Ending *ending)
{
    const Span line = finder->line;
    const Opening opening = find_opening(line, ending->end);
    const int32_t mark = opening.mark.code, letter = opening.letter.code;
    const bool closed = ending->quoted || ending->bracketed, plain_dot = !ending->strong && ending->dots == 1;
    if (ending->end > finder->last_letter || is_clause_mark(mark) ||
        cuts_inside_word(line, ending->end, opening.mark.start))
        return false;
    if (opening.mark.start == ending->end && !ending->wide && !is_unspaced(mark) &&
        !lacks_its_space(line, ending, &opening))
        return false;
    if (plain_dot && !closed && dot_is_inner(finder, ending, &opening))
        return false;
    if (ending->wide) /* Japanese follows a quotation with one of these */
        return !closed || (mark != U'と' && mark != U'っ');
    if (finder->cased && is_lowercase(letter))
        return opens_in_lower_case(line, ending, &opening);
    if (plain_dot)
        return true;
    if (!ending->strong && (!is_capital(letter) || span_equal(opening.word, span_of("I"))))
        return false;
    if (!finder->cased && ending->bracketed)
        return false;
    return !((ending->quoted || (is_dash(mark) && !finder->cased)) && names_the_speaker(line, &opening));
}

bool sentence_finder_next(SentenceFinder *finder, Span *sentence)
{
    const Span line = finder->line;
    const size_t start = finder->at;
    bool has_letter = false, ended = false; /* "1." and "..." are no sentences */
    while (finder->at < line.size && !ended) {
        const Character next = character_at(line, finder->at);
        finder->at = next.end;
        if (is_letter(next.code)) {
            has_letter = true;
        } else if (is_quote(next.code)) {
            track_quote(finder, next);
        } else if (is_terminator_here(line, next)) {
            const Ending ending = take_ending(finder, next);
            finder->at = ending.end;
            ended = has_letter && ends_sentence(finder, &ending);
        }
    }
    *sentence = text_strip(text_between(line, start, finder->at));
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
             precedes_name_or_number(word, visible_at(line, mark.end).code) || word_is_in(word, WORDS_ABBREVIATION));
}

bool line_is_tokenised(Span line)
{
    int apart = 0, touching = 0;
    for (Character next = character_at(line, 0); next.start < line.size; next = character_at(line, next.end)) {
        if (is_letter(next.code) || !(is_terminator(next.code) || is_clause_mark(next.code)))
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
