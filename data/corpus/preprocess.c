#include "data/corpus/preprocess.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/io/path_lock.h"
#include "data/corpus/coverage.h"
#include "data/corpus/fingerprint.h"
#include "data/corpus/formats.h"
#include "data/corpus/ingest.h"
#include "data/corpus/subwords.h"

#include <math.h>
#include <stdlib.h>

typedef struct Work {
    const PreprocessJob *job;
    TextRules rules[SIDE_COUNT];
    Decision decision;
    Tokenizer *trained[SIDE_COUNT];
    Counter listed[SIDE_COUNT]; /* from vocabulary files */
    DatasetWriter writer;
    StoredCorpus validation;
    Ingest *ingest;
    int64_t unreported_sources; /* kept lines, since report_coverage */
    int longest[SIDE_COUNT];
} Work;

/* An input that was split and compressed may well be called corpus.train.0.zst. */
static bool check_not_replaced(const PreprocessJob *job, const char *path, Error *err)
{
    const char *ending = strrchr(path, '.'), *dot = ending ? memrchr(path, '.', ending - path) : NULL;
    int number = dot ? (int)strtol(dot + 1, NULL, 10) : 0;
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        AUTO_FREE char *shard =
            manifest_shard_path(job->prefix, &(ManifestCorpus){(char *)corpus->id, corpus->validation}, number);
        if (path_same_file(path, shard))
            return fail_usage(err, "%s: a shard would replace this text; give another -save_data", path);
    }
    return true;
}

static bool check_corpora(const PreprocessJob *job, Error *err)
{
    int from_stdin = 0;
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        if (!corpus_id_is_valid(span_of(corpus->id)))
            return fail_usage(err, "%s: a corpus's name must have no control characters", corpus->id);
        for (const CorpusText *earlier = job->corpora; earlier < corpus; earlier++)
            if (earlier->validation == corpus->validation && strcmp(earlier->id, corpus->id) == 0)
                return fail_usage(err, "the corpus %s is named twice", corpus->id);
        bool read_twice = job->replacement == REPLACE_CHANGED || (!corpus->validation && job->subword_size > 0);
        if (read_twice && !corpus_check_rereadable(corpus, err))
            return false;
        const char *path;
        for (int i = 0; (path = corpus_path(corpus, i)); i++) {
            if (!path_check_readable(path, err) || (job->prefix && !check_not_replaced(job, path, err)))
                return false;
            from_stdin += strcmp(path, "-") == 0;
        }
    }
    return from_stdin <= 1 || fail_usage(err, "only one of the files can be standard input");
}

static bool train_tokenizer(Work *work, Side side, Error *err)
{
    const PreprocessJob *job = work->job;
    log_info("Learning up to %d %s pieces...", job->subword_size, job->vocab.shared ? "joint" : side_name(side));
    SubwordTraining training = {job->subword_size,
                                job->seed,
                                work->rules[side].fold_case,
                                job->filters.keep_characters,
                                {job->vocab.shared, job->vocab.shared}};
    training.sides[side] = true;
    return subwords_train(job->corpora, job->corpus_count, &training, &work->trained[side], err);
}

/* A repair must give the same shards, and the version that made them may have learnt other pieces than this one. */
static bool reuse_tokenizer(Work *work, Side side, Error *err)
{
    AUTO_FREE char *path = mem_format("%s" MANIFEST_SUFFIX, work->job->prefix);
    AUTO(manifest_free) Manifest manifest = {0};
    return manifest_read(&manifest, path, err) &&
           tokenizer_create(codec_rules(manifest.codec, side).subwords, &work->trained[side], err);
}

static bool train_tokenizers(Work *work, Error *err)
{
    bool shared = work->job->vocab.shared;
    for (Side side = SOURCE; side <= (shared ? SOURCE : TARGET); side++)
        if (!(work->decision == DECISION_REPAIR ? reuse_tokenizer : train_tokenizer)(work, side, err))
            return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        work->rules[side].subwords = tokenizer_model(work->trained[shared ? SOURCE : side]);
    return true;
}

static bool write_corpus(Work *work, const CorpusText *corpus, CorpusReport *report, Error *err)
{
    Manifest *manifest = &work->writer.manifest;
    writer_begin_corpus(&work->writer, corpus->id, corpus->validation, corpus->weight);
    if (!ingest_corpus(work->ingest, corpus, 0, report, err) || !writer_end_corpus(&work->writer, err))
        return false;
    work->unreported_sources += report->with_source;
    manifest->text_hash = fingerprint_add_text(manifest->text_hash, report->text_hash);
    return corpus_report_check(report, corpus, &work->job->filters, err);
}

static void list_types(Work *work)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Vocab *types = ingest_token_table(work->ingest, side)->types.tokens;
        Buffer *list = &work->writer.manifest.types[side];
        buffer_truncate(list, 0);
        for (int32_t id = 0; id < vocab_size(types); id++)
            tokenizer_split(NULL, vocab_token(types, id), list);
    }
}

static bool write_training(Work *work, Error *err)
{
    const PreprocessJob *job = work->job;
    uint64_t *hash = &work->writer.manifest.content_hash;
    log_info("Building & saving training data...");
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        CorpusReport report;
        if (corpus->validation)
            continue;
        if (!write_corpus(work, corpus, &report, err))
            return false;
        *hash = span_hash(span_of(corpus->id), random_derive(*hash, report.content_hash));
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            work->longest[side] = MAX(work->longest[side], report.longest[side]);
    }
    list_types(work);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        *hash = span_hash(buffer_span(&work->writer.manifest.types[side]), *hash);
    return true;
}

/* Unless the options ask for fewer, a vocabulary has every piece that a learnt tokenizer can give, seen or not. */
static bool keeps_all_pieces(const PreprocessJob *job, Side side)
{
    const Side owner = job->vocab.shared ? SOURCE : side;
    return job->subword_size && job->vocab.size[owner] >= job->subword_size && job->vocab.min_frequency[owner] <= 1;
}

static Codec *build_vocabularies(Work *work, Error *err)
{
    const PreprocessJob *job = work->job;
    VocabRules rules = job->vocab;
    Counter pieces[SIDE_COUNT] = {counter_create(), counter_create()};
    const Counter *counters[SIDE_COUNT];
    Buffer prefixes[SIDE_COUNT] = {0};
    Vocab *vocabs[SIDE_COUNT];
    for (int side = TARGET; side >= SOURCE; side--) {
        counters[side] = job->vocab.path[side] ? &work->listed[side] : &ingest_token_table(work->ingest, side)->types;
        if (keeps_all_pieces(job, side)) {
            counter_merge(&pieces[side], counters[side]);
            if (subwords_count_unseen(work->rules[side].subwords, &pieces[side]))
                rules.size[side] = INT32_MAX;
            counters[side] = &pieces[side];
        }
        for (int i = 0; i < job->corpus_count; i++)
            tokenizer_split_text(NULL, job->corpora[i].prefix[side], &prefixes[side]);
        if (job->vocab.specials[side])
            tokenizer_split_text(NULL, span_of(job->vocab.specials[side]), &prefixes[side]);
        vocabs[side] = vocab_build(&rules, side, counters[side], buffer_span(&prefixes[side]));
        log_info(" * %s vocab size: %d.", side_option(side), vocab_size(vocabs[side]));
    }
    if (job->vocab.shared) {
        log_info(" * merging src and tgt vocab...");
        vocab_free(vocabs[SOURCE]);
        vocab_free(vocabs[TARGET]);
        buffer_append(&prefixes[SOURCE], buffer_span(&prefixes[TARGET]));
        vocabs[SOURCE] = vocab_build_shared(&rules, counters[SOURCE], counters[TARGET], buffer_span(&prefixes[SOURCE]));
        vocabs[TARGET] = vocabs[SOURCE];
        log_info(" * merged vocab size: %d.", vocab_size(vocabs[SOURCE]));
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        buffer_free(&prefixes[side]);
        counter_free(&pieces[side]);
    }
    return codec_create(vocabs[SOURCE], vocabs[TARGET], err);
}

/* The same shards with other vocabularies train another model, so a run must not take them for its own data. */
static void record_origin(const PreprocessJob *job, Manifest *manifest)
{
    manifest->origin.hash = job->origin.hash;
    buffer_append(&manifest->origin.copies, buffer_span(&job->origin.copies));
    manifest->content_hash = span_hash(buffer_span(&job->origin.copies),
                                       random_derive(manifest->content_hash, codec_vocab_hash(job->given)));
}

static bool make_codec(Work *work, Error *err)
{
    const Codec *given = work->job->given;
    Codec *codec = work->writer.manifest.codec = given ? codec_copy(given, err) : build_vocabularies(work, err);
    if (!codec)
        return false;
    if (given && work->job->origin.hash)
        record_origin(work->job, &work->writer.manifest);
    for (int side = TARGET; side >= SOURCE; side--) {
        if (given)
            log_info(" * %s vocab size: %d.", side_option(side), vocab_size(codec_vocab(codec, side)));
        if (!codec_set_rules(codec, side, &work->rules[side], err))
            return false;
        AUTO(buffer_free) Buffer words = {0};
        const TokenTable *table = ingest_token_table(work->ingest, side);
        token_table_common_words(table, &words);
        codec_add_training_stats(
            codec, side, (TrainingStats){work->longest[side], buffer_span(&words), line_sample_kind(&table->sample)});
    }
    return true;
}

/* The side's vocabulary if it does not depend on this text, or NULL. */
static const Vocab *fixed_vocab(const Work *work, Side side)
{
    const PreprocessJob *job = work->job;
    const Side owner = job->vocab.shared && job->vocab.style == STYLE_V3 ? SOURCE : side;
    return job->given ? codec_vocab(job->given, side) : job->vocab.path[owner] ? work->listed[owner].tokens : NULL;
}

static bool check_coverage(const Work *work, Side side, const Counter *types, Error *err)
{
    const Codec *trained = work->job->trained, *codec = trained ? trained : work->writer.manifest.codec;
    const Vocab *fixed = trained ? codec_vocab(trained, side) : fixed_vocab(work, side);
    const TokenizerKind kind = work->rules[side].subwords.kind;
    return (side != SOURCE || kind != TOKENIZER_TAGGED ||
            coverage_check_tags(codec, types, work->unreported_sources, err)) &&
           (!fixed || coverage_check_vocab(codec, side, fixed, kind != TOKENIZER_WORDS, types, err)) &&
           (kind != TOKENIZER_WORDS || coverage_check_spaces(types, err));
}

/* Reports on what was counted since the last call, and checks it. */
static bool report_coverage(Work *work, const char *name, Error *err)
{
    double unknown[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        Counter *types = &ingest_token_table(work->ingest, side)->types;
        if (!work->job->filters.skip_checks && !check_coverage(work, side, types, err))
            return fail_within(err, "the %s of the %s set", side_name(side), name);
        unknown[side] = coverage_unknown(work->writer.manifest.codec, side, types);
        counter_reset(types);
    }
    work->unreported_sources = 0;
    log_info(" * unknown tokens in the %s set: %.2f%% of the source, %.2f%% of the target.", name, unknown[SOURCE],
             unknown[TARGET]);
    return true;
}

static bool write_validation(Work *work, const CorpusText *corpus, Error *err)
{
    CorpusReport report;
    log_info("Building & saving validation data...");
    if (!write_corpus(work, corpus, &report, err) || !report_coverage(work, "validation", err))
        return false;
    list_types(work);
    return true;
}

/* Checks the files before any slow work, and reads the validation set, which the training pairs are compared with. */
static bool preview_corpora(const PreprocessJob *job, StoredCorpus *validation, Error *err)
{
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        if (corpus->validation ? !validation : !corpus_can_reopen(corpus))
            continue;
        AUTO(pairs_close) PairReader reader = {0};
        if (!pairs_open(&reader, corpus, job->shard_size, err) ||
            (!job->filters.skip_checks && !formats_check_files(&reader, err)))
            return false;
        reader.logs = true;
        if (corpus->validation && !pairs_store(&reader, validation, err))
            return false;
    }
    return true;
}

static bool make_dataset(Work *work, Error *err)
{
    const PreprocessJob *job = work->job;
    if (!preview_corpora(job, &work->validation, err) || (job->subword_size && !train_tokenizers(work, err)))
        return false;
    log_info("Extracting features...");
    log_info(" * number of source features: 0.");
    log_info(" * number of target features: 0.");
    log_info("Building `Fields` object...");
    work->ingest = ingest_open(job, work->rules, &work->writer, err);
    if (!work->ingest)
        return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        ingest_token_table(work->ingest, side)->known = fixed_vocab(work, side);
    ingest_hold_out(work->ingest, &work->validation);
    if (!write_training(work, err) || !make_codec(work, err) || !report_coverage(work, "training", err))
        return false;
    for (int i = 0; i < job->corpus_count; i++)
        if (job->corpora[i].validation && !write_validation(work, &job->corpora[i], err))
            return false;
    return writer_commit(&work->writer, err);
}

bool preprocess_run(const PreprocessJob *request, Error *err)
{
    PreprocessJob own = *request, *job = &own;
    Work work = {job,
                 {job->rules[SOURCE], job->rules[TARGET]},
                 .listed = {counter_create(), counter_create()},
                 .writer = {job->prefix}};
    /* Runs that share a data block wait for each other, and the later one reuses the shards. */
    PathLock lock;
    AUTO_FREE char *manifest = mem_format("%s" MANIFEST_SUFFIX, job->prefix);
    bool ok = path_lock_output(&lock, manifest, job->replacement == REPLACE_CHANGED ? INFINITY : 0, err) &&
              check_corpora(job, err);
    for (Side side = SOURCE; side < SIDE_COUNT && ok; side++)
        ok = !job->vocab.path[side] || vocab_file_read(&job->vocab, side, &work.listed[side], err);
    Fingerprint fingerprint = fingerprint_options(job, work.listed);
    /* Only after the fingerprint, because stored fingerprints are of the tokens before normalisation. */
    for (Side side = SOURCE; side < SIDE_COUNT && ok; side++)
        vocab_list_normalize(&work.listed[side]);
    ok = ok && fingerprint_decide(job, &fingerprint, &work.decision, err);
    work.writer.manifest.options_hash = fingerprint.options;
    ok = ok && (work.decision == DECISION_KEEP || (path_check_writable(manifest, err) && make_dataset(&work, err)));
    ingest_close(work.ingest);
    stored_corpus_free(&work.validation);
    writer_free(&work.writer);
    path_unlock(&lock);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        tokenizer_free(work.trained[side]);
        counter_free(&work.listed[side]);
    }
    return ok;
}

static bool write_counts(Ingest *ingest, const VocabRules *rules, Error *err)
{
    Counter *counters[] = {&ingest_token_table(ingest, SOURCE)->types, &ingest_token_table(ingest, TARGET)->types};
    log_info("Counters src: %d", counters[SOURCE]->counted);
    log_info("Counters tgt: %d", counters[TARGET]->counted);
    if (rules->shared) {
        counter_merge(counters[SOURCE], counters[TARGET]);
        log_info("Counters after share:%d", counters[SOURCE]->counted);
    }
    OutputFile *files[SIDE_COUNT] = {0};
    int count = rules->shared ? 1 : SIDE_COUNT;
    bool ok = true;
    for (int i = 0; i < count && ok; i++) {
        files[i] = output_open(rules->path[i], err);
        ok = files[i] && vocab_file_write(counters[i], files[i], err) && output_seal(files[i], err);
    }
    for (int i = 0; i < count; i++)
        ok = output_end(files[i], ok, err);
    return ok;
}

bool preprocess_count(const PreprocessJob *job, int64_t sample, Error *err)
{
    /* OpenNMT-py counts all training pairs, and a vocabulary leaks nothing, so overlap is dropped only on request. */
    AUTO(stored_corpus_free) StoredCorpus validation = {0};
    if (!check_corpora(job, err) || !preview_corpora(job, job->filters.drop_overlap ? &validation : NULL, err))
        return false;
    AUTO_PTR(ingest_close) Ingest *ingest = ingest_open(job, job->rules, NULL, err);
    if (!ingest)
        return false;
    ingest_hold_out(ingest, &validation);
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        CorpusReport report;
        if (!corpus->validation && (!ingest_corpus(ingest, corpus, sample, &report, err) ||
                                    !corpus_report_check(&report, corpus, &job->filters, err)))
            return false;
    }
    return write_counts(ingest, &job->vocab, err);
}
