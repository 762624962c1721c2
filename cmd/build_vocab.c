/* ferry build_vocab: counts the tokens of a data block into OpenNMT-py 3.x's vocabulary files. */
#include "cmd/command.h"
#include "cmd/options/groups/data_block.h"
#include "core/base/log.h"
#include "core/base/threads.h"

#include <inttypes.h>

typedef struct Settings {
    CorporaOptions corpora;
    int64_t sample;
    int threads;
} Settings;

#define NO_LEARNING "`ferry preprocess -subword_size N` learns pieces"

static const Option counting_options[] = {
    {"src_vocab", FIELD(Settings, corpora.vocab[SOURCE]), NULL, "the source vocabulary file to write",
     .path = WRITES_TEXT},
    {"tgt_vocab", FIELD(Settings, corpora.vocab[TARGET]), NULL,
     "the target vocabulary file to write, unless there is -share_vocab", .path = WRITES_TEXT},
    {"n_sample", FIELD(Settings, sample), "5000", "lines to count in each corpus; -1 for all", .min = -1},
    {"threads", FIELD(Settings, threads), "0", "threads to use; 0 for all usable cores", .max = MAX_THREADS,
     .aliases = "num_threads"},
    {"seed", NO_EFFECT(OPT_INT), "-1", "tokens are counted without sampling or noise", .min = -1},
    {"vocab_sample_queue_size", NO_EFFECT(OPT_INT), "20", "no samples are written"},
    {"decoder_start_token", NO_EFFECT(OPT_STRING), "<s>", "the files list no special tokens"},
    {"learn_subwords", REFUSED(OPT_FLAG), NULL, NO_LEARNING},
    {"learn_subwords_size", REFUSED(OPT_INT), "32000", NO_LEARNING},
    {0},
};

static bool name_outputs(void *settings, const Arguments *arguments, Error *err)
{
    (void)arguments;
    CorporaOptions *corpora = &((Settings *)settings)->corpora;
    if (corpora->share_vocab)
        corpora->vocab[TARGET] = NULL;
    else if (corpora->vocab[SOURCE] && corpora->vocab[TARGET] &&
             outputs_collide(corpora->vocab[SOURCE], corpora->vocab[TARGET]))
        return fail_usage(err, "%s: -src_vocab and -tgt_vocab are one file; add -share_vocab", corpora->vocab[TARGET]);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (corpora->vocab[side] && !path_make_folders(corpora->vocab[side], err))
            return false;
    return true;
}

static bool check_output(const PreprocessJob *job, Side side, bool overwrite, Error *err)
{
    const char *path = job->vocab.path[side];
    if (!path)
        return fail_usage(err, "-%s_vocab is required: the file to write%s", side_option(side),
                          side == TARGET ? ", unless there is -share_vocab" : "");
    return overwrite || !path_is_file(path) || fail(err, "%s: the file exists; add -overwrite to replace it", path);
}

static bool run(void *settings, const Arguments *arguments, Error *err)
{
    const Settings *s = settings;
    if (s->sample == 0)
        return fail_usage(err, "-n_sample must be positive, or -1 for all lines");
    AUTO(data_block_free) DataBlock block = {0};
    if (!data_block_read(&block, &s->corpora, arguments, err) ||
        !check_output(&block.job, SOURCE, s->corpora.overwrite, err) ||
        (!s->corpora.share_vocab && !check_output(&block.job, TARGET, s->corpora.overwrite, err)))
        return false;
    log_info("Counter vocab from %" PRId64 " samples.", s->sample);
    block.job.threads = s->threads;
    return preprocess_count(&block.job, s->sample, err);
}

static const OptionGroup groups[] = {
    {"Data", corpora_options, offsetof(Settings, corpora)},
    CORPUS_GROUPS(offsetof(Settings, corpora.corpus)),
    {"Counting", counting_options},
    {"Transforms", transform_options, offsetof(Settings, corpora.transforms)},
    {0},
};

const Command build_vocab_command = {
    .name = "build_vocab",
    .onmt_name = "onmt_build_vocab",
    .summary = "count the tokens of a data block into vocabulary files",
    .groups = groups,
    .settings_size = sizeof(Settings),
    .run = run,
    .name_outputs = name_outputs,
};
