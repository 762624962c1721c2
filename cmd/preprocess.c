/* ferry preprocess: turns parallel text into shards and a vocabulary. */
#include "cmd/command.h"
#include "cmd/options/groups/corpus.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "data/corpus/clean.h"
#include "data/corpus/hold_out.h"
#include "data/corpus/subwords.h"
#include "data/corpus/vocab_fit.h"
#include "data/dataset/manifest.h"
#include "models/formats/open.h"
#include "models/train/checkpoints/inspect.h"
#include "models/translate/languages.h"
#include "models/translate/new_language.h"

enum { SUBWORD_LENGTH_LIMIT = 192, MOST_LEARNT_PIECES = 8000 };

typedef struct Settings {
    TrainingFiles train;
    StringList train_ids, related_languages;
    const char *valid[SIDE_COUNT], *valid_tsv, *valid_corpus, *save_data, *rejected;
    int held_out[HELD_OUT_SETS];
    bool clean, overwrite;
    int64_t shard_size;
    int threads, seed;
    VocabRules vocab;
    const char *vocab_from, *subword_model[SIDE_COUNT];
    int subword_size, max_length[SIDE_COUNT], truncation[SIDE_COUNT];
    bool trim_vocab, update_vocab, fold_case, lower, filter_valid;
    CorpusOptions corpus;
} Settings;

#define NO_ALIGNMENTS "ferry does not train on word alignments"

static const Option file_options[] = {
    {"train_ids", FIELD(Settings, train_ids), NULL, "a name for each corpus, where there are several"},
    {"valid_src", FIELD(Settings, valid[SOURCE]), NULL, "source text to validate on", .path = READS},
    {"valid_tgt", FIELD(Settings, valid[TARGET]), NULL, "the translation of -valid_src", .path = READS},
    {"valid_tsv", FIELD(Settings, valid_tsv), NULL, "in place of -valid_src and -valid_tgt, one TSV file",
     .path = READS},
    {"valid_corpus", FIELD(Settings, valid_corpus), NULL, "or one file in any format of -train_corpus", .path = READS},
    {"valid_size", FIELD(Settings, held_out[VALIDATION_SET]), "0",
     "or hold this many training pairs out, and write them to SAVE_DATA.valid.src and .tgt too"},
    {"test_size", FIELD(Settings, held_out[TEST_SET]), "0", "hold this many more out, in SAVE_DATA.test.src and .tgt"},
    {"clean", FIELD(Settings, clean), NULL, "first drop the training pairs that `ferry clean` would"},
    {"rejected", FIELD(Settings, rejected), NULL, REJECTED_HELP, .path = WRITES_TEXT},
    {"save_data", FIELD(Settings, save_data), NULL, "the prefix of the files to write", .required = true,
     .path = WRITES_FILES},
    {"overwrite", FIELD(Settings, overwrite), NULL, "replace a data set that has this prefix"},
    {"shard_size", FIELD(Settings, shard_size), "1000000", "lines of input for each shard; 0 for one shard"},
    {"threads", FIELD(Settings, threads), "0", "threads to use; 0 for all usable cores", .max = MAX_THREADS,
     .aliases = "num_threads"},
    {"report_every", NO_EFFECT(OPT_INT), "100000", "progress is shown by the clock"},
    {"data_type", REFUSED(OPT_STRING), "text", "ferry translates text only"},
    {"train_align", REFUSED(OPT_STRINGS), NULL, NO_ALIGNMENTS},
    {"valid_align", REFUSED(OPT_STRING), NULL, NO_ALIGNMENTS},
    {"shuffle", REFUSED(OPT_INT), "0", "train shuffles the whole data set in every epoch"},
    {"max_shard_size", REFUSED(OPT_INT), "0", "use -shard_size"},
    {0},
};

static const Option vocab_options[] = {
    {"src_vocab_size", FIELD(Settings, vocab.size[SOURCE]), "50000", "source tokens to keep, beside the special ones",
     .min = 1},
    {"tgt_vocab_size", FIELD(Settings, vocab.size[TARGET]), "50000", "target tokens to keep", .min = 1},
    {"src_words_min_frequency", FIELD(Settings, vocab.min_frequency[SOURCE]), "0", "leave out rarer source tokens"},
    {"tgt_words_min_frequency", FIELD(Settings, vocab.min_frequency[TARGET]), "0", "leave out rarer target tokens"},
    {"share_vocab", FIELD(Settings, vocab.shared), NULL,
     "one vocabulary for both sides, limited by the source's options"},
    {"vocab_size_multiple", FIELD(Settings, vocab.multiple), "1", "pad each vocabulary to a multiple of this",
     .max = 65536},
    {"src_vocab", FIELD(Settings, vocab.path[SOURCE]), NULL,
     "the source's tokens, one a line; or another data set's .vocab.zst, to use whole", .path = READS},
    {"tgt_vocab", FIELD(Settings, vocab.path[TARGET]), NULL, "the target's tokens, one a line", .path = READS},
    {"vocab_from", FIELD(Settings, vocab_from), NULL, "use this model's vocabularies, tokenizers and text options",
     .path = READS},
    {"trim_vocab", FIELD(Settings, trim_vocab), NULL,
     "with -vocab_from: keep only the pieces that the training text needs, and single characters"},
    {"update_vocab", FIELD(Settings, update_vocab), NULL,
     "with -vocab_from: add the characters, pieces or words, and the languages, that the model lacks"},
    {"src_lang", FIELD(Settings, train.language[SOURCE]), NULL,
     "the source's language, such as en: for a multilingual model, and to choose it in -train_corpus"},
    {"tgt_lang", FIELD(Settings, train.language[TARGET]), NULL,
     "the target's language; the fine-tuned model remembers both"},
    {"related_lang", FIELD(Settings, related_languages), NULL,
     "with -update_vocab: for each language that needs a new token, one of the model's to start from"},
    {"dynamic_dict", REFUSED(OPT_FLAG), NULL, "ferry has no copy attention"},
    {"features_vocabs_prefix", REFUSED(OPT_STRING), NULL, "ferry has no word features"},
    {0},
};

static const Option text_options[] = {
    {"subword_size", FIELD(Settings, subword_size), "0",
     "learn at most this many SentencePiece pieces, jointly with -share_vocab; 0 keeps words whole. With "
     "-update_vocab: the most to add, by default 8000",
     .max = 1 << 20},
    {"src_subword_model", FIELD(Settings, subword_model[SOURCE]), NULL, "a SentencePiece model or BPE codes to use",
     .path = READS},
    {"tgt_subword_model", FIELD(Settings, subword_model[TARGET]), NULL,
     "the target's SentencePiece model or BPE codes; with -share_vocab, the source's serve", .path = READS},
    {"seed", FIELD(Settings, seed), "3435",
     "chooses the pairs that are held out, and the lines that pieces are learnt from", .min = -1},
    {"fold_case", FIELD(Settings, fold_case), NULL, "put all text in lower case, now and when translating"},
    {"lower", FIELD(Settings, lower), NULL,
     "has no effect but a warning, since it has none in OpenNMT-py; see -fold_case"},
    {"src_seq_length", FIELD(Settings, max_length[SOURCE]), "50",
     "drop pairs with more source tokens; with subwords the default is 192", .min = 1},
    {"tgt_seq_length", FIELD(Settings, max_length[TARGET]), "50",
     "drop pairs with more target tokens; with subwords the default is 192", .min = 1},
    {"src_seq_length_trunc", FIELD(Settings, truncation[SOURCE]), NULL,
     "first truncate each source to this many tokens, now and when translating"},
    {"tgt_seq_length_trunc", FIELD(Settings, truncation[TARGET]), NULL,
     "first truncate each target to this many tokens"},
    {"filter_valid", FIELD(Settings, filter_valid), NULL, "drop long and blank validation pairs too"},
    {"subword_prefix", NO_EFFECT(OPT_STRING), "\u2581", "only source noise reads it, which ferry refuses"},
    {"subword_prefix_is_joiner", NO_EFFECT(OPT_FLAG), NULL, "only source noise reads it, which ferry refuses"},
    {0},
};

static bool has_suffix(const char *text, const char *suffix)
{
    return text && span_ends_with(span_of(text), suffix);
}

/* Afterwards, a file with both sides is named as both the source and the target. */
static bool apply_valid_options(Settings *s, Error *err)
{
    if (s->valid_tsv && (s->valid[SOURCE] || s->valid[TARGET]))
        return fail_usage(err, "-valid_tsv holds both sides, so it excludes -valid_src and -valid_tgt");
    if ((s->valid[SOURCE] || s->valid[TARGET] || s->valid_tsv) + !!s->valid_corpus + !!s->held_out[VALIDATION_SET] > 1)
        return fail_usage(err, "there is one validation set; choose among -valid_size, -valid_corpus and -valid_src");
    if (s->valid_tsv || s->valid_corpus)
        s->valid[SOURCE] = s->valid[TARGET] = s->valid_tsv ? s->valid_tsv : s->valid_corpus;
    return true;
}

static bool check_settings(const Settings *s, int count, Error *err)
{
    if (s->rejected && !s->clean)
        return fail_usage(err, "-rejected lists what cleaning drops, so it needs -clean");
    if (s->train_ids.count != count && (count > 1 || s->train_ids.count))
        return fail_usage(err, "-train_ids needs one name for each of the %d corpora", count);
    if (!s->valid[SOURCE] != !s->valid[TARGET])
        return fail_usage(err, "-valid_src and -valid_tgt go together");
    if (s->subword_size && (s->subword_model[SOURCE] || s->subword_model[TARGET]))
        return fail_usage(err,
                          "-subword_size learns a model, so it excludes -src_subword_model and -tgt_subword_model");
    if (s->subword_size && (s->vocab.path[SOURCE] || s->vocab.path[TARGET]))
        return fail_usage(err, "-subword_size learns the tokens, so it excludes -src_vocab and -tgt_vocab");
    if (has_suffix(s->vocab.path[SOURCE], ".pt") || has_suffix(s->vocab.path[TARGET], ".pt"))
        return fail_usage(err,
                          "OpenNMT-py's .vocab.pt is not supported; take a model's vocabulary with -vocab_from MODEL");
    if (has_suffix(s->save_data, "/"))
        return fail_usage(err, "-save_data takes a prefix, not a folder; try -save_data '%sdata'", s->save_data);
    if ((s->trim_vocab || s->update_vocab) && !s->vocab_from)
        return fail_usage(err, "-%s_vocab changes a model's vocabulary, so it needs -vocab_from MODEL",
                          s->trim_vocab ? "trim" : "update");
    if (s->related_languages.count && !s->update_vocab)
        return fail_usage(err, "-related_lang is for a new language, so it needs -update_vocab");
    if (s->lower && !s->fold_case)
        log_warning("-lower does nothing, as in OpenNMT-py; -fold_case really puts the text in lower case");
    return true;
}

/* The vocabularies that a model or another data set supplies. */
typedef struct Given {
    Codec *codec; /* NULL where they are to be made */
    VocabOrigin origin;
    Buffer prompts[SIDE_COUNT]; /* their tokens */
} Given;

static void given_free(Given *given)
{
    codec_free(given->codec);
    buffer_free(&given->origin.copies);
    buffer_free(&given->prompts[SOURCE]);
    buffer_free(&given->prompts[TARGET]);
}

static bool replace_codec(Given *given, Codec *codec)
{
    codec_free(given->codec);
    given->codec = codec;
    return codec != NULL;
}

static bool load_given_codec(Settings *s, const Arguments *arguments, Given *given, Error *err)
{
    enum { LIMITS_OF_NEW_WORDS = 4 }; /* the first of these options, which -update_vocab applies */
    static const char *const ignored[] = {"src_vocab_size",          "tgt_vocab_size",      "src_words_min_frequency",
                                          "tgt_words_min_frequency", "vocab_size_multiple", "share_vocab"};
    bool from_dataset = has_suffix(s->vocab.path[SOURCE], MANIFEST_SUFFIX);
    const char *origin = from_dataset ? s->vocab.path[SOURCE] : s->vocab_from;
    if (!origin)
        return true;
    if ((s->subword_size && !s->update_vocab) || s->vocab.path[TARGET] || (s->vocab_from && s->vocab.path[SOURCE]))
        return fail_usage(err, "%s supplies both vocabularies; leave out -subword_size and any other vocabulary",
                          origin);
    for (size_t i = s->update_vocab ? LIMITS_OF_NEW_WORDS : 0; i < COUNT_OF(ignored); i++)
        if (option_given(arguments, ignored[i]))
            log_warning("-%s does not apply: the vocabularies are those of %s", ignored[i], origin);
    AUTO(manifest_free) Manifest manifest = {0};
    AUTO_PTR(model_file_close)
    ModelFile *checkpoint =
        !from_dataset && inspect_check_name(origin, err) ? model_file_open_unquantized(origin, err) : NULL;
    if (!checkpoint && !(from_dataset && manifest_read(&manifest, origin, err)))
        return false;
    const Codec *codec = checkpoint ? checkpoint->header.codec : manifest.codec;
    given->origin.hash = s->trim_vocab || s->update_vocab ? codec_vocab_hash(codec) : manifest.origin.hash;
    buffer_append(&given->origin.copies, buffer_span(&manifest.origin.copies));
    s->vocab = (VocabRules){.shared = vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET))};
    return replace_codec(given, codec_copy(codec, err));
}

/* Call it before the options that it reads are reset for a given vocabulary. */
static VocabFit describe_fit(const Settings *s, const Arguments *arguments)
{
    VocabFit fit = {s->trim_vocab, s->update_vocab,
                    option_given(arguments, "subword_size") ? s->subword_size : MOST_LEARNT_PIECES};
    memcpy(fit.most_words, s->vocab.size, sizeof fit.most_words);
    memcpy(fit.min_frequency, s->vocab.min_frequency, sizeof fit.min_frequency);
    return fit;
}

/* Records the languages in the codec, and gives the tokens of each side's prompt, where it needs one. */
static bool choose_prompts(const Settings *s, Given *given, Error *err)
{
    LanguagePair wanted;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        wanted.name[side] = span_of(s->train.language[side] ? s->train.language[side] : "");
    const StringList related = s->related_languages;
    if (s->update_vocab && !replace_codec(given, new_languages_add(given->codec, wanted, related.items, related.count,
                                                                   &given->origin.copies, err)))
        return false;
    AUTO(languages_free) Languages languages = languages_of(given->codec);
    PromptPair pair;
    if (!languages_choose_for_tuning(&languages, wanted, &pair, err)) {
        const Error cause = *err;
        if (!s->update_vocab && strstr(cause.message, "no such"))
            error_set(err, cause.kind, "%s. To add a language, give -update_vocab", cause.message);
        return false;
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        codec_set_prompts(given->codec, side, &languages.prompts[side]);
        if (!pair.side[side])
            continue;
        log_info("Each %s gets the prompt '%s'.", side_name(side), pair.side[side]->text);
        languages_cut_prompt(&languages, pair.side[side], &given->prompts[side]);
    }
    return true;
}

static void warn_of_unshared(const Arguments *arguments, const char *option, const int values[SIDE_COUNT])
{
    if (option_given(arguments, option) && values[TARGET] != values[SOURCE])
        log_warning("-%s does not apply: with -share_vocab, -src%s limits the one vocabulary", option,
                    option + strlen("tgt"));
}

/* The rules borrow from the job's given codec, or from `tokenizer`. */
static bool choose_rules(const Settings *s, Side side, PreprocessJob *job, Tokenizer **tokenizer, Error *err)
{
    TextRules *rules = &job->rules[side];
    *rules = job->given ? codec_rules(job->given, side) : (TextRules){s->fold_case};
    rules->truncation = s->truncation[side] ? s->truncation[side] : rules->truncation;
    if (s->fold_case && !rules->fold_case)
        return fail_usage(err, "-fold_case does not fit a vocabulary that was made without it");
    const char *path = s->subword_model[side] || !s->vocab.shared ? s->subword_model[side] : s->subword_model[SOURCE];
    if (!path)
        return true;
    if (!subwords_load(path, tokenizer, err))
        return false;
    if (rules->subwords.kind != TOKENIZER_WORDS && !subword_model_equal(rules->subwords, tokenizer_model(*tokenizer)))
        return fail_usage(err, "%s: the given vocabulary comes with another tokenizer", path);
    rules->subwords = tokenizer_model(*tokenizer);
    return true;
}

/* Subwords make longer sentences, and none should be left out of the vocabulary, so the default limits are raised. */
static void raise_limits_for_subwords(Settings *s, const Arguments *arguments, Side side)
{
    if (!option_given(arguments, side == SOURCE ? "src_seq_length" : "tgt_seq_length"))
        s->max_length[side] = SUBWORD_LENGTH_LIMIT;
    if (!option_given(arguments, side == SOURCE ? "src_vocab_size" : "tgt_vocab_size"))
        s->vocab.size[side] = s->subword_size ? s->subword_size : INT_MAX;
}

static Span prefix_of(const PreprocessJob *job, const Buffer *prompts, Side side)
{
    return prompts[side].size ? buffer_span(&prompts[side]) : job->rules[side].prefix;
}

/* The validation set comes after the `training` corpora. */
static CorpusText describe_corpus(const Settings *s, const PreprocessJob *job, const Buffer *prompts, int index,
                                  int training)
{
    const bool validation = index == training, filtered = !validation || s->filter_valid;
    CorpusText corpus = {index < s->train_ids.count ? s->train_ids.items[index] : "",
                         {s->valid[SOURCE], s->valid[TARGET]},
                         .validation = validation,
                         .weight = 1,
                         .empty = filtered ? EMPTY_DROPPED : EMPTY_KEPT,
                         .one_file = s->valid_tsv != NULL};
    const TrainingFiles valid_corpus = {.any_format = {1, &s->valid_corpus},
                                        .language = {s->train.language[SOURCE], s->train.language[TARGET]}};
    if (!validation)
        training_files_describe(&s->train, index, training, &corpus);
    else if (s->valid_corpus)
        training_files_describe(&valid_corpus, 0, 1, &corpus);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        corpus.prefix[side] = prefix_of(job, prompts, side);
        corpus.max_length[side] = filtered ? s->max_length[side] : NO_LENGTH_LIMIT;
    }
    return corpus;
}

/* The pairs that cleaning and holding out take from the training corpora. */
typedef struct Selection {
    PairSet *left_out; /* one for each */
    int count;
    HoldOut hold_out;
} Selection;

static void selection_free(Selection *selection)
{
    for (int i = 0; i < selection->count; i++)
        free(selection->left_out[i].bits);
    free(selection->left_out);
    hold_out_free(&selection->hold_out);
}

/* Afterwards the corpora borrow from the selection, so that nothing is learnt from a pair that it left out. */
static bool select_pairs(const Settings *s, CorpusText *corpora, int training, Selection *selection, Error *err)
{
    const int *sizes = s->held_out;
    AUTO_FREE char *manifest = mem_format("%s" MANIFEST_SUFFIX, s->save_data);
    if (s->overwrite && path_has_content(manifest))
        hold_out_warn_of_old_text(s->save_data, sizes, s->valid[SOURCE]);
    if (!s->clean && !sizes[TEST_SET] && !sizes[VALIDATION_SET])
        return true;
    *selection = (Selection){mem_alloc(training, sizeof(PairSet)),
                             training,
                             {{sizes[TEST_SET], sizes[VALIDATION_SET]}, s->seed, s->save_data, s->overwrite}};
    const CleanJob cleaning = {
        corpora, training, NULL, s->rejected, selection->left_out, s->threads, s->corpus.filters.memory};
    if (!path_check_writable(manifest, err) || (s->valid[SOURCE] && !path_check_readable(s->valid[SOURCE], err)) ||
        (s->valid[TARGET] && !path_check_readable(s->valid[TARGET], err)) || (s->clean && !clean_run(&cleaning, err)))
        return false;
    for (int i = 0; i < training; i++)
        corpora[i].left_out = &selection->left_out[i];
    HoldOut *hold_out = &selection->hold_out;
    if ((sizes[TEST_SET] || sizes[VALIDATION_SET]) &&
        !hold_out_choose(hold_out, corpora, training, selection->left_out, err))
        return false;
    for (Side side = SOURCE; side < SIDE_COUNT && sizes[VALIDATION_SET]; side++) {
        corpora[training].stored = &hold_out->sets[VALIDATION_SET];
        corpora[training].path[side] = hold_out->paths[VALIDATION_SET][side];
    }
    return true;
}

/* Changes the given codec, and all that the job has from it. */
static bool fit_vocabularies(const VocabFit *fit, Given *given, PreprocessJob *job, CorpusText *corpora, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) /* the options may have given a tokenizer or a truncation */
        if (!codec_set_rules(given->codec, side, &job->rules[side], err))
            return false;
    if (!replace_codec(given, vocab_fit(job, fit, err)))
        return false;
    job->given = given->codec;
    if (given->prompts[SOURCE].size) { /* its letters may be new */
        AUTO(languages_free) Languages languages = languages_of(given->codec);
        buffer_truncate(&given->prompts[SOURCE], 0);
        languages_cut_prompt(&languages, prompts_tuned(&languages.prompts[SOURCE]), &given->prompts[SOURCE]);
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        job->rules[side] = codec_rules(given->codec, side);
        for (int i = 0; i < job->corpus_count; i++)
            corpora[i].prefix[side] = prefix_of(job, given->prompts, side);
    }
    return true;
}

static bool run(void *settings, const Arguments *arguments, Error *err)
{
    Settings *s = settings;
    AUTO(given_free) Given given = {0};
    const VocabFit fit = describe_fit(s, arguments);
    int training;
    if (!training_files_count(&s->train, s->train_ids.count > 1, &training, err) || !apply_valid_options(s, err) ||
        !check_settings(s, training, err) || !load_given_codec(s, arguments, &given, err) ||
        (given.codec && !choose_prompts(s, &given, err)))
        return false;
    const int count = training + (s->valid[SOURCE] || s->held_out[VALIDATION_SET]);
    AUTO_FREE CorpusText *corpora = mem_alloc(count, sizeof *corpora);
    PreprocessJob job = {s->save_data,
                         corpora,
                         count,
                         .subword_size = given.codec ? 0 : s->subword_size,
                         .seed = s->seed,
                         .given = given.codec,
                         .origin = given.origin,
                         .shard_size = s->shard_size,
                         .threads = s->threads,
                         .replacement = s->overwrite ? REPLACE_ALWAYS : REPLACE_NEVER};
    Tokenizer *tokenizers[SIDE_COUNT] = {0};
    bool ok = true;
    for (Side side = SOURCE; side < SIDE_COUNT && ok; side++) {
        ok = choose_rules(s, side, &job, &tokenizers[side], err);
        if (job.subword_size || job.rules[side].subwords.kind != TOKENIZER_WORDS)
            raise_limits_for_subwords(s, arguments, side);
    }
    if (s->vocab.shared && !given.codec) {
        warn_of_unshared(arguments, "tgt_vocab_size", s->vocab.size);
        warn_of_unshared(arguments, "tgt_words_min_frequency", s->vocab.min_frequency);
    }
    job.vocab = s->vocab;
    for (int i = 0; i < count; i++)
        corpora[i] = describe_corpus(s, &job, given.prompts, i, training);
    if (s->clean)
        corpus_options_skip_bad_lines(&s->corpus, arguments);
    AUTO(selection_free) Selection selection = {0};
    ok = ok && corpus_options_apply(&s->corpus, arguments, corpora, &job, err) &&
         select_pairs(s, corpora, training, &selection, err) &&
         (!(fit.trim || fit.update) || fit_vocabularies(&fit, &given, &job, corpora, err)) &&
         preprocess_run(&job, err) && hold_out_commit(&selection.hold_out, err);
    tokenizer_free(tokenizers[SOURCE]);
    tokenizer_free(tokenizers[TARGET]);
    return ok;
}

static const OptionGroup groups[] = {
    {"Training text", training_file_options, offsetof(Settings, train)},
    {"Files", file_options},
    CORPUS_GROUPS(offsetof(Settings, corpus)),
    {"Vocabulary", vocab_options},
    {"Text", text_options},
    {0},
};

const Command preprocess_command = {
    "preprocess", "onmt_preprocess", "turn parallel text into shards and a vocabulary", groups, sizeof(Settings), run,
};
