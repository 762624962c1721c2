#include "data/dictionary/csv_import.h"

#include "core/base/memory.h"
#include "core/base/words.h"
#include "data/dictionary/spelling.h"
#include "data/text/csv.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* A heading row may follow a title and notes. The same rows decide the delimiter. */
enum { SAMPLE_ROWS = 30, MAX_CELLS = 16384, NO_COLUMN = -1 };

static const char *const separators[] = {
    [DELIMITER_TAB] = "\t", [DELIMITER_SEMICOLON] = ";", [DELIMITER_COMMA] = ",", [DELIMITER_BARS] = "|||"};

typedef struct RowReader {
    Span rest;
    Delimiter delimiter;
    int64_t line, next_line; /* where this row and the next begin */

    Buffer text;  /* the row's cells, end to end */
    size_t *ends; /* of each in `text` */
    size_t capacity;
    int count, filled; /* cells in all, and up to the last that is not blank */
} RowReader;

static RowReader reader_start(Span text, Delimiter delimiter)
{
    return (RowReader){text, delimiter, .next_line = 1};
}

static void reader_free(RowReader *reader)
{
    buffer_free(&reader->text);
    free(reader->ends);
}

static Span cell_at(const RowReader *reader, int column)
{
    if (column >= reader->count)
        return span_of("");
    const size_t start = column ? reader->ends[column - 1] : 0;
    return span_trimmed((Span){buffer_span(&reader->text).data + start, reader->ends[column] - start});
}

static bool ends_cell(const RowReader *reader, Span rest)
{
    return !rest.size || rest.data[0] == '\n' || span_starts_with(rest, separators[reader->delimiter]);
}

static Span skip_spaces(Span text)
{
    while (text.size && text.data[0] == ' ')
        text = span_after(text, 1);
    return text;
}

/* Takes a cell that is wholly in quotes, or leaves everything as it was. A stray quote in a plain TSV file could pair
 * with one many rows later, so there a cell may hold tabs or line breaks but not both. */
static bool take_quoted(RowReader *reader)
{
    const Span text = skip_spaces(reader->rest), cell = {text.data, csv_quoted_end(text, 1)};
    if (cell.size == CSV_STILL_OPEN)
        return false;
    const Span rest = skip_spaces(span_after(text, cell.size));
    int breaks = 0;
    for (size_t i = 0; i < cell.size; i++)
        breaks += cell.data[i] == '\n';
    if (!ends_cell(reader, rest) ||
        (reader->delimiter == DELIMITER_TAB && breaks && memchr(cell.data, '\t', cell.size)))
        return false;
    csv_append_unquoted(&reader->text, cell);
    reader->rest = rest;
    reader->next_line += breaks;
    return true;
}

static bool take_cell(RowReader *reader, Error *err)
{
    if (reader->delimiter != DELIMITER_BARS && span_starts_with(skip_spaces(reader->rest), "\"")) {
        if (take_quoted(reader))
            return true;
        if (reader->delimiter != DELIMITER_TAB)
            return fail(err,
                        "line %" PRId64 ": a cell begins with a quote and does not end with one; "
                        "put the whole cell in quotes, and double those inside it",
                        reader->next_line);
    }
    size_t size = 0;
    while (!ends_cell(reader, span_after(reader->rest, size)))
        size++;
    buffer_append(&reader->text, (Span){reader->rest.data, size});
    reader->rest = span_after(reader->rest, size);
    return true;
}

/* Reads the next row that is not blank. At the end, `filled` is 0. */
static bool next_row(RowReader *reader, Error *err)
{
    for (reader->filled = 0; !reader->filled && reader->rest.size; reader->next_line++) {
        reader->line = reader->next_line;
        buffer_truncate(&reader->text, 0);
        reader->count = 0;
        for (bool more = true; more;) {
            if (reader->count == MAX_CELLS)
                return fail(err, "line %" PRId64 ": more than the limit of %d cells", reader->line, MAX_CELLS);
            if (!take_cell(reader, err))
                return false;
            RESERVE(reader->ends, reader->capacity, (size_t)reader->count + 1);
            reader->ends[reader->count++] = reader->text.size;
            if (text_count_words(cell_at(reader, reader->count - 1)))
                reader->filled = reader->count;
            more = reader->rest.size && reader->rest.data[0] != '\n';
            reader->rest =
                span_after(reader->rest, more ? strlen(separators[reader->delimiter]) : reader->rest.size > 0);
        }
    }
    return true;
}

/* What the first rows look like when one delimiter is assumed. */
typedef struct Dialect {
    Delimiter delimiter;
    int columns[SIDE_COUNT];
    int64_t heading_line; /* 0 if there is none */
    int width;            /* of the heading, or else of the widest row */
    int row_count, divided_rows, pairs;
    int cyrillic[SIDE_COUNT];   /* cells in the first two columns */
    int64_t plain_heading_line; /* of a first row such as "Word, Translation" */
    int64_t wrong_heading_line; /* of one that names languages, but not both of ours */
} Dialect;

static int column_number(const char *name)
{
    char *end;
    const long number = strtol(name, &end, 10);
    return !*end && number >= 1 && number <= MAX_CELLS ? (int)number - 1 : NO_COLUMN;
}

/* A heading that is spelled like the name wins over one that only means the same. */
static int find_column(const RowReader *reader, const char *name, int taken)
{
    int found = NO_COLUMN;
    for (int column = reader->filled - 1; column >= 0; column--) {
        if (column == taken || !language_same(cell_at(reader, column), span_of(name)))
            continue;
        if (found == NO_COLUMN || cell_at(reader, column).size == strlen(name) ||
            cell_at(reader, found).size != strlen(name))
            found = column;
    }
    return found;
}

static bool is_heading(Span cell, const char *headings)
{
    AUTO(buffer_free) Buffer lower = {0};
    text_append_lower(&lower, cell);
    return words_contain(headings, buffer_span(&lower));
}

/* Decides whether a first row without the two expected headings is some other heading row, or an entry. */
static void classify_first_row(const RowReader *reader, const CsvLayout *layout, Dialect *dialect)
{
    const Span first = cell_at(reader, 0), second = cell_at(reader, 1);
    if (reader->filled < 2 || language_same(first, second))
        return;
    if (is_heading(first, "word headword term source src original слово ") &&
        is_heading(second, "translation meaning definition target tgt перевод значение "))
        dialect->plain_heading_line = reader->line;
    else if ((language_is_common(first) && language_is_common(second)) ||
             find_column(reader, layout->columns[SOURCE], NO_COLUMN) != NO_COLUMN ||
             find_column(reader, layout->columns[TARGET], NO_COLUMN) != NO_COLUMN)
        dialect->wrong_heading_line = reader->line;
}

static Dialect sniff(Span text, Delimiter delimiter, const CsvLayout *layout)
{
    Dialect dialect = {delimiter, {0, 1}};
    AUTO(reader_free) RowReader reader = reader_start(text, delimiter);
    Error ignored; /* read_entries will report the same error */
    while (!dialect.heading_line && dialect.row_count < SAMPLE_ROWS && next_row(&reader, &ignored) && reader.filled) {
        const int source = find_column(&reader, layout->columns[SOURCE], NO_COLUMN);
        const int target = source == NO_COLUMN ? NO_COLUMN : find_column(&reader, layout->columns[TARGET], source);
        if (target != NO_COLUMN && column_number(layout->columns[SOURCE]) == NO_COLUMN) {
            dialect = (Dialect){delimiter, {source, target}, reader.line, reader.count};
            break;
        }
        if (!dialect.divided_rows && layout->columns_are_languages)
            classify_first_row(&reader, layout, &dialect);
        for (int column = 0; column < SIDE_COUNT; column++)
            dialect.cyrillic[column] += spelling_script(cell_at(&reader, column)) == SCRIPT_CYRILLIC;
        dialect.row_count++;
        dialect.divided_rows += reader.count > 1;
        dialect.pairs += reader.count > 1 && reader.filled <= 2;
        dialect.width = MAX(dialect.width, reader.filled);
    }
    return dialect;
}

/* Headings on the first line decide. Otherwise tabs and bars are tried first, since entries seldom contain them. Commas
 * and semicolons need more evidence. */
static bool choose_dialect(Span text, const CsvLayout *layout, Dialect *dialect, Error *err)
{
    if (layout->delimiter != DELIMITER_AUTO) {
        *dialect = sniff(text, layout->delimiter, layout);
        return true;
    }
    static const Delimiter order[] = {DELIMITER_BARS, DELIMITER_TAB, DELIMITER_SEMICOLON, DELIMITER_COMMA};
    Dialect dialects[COUNT_OF(separators)];
    const Dialect *chosen = NULL;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const Dialect *tried = &dialects[order[i]];
        dialects[order[i]] = sniff(text, order[i], layout);
        const bool plain = order[i] == DELIMITER_BARS || order[i] == DELIMITER_TAB;
        const bool fits =
            tried->heading_line || (plain && tried->divided_rows && 2 * tried->divided_rows >= tried->row_count);
        if (chosen ? tried->heading_line == 1 && chosen->heading_line != 1 : fits)
            chosen = tried;
    }
    if (chosen) {
        *dialect = *chosen;
        return true;
    }
    const Dialect *semicolons = &dialects[DELIMITER_SEMICOLON], *commas = &dialects[DELIMITER_COMMA];
    const int lead = semicolons->divided_rows != commas->divided_rows ? semicolons->divided_rows - commas->divided_rows
                                                                      : semicolons->pairs - commas->pairs;
    *dialect = lead > 0 ? *semicolons : *commas;
    if (!dialect->divided_rows)
        return !span_trimmed(text).size || dialect->row_count == 0 ||
               fail(err, "no tab, semicolon, comma or ||| divides its lines into a word and a translation");
    return lead != 0 || fail(err, "either commas or semicolons may divide its columns; say which with -delimiter");
}

static bool choose_columns(Dialect *dialect, const CsvLayout *layout, Error *err)
{
    const char *const *names = layout->columns;
    if (dialect->heading_line)
        return true;
    if (!layout->columns_are_languages) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            dialect->columns[side] = column_number(names[side]);
        dialect->width = MAX_CELLS;
        return (dialect->columns[SOURCE] != NO_COLUMN && dialect->columns[TARGET] != NO_COLUMN) ||
               fail(err, "none of its first %d rows has the headings %s and %s", SAMPLE_ROWS, names[SOURCE],
                    names[TARGET]);
    }
    /* Where only one of the languages is written in Cyrillic, the letters show which column is whose. */
    const int source_lead = language_is_cyrillic(names[SOURCE]) - language_is_cyrillic(names[TARGET]);
    if (2 * source_lead * (dialect->cyrillic[1] - dialect->cyrillic[0]) > dialect->row_count)
        dialect->columns[SOURCE] = 1, dialect->columns[TARGET] = 0;
    if (dialect->delimiter == DELIMITER_BARS)
        return true;
    if (dialect->wrong_heading_line)
        return fail(err,
                    "line %" PRId64 ": these headings are not %s and %s; if they are words, add "
                    "-columns 1 2",
                    dialect->wrong_heading_line, names[SOURCE], names[TARGET]);
    if (dialect->width > 2)
        return fail(err,
                    "it has %d columns, and no heading row with %s and %s; choose two with -columns, by heading "
                    "or by number",
                    dialect->width, names[SOURCE], names[TARGET]);
    dialect->width = 2;
    dialect->heading_line = dialect->plain_heading_line;
    return true;
}

/* Moses lists a phrase's translations together but in no useful order. Its third score is p(target | source). */
static double phrase_probability(const RowReader *reader)
{
    Span scores = cell_at(reader, 2), score = {0};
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

static bool read_entries(RowReader *reader, const Dialect *dialect, const CsvLayout *layout, EntrySink sink, Error *err)
{
    Phrases phrases = {0};
    AUTO(buffer_free) Buffer plain_source = {0}, plain_target = {0};
    bool ok = true;
    while (ok && (ok = next_row(reader, err)) && reader->filled) {
        const Span source = cell_at(reader, dialect->columns[SOURCE]),
                   target = cell_at(reader, dialect->columns[TARGET]);
        /* Files that were joined with cat repeat their heading. */
        if (reader->line <= dialect->heading_line ||
            (dialect->heading_line && language_same(source, span_of(layout->columns[SOURCE])) &&
             language_same(target, span_of(layout->columns[TARGET]))))
            continue;
        if (dialect->delimiter == DELIMITER_BARS)
            ok = add_phrase(&phrases, source, target, phrase_probability(reader), sink, err);
        else if (reader->filled > dialect->width)
            ok = fail(err,
                      "line %" PRId64 ": %d cells, where the file has %d columns; put a cell that holds the "
                      "delimiter in quotes",
                      reader->line, reader->filled, dialect->width);
        else
            ok = entry_put(sink, csv_unescape_formulas(source, &plain_source),
                           csv_unescape_formulas(target, &plain_target), err);
    }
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
    Dialect dialect = {0};
    take_separator_line(&text, &known);
    if (!choose_dialect(text, &known, &dialect, err) || !choose_columns(&dialect, &known, err))
        return false;
    AUTO(reader_free) RowReader reader = reader_start(text, dialect.delimiter);
    return read_entries(&reader, &dialect, &known, sink, err);
}
