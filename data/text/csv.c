#include "data/text/csv.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/text.h"

#include <strings.h>

size_t csv_quoted_end(Span text, size_t at)
{
    for (; at < text.size; at++)
        if (text.data[at] == '"' && (++at == text.size || text.data[at] != '"'))
            return at;
    return CSV_STILL_OPEN;
}

void csv_append_unquoted(Buffer *contents, Span cell)
{
    for (size_t at = 1; at + 1 < cell.size; at += cell.data[at] == '"' ? 2 : 1)
        buffer_append_byte(contents, cell.data[at]);
}

char csv_begin(Buffer *text, const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".csv") != 0)
        return '\t';
    /* Without a byte order mark, Excel reads CSV in the system's code page. */
    buffer_append(text, span_of(TEXT_BYTE_ORDER_MARK));
    return ',';
}

/* A spreadsheet may divide a line at another delimiter than the file's, as Excel does at semicolons in much of Europe.
 * So a formula can begin after any delimiter, as well as at `first`, the cell's first visible byte. */
static bool may_begin_cell(const char *at, const char *first, char previous)
{
    return at == first || (previous && strchr(",;\t\r\n", previous));
}

/* Leading apostrophes are skipped, so that text which looks escaped is escaped again and reads back unchanged. */
static bool starts_formula(Span text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    while (span_starts_with(text, "'") || span_starts_with(text, "\""))
        text = span_after(text, 1);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (span_starts_with(text, signs[i]))
            return true;
    return false;
}

static void append_cell(Buffer *text, Span cell, char delimiter)
{
    const bool has_break = memchr(cell.data, '\n', cell.size) != NULL;
    bool quoted = has_break;
    for (size_t i = 0; i < cell.size; i++)
        quoted |= cell.data[i] == delimiter || cell.data[i] == '"' || cell.data[i] == '\r';
    if (quoted)
        buffer_append_byte(text, '"');
    /* In TSV, quotes around both a tab and a line break read as two stray quotes in different rows. */
    const bool keeps_tabs = !has_break || delimiter != '\t';
    const char *first = span_trimmed(cell).data;
    char previous = 0;
    for (Span rest = cell; rest.size; rest = span_after(rest, 1)) {
        if (may_begin_cell(rest.data, first, previous) && starts_formula(rest))
            buffer_append_byte(text, '\'');
        if (rest.data[0] == '"')
            buffer_append_byte(text, '"');
        previous = (char)(rest.data[0] != '\t' || keeps_tabs ? rest.data[0] : ' ');
        buffer_append_byte(text, previous);
    }
    if (quoted)
        buffer_append_byte(text, '"');
}

void csv_append_row(Buffer *text, const Span *cells, int count, char delimiter)
{
    for (int i = 0; i < count; i++) {
        append_cell(text, cells[i], delimiter);
        buffer_append_byte(text, (char)(i + 1 < count ? delimiter : '\n'));
    }
}

Span csv_unescape_formulas(Span cell, Buffer *scratch)
{
    if (!memchr(cell.data, '\'', cell.size))
        return cell;
    buffer_truncate(scratch, 0);
    const char *first = span_trimmed(cell).data;
    char previous = 0;
    for (Span rest = cell; rest.size; rest = span_after(rest, 1)) {
        if (rest.data[0] != '\'' || !may_begin_cell(rest.data, first, previous) || !starts_formula(rest))
            buffer_append_byte(scratch, rest.data[0]);
        previous = rest.data[0];
    }
    return buffer_span(scratch);
}
