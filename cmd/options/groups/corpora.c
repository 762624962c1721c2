#include "cmd/options/groups/corpora.h"

#include "data/dataset/manifest.h"

#define NEVER_READ "OpenNMT-py 3.5 never reads it; preprocess has the option that truncates"
#define NO_SAMPLES "ferry does not write out transformed samples"

const Option corpora_options[] = {
    {"data", FIELD(CorporaOptions, data), NULL,
     "a block of corpora as in OpenNMT-py 3.x; train also takes the -save_data of preprocess", .required = true,
     .path = READS},
    {"save_data", FIELD(CorporaOptions, save_data), NULL,
     "the prefix of the shards that train makes from a data block; by default SAVE_MODEL.data", .path = WRITES_FILES},
    {"overwrite", FIELD(CorporaOptions, overwrite), NULL,
     "replace the vocabulary that build_vocab wrote; on the command line of train, another run's checkpoints"},
    {"share_vocab", FIELD(CorporaOptions, share_vocab), NULL, "the source's vocabulary and tokenizer serve both sides"},
    {"src_seq_length", FIELD(CorporaOptions, max_length[SOURCE]), "192", "the longest source that filtertoolong keeps",
     .min = 1},
    {"tgt_seq_length", FIELD(CorporaOptions, max_length[TARGET]), "192",
     "the longest target that filtertoolong keeps, counting <s> and </s>", .min = 3},
    {"tgt_prefix", FIELD(CorporaOptions, transforms.prefix[TARGET]), NULL,
     "what the prefix transform takes off the start of a translation"},
    {"skip_empty_level", FIELD(CorporaOptions, skip_empty_level), "warning",
     "a pair with an empty side is dropped and counted, unless this is error", .choices = "silent warning error"},
    {"dump_samples", REFUSED(OPT_FLAG), NULL, NO_SAMPLES},
    {"default_specials", REFUSED(OPT_STRINGS), "<unk> <blank> <s> </s>", "ferry trains with these four special tokens"},
    {0},
};

const Option corpora_train_options[] = {
    {"src_vocab", FIELD(CorporaOptions, vocab[SOURCE]), NULL,
     "the source vocabulary that build_vocab wrote; without one, train counts for itself", .path = READS},
    {"tgt_vocab", FIELD(CorporaOptions, vocab[TARGET]), NULL, "the target vocabulary", .path = READS},
    {"data_ids", FIELD(CorporaOptions, ids), NULL, "the corpora to train on, by their -train_ids; by default all"},
    {"data_weights", FIELD(CorporaOptions, weights), NULL,
     "the weight of each of -data_ids in the mix; by default the corpora's own", .max = MAX_CORPUS_WEIGHT},
    {"src_vocab_size", FIELD(CorporaOptions, vocab_size[SOURCE]), "32768",
     "source tokens to keep with a data block, the special ones included"},
    {"tgt_vocab_size", FIELD(CorporaOptions, vocab_size[TARGET]), "32768", "target tokens to keep"},
    {"src_words_min_frequency", FIELD(CorporaOptions, min_frequency[SOURCE]), "0", "leave out rarer source tokens"},
    {"tgt_words_min_frequency", FIELD(CorporaOptions, min_frequency[TARGET]), "0", "leave out rarer target tokens"},
    {"vocab_size_multiple", FIELD(CorporaOptions, vocab_multiple), "8", "pad each vocabulary to a multiple of this",
     .max = 65536},
    {"src_seq_length_trunc", NO_EFFECT(OPT_INT), NULL, NEVER_READ},
    {"tgt_seq_length_trunc", NO_EFFECT(OPT_INT), NULL, NEVER_READ},
    {"n_sample", REFUSED(OPT_INT), "0", NO_SAMPLES "; give -n_sample to build_vocab alone"},
    {"dump_transforms", REFUSED(OPT_FLAG), NULL, "the checkpoint carries its transforms"},
    {0},
};
