#include "cmd/options/groups/corpus.h"

#include "core/base/log.h"
#include "core/base/memory.h"

const Option training_file_options[] = {
    {"train_src", FIELD(TrainingFiles, sides[SOURCE]), NULL, "source text, a sentence a line: plain, gzip or zstd",
     .path = READS},
    {"train_tgt", FIELD(TrainingFiles, sides[TARGET]), NULL, "the translation of -train_src, line for line",
     .path = READS},
    {"train_corpus", FIELD(TrainingFiles, any_format), NULL,
     "in their place, files with both sides: TSV, CSV, JSON lines, TMX, PO or a Moses zip", .adds_up = true,
     .path = READS},
    {"train_tsv", FIELD(TrainingFiles, tsv), NULL,
     "in their place, a file with a tab between source and target, where no heading is looked for", .adds_up = true,
     .path = READS},
    {0},
};

const Option layout_options[] = {
    {"tgt_encoding", FIELD(CorpusOptions, target_encoding), NULL,
     "the encoding of the target's files, if it differs from -encoding"},
    {"tsv_columns", FIELD(CorpusOptions, columns), NULL,
     "the source's column and the target's, from 1; without it a table needs a heading or just those two", .min = 1,
     .max = 1000},
    {"tsv_header", FIELD(CorpusOptions, tsv.header), NULL, "the first row of a TSV file names its columns"},
    {"tsv_quotes", FIELD(CorpusOptions, tsv.quotes), "auto",
     "whether quotation marks around a cell are text or a spreadsheet's", .choices = "auto text spreadsheet"},
    {0},
};

const Option filter_options[] = {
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

bool training_files_count(const TrainingFiles *files, bool separate, int *count, Error *err)
{
    const int sources = files->sides[SOURCE].count, targets = files->sides[TARGET].count;
    if (files->any_format.count && (sources || targets || files->tsv.count))
        return fail_usage(err, "-train_corpus holds both sides, so it excludes -train_src, -train_tgt and -train_tsv");
    if (files->tsv.count && (sources || targets))
        return fail_usage(err, "-train_tsv holds both sides, so it excludes -train_src and -train_tgt");
    *count = files->tsv.count + (separate ? files->any_format.count : files->any_format.count > 0);
    if (*count)
        return true;
    if (!sources || !targets)
        return fail_usage(err, "-train_%s is required, unless -train_corpus names a file with both sides",
                          side_option(sources ? TARGET : SOURCE));
    *count = sources;
    return sources == targets ||
           fail_usage(err, "-train_src names %d files and -train_tgt %d; each needs its partner", sources, targets);
}

void training_files_describe(const TrainingFiles *files, int index, int count, CorpusText *corpus)
{
    const StringList *both = files->any_format.count ? &files->any_format : &files->tsv;
    corpus->one_file = both->count > 0;
    if (files->any_format.count) {
        corpus->files = files->any_format.items + index;
        corpus->file_count = files->any_format.count / count;
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        corpus->path[side] = (corpus->one_file ? both : &files->sides[side])->items[index];
        corpus->language[side] = files->language[side];
    }
}

void corpus_options_skip_bad_lines(CorpusOptions *options, const Arguments *arguments)
{
    if (!option_given(arguments, "on_error"))
        options->reading.on_error = "skip";
}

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

bool corpus_options_apply_layout(const CorpusOptions *options, const Arguments *arguments, CorpusText *corpora,
                                 int count, Error *err)
{
    TsvLayout layout = options->tsv;
    const IntList columns = options->columns;
    if (columns.count && (columns.count != SIDE_COUNT || columns.items[SOURCE] == columns.items[TARGET]))
        return fail_usage(err, "-tsv_columns takes two different numbers: the source's column, then the target's");
    for (int i = 0; i < columns.count; i++)
        layout.columns[i] = columns.items[i];
    bool any_tsv = false;
    for (CorpusText *corpus = corpora; corpus < corpora + count; corpus++) {
        corpus->reading[SOURCE] = corpus->reading[TARGET] = options->reading;
        if (options->target_encoding)
            corpus->reading[TARGET].encoding = options->target_encoding;
        corpus->layout = layout;
        any_tsv |= corpus->one_file;
    }
    static const char *const for_tsv[] = {"tsv_columns", "tsv_header", "tsv_quotes"};
    for (size_t i = 0; i < COUNT_OF(for_tsv); i++)
        if (!any_tsv && option_given(arguments, for_tsv[i]))
            log_warning("-%s is not used: no corpus is a TSV file", for_tsv[i]);
    return true;
}

bool corpus_options_apply(const CorpusOptions *options, const Arguments *arguments, CorpusText *corpora,
                          PreprocessJob *job, Error *err)
{
    if (!corpus_options_apply_layout(options, arguments, corpora, job->corpus_count, err))
        return false;
    for (CorpusText *corpus = corpora; corpus < corpora + job->corpus_count; corpus++) {
        corpus->default_length[SOURCE] = !option_given(arguments, "src_seq_length");
        corpus->default_length[TARGET] = !option_given(arguments, "tgt_seq_length");
    }
    job->filters = options->filters;
    job->vocab.encoding[SOURCE] = corpora->reading[SOURCE].encoding;
    job->vocab.encoding[TARGET] = corpora->reading[TARGET].encoding;
    return check_filters(&options->filters, job, err);
}

const char *corpus_options_given(const Arguments *arguments)
{
    const Option *const tables[] = {read_options, layout_options, filter_options};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Option *option = tables[i]; option->name; option++)
            if (option_given(arguments, option->name) && strcmp(option->name, "skip_corpus_checks") != 0)
                return option->name;
    return NULL;
}
