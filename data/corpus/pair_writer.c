#include "data/corpus/pair_writer.h"

#include "core/base/span.h"
#include "data/corpus/pair_file.h"
#include "data/corpus/sides.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"

bool pair_writer_open(PairWriter *writer, const char *path, Error *err)
{
    *writer = (PairWriter){0};
    if (pair_file_name_excludes_table(path))
        return fail_usage(err, "%s: pairs are written as plain TSV or CSV; end the name with .tsv or .csv", path);
    writer->separator = csv_begin(&writer->text, path);
    writer->undecided = writer->separator == '\t' && !output_is_direct(path);
    writer->file = output_open(path, err);
    return writer->file != NULL;
}

static void append_cell(PairWriter *writer, Span cell, char ending)
{
    const bool quoted = writer->quotes && memchr(cell.data, '"', cell.size);
    buffer_append(&writer->text, span_of(quoted ? "\"" : ""));
    for (const char *quote; quoted && (quote = memchr(cell.data, '"', cell.size));) {
        buffer_append(&writer->text, (Span){cell.data, quote + 1 - cell.data});
        buffer_append_byte(&writer->text, '"');
        cell = span_after(cell, quote + 1 - cell.data);
    }
    buffer_append(&writer->text, cell);
    buffer_append(&writer->text, span_of(quoted ? "\"" : ""));
    buffer_append_byte(&writer->text, ending);
}

/* No spreadsheet writes a lone quotation mark within a cell. */
static bool has_lone_quote(Span cell)
{
    for (size_t i = 1; i + 1 < cell.size; i++)
        if (cell.data[i] == '"' && cell.data[i - 1] != '"' && cell.data[i + 1] != '"')
            return true;
    return false;
}

static void settle_quotes(PairWriter *writer)
{
    writer->undecided = false;
    writer->quotes = writer->opens_quote;
    AUTO(buffer_free) Buffer held = writer->text;
    writer->text = (Buffer){0};
    for (Span rest = buffer_span(&held); rest.size;) {
        append_cell(writer, span_cut(&rest, "\t"), '\t');
        append_cell(writer, span_cut(&rest, "\n"), '\n');
    }
}

static void append_row(PairWriter *writer, const Span cells[SIDE_COUNT])
{
    writer->rows++;
    if (writer->separator != '\t') {
        csv_append_row(&writer->text, cells, SIDE_COUNT, writer->separator);
        return;
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        append_cell(writer, cells[side], side == SOURCE ? '\t' : '\n');
        writer->opens_quote |= span_starts_with(cells[side], "\"");
        writer->undecided = writer->undecided && !has_lone_quote(cells[side]);
    }
    if (writer->undecided && writer->rows == TSV_SAMPLE_ROWS)
        settle_quotes(writer);
}

static bool flush(PairWriter *writer, Error *err)
{
    const bool ok = output_write(writer->file, buffer_span(&writer->text), err);
    buffer_truncate(&writer->text, 0);
    return ok;
}

bool pair_writer_add(PairWriter *writer, TextPair pair, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        Buffer *cell = &writer->cells[side];
        buffer_truncate(cell, 0);
        buffer_append(cell, text_strip(pair.side[side]));
        for (char *at = cell->data; (at = strpbrk(at, "\t\r"));)
            *at = ' ';
        pair.side[side] = buffer_span(cell);
    }
    if (!writer->rows && (writer->separator != '\t' || sides_are_named(pair.side, SIDE_COUNT, (const char *[]){0, 0})))
        append_row(writer, (Span[]){span_of("source"), span_of("target")});
    append_row(writer, pair.side);
    return writer->undecided || flush(writer, err);
}

bool pair_writer_commit(PairWriter *writer, Error *err)
{
    if (writer->undecided)
        settle_quotes(writer);
    const bool ok = output_end(writer->file, flush(writer, err), err);
    writer->file = NULL;
    return ok;
}

void pair_writer_free(PairWriter *writer)
{
    output_abandon(writer->file);
    buffer_free(&writer->text);
    buffer_free(&writer->cells[SOURCE]);
    buffer_free(&writer->cells[TARGET]);
}
