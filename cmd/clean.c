/* ferry clean: drops the bad pairs of a corpus. */
#include "data/corpus/clean.h"
#include "cmd/command.h"
#include "cmd/options/groups/corpus.h"
#include "core/base/threads.h"

typedef struct Settings {
    TrainingFiles train;
    const char *output, *rejected;
    int threads;
    CorpusOptions corpus;
} Settings;

static const Option clean_options[] = {
    {"src_lang", FIELD(Settings, train.language[SOURCE]), NULL, "the language or column to take from -train_corpus"},
    {"tgt_lang", FIELD(Settings, train.language[TARGET]), NULL, "the same for the target"},
    {"output", FIELD(Settings, output), NULL, "the pairs that are kept: TSV, or CSV if it is so named",
     .required = true, .path = WRITES_TEXT},
    {"rejected", FIELD(Settings, rejected), NULL, REJECTED_HELP, .path = WRITES_TEXT},
    {"duplicates_memory", FIELD(Settings, corpus.filters.memory), "768",
     "MiB of memory for finding duplicates; the default holds 50 million", .min = 1, .max = 1 << 20},
    {"threads", FIELD(Settings, threads), "0", "threads to use; 0 for all usable cores", .max = MAX_THREADS},
    {0},
};

static bool run(void *settings, const Arguments *arguments, Error *err)
{
    Settings *s = settings;
    int count;
    if (!training_files_count(&s->train, false, &count, err))
        return false;
    corpus_options_skip_bad_lines(&s->corpus, arguments);
    AUTO_FREE CorpusText *corpora = mem_alloc(count, sizeof *corpora);
    for (int i = 0; i < count; i++)
        training_files_describe(&s->train, i, count, &corpora[i]);
    const CleanJob job = {corpora, count, s->output, s->rejected, NULL, s->threads, s->corpus.filters.memory};
    return corpus_options_apply_layout(&s->corpus, arguments, corpora, count, err) && clean_run(&job, err);
}

static const OptionGroup groups[] = {
    {"Corpus", training_file_options, offsetof(Settings, train)},
    {"Cleaning", clean_options},
    READING_GROUPS(offsetof(Settings, corpus)),
    {0},
};

const Command clean_command = {"clean", NULL, "drop the bad pairs of a corpus", groups, sizeof(Settings), run};
