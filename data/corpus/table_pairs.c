#include "data/corpus/table_pairs.h"

#include "core/base/span.h"
#include "data/corpus/sides.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"

enum { EXAMINED_ROWS = 200, HEADING_ROWS = 10, LISTED_CELLS = 8, LISTED_BYTES = 40, NO_ROW = -1 };

typedef struct Table {
    Buffer row, unquoted[SIDE_COUNT], unescaped[SIDE_COUNT];
} Table;

typedef struct Cells {
    Span items[MAX_FIELDS]; /* trimmed, and without quotes around them */
    int count, filled;
    int width; /* up to the last that is filled */
} Cells;

/* What the first rows look like if one separator is assumed. */
typedef struct Dialect {
    TsvLayout layout;
    int first, heading; /* the first row with two filled cells, and the row of names; or NO_ROW */
    int regular;        /* rows with as many cells as the first of those */
    int blank;
} Dialect;

static void split_row(Span row, const TsvLayout *layout, Cells *cells)
{
    cells->count = cells->filled = cells->width = 0;
    while (row.data && cells->count < MAX_FIELDS) {
        Span cell = text_strip(tsv_take_cell(&row, layout));
        if (cell.size > 1 && span_ends_with(cell, "\"") && span_drop_prefix(&cell, "\""))
            cell = text_strip((Span){cell.data, cell.size - 1});
        cells->items[cells->count++] = cell;
        cells->filled += cell.size > 0;
        cells->width = cell.size ? cells->count : cells->width;
    }
}

static int peek_rows(LineReader *reader, Span *rows)
{
    Span head = lines_peek(reader);
    span_drop_prefix(&head, TEXT_BYTE_ORDER_MARK);
    const char *line_end = memchr(head.data, '\n', head.size) ? "\n" : "\r";
    int count = 0;
    for (; head.size && count < EXAMINED_ROWS; count++) {
        rows[count] = span_cut(&head, line_end);
        span_drop_suffix(&rows[count], "\r");
        rows[count].size = text_valid_prefix(rows[count]);
    }
    return count;
}

/* A heading may follow a title, if that has one cell or a blank row after it. */
static Dialect try_separator(const PairFile *file, char separator, const Span *rows, int count)
{
    Dialect dialect = {file->layout, NO_ROW, NO_ROW};
    dialect.layout.separator = separator;
    if (separator && dialect.layout.quotes == QUOTES_AUTO)
        dialect.layout.quotes = QUOTES_SPREADSHEET;
    Cells cells;
    int first_count = 0;
    for (int i = 0, filled_before = 0; i < count; i++, filled_before = cells.filled) {
        split_row(rows[i], &dialect.layout, &cells);
        const bool is_first = dialect.first == NO_ROW && cells.filled > 1;
        dialect.first = is_first ? i : dialect.first;
        first_count = is_first ? cells.count : first_count;
        dialect.regular += cells.filled && cells.count == first_count;
        dialect.blank += !cells.filled;
        if (dialect.heading == NO_ROW && (is_first || (!filled_before && i < HEADING_ROWS)) &&
            ((is_first && file->layout.header) || sides_are_named(cells.items, cells.count, file->language)))
            dialect.heading = i;
    }
    return dialect;
}

/* Sentences hold commas, but hardly as many in every row. */
static bool choose_dialect(const PairFile *file, const Span *rows, int count, Dialect *dialect, Error *err)
{
    const Dialect tab = try_separator(file, 0, rows, count), comma = try_separator(file, ',', rows, count),
                  semicolon = try_separator(file, ';', rows, count);
    int with_tab = 0;
    for (int i = 0; i < count; i++)
        with_tab += memchr(rows[i].data, '\t', rows[i].size) != NULL;
    *dialect = tab;
    if (tab.heading != NO_ROW || 2 * with_tab >= count - tab.blank)
        return true;
    const bool by_heading = (comma.heading != NO_ROW) != (semicolon.heading != NO_ROW);
    *dialect = (by_heading ? comma.heading != NO_ROW : comma.regular > semicolon.regular) ? comma : semicolon;
    if (!by_heading && 2 * dialect->regular <= count - dialect->blank)
        return fail(err, "is not TSV, CSV, JSON lines, TMX, PO or a zip archive; give a file for each language as "
                         "-train_src and -train_tgt");
    return by_heading || comma.regular != semicolon.regular ||
           fail(err, "could be divided at commas or at semicolons; add a first row such as source,target");
}

static bool choose_columns(PairFile *file, const Dialect *dialect, const Span *rows, Error *err)
{
    if (file->layout.columns[SOURCE] || dialect->first == NO_ROW)
        return true;
    Cells cells;
    split_row(rows[dialect->heading == NO_ROW ? dialect->first : dialect->heading], &file->layout, &cells);
    if (dialect->heading == NO_ROW) {
        AUTO(buffer_free) Buffer list = {0};
        for (int i = 0; i < MIN(cells.width, LISTED_CELLS); i++)
            buffer_printf(&list, "%s%d '%.*s'", i ? ", " : "", i + 1,
                          SPAN_ARGS(text_shorten(cells.items[i], LISTED_BYTES)));
        file->layout.width = file->layout.separator ? SIDE_COUNT : 0;
        return cells.width <= SIDE_COUNT ||
               fail_usage(err, "has %d columns, and no heading names their languages; choose two with -tsv_columns: %s",
                          cells.width, list.data);
    }
    AUTO(side_choice_free)
    SideChoice choice = {{file->language[SOURCE], file->language[TARGET]}, &file->found, .ordered = true};
    int chosen[SIDE_COUNT];
    if (!sides_choose(&choice, cells.items, cells.width, chosen, err) || !sides_check_found(&choice, err))
        return false;
    file->layout.width = cells.count;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        file->layout.columns[side] = chosen[side] + 1;
    return true;
}

/* A pipe cannot be read twice, so its quotation marks are text. */
static void resolve_quotes(PairFile *file)
{
    if (file->layout.quotes != QUOTES_AUTO)
        return;
    Error ignored; /* the main pass will report the same error */
    AUTO_PTR(lines_close)
    LineReader *reader = lines_can_reopen(file->path[SOURCE]) ? pair_file_open_text(file, SOURCE, &ignored) : NULL;
    file->layout.quotes = (int)(reader ? tsv_find_quotes(reader) : QUOTES_TEXT);
}

static bool open_tsv(PairFile *file, Error *err)
{
    Table *table = file->state;
    resolve_quotes(file);
    Span header;
    return !file->layout.header ||
           tsv_next_row(file->lines[0], &file->layout, &table->row, &header, err) != LINE_FAILED;
}

static bool open_table(PairFile *file, Error *err)
{
    Span rows[EXAMINED_ROWS] = {0}, line;
    const int count = peek_rows(file->lines[0], rows);
    Dialect dialect;
    if (!choose_dialect(file, rows, count, &dialect, err))
        return fail_within(err, "%s", lines_name(file->lines[0]));
    file->layout = dialect.layout;
    resolve_quotes(file);
    if (!choose_columns(file, &dialect, rows, err))
        return fail_within(err, "%s", lines_name(file->lines[0]));
    const bool names_separator = count && file->layout.separator && span_starts_with(rows[0], "sep="); /* for Excel */
    for (int i = 0; i < MAX(dialect.heading + 1, names_separator); i++)
        if (lines_next(file->lines[0], &line, err) == LINE_FAILED)
            return false;
    return true;
}

static LineStatus next_row(PairFile *file, Span pair[SIDE_COUNT], Error *err)
{
    Table *table = file->state;
    LineReader *reader = file->lines[0];
    file->line = lines_number(reader) + 1;
    Span row;
    const LineStatus status = tsv_next_row(reader, &file->layout, &table->row, &row, err);
    if (status != LINE_READ)
        return status;
    if (!lines_fault(reader) && !tsv_split(row, &file->layout, pair, table->unquoted, err) &&
        !lines_reject(reader, err))
        return LINE_FAILED;
    if (lines_fault(reader)) {
        pair[SOURCE] = span_cut(&row, "\t");
        pair[TARGET] = row;
        return LINE_READ;
    }
    for (Side side = SOURCE; side < SIDE_COUNT && file->layout.separator; side++)
        pair[side] = csv_unescape_formulas(pair[side], &table->unescaped[side]);
    return LINE_READ;
}

static LineStatus next_filled_row(PairFile *file, Span pair[SIDE_COUNT], Error *err)
{
    LineStatus status;
    do
        status = next_row(file, pair, err);
    while (status == LINE_READ && !lines_fault(file->lines[0]) && !text_strip(pair[SOURCE]).size &&
           !text_strip(pair[TARGET]).size);
    return status;
}

static void close_table(PairFile *file)
{
    Table *table = file->state;
    buffer_free(&table->row);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        buffer_free(&table->unquoted[side]);
        buffer_free(&table->unescaped[side]);
    }
}

const PairFormat tsv_pairs = {sizeof(Table), open_tsv, next_row, close_table};
const PairFormat table_pairs = {sizeof(Table), open_table, next_filled_row, close_table};
