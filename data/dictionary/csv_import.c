#include "data/dictionary/csv_import.h"

#include "core/base/memory.h"
#include "data/dictionary/languages.h"
#include "data/dictionary/spelling.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* A heading row may follow a title and notes. The same rows decide the delimiter. */
enum { SAMPLE_ROWS = 30, MAX_CELLS = 16384, NO_COLUMN = -1 };

static const char *const separators[] = {
    [DELIMITER_TAB] = "\t", [DELIMITER_SEMICOLON] = ";", [DELIMITER_COMMA] = ",", [DELIMITER_BARS] = "|||"};

typedef struct Rows {
    Span rest;
    Delimiter delimiter;
    int64_t line, next_line; /* where this row and the next begin */

    Buffer text;  /* the row's cells, end to end */
    size_t *ends; /* of each in `text` */
    size_t capacity;
    int count, filled; /* cells in all, and up to the last that is not blank */
} Rows;

static Rows rows_start(Span text, Delimiter delimiter)
{
    return (Rows){text, delimiter, .next_line = 1};
}

static void rows_free(Rows *rows)
{
    buffer_free(&rows->text);
    free(rows->ends);
}

static Span cell_at(const Rows *rows, int column)
{
    if (column >= rows->count)
        return span_of("");
    const size_t start = column ? rows->ends[column - 1] : 0;
    return span_trimmed((Span){buffer_span(&rows->text).data + start, rows->ends[column] - start});
}

static bool ends_cell(const Rows *rows, Span rest)
{
    return !rest.size || rest.data[0] == '\n' || span_starts_with(rest, separators[rows->delimiter]);
}

static Span skip_spaces(Span text)
{
    while (text.size && text.data[0] == ' ')
        text = span_after(text, 1);
    return text;
}

/* Takes a cell that is wholly in quotes, or leaves everything as it was. A stray quote in a plain TSV file could pair
 * with one many rows later, so there a cell may hold tabs or line breaks but not both. */
static bool take_quoted(Rows *rows)
{
    const Span text = skip_spaces(rows->rest), cell = {text.data, csv_quoted_end(text, 1)};
    if (cell.size == CSV_STILL_OPEN)
        return false;
    const Span rest = skip_spaces(span_after(text, cell.size));
    int breaks = 0;
    for (size_t i = 0; i < cell.size; i++)
        breaks += cell.data[i] == '\n';
    if (!ends_cell(rows, rest) || (rows->delimiter == DELIMITER_TAB && breaks && memchr(cell.data, '\t', cell.size)))
        return false;
    csv_append_unquoted(&rows->text, cell);
    rows->rest = rest;
    rows->next_line += breaks;
    return true;
}

static bool take_cell(Rows *rows, Error *err)
{
    if (rows->delimiter != DELIMITER_BARS && span_starts_with(skip_spaces(rows->rest), "\"")) {
        if (take_quoted(rows))
            return true;
        if (rows->delimiter != DELIMITER_TAB)
            return fail(err,
                        "line %" PRId64 ": a cell begins with a quote and does not end with one; "
                        "put the whole cell in quotes, and double those inside it",
                        rows->next_line);
    }
    size_t size = 0;
    while (!ends_cell(rows, span_after(rows->rest, size)))
        size++;
    buffer_append(&rows->text, (Span){rows->rest.data, size});
    rows->rest = span_after(rows->rest, size);
    return true;
}

/* Reads the next row that is not blank. At the end, `filled` is 0. */
static bool rows_next(Rows *rows, Error *err)
{
    for (rows->filled = 0; !rows->filled && rows->rest.size; rows->next_line++) {
        rows->line = rows->next_line;
        buffer_truncate(&rows->text, 0);
        rows->count = 0;
        for (bool more = true; more;) {
            if (rows->count == MAX_CELLS)
                return fail(err, "line %" PRId64 ": more than the limit of %d cells", rows->line, MAX_CELLS);
            if (!take_cell(rows, err))
                return false;
            RESERVE(rows->ends, rows->capacity, (size_t)rows->count + 1);
            rows->ends[rows->count++] = rows->text.size;
            if (text_count_words(cell_at(rows, rows->count - 1)))
                rows->filled = rows->count;
            more = rows->rest.size && rows->rest.data[0] != '\n';
            rows->rest = span_after(rows->rest, more ? strlen(separators[rows->delimiter]) : rows->rest.size > 0);
        }
    }
    return true;
}

/* What the first rows look like when one delimiter is assumed. */
typedef struct Shape {
    Delimiter delimiter;
    int columns[SIDE_COUNT];
    int64_t heading_line; /* 0 if there is none */
    int width;            /* of the heading, or else of the widest row */
    int rows, divided_rows, pairs;
    int cyrillic[SIDE_COUNT];   /* cells in the first two columns */
    int64_t plain_heading_line; /* of a first row such as "Word, Translation" */
    int64_t wrong_heading_line; /* of one that names languages, but not both of ours */
} Shape;

static int column_number(const char *name)
{
    char *end;
    const long number = strtol(name, &end, 10);
    return !*end && number >= 1 && number <= MAX_CELLS ? (int)number - 1 : NO_COLUMN;
}

/* A heading that is spelled like the name wins over one that only means the same. */
static int find_column(const Rows *rows, const char *name, int taken)
{
    int found = NO_COLUMN;
    for (int column = rows->filled - 1; column >= 0; column--) {
        if (column == taken || !language_same(cell_at(rows, column), span_of(name)))
            continue;
        if (found == NO_COLUMN || cell_at(rows, column).size == strlen(name) ||
            cell_at(rows, found).size != strlen(name))
            found = column;
    }
    return found;
}

static bool is_heading(Span cell, const char *headings)
{
    Buffer lower = {0};
    text_append_lower(&lower, cell);
    const bool listed = span_is_listed(buffer_span(&lower), headings);
    buffer_free(&lower);
    return listed;
}

/* For a row that lacks our two headings, and may be an entry. */
static void judge_first_row(const Rows *rows, const CsvLayout *layout, Shape *shape)
{
    const Span first = cell_at(rows, 0), second = cell_at(rows, 1);
    if (rows->filled < 2 || language_same(first, second))
        return;
    if (is_heading(first, "word headword term source src original слово ") &&
        is_heading(second, "translation meaning definition target tgt перевод значение "))
        shape->plain_heading_line = rows->line;
    else if ((language_code(first) && language_code(second)) ||
             find_column(rows, layout->columns[SOURCE], NO_COLUMN) != NO_COLUMN ||
             find_column(rows, layout->columns[TARGET], NO_COLUMN) != NO_COLUMN)
        shape->wrong_heading_line = rows->line;
}

static Shape measure(Span text, Delimiter delimiter, const CsvLayout *layout)
{
    Shape shape = {delimiter, {0, 1}};
    Rows rows = rows_start(text, delimiter);
    Error ignored; /* reading the entries will meet it again */
    while (!shape.heading_line && shape.rows < SAMPLE_ROWS && rows_next(&rows, &ignored) && rows.filled) {
        const int source = find_column(&rows, layout->columns[SOURCE], NO_COLUMN);
        const int target = source == NO_COLUMN ? NO_COLUMN : find_column(&rows, layout->columns[TARGET], source);
        if (target != NO_COLUMN && column_number(layout->columns[SOURCE]) == NO_COLUMN) {
            shape = (Shape){delimiter, {source, target}, rows.line, rows.count};
            break;
        }
        if (!shape.divided_rows && layout->columns_are_languages)
            judge_first_row(&rows, layout, &shape);
        for (int column = 0; column < SIDE_COUNT; column++)
            shape.cyrillic[column] += spelling_script(cell_at(&rows, column)) == SCRIPT_CYRILLIC;
        shape.rows++;
        shape.divided_rows += rows.count > 1;
        shape.pairs += rows.count > 1 && rows.filled <= 2;
        shape.width = MAX(shape.width, rows.filled);
    }
    rows_free(&rows);
    return shape;
}

/* Headings on the first line settle it. Otherwise tabs and bars are seldom part of a word's entry. Commas and
 * semicolons often are, so they must show more. */
static bool choose_shape(Span text, const CsvLayout *layout, Shape *shape, Error *err)
{
    if (layout->delimiter != DELIMITER_AUTO) {
        *shape = measure(text, layout->delimiter, layout);
        return true;
    }
    static const Delimiter order[] = {DELIMITER_BARS, DELIMITER_TAB, DELIMITER_SEMICOLON, DELIMITER_COMMA};
    Shape shapes[COUNT_OF(separators)];
    const Shape *chosen = NULL;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const Shape *tried = &shapes[order[i]];
        shapes[order[i]] = measure(text, order[i], layout);
        const bool plain = order[i] == DELIMITER_BARS || order[i] == DELIMITER_TAB;
        const bool fits =
            tried->heading_line || (plain && tried->divided_rows && 2 * tried->divided_rows >= tried->rows);
        if (chosen ? tried->heading_line == 1 && chosen->heading_line != 1 : fits)
            chosen = tried;
    }
    if (chosen) {
        *shape = *chosen;
        return true;
    }
    const Shape *semicolons = &shapes[DELIMITER_SEMICOLON], *commas = &shapes[DELIMITER_COMMA];
    const int lead = semicolons->divided_rows != commas->divided_rows ? semicolons->divided_rows - commas->divided_rows
                                                                      : semicolons->pairs - commas->pairs;
    *shape = lead > 0 ? *semicolons : *commas;
    if (!shape->divided_rows)
        return !span_trimmed(text).size || shape->rows == 0 ||
               fail(err, "no tab, semicolon, comma or ||| divides its lines into a word and a translation");
    return lead != 0 || fail(err, "either commas or semicolons may divide its columns; say which with -delimiter");
}

static bool settle_columns(Shape *shape, const CsvLayout *layout, Error *err)
{
    const char *const *names = layout->columns;
    if (shape->heading_line)
        return true;
    if (!layout->columns_are_languages) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            shape->columns[side] = column_number(names[side]);
        shape->width = MAX_CELLS;
        return (shape->columns[SOURCE] != NO_COLUMN && shape->columns[TARGET] != NO_COLUMN) ||
               fail(err, "none of its first %d rows has the headings %s and %s", SAMPLE_ROWS, names[SOURCE],
                    names[TARGET]);
    }
    /* Where only one of the languages is written in Cyrillic, the letters show which column is whose. */
    const int source_lead = language_is_cyrillic(names[SOURCE]) - language_is_cyrillic(names[TARGET]);
    if (2 * source_lead * (shape->cyrillic[1] - shape->cyrillic[0]) > shape->rows)
        shape->columns[SOURCE] = 1, shape->columns[TARGET] = 0;
    if (shape->delimiter == DELIMITER_BARS)
        return true;
    if (shape->wrong_heading_line)
        return fail(err,
                    "line %" PRId64 ": these headings are not %s and %s; if they are words, add "
                    "-columns 1 2",
                    shape->wrong_heading_line, names[SOURCE], names[TARGET]);
    if (shape->width > 2)
        return fail(err,
                    "it has %d columns, and no heading row with %s and %s; choose two with -columns, by heading "
                    "or by number",
                    shape->width, names[SOURCE], names[TARGET]);
    shape->width = 2;
    shape->heading_line = shape->plain_heading_line;
    return true;
}

/* Moses lists a phrase's translations together but in no useful order. Its third score is p(target | source). */
static double phrase_probability(const Rows *rows)
{
    Span scores = cell_at(rows, 2), score = {0};
    for (int i = 0; i < 3 && text_next_word(&scores, &score);)
        i++;
    char digits[32] = "";
    if (score.size && score.size < sizeof digits)
        memcpy(digits, score.data, score.size);
    const double probability = strtod(digits, NULL);
    return probability >= 0 ? probability : 0;
}

typedef struct Ranked {
    double probability;
    size_t start, size;
} Ranked;

/* The translations of one source phrase. */
typedef struct Phrases {
    Buffer source, targets;
    Ranked *items;
    size_t count, capacity;
} Phrases;

static int likelier_first(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return a->probability != b->probability ? (a->probability < b->probability ? 1 : -1)
                                            : (a->start > b->start) - (a->start < b->start);
}

static bool flush_phrases(Phrases *phrases, EntrySink sink, Error *err)
{
    if (phrases->count)
        qsort(phrases->items, phrases->count, sizeof *phrases->items, likelier_first);
    for (size_t i = 0; i < phrases->count; i++) {
        const Span target = {buffer_span(&phrases->targets).data + phrases->items[i].start, phrases->items[i].size};
        if (!entry_put(sink, buffer_span(&phrases->source), target, err))
            return false;
    }
    phrases->count = 0;
    buffer_truncate(&phrases->targets, 0);
    return true;
}

static bool add_phrase(Phrases *phrases, Span source, Span target, double probability, EntrySink sink, Error *err)
{
    if (!span_equal(source, buffer_span(&phrases->source))) {
        if (!flush_phrases(phrases, sink, err))
            return false;
        buffer_truncate(&phrases->source, 0);
        buffer_append(&phrases->source, source);
    }
    RESERVE(phrases->items, phrases->capacity, phrases->count + 1);
    phrases->items[phrases->count++] = (Ranked){probability, phrases->targets.size, target.size};
    buffer_append(&phrases->targets, target);
    return true;
}

static bool read_entries(Rows *rows, const Shape *shape, const CsvLayout *layout, EntrySink sink, Error *err)
{
    Phrases phrases = {0};
    Buffer cells[SIDE_COUNT] = {0};
    bool ok = true;
    while (ok && (ok = rows_next(rows, err)) && rows->filled) {
        const Span source = cell_at(rows, shape->columns[SOURCE]), target = cell_at(rows, shape->columns[TARGET]);
        /* Files that were joined with cat repeat their heading. */
        if (rows->line <= shape->heading_line ||
            (shape->heading_line && language_same(source, span_of(layout->columns[SOURCE])) &&
             language_same(target, span_of(layout->columns[TARGET]))))
            continue;
        if (shape->delimiter == DELIMITER_BARS)
            ok = add_phrase(&phrases, source, target, phrase_probability(rows), sink, err);
        else if (rows->filled > shape->width)
            ok = fail(err,
                      "line %" PRId64 ": %d cells, where the file has %d columns; put a cell that holds the "
                      "delimiter in quotes",
                      rows->line, rows->filled, shape->width);
        else
            ok = entry_put(sink, csv_unguarded(source, &cells[SOURCE]), csv_unguarded(target, &cells[TARGET]), err);
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        buffer_free(&cells[side]);
    ok = ok && flush_phrases(&phrases, sink, err);
    buffer_free(&phrases.source);
    buffer_free(&phrases.targets);
    free(phrases.items);
    return ok;
}

/* Excel's first line "sep=;" names the delimiter. Only its line feed is left, so that the numbers of lines hold. */
static void take_separator_line(Span *text, CsvLayout *layout)
{
    const size_t size = strlen("sep=;");
    if (!span_starts_with(*text, "sep=") || text->size <= size || text->data[size] != '\n')
        return;
    for (Delimiter delimiter = DELIMITER_TAB; delimiter < DELIMITER_BARS; delimiter++)
        if (text->data[size - 1] == separators[delimiter][0] && layout->delimiter == DELIMITER_AUTO)
            layout->delimiter = delimiter;
    *text = span_after(*text, size);
}

bool csv_import(Span text, const CsvLayout *layout, EntrySink sink, Error *err)
{
    CsvLayout known = *layout;
    Shape shape = {0};
    take_separator_line(&text, &known);
    if (!choose_shape(text, &known, &shape, err) || !settle_columns(&shape, &known, err))
        return false;
    Rows rows = rows_start(text, shape.delimiter);
    const bool ok = read_entries(&rows, &shape, &known, sink, err);
    rows_free(&rows);
    return ok;
}
