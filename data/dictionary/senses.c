#include "data/dictionary/senses.h"

#include "core/base/memory.h"
#include "core/base/words.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"

#include <ctype.h>

enum { LONGEST_NUMBER = 2, LONGEST_PRONUNCIATION = 120 };

static const char labels[] = "n. v. vt. vi. adj. adv. prep. conj. pron. interj. pl. sg. m. f. colloq. fig. obs. arch. "
                             "м. ж. ср. мн. ед. сущ. гл. прил. нареч. несов. сов. разг. уст. устар. перен. ";

/* The first pass over a cell, which removes its notes and turns its separators into line feeds. */
typedef struct CellScanner {
    Span cell;
    Buffer *text;
    bool commas_separate;
} CellScanner;

static char byte_at(Span cell, size_t at)
{
    return at < cell.size ? cell.data[at] : '\n';
}

/* Before the cell, the index wraps around and so reads as a line feed too. */
static bool is_blank_at(Span cell, size_t at)
{
    return (uint8_t)byte_at(cell, at) <= ' ';
}

static bool is_letter_at(Span cell, size_t at)
{
    return (uint8_t)byte_at(cell, at) >= 0x80 || (unsigned)((byte_at(cell, at) | 0x20) - 'a') < 26;
}

/* A bracket that is never closed ends with its line. */
static size_t note_end(Span cell, size_t at)
{
    size_t line_end = 0;
    for (int depth = 0; at < cell.size; at++) {
        const char c = cell.data[at];
        depth += (c == '(' || c == '[' || c == '{' || c == '<') - (c == ')' || c == ']' || c == '}' || c == '>');
        if (depth == 0)
            return at + 1;
        if (c == '\n' && line_end)
            break;
        if (c == '\n')
            line_end = at;
    }
    return line_end ? line_end : cell.size;
}

static bool is_roman(char c)
{
    return c == 'I' || c == 'V' || c == 'X';
}

/* The end of "1.", "2)", "b)" or "II." at `at`, or 0. "5." within a sense may be an ordinal, but a list that began with
 * a number goes on. */
static size_t number_end(Span cell, size_t at, bool begins_sense, bool in_list)
{
    size_t end = at;
    while (isdigit((unsigned char)byte_at(cell, end)) && end - at < LONGEST_NUMBER)
        end++;
    const bool digits = end > at;
    while (!digits && begins_sense && end - at < 4 && is_roman(byte_at(cell, end)))
        end++;
    if (end > at && byte_at(cell, end) == '.' && (begins_sense || in_list) &&
        (is_blank_at(cell, end + 1) || (digits && isalpha((unsigned char)byte_at(cell, end + 1)))))
        return end + 1;
    if (end == at && islower((unsigned char)cell.data[at]))
        end++;
    else if (end == at && (uint8_t)cell.data[at] == 0xd0)
        end += 2;
    return end > at && byte_at(cell, end) == ')' ? end + 1 : 0;
}

/* The end of "/mɪl/" at `at`, or 0. */
static size_t pronunciation_end(Span cell, size_t at)
{
    if (!is_blank_at(cell, at - 1) || is_blank_at(cell, at + 1))
        return 0;
    for (size_t end = at + 2; end < MIN(cell.size, at + LONGEST_PRONUNCIATION); end++)
        if (cell.data[end] == '/')
            return is_blank_at(cell, end - 1) ? 0 : end + 1;
    return 0;
}

static bool is_separator(const CellScanner *scanner, size_t at)
{
    const Span cell = scanner->cell;
    switch (cell.data[at]) {
    case '\n':
    case '\r':
    case '\v':
    case '|':
    case ';':
        return true;
    case '/':
        return is_blank_at(cell, at - 1) && is_blank_at(cell, at + 1);
    case ',': /* but not that of a number, or of tokenised text */
        return scanner->commas_separate &&
               !(is_blank_at(cell, at - 1) && is_blank_at(cell, at + 1) && is_letter_at(cell, at - 2)) &&
               !(isdigit((unsigned char)byte_at(cell, at - 1)) && isdigit((unsigned char)byte_at(cell, at + 1)));
    default:
        return false;
    }
}

/* The end of the letters at `at`, or of the one other character, or of an entity, whose semicolon divides nothing. */
static size_t text_end(Span cell, size_t at)
{
    size_t end = at + 1;
    if (cell.data[at] == '&') {
        while (isalnum((unsigned char)byte_at(cell, end)) || byte_at(cell, end) == '#')
            end++;
        return end > at + 2 && byte_at(cell, end) == ';' ? end + 1 : at + 1;
    }
    while (is_letter_at(cell, at) && is_letter_at(cell, end))
        end++;
    return end;
}

static void strip_notes(const CellScanner *scanner)
{
    const Span cell = scanner->cell;
    bool begins_sense = true, in_list = false;
    for (size_t at = 0, end; at < cell.size; at = end) {
        const char c = cell.data[at];
        if (c == '(' || c == '[' || c == '{' || c == '<') {
            end = note_end(cell, at);
            if (span_starts_with(span_after(cell, at), "<br"))
                buffer_append_byte(scanner->text, '\n'), begins_sense = true;
        } else if (c == '/' && (end = pronunciation_end(cell, at))) {
            continue;
        } else if ((begins_sense || is_blank_at(cell, at - 1)) && (end = number_end(cell, at, begins_sense, in_list))) {
            buffer_append_byte(scanner->text, '\n');
            begins_sense = in_list = true;
        } else if (span_starts_with(span_after(cell, at), "&nbsp;")) {
            buffer_append_byte(scanner->text, ' ');
            end = at + strlen("&nbsp;");
        } else if (is_separator(scanner, at)) {
            buffer_append_byte(scanner->text, '\n');
            begins_sense = true;
            end = at + 1;
        } else {
            end = text_end(cell, at);
            if (is_blank_at(cell, at)) /* control characters too */
                buffer_append_byte(scanner->text, ' ');
            else if (c != ')' && c != ']' && c != '}' && c != '>')
                buffer_append(scanner->text, (Span){cell.data + at, end - at});
            begins_sense &= is_blank_at(cell, at);
        }
    }
}

static bool is_label(Span word)
{
    return span_ends_with(word, ".") && (word.data[0] == '_' || words_contain(labels, word));
}

static bool is_bullet(Span word)
{
    return word.size <= strlen("—") && words_contain("- – — • * = :", word);
}

/* A tilde stands for the headword in an example, which is no translation. */
static void append_clean_sense(Buffer *senses, Span raw)
{
    const size_t start = senses->size;
    Span word;
    if (memchr(raw.data, '~', raw.size))
        return;
    while (text_next_word(&raw, &word)) {
        if (is_label(word) || (senses->size == start && is_bullet(word)))
            continue;
        if (senses->size > start)
            buffer_append_byte(senses, ' ');
        spelling_append_plain(senses, word);
    }
    Span sense = span_after(buffer_span(senses), start), rest = sense;
    if (!spelling_next_word(&rest, &word)) {
        buffer_truncate(senses, start);
        return;
    }
    sense.size -= span_ends_with(sense, ":");
    buffer_truncate(senses, start + span_trimmed(sense).size);
    buffer_append_byte(senses, '\n');
}

bool senses_have_notes(Span cell)
{
    for (size_t at = 0; at < cell.size; at++)
        if (!is_letter_at(cell, at) && (!cell.data[at] || !strchr(" ,;-'", cell.data[at])))
            return true;
    return false;
}

/* Most cells are words with single spaces between them, and need no parsing. */
static bool is_one_sense(Span cell)
{
    Span rest = cell, word;
    for (const char *expected = cell.data; spelling_next_word(&rest, &word) && word.data == expected;
         expected = rest.data + 1)
        if (!span_starts_with(rest, " "))
            return !rest.size && !memchr(cell.data, '.', cell.size);
    return false;
}

static void append_senses(Buffer *senses, Span cell, bool commas_separate)
{
    if (is_one_sense(cell)) {
        spelling_append_plain(senses, cell);
        buffer_append_byte(senses, '\n');
        return;
    }
    AUTO(buffer_free) Buffer text = {0};
    strip_notes(&(CellScanner){cell, &text, commas_separate});
    for (Span rest = buffer_span(&text), raw; senses_next(&rest, &raw);)
        append_clean_sense(senses, raw);
}

void senses_append(Buffer *senses, Span cell)
{
    append_senses(senses, cell, true);
}

void senses_append_headwords(Buffer *headwords, Span cell)
{
    const size_t start = headwords->size;
    append_senses(headwords, cell, true);
    const Span divided = span_after(buffer_span(headwords), start);
    if (memchr(divided.data, ' ', divided.size) && memchr(cell.data, ',', cell.size)) {
        buffer_truncate(headwords, start);
        append_senses(headwords, cell, false);
    }
}

bool senses_next(Span *senses, Span *sense)
{
    if (!senses->size)
        return false;
    *sense = span_cut(senses, "\n");
    return true;
}
