/* dictd fixes only the index. An article is text laid out for people, and FreeDict has three layouts:
 *
 *     mill /mˈɪl/                   Bank /baŋk/ <n, fem>       mill /mɪl/
 *     Mühle <fem>, Fabrik <fem>     1. скамья, лавка           I.  <N> 1.  młyn
 *           "example"  - Beispiel   a definition                2.  be milled (a phrase)
 *      see: {mills}                 2. банк 2.                  - its translation
 */
#include "data/dictionary/dictd.h"

#include "core/base/memory.h"
#include "core/base/words.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"
#include "tokenizers/vocab.h"

#include <ctype.h>
#include <inttypes.h>

enum { LONGEST_NUMBER = 8, MAX_ARTICLE_BYTES = 1 << 20, MAX_HEADWORD_BYTES = 1000 };

/* Usage placeholders, which are not part of the word. */
static const char placeholders[] = "pl Pl sb. sth. sb.'s sth.'s sb.’s etw. jd. jdn. jdm. jds. ... … "
                                   "he/she he/she/it I/he/she I/he/she/it er/sie er/sie/es ich/er/sie ich/er/sie/es ";

typedef struct Parser {
    EntrySink sink;
    Buffer headword, senses, cell;
} Parser;

static bool take_number(Span *line, uint64_t *number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const Span field = span_trimmed(span_cut(line, "\t"));
    *number = 0;
    for (size_t i = 0; i < field.size; i++) {
        const char *digit = memchr(digits, field.data[i], sizeof digits - 1);
        if (!digit)
            return false;
        *number = *number << 6 | (uint64_t)(digit - digits);
    }
    return field.size > 0 && field.size <= LONGEST_NUMBER;
}

static bool is_placeholder(Span word)
{
    if (words_contain(placeholders, word))
        return true;
    while (word.size && span_ends_with(word, "."))
        if (!words_contain(placeholders, span_cut(&word, "/")))
            return false;
    return !word.size;
}

static void append_bare(Buffer *text, Span phrase, const char *separator)
{
    const char *gap = text->size ? separator : "";
    for (Span word; text_next_word(&phrase, &word);) {
        if (is_placeholder(word))
            continue;
        buffer_append(text, span_of(gap));
        buffer_append(text, word);
        gap = " ";
    }
}

/* The number that a line begins with, as in "2. " or "II. "; -1 for a Roman one, and 0 for none. */
static int leading_number(Span line)
{
    size_t at = 0;
    int number = 0;
    for (; at < MIN(line.size, (size_t)3) && isdigit((unsigned char)line.data[at]); at++)
        number = 10 * number + (line.data[at] - '0');
    for (; number <= 0 && at < line.size && line.data[at] && strchr("IVX", line.data[at]); at++)
        number = -1;
    const Span rest = span_after(line, at);
    return span_starts_with(rest, ". ") || span_equal(rest, span_of(".")) ? number : 0;
}

static bool is_remark(Span line)
{
    static const char *const openings[] = {"\"", "- ", "see:", "See also:", "Note:", "Synonym", "Antonym"};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (span_starts_with(line, openings[i]))
            return true;
    return false;
}

/* Takes off the " 2." that announces a second definition. */
static Span without_last_number(Span line)
{
    const char *space = memrchr(line.data, ' ', line.size);
    if (space && leading_number(span_after(line, space + 1 - line.data)) > 0)
        line.size = space - line.data;
    return line;
}

/* A list's letter, or the first half of a compound, as in "Allrad…". */
static bool is_fragment(Span sense)
{
    return (sense.size == 2 && islower((unsigned char)sense.data[0]) && sense.data[1] == '.') ||
           (span_ends_with(sense, "…") && !span_ends_with(sense, " …"));
}

/* In "Ägypten <neut> EG,  /iːdʒiː/", what has a pronunciation after the labels is an abbreviation, and no part of the
 * sense. */
static void append_without_abbreviations(Buffer *cell, Span text)
{
    for (const char *mark; (mark = memmem(text.data, text.size, ",  /", strlen(",  /")));) {
        const char *start = mark;
        while (start > text.data && start[-1] != '>' && start[-1] != ']' && start[-1] != ',')
            start--;
        const bool follows_label = start > text.data && start[-1] != ',';
        buffer_append(cell, (Span){text.data, (follows_label ? start : mark) - text.data});
        buffer_append_byte(cell, ',');
        text = span_after(text, mark + 1 - text.data);
    }
    buffer_append(cell, text);
}

/* Leaves the senses of one line in `cell`. */
static void read_translations(Parser *parser, Span line)
{
    buffer_truncate(&parser->senses, 0);
    buffer_truncate(&parser->cell, 0);
    /* In "Schutz gegen Hitze / Kälte" only the first wording is whole, so the slash must not divide senses. */
    for (line = without_last_number(line); line.size;) {
        append_without_abbreviations(&parser->cell, span_cut(&line, " / "));
        if (line.size)
            buffer_append(&parser->cell, span_of(" ¦ "));
    }
    senses_append(&parser->senses, buffer_span(&parser->cell));
    buffer_truncate(&parser->cell, 0);
    for (Span rest = buffer_span(&parser->senses), sense; senses_next(&rest, &sense);) {
        if (span_starts_with(sense, "a. "))
            sense = span_after(sense, strlen("a. "));
        if (!is_fragment(sense))
            append_bare(&parser->cell, span_cut(&sense, " ¦ "), "; ");
    }
}

static bool read_article(Parser *parser, Span article, Error *err)
{
    Span heading = span_cut(&article, "\n");
    heading = span_cut(&heading, " /");
    buffer_truncate(&parser->headword, 0);
    append_bare(&parser->headword, span_cut(&heading, " <"), "");
    if (parser->headword.size > MAX_HEADWORD_BYTES)
        return fail(err, "its headword is longer than the limit of %d bytes", MAX_HEADWORD_BYTES);
    int last_number = 0;
    for (bool translated = false; article.size;) {
        const Span whole = span_cut(&article, "\n"), line = span_trimmed(whole);
        const int number = leading_number(line);
        /* A definition may begin with a number too, but only by chance with the next one. */
        const bool numbered = number < 0 || (number > 0 && (whole.data[0] == ' ' || number == last_number + 1) &&
                                             (!translated || last_number != 0));
        if (is_remark(line) || (translated && !numbered))
            continue;
        /* A number alone on its line counts definitions, not translations. */
        if (numbered && (number < 0 || memchr(line.data, ' ', line.size)))
            last_number = number;
        if (span_starts_with(article, " - "))
            continue;
        read_translations(parser, line);
        if (parser->cell.size &&
            !entry_put(parser->sink, buffer_span(&parser->headword), buffer_span(&parser->cell), err))
            return false;
        translated |= parser->cell.size > 0;
    }
    return true;
}

/* Several lines of the index may point to one article, but different articles share no bytes. `unread` enforces that,
 * so a damaged index cannot cause unbounded work. */
static bool read_line(Parser *parser, Span line, Span articles, Vocab *seen, size_t *unread, Error *err)
{
    const Span key = span_cut(&line, "\t");
    uint64_t offset, size;
    if (!take_number(&line, &offset) || !take_number(&line, &size))
        return fail(err, "expected a word, an offset and a size, between tabs; this is not a dictd index");
    if (offset > articles.size || size > articles.size - offset)
        return fail(err, "it points past the end of the articles; the two files do not belong together");
    const int32_t next = vocab_size(seen);
    if (span_starts_with(key, "00database") || span_starts_with(key, "00-database") ||
        vocab_add(seen, (Span){(const char *)&offset, sizeof offset}) != next)
        return true;
    if (size > MAX_ARTICLE_BYTES)
        return fail(err, "its article is longer than the limit of %d bytes", MAX_ARTICLE_BYTES);
    if (size > *unread)
        return fail(err, "its article overlaps others; the index is damaged");
    *unread -= size;
    const Span article = {articles.data + offset, size};
    if (text_valid_prefix(article) < article.size)
        return fail(err, "its article is not UTF-8, or the two files do not belong together");
    return read_article(parser, article, err);
}

bool dictd_parse(Span index, Span articles, EntrySink sink, Error *err)
{
    Parser parser = {sink};
    AUTO_PTR(vocab_free) Vocab *seen = vocab_create();
    size_t unread = articles.size;
    bool ok = true;
    for (int64_t number = 1; ok && index.size; number++) {
        const Span line = span_cut(&index, "\n");
        ok = !span_trimmed(line).size || read_line(&parser, line, articles, seen, &unread, err) ||
             fail_within(err, "line %" PRId64, number);
    }
    buffer_free(&parser.headword);
    buffer_free(&parser.senses);
    buffer_free(&parser.cell);
    return ok;
}
