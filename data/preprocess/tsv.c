#include "data/preprocess/tsv.h"

#include "core/memory.h"
#include "tokenizers/text.h"

enum { SURVEYED_ROWS = 10000 };

/* The size of the quoted cell that `text` starts with, which may hold tabs; or 0. */
static size_t quoted_size(Span text)
{
    if (!text.size || text.data[0] != '"')
        return 0;
    for (size_t at = 1; at < text.size; at++) {
        if (text.data[at] != '"')
            continue;
        if (++at == text.size || text.data[at] == '\t')
            return at;
        if (text.data[at] != '"')
            break;
    }
    return 0;
}

/* `rest->data` is NULL after the last cell. */
static Span take_cell(Span *rest, bool may_be_quoted)
{
    size_t quoted = may_be_quoted ? quoted_size(*rest) : 0;
    const char *tab = memchr(rest->data + quoted, '\t', rest->size - quoted);
    Span cell = {rest->data, tab ? (size_t)(tab - rest->data) : rest->size};
    *rest = tab ? (Span){tab + 1, rest->size - cell.size - 1} : (Span){0};
    return cell;
}

static bool holds_any(Span text, const char *bytes)
{
    while (*bytes && !memchr(text.data, *bytes, text.size))
        bytes++;
    return *bytes != '\0';
}

typedef struct Survey {
    int quoted, needlessly_quoted, bare, bare_with_comma, stray, doubled;
} Survey;

static void survey_cell(Survey *survey, Span cell)
{
    if (quoted_size(cell)) {
        Span inside = {cell.data + 1, cell.size - 2};
        survey->quoted++;
        survey->doubled += holds_any(inside, "\"");
        survey->needlessly_quoted += !holds_any(inside, "\",;\t");
    } else if (cell.size) {
        survey->bare++;
        survey->bare_with_comma += holds_any(cell, ",");
        survey->stray += holds_any(cell, "\"");
    }
}

/* A spreadsheet leaves no mark outside a quoted cell. It quotes every cell, or those with a mark or a separator. */
TsvQuotes tsv_find_quotes(const char *path, const ReadOptions *reading)
{
    Error ignored; /* the real reading will meet the same fault */
    LineReader *reader = lines_can_reopen(path) ? lines_open_as(path, reading, &ignored) : NULL;
    Survey survey = {0};
    for (Span row; reader && lines_number(reader) < SURVEYED_ROWS && lines_next(reader, &row, &ignored) == LINE_READ;)
        while (row.data)
            survey_cell(&survey, take_cell(&row, true));
    lines_close(reader);
    bool by_rule = survey.quoted > survey.bare || (!survey.needlessly_quoted && !survey.bare_with_comma);
    return survey.quoted && !survey.stray && (survey.doubled || by_rule) ? QUOTES_SPREADSHEET : QUOTES_TEXT;
}

static Span unquote(Span cell, Buffer *scratch)
{
    buffer_truncate(scratch, 0);
    for (size_t at = 1; at + 1 < cell.size; at += cell.data[at] == '"' ? 2 : 1)
        buffer_append_byte(scratch, cell.data[at]);
    return buffer_span(scratch);
}

bool tsv_split(Span row, const TsvLayout *layout, Span cells[SIDE_COUNT], Buffer scratch[SIDE_COUNT], Error *err)
{
    const bool chosen = layout->columns[SOURCE] > 0, spreadsheet = layout->quotes == QUOTES_SPREADSHEET;
    const int *columns = chosen ? layout->columns : (const int[]){1, 2};
    cells[SOURCE] = cells[TARGET] = span_of("");
    int count = 0, last_filled = 0;
    while (row.data) {
        Span cell = take_cell(&row, spreadsheet);
        count++;
        last_filled = text_strip(cell).size ? count : last_filled;
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            if (count == columns[side])
                cells[side] = spreadsheet && quoted_size(cell) ? unquote(cell, &scratch[side]) : cell;
    }
    if (last_filled && count == 1)
        return fail(
            err, "has no tab; each line needs a sentence, a tab and its translation (save CSV as tab-separated text)");
    if (last_filled && count < MAX(columns[SOURCE], columns[TARGET]))
        return fail(err, "has %d columns, which is too few for -tsv_columns", count);
    return chosen || last_filled <= SIDE_COUNT ||
           fail(err, "has %d columns; remove a stray tab, or choose two with -tsv_columns", last_filled);
}
