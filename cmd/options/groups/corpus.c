#include "cmd/options/groups/corpus.h"

#include "core/base/log.h"
#include "core/base/memory.h"

const Option corpus_options[] = {
    {"tgt_encoding", FIELD(CorpusOptions, target_encoding), NULL,
     "the encoding of the target's files, if it differs from -encoding"},
    {"tsv_columns", FIELD(CorpusOptions, columns), NULL,
     "the source's column and the target's, from 1; without it a TSV file must have just those two", .min = 1,
     .max = 1000},
    {"tsv_header", FIELD(CorpusOptions, tsv.header), NULL, "the first row of a TSV file names its columns"},
    {"tsv_quotes", FIELD(CorpusOptions, tsv.quotes), "auto",
     "whether quotation marks around a cell are text or a spreadsheet's", .choices = "auto text spreadsheet"},
    {"drop_duplicates", FIELD(CorpusOptions, filters.duplicates), NULL, "keep only the first of equal training pairs"},
    {"duplicates_memory", FIELD(CorpusOptions, filters.memory), "768",
     "MiB of memory for -drop_duplicates; the default holds 50 million", .min = 1, .max = 1 << 20},
    {"drop_valid_overlap", FIELD(CorpusOptions, filters.drop_overlap), NULL,
     "drop training pairs that the validation set has, even where they are most of a corpus"},
    {"keep_valid_overlap", FIELD(CorpusOptions, filters.keep_overlap), NULL,
     "keep training pairs that the validation set has, as OpenNMT-py does"},
    {"keep_characters", FIELD(CorpusOptions, filters.keep_characters), NULL,
     "keep invisible characters, and give unknown ones no plain form, as OpenNMT-py does"},
    {"skip_corpus_checks", FIELD(CorpusOptions, filters.skip_checks), NULL,
     "go on with a corpus that looks like a mistake, such as markup or text in an unknown script"},
    {"max_length_ratio", FIELD(CorpusOptions, filters.max_ratio), "0",
     "drop training pairs where one side has over this many times the other's tokens; 0 keeps all"},
    {0},
};

static bool check_filters(const Filters *filters, const PreprocessJob *job, Error *err)
{
    bool has_validation = false;
    for (int i = 0; i < job->corpus_count; i++)
        has_validation |= job->corpora[i].validation;
    if (filters->drop_overlap && filters->keep_overlap)
        return fail_usage(err, "-drop_valid_overlap and -keep_valid_overlap exclude each other");
    if (filters->drop_overlap && !has_validation)
        return fail_usage(err, "-drop_valid_overlap needs a validation set");
    return filters->max_ratio == 0 || filters->max_ratio >= 1 ||
           fail_usage(err, "-max_length_ratio is the longer side over the shorter, so at least 1; 3 is usual");
}

bool corpus_options_apply(const CorpusOptions *options, const Arguments *arguments, CorpusText *corpora,
                          PreprocessJob *job, Error *err)
{
    TsvLayout layout = options->tsv;
    const IntList columns = options->columns;
    if (columns.count && (columns.count != SIDE_COUNT || columns.items[SOURCE] == columns.items[TARGET]))
        return fail_usage(err, "-tsv_columns takes two different numbers: the source's column, then the target's");
    for (int i = 0; i < columns.count; i++)
        layout.columns[i] = columns.items[i];
    bool any_tsv = false;
    for (CorpusText *corpus = corpora; corpus < corpora + job->corpus_count; corpus++) {
        corpus->reading[SOURCE] = corpus->reading[TARGET] = options->reading;
        if (options->target_encoding)
            corpus->reading[TARGET].encoding = options->target_encoding;
        corpus->default_length[SOURCE] = !option_given(arguments, "src_seq_length");
        corpus->default_length[TARGET] = !option_given(arguments, "tgt_seq_length");
        corpus->layout = layout;
        any_tsv |= corpus->is_tsv;
    }
    static const char *const for_tsv[] = {"tsv_columns", "tsv_header", "tsv_quotes"};
    for (size_t i = 0; i < COUNT_OF(for_tsv); i++)
        if (!any_tsv && option_given(arguments, for_tsv[i]))
            log_warning("-%s is not used: no corpus is a TSV file", for_tsv[i]);
    job->filters = options->filters;
    job->vocab.encoding[SOURCE] = corpora->reading[SOURCE].encoding;
    job->vocab.encoding[TARGET] = corpora->reading[TARGET].encoding;
    return check_filters(&options->filters, job, err);
}

const char *corpus_options_given(const Arguments *arguments)
{
    const Option *const tables[] = {read_options, corpus_options};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Option *option = tables[i]; option->name; option++)
            if (option_given(arguments, option->name) && strcmp(option->name, "skip_corpus_checks") != 0)
                return option->name;
    return NULL;
}
