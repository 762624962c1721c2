#include "tokenizers/split/paragraph.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/word_lists.h"
#include "tokenizers/text.h"

#include <uchar.h>

/* Nothing wraps narrower than the first, or wider than the second. */
enum { NARROWEST = 24, WIDEST = 160, MAX_CLOSING_MARKS = 6 };

static int count_characters(Span text)
{
    int count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !text_is_continuation(text.data[i]);
    return count;
}

static int indent_of(Span line)
{
    return count_characters(text_between(line, 0, visible_at(line, 0).start));
}

static bool ends_with_stop(Span text)
{
    Character last = visible_before(text, text.size);
    for (int count = 0; count < MAX_CLOSING_MARKS && (is_quote(last.code) || is_closing_bracket(last.code)); count++)
        last = visible_before(text, last.start);
    return is_terminator(last.code) || last.code == ':';
}

bool joined_lines_take(const JoinedLines *paragraph, Span line)
{
    const Span text = buffer_span(&paragraph->text), words = text_strip(line);
    if (paragraph->line_count == 0)
        return true;
    if (text.size == 0 || words.size == 0 || paragraph->line_bytes + line.size >= MAX_PARAGRAPH_BYTES)
        return false;
    const int32_t first = character_at(words, 0).code;
    const int width = MAX(paragraph->width, MIN(count_characters(words), WIDEST)), indent = indent_of(line);
    if (is_lowercase(first))
        return true;
    if (!ends_with_stop(text)) /* then only a heading ends here */
        return paragraph->line_count > 1 || 2 * paragraph->last_width > width ||
               !is_alphanumeric(character_before(text, text.size).code) ||
               span_drop_suffix(&(Span){text.data, text.size}, "\u00ad");
    const bool indented = indent > paragraph->last_indent ||
                          (indent > 0 && indent == paragraph->last_indent && paragraph->line_count == 1);
    const bool full = 4 * paragraph->last_width >= 3 * MAX(width, NARROWEST) && paragraph->last_width <= WIDEST;
    return full && !indented && !is_dash(first);
}

static bool is_known(JoinedLines *paragraph, Span left, const char *between, Span right)
{
    buffer_truncate(&paragraph->spelling, 0);
    buffer_printf(&paragraph->spelling, "%.*s%s%.*s", SPAN_ARGS(left), between, SPAN_ARGS(right));
    return paragraph->is_known && paragraph->is_known(paragraph->context, buffer_span(&paragraph->spelling));
}

/* Whether the word would have this hyphen in the middle of a line too. */
static bool hyphen_belongs(JoinedLines *paragraph, Character hyphen, Span right)
{
    const Span text = buffer_span(&paragraph->text), left = letters_before(text, hyphen.start);
    const int32_t last = character_before(text, hyphen.start).code, first = character_at(right, 0).code;
    if (!is_letter(last) || !is_letter(first) || (is_capital(first) && !is_capital(last)))
        return true;
    if (is_known(paragraph, left, "", right))
        return false;
    return is_known(paragraph, left, "-", right) || character_before(text, left.data - text.data).code == '-' ||
           (word_is_in(right, WORDS_AFTER_HYPHEN) &&
            (right.size > strlen("то") || is_known(paragraph, left, "", span_of(""))));
}

/* Leaves the text ready for `words` to follow. */
static void prepare_joint(JoinedLines *paragraph, Span words)
{
    const Span text = buffer_span(&paragraph->text), right = letters_at(words, 0);
    Span bare = text;
    const bool is_soft = span_drop_suffix(&bare, "\u00ad") || span_drop_suffix(&bare, "¬"); /* OCR writes the second */
    const Character last = is_soft ? (Character){'-', bare.size, text.size} : character_before(text, text.size);
    const bool in_word = right.size > 0 && letters_before(text, last.start).size > 0;
    const bool is_hyphen = (last.code == '-' || last.code == U'‐') && !word_is_in(right, WORDS_AFTER_OMISSION);
    if (!in_word || !(is_soft || is_hyphen)) {
        if (!texts_abut(text, words))
            buffer_append_byte(&paragraph->text, ' ');
    } else if (is_soft || !hyphen_belongs(paragraph, last, right)) {
        buffer_truncate(&paragraph->text, last.start);
    }
}

void joined_lines_add(JoinedLines *paragraph, Span line)
{
    const Span words = text_strip(line);
    if (paragraph->line_count++ > 0)
        prepare_joint(paragraph, words);
    buffer_append(&paragraph->text, words);
    paragraph->line_bytes += line.size + 1;
    paragraph->last_indent = indent_of(line);
    paragraph->last_width = count_characters(words);
    paragraph->width = MAX(paragraph->width, paragraph->last_width);
}

void joined_lines_clear(JoinedLines *paragraph)
{
    buffer_truncate(&paragraph->text, 0);
    *paragraph = (JoinedLines){paragraph->is_known, paragraph->context, paragraph->text, paragraph->spelling};
}

void joined_lines_free(JoinedLines *paragraph)
{
    buffer_free(&paragraph->text);
    buffer_free(&paragraph->spelling);
}
