#include "cmd/options/groups/dictionary.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "data/text/csv.h"

#include <inttypes.h>
#include <stdio.h>

const Option table_options[] = {
    {"src_lang", FIELD(TableName, source_language), NULL, "the column of the words, such as ru", .required = true},
    {"tgt_lang", FIELD(TableName, target_language), NULL, "the column of their translations, such as en",
     .required = true},
    {"table", FIELD(TableName, table), NULL, "the table to use, where several have both columns"},
    {0},
};

#define OWN(member) FIELD(DictionaryOptions, member)

const Option dictionary_options[] = {
    {"dict", OWN(name.path), NULL, "SQLite file that translates the words left in the source language", .path = READS},
    {"src_lang", OWN(name.source_language), NULL,
     "the language to translate from, such as ru; with -dict, also the column to look words up in"},
    {"tgt_lang", OWN(name.target_language), NULL,
     "the language to translate into, such as en; with -dict, also the column that holds translations"},
    {"table", OWN(name.table), NULL, "the table to use, where several have both columns"},
    {"translit", OWN(editor.transliterate), NULL, "write a Cyrillic word that has no entry in Latin letters"},
    {"mark", OWN(editor.bracket), NULL, "put what was replaced in [brackets]"},
    {"report", OWN(report), NULL, "a TSV or .csv file to list the words without an entry in, commonest first",
     .path = WRITES_TEXT},
    {0},
};

const Option glossary_options[] = {
    {"glossary", OWN(glossary), NULL,
     "a CSV, TSV or SQLite file of terms that must be translated as it says; needs -src_lang and -tgt_lang",
     .path = READS},
    {0},
};

bool dictionary_report(const LoadedDictionary *loaded, const DictionaryOptions *options, Error *err)
{
    if (!options->report)
        return true;
    const WordCounts *misses = loaded->misses;
    AUTO(buffer_free) Buffer text = {0};
    const char delimiter = csv_begin(&text, options->report);
    const Span headings[] = {span_of(options->name.source_language), span_of(options->name.target_language),
                             span_of("count")};
    csv_append_row(&text, headings, COUNT_OF(headings), delimiter);
    AUTO_FREE int32_t *order = word_counts_order(misses);
    for (const int32_t *id = order; id < order + word_counts_size(misses); id++) {
        char count[24];
        snprintf(count, sizeof count, "%" PRId64, word_counts_count(misses, *id));
        const Span cells[] = {word_counts_word(misses, *id), span_of(""), span_of(count)};
        csv_append_row(&text, cells, COUNT_OF(cells), delimiter);
    }
    const bool ok = file_write_whole(options->report, buffer_span(&text), err);
    if (ok)
        log_info("Words without an entry: %d, listed in %s", word_counts_size(misses), options->report);
    return ok;
}
