/* ferry dict import, learn, lookup and export. */
#include "cmd/command.h"
#include "cmd/options/groups/dictionary.h"
#include "cmd/options/groups/reading.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "data/dictionary/import.h"
#include "data/dictionary/learn.h"
#include "data/dictionary/senses.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"
#include "tokenizers/vocab.h"

#include <inttypes.h>

static const Option output_options[] = {
    {"dict", FIELD(TableName, path), NULL, "the SQLite file, which is made if need be", .required = true,
     .path = EXTENDS_DICTIONARY},
    {0},
};

static const Option input_options[] = {
    {"dict", FIELD(TableName, path), NULL, "the SQLite file", .required = true, .path = READS},
    {0},
};

static bool finish_writing(TableWriter *writer, bool complete, const char *path, Error *err)
{
    const TableCounts counts = table_counts(writer);
    if (!table_end(writer, complete, err))
        return false;
    log_info("%s: %" PRId64 " entries added; %" PRId64 " were there already", path, counts.added, counts.present);
    if (counts.incomplete)
        log_warning("Rows skipped for lack of a word or a translation: %" PRId64, counts.incomplete);
    return true;
}

static int64_t entries_read(const TableWriter *writer)
{
    return table_counts(writer).added + table_counts(writer).present;
}

typedef struct Import {
    TableName name;
    StringList inputs, columns;
    ImportOptions options;
} Import;

static const Option import_options[] = {
    {"input", FIELD(Import, inputs), NULL, "TSV, CSV or ||| files, or the .index of a dictd dictionary",
     .required = true, .adds_up = true, .path = READS},
    {"columns", FIELD(Import, columns), NULL,
     "the headings or numbers of the two columns to read; if unset, the languages', or else the first two"},
    {"delimiter", FIELD(Import, options.delimiter), "auto", "what separates the columns",
     .choices = "auto tab semicolon comma bars"},
    {0},
};

static bool run_import(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    Import *settings = context;
    const StringList columns = settings->columns;
    if (columns.count && (columns.count != SIDE_COUNT || strcmp(columns.items[SOURCE], columns.items[TARGET]) == 0))
        return fail_usage(err, "-columns takes two different values: the words' column, then the translations'");
    for (int i = 0; i < columns.count; i++)
        settings->options.columns[i] = columns.items[i];
    TableWriter *writer = table_begin(&settings->name, err);
    if (!writer)
        return false;
    bool ok = true;
    for (int i = 0; ok && i < settings->inputs.count; i++) {
        const char *path = settings->inputs.items[i];
        const int64_t before = entries_read(writer);
        ok = import_file(path, &settings->options, &settings->name, table_sink(writer), err) &&
             (entries_read(writer) > before || fail(err, "%s: no row has both a word and a translation", path));
    }
    return finish_writing(writer, ok, settings->name.path, err);
}

const Command dict_import_command = {
    .name = "dict import",
    .summary = "add lists of words to a dictionary",
    .groups =
        (const OptionGroup[]){
            {"Dictionary", output_options, offsetof(Import, name)},
            {"Table", table_options, offsetof(Import, name)},
            {"Files", import_options, 0},
            {"Reading", encoding_options, offsetof(Import, options.reading)},
            {0},
        },
    .settings_size = sizeof(Import),
    .run = run_import,
    .operand = "input",
};

typedef struct Learn {
    TableName name;
    const char *paths[SIDE_COUNT];
    ReadOptions reading;
    LearnOptions options;
} Learn;

static const Option learn_options[] = {
    {"src", FIELD(Learn, paths[SOURCE]), NULL, "sentences, one a line", .aliases = "train_src", .required = true,
     .path = READS},
    {"tgt", FIELD(Learn, paths[TARGET]), NULL, "the translations of -src, line for line", .aliases = "train_tgt",
     .required = true, .path = READS},
    {"min_count", FIELD(Learn, options.min_count), "2", "the fewest times that two words must be aligned", .min = 1},
    {"min_share", FIELD(Learn, options.min_share), "0.15",
     "the smallest share of the source word's occurrences in which they must be", .max = 1},
    {0},
};

static bool run_learn(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Learn *settings = context;
    if (strcmp(settings->paths[SOURCE], "-") == 0 && strcmp(settings->paths[TARGET], "-") == 0)
        return fail_usage(err, "only one of -src and -tgt can be standard input");
    AUTO_PTR(lines_close) LineReader *source = lines_open_as(settings->paths[SOURCE], &settings->reading, err);
    AUTO_PTR(lines_close)
    LineReader *target = source ? lines_open_as(settings->paths[TARGET], &settings->reading, err) : NULL;
    TableWriter *writer = target ? table_begin(&settings->name, err) : NULL;
    if (!writer)
        return false;
    const bool learnt = learn_entries((LineReader *[]){source, target}, &settings->options, table_sink(writer), err);
    return finish_writing(writer, learnt, settings->name.path, err);
}

const Command dict_learn_command = {
    .name = "dict learn",
    .summary = "extract word translations from a parallel corpus into a dictionary",
    .groups =
        (const OptionGroup[]){
            {"Dictionary", output_options, offsetof(Learn, name)},
            {"Table", table_options, offsetof(Learn, name)},
            {"Corpus", learn_options, 0},
            {"Reading", read_options, offsetof(Learn, reading)},
            {0},
        },
    .settings_size = sizeof(Learn),
    .run = run_learn,
};

typedef struct Lookup {
    TableName name;
    StringList words;
    ReadOptions reading;
} Lookup;

static const Option lookup_options[] = {
    {"words", FIELD(Lookup, words), NULL, "words, or phrases in quotes; if unset, each line of standard input"},
    {0},
};

typedef struct Answers {
    Matcher *matcher;
    WordList query;
    Buffer line;
    int64_t missing;
} Answers;

static void append_distinct(Buffer *line, Span senses)
{
    AUTO_PTR(vocab_free) Vocab *listed = vocab_create();
    for (Span sense; senses_next(&senses, &sense);) {
        const int32_t count = vocab_size(listed);
        if (vocab_add(listed, sense) == count)
            buffer_printf(line, "%s%.*s", count ? "; " : "", SPAN_ARGS(sense));
    }
}

/* Writes one line: the query, its senses, the headword that matched, and the kind of match. */
static bool answer(Answers *answers, Span query, OutputFile *output, Error *err)
{
    static const char *const kinds[] = {"exact", "folded", "stem"};
    WordList *list = &answers->query;
    Buffer *line = &answers->line;
    buffer_truncate(line, 0);
    for (Span rest = query, word; text_next_word(&rest, &word);)
        buffer_printf(line, "%s%.*s", line->size ? " " : "", SPAN_ARGS(word));
    buffer_append_byte(line, '\t');
    word_list_read(list, query);
    Match match;
    const Phrase phrase = {list->words, list->count, span_ends_with(span_trimmed(query), ".")};
    if (matcher_find(answers->matcher, phrase, list->count, true, &match)) {
        append_distinct(line, match.senses);
        buffer_printf(line, "\t%.*s\t%s\n", SPAN_ARGS(match.headword), kinds[match.kind]);
    } else {
        buffer_append(line, span_of("\t\tnone\n"));
        answers->missing += list->count > 0;
    }
    return output_write(output, buffer_span(line), err);
}

static bool answer_lines(Answers *answers, const ReadOptions *reading, OutputFile *output, Error *err)
{
    AUTO_PTR(lines_close) LineReader *input = lines_open_as("-", reading, err);
    LineStatus status = LINE_FAILED;
    for (Span line; input && (status = lines_next(input, &line, err)) == LINE_READ;)
        if (!answer(answers, line, output, err) || (lines_idle(input, 0) && !output_flush(output, err)))
            break;
    return status == LINE_END;
}

static bool run_lookup(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Lookup *settings = context;
    for (int i = 0; i < settings->words.count; i++)
        if (text_valid_prefix(span_of(settings->words.items[i])) < strlen(settings->words.items[i]))
            return fail_usage(err, "word %d is not UTF-8; send it to standard input, and name its -encoding", i + 1);
    Dictionary *dictionary = dictionary_open(&settings->name, false, err);
    if (!dictionary)
        return false;
    Answers answers = {matcher_create(dictionary)};
    OutputFile *output = output_open("-", err);
    bool ok = output && (settings->words.count || answer_lines(&answers, &settings->reading, output, err));
    for (int i = 0; ok && i < settings->words.count; i++)
        ok = answer(&answers, span_of(settings->words.items[i]), output, err);
    ok = output_end(output, ok, err);
    if (ok && answers.missing)
        log_info("Without an entry: %" PRId64, answers.missing);
    matcher_free(answers.matcher);
    word_list_free(&answers.query);
    buffer_free(&answers.line);
    dictionary_free(dictionary);
    return ok;
}

const Command dict_lookup_command = {
    .name = "dict lookup",
    .summary = "show what a dictionary gives for some words",
    .groups =
        (const OptionGroup[]){
            {"Dictionary", input_options, offsetof(Lookup, name)},
            {"Table", table_options, offsetof(Lookup, name)},
            {"Words", lookup_options, 0},
            {"Reading", encoding_options, offsetof(Lookup, reading)},
            {0},
        },
    .settings_size = sizeof(Lookup),
    .run = run_lookup,
    .operand = "words",
};

enum { TABLE_FILE = SIDE_COUNT, EXPORT_FILES };

typedef struct Export {
    TableName name;
    const char *paths[EXPORT_FILES];
    int max_senses;
} Export;

static const Option export_options[] = {
    {"output", FIELD(Export, paths[TABLE_FILE]), NULL,
     "the cells as they are: CSV if the name ends in .csv, else TSV; if no file is named, stdout", .path = WRITES_TEXT},
    {"output_src", FIELD(Export, paths[SOURCE]), NULL,
     "the source side of a parallel corpus: each headword, once for each of its senses", .path = WRITES_TEXT},
    {"output_tgt", FIELD(Export, paths[TARGET]), NULL, "the target side of that corpus: a line for each sense",
     .path = WRITES_TEXT},
    {"senses", FIELD(Export, max_senses), "0", "parallel text takes at most this many senses of a row; 0 for all"},
    {0},
};

typedef struct Exporter {
    const Export *settings;
    OutputFile *files[EXPORT_FILES];
    char delimiter;
    Buffer row, headwords, senses;
    Vocab *pairs; /* those already written as parallel text */
    int64_t rows;
} Exporter;

static bool write_row(Exporter *exporter, Span source, Span target, Error *err)
{
    buffer_truncate(&exporter->row, 0);
    csv_append_row(&exporter->row, (Span[]){source, target}, SIDE_COUNT, exporter->delimiter);
    return output_write(exporter->files[TABLE_FILE], buffer_span(&exporter->row), err);
}

static bool write_pair(Exporter *exporter, Span headword, Span sense, Error *err)
{
    buffer_truncate(&exporter->row, 0);
    buffer_printf(&exporter->row, "%.*s\n%.*s\n", SPAN_ARGS(headword), SPAN_ARGS(sense));
    const Span pair = buffer_span(&exporter->row);
    const int32_t next = vocab_size(exporter->pairs);
    return vocab_add(exporter->pairs, pair) != next ||
           (output_write(exporter->files[SOURCE], (Span){pair.data, headword.size + 1}, err) &&
            output_write(exporter->files[TARGET], span_after(pair, headword.size + 1), err));
}

static bool export_entry(void *context, Span source, Span target, Error *err)
{
    Exporter *exporter = context;
    exporter->rows++;
    if (exporter->files[TABLE_FILE] && !write_row(exporter, source, target, err))
        return false;
    if (!exporter->files[SOURCE])
        return true;
    exporter->headwords.size = exporter->senses.size = 0;
    senses_append_headwords(&exporter->headwords, source);
    senses_append(&exporter->senses, target);
    const int limit = exporter->settings->max_senses;
    for (Span headwords = buffer_span(&exporter->headwords), headword; senses_next(&headwords, &headword);) {
        Span senses = buffer_span(&exporter->senses), sense;
        for (int i = 0; (!limit || i < limit) && senses_next(&senses, &sense); i++)
            if (!write_pair(exporter, headword, sense, err))
                return false;
    }
    return true;
}

static bool begin_export(Exporter *exporter, Error *err)
{
    const Export *settings = exporter->settings;
    for (int i = 0; i < EXPORT_FILES; i++) {
        exporter->files[i] = settings->paths[i] ? output_open(settings->paths[i], err) : NULL;
        if (settings->paths[i] && !exporter->files[i])
            return false;
    }
    if (!exporter->files[TABLE_FILE])
        return true;
    exporter->delimiter = csv_begin(&exporter->row, settings->paths[TABLE_FILE]);
    return output_write(exporter->files[TABLE_FILE], buffer_span(&exporter->row), err) &&
           write_row(exporter, span_of(settings->name.source_language), span_of(settings->name.target_language), err);
}

static bool run_export(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    Export *settings = context;
    if (!settings->paths[SOURCE] != !settings->paths[TARGET])
        return fail_usage(err, "-output_src and -output_tgt go together; give both or neither");
    if (!settings->paths[SOURCE] && settings->max_senses)
        return fail_usage(err, "-senses is for parallel text; add -output_src and -output_tgt");
    if (!settings->paths[SOURCE] && !settings->paths[TABLE_FILE])
        settings->paths[TABLE_FILE] = "-";
    Exporter exporter = {settings, .pairs = vocab_create()};
    bool ok = begin_export(&exporter, err) && table_read(&settings->name, (EntrySink){export_entry, &exporter}, err);
    for (int i = 0; i < EXPORT_FILES; i++)
        ok = ok && (!exporter.files[i] || output_seal(exporter.files[i], err));
    for (int i = 0; i < EXPORT_FILES; i++)
        ok = exporter.files[i] ? output_end(exporter.files[i], ok, err) : ok;
    if (ok && settings->paths[SOURCE])
        log_info("Rows: %" PRId64 "; lines of parallel text: %d", exporter.rows, vocab_size(exporter.pairs));
    vocab_free(exporter.pairs);
    buffer_free(&exporter.row);
    buffer_free(&exporter.headwords);
    buffer_free(&exporter.senses);
    return ok;
}

const Command dict_export_command = {
    .name = "dict export",
    .summary = "write a dictionary as TSV, CSV or parallel text",
    .groups =
        (const OptionGroup[]){
            {"Dictionary", input_options, offsetof(Export, name)},
            {"Table", table_options, offsetof(Export, name)},
            {"Files", export_options, 0},
            {0},
        },
    .settings_size = sizeof(Export),
    .run = run_export,
};
