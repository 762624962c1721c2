#include "data/preprocess/preprocess.h"
#include "data/path_lock.h"

#include "core/log.h"
#include "core/memory.h"
#include "core/random.h"
#include "data/preprocess/fingerprint.h"
#include "data/preprocess/ingest.h"
#include "data/subwords.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct Work {
    const Preprocess *job;
    TextRules rules[SIDE_COUNT];
    Tokenizer *trained[SIDE_COUNT];
    Counter listed[SIDE_COUNT]; /* from vocabulary files */
    DatasetWriter writer;
    Ingest *ingest;
    int64_t unreported_sources; /* kept lines, since report_unknown */
    int longest[SIDE_COUNT];
} Work;

static bool check_input(const char *path, bool read_twice, Error *err)
{
    if (!path_check_readable(path, err))
        return false;
    return !read_twice || lines_can_reopen(path) ||
           fail(err, "%s: is a pipe, and this text is read twice; give a file, which may be gzip or zstd", path);
}

/* Text that was split and packed may well be called corpus.train.0.zst. */
static bool check_not_replaced(const Preprocess *job, const char *path, Error *err)
{
    const char *ending = strrchr(path, '.'), *dot = ending ? memrchr(path, '.', ending - path) : NULL;
    int number = dot ? (int)strtol(dot + 1, NULL, 10) : 0;
    bool replaced = false;
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        char *shard = listed_shard_path(job->prefix, &(ListedCorpus){(char *)corpus->id, corpus->validation}, number);
        replaced |= path_same_file(path, shard);
        free(shard);
    }
    return !replaced || fail_usage(err, "%s: a shard would replace this text; give another -save_data", path);
}

static bool check_corpora(const Preprocess *job, Error *err)
{
    int from_stdin = 0;
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        if (!corpus_id_is_valid(span_of(corpus->id)))
            return fail_usage(err, "%s: a corpus's name goes into file names; keep it short, with no slash",
                              corpus->id);
        for (const CorpusText *earlier = job->corpora; earlier < corpus; earlier++)
            if (earlier->validation == corpus->validation && strcmp(earlier->id, corpus->id) == 0)
                return fail_usage(err, "the corpus %s is named twice", corpus->id);
        bool read_twice =
            job->replacement == REPLACE_CHANGED || (corpus->validation ? job->filters.overlap : job->subword_size > 0);
        for (Side side = SOURCE; side < (corpus->is_tsv ? TARGET : SIDE_COUNT); side++) {
            if (!check_input(corpus->path[side], read_twice, err) ||
                (job->prefix && !check_not_replaced(job, corpus->path[side], err)))
                return false;
            from_stdin += strcmp(corpus->path[side], "-") == 0;
        }
    }
    return from_stdin <= 1 || fail_usage(err, "only one of the files can be standard input");
}

static bool train_tokenizer(Work *work, Side side, Error *err)
{
    const Preprocess *job = work->job;
    log_info("Learning up to %d %s pieces...", job->subword_size, job->vocab.shared ? "joint" : side_name(side));
    SubwordTraining training = {
        job->subword_size, job->seed, work->rules[side].fold_case, {job->vocab.shared, job->vocab.shared}};
    training.sides[side] = true;
    return subwords_train(job->corpora, job->corpus_count, &training, &work->trained[side], err);
}

static bool train_tokenizers(Work *work, Error *err)
{
    bool shared = work->job->vocab.shared;
    if (!train_tokenizer(work, SOURCE, err) || (!shared && !train_tokenizer(work, TARGET, err)))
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
    return corpus_report_check(report, corpus, err);
}

static void list_types(Work *work)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Vocab *types = ingest_lexicon(work->ingest, side)->types.tokens;
        Buffer *list = &work->writer.manifest.types[side];
        buffer_truncate(list, 0);
        for (int32_t id = 0; id < vocab_size(types); id++)
            tokenizer_split(NULL, vocab_token(types, id), list);
    }
}

static bool write_training(Work *work, Error *err)
{
    const Preprocess *job = work->job;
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

static Codec *cut_vocabularies(Work *work, Error *err)
{
    const Preprocess *job = work->job;
    const Counter *counters[SIDE_COUNT];
    Buffer prefixes[SIDE_COUNT] = {0};
    Vocab *vocabs[SIDE_COUNT];
    for (int side = TARGET; side >= SOURCE; side--) {
        counters[side] = job->vocab.path[side] ? &work->listed[side] : &ingest_lexicon(work->ingest, side)->types;
        for (int i = 0; i < job->corpus_count; i++)
            tokenizer_split_text(NULL, job->corpora[i].prefix[side], &prefixes[side]);
        vocabs[side] = vocab_cut(&job->vocab, side, counters[side], buffer_span(&prefixes[side]));
        log_info(" * %s vocab size: %d.", side_option(side), vocab_size(vocabs[side]));
    }
    if (job->vocab.shared) {
        log_info(" * merging src and tgt vocab...");
        vocab_free(vocabs[SOURCE]);
        vocab_free(vocabs[TARGET]);
        buffer_append(&prefixes[SOURCE], buffer_span(&prefixes[TARGET]));
        vocabs[SOURCE] =
            vocab_cut_shared(&job->vocab, counters[SOURCE], counters[TARGET], buffer_span(&prefixes[SOURCE]));
        vocabs[TARGET] = vocabs[SOURCE];
        log_info(" * merged vocab size: %d.", vocab_size(vocabs[SOURCE]));
    }
    buffer_free(&prefixes[SOURCE]);
    buffer_free(&prefixes[TARGET]);
    return codec_create(vocabs[SOURCE], vocabs[TARGET], err);
}

static bool make_codec(Work *work, Error *err)
{
    const Codec *given = work->job->given;
    Codec *codec = work->writer.manifest.codec = given ? codec_copy(given) : cut_vocabularies(work, err);
    if (!codec)
        return false;
    for (int side = TARGET; side >= SOURCE; side--) {
        if (given)
            log_info(" * %s vocab size: %d.", side_option(side), vocab_size(codec_vocab(codec, side)));
        if (!codec_set_rules(codec, side, &work->rules[side], err))
            return false;
        Buffer words = {0};
        const Lexicon *lexicon = ingest_lexicon(work->ingest, side);
        lexicon_common_words(lexicon, &words);
        codec_add_exposure(codec, side,
                           (Exposure){work->longest[side], buffer_span(&words), line_sample_kind(&lexicon->sample)});
        buffer_free(&words);
    }
    return true;
}

/* Fine-tuning without the right tags would teach a model to ignore them. */
static void report_tags(const Work *work, const char *name)
{
    const Vocab *vocab = codec_vocab(work->writer.manifest.codec, SOURCE);
    const Counter *types = &ingest_lexicon(work->ingest, SOURCE)->types;
    Buffer known = {0};
    const int choices = vocab_list_tags(vocab, &known);
    int64_t untagged = work->unreported_sources;
    Span unknown = {0};
    for (int32_t i = 0; i < types->counted; i++) {
        const Span token = vocab_token(types->tokens, types->order[i]);
        if (!language_tag_size(token))
            continue;
        untagged -= types->counts[types->order[i]];
        if (!unknown.size && vocab_find(vocab, token) == NO_ID)
            unknown = token;
    }
    if (unknown.size)
        log_warning("The %s set has the language tag %.*s, which the model lacks; it has%s", name,
                    (int)MIN(unknown.size, 40), unknown.data, buffer_span(&known).data);
    if (untagged > 0 && choices > 1)
        log_warning("The %s set has no language tag on %" PRId64 " of %" PRId64
                    " source lines. Begin each with one of%s",
                    name, untagged, work->unreported_sources, known.data);
    buffer_free(&known);
}

/* Reports on what was counted since the last call. */
static void report_unknown(Work *work, const char *name)
{
    const Codec *codec = work->writer.manifest.codec;
    if (work->rules[SOURCE].subwords.kind == TOKENIZER_TAGGED)
        report_tags(work, name);
    work->unreported_sources = 0;
    double share[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        Counter *types = &ingest_lexicon(work->ingest, side)->types;
        int32_t unknown_id = codec_token_id(codec, side, span_of(UNK_TOKEN));
        int64_t unknown = 0, total = 0;
        for (int32_t i = 0; i < types->counted; i++) {
            int32_t id = types->order[i];
            total += types->counts[id];
            unknown +=
                codec_token_id(codec, side, vocab_token(types->tokens, id)) == unknown_id ? types->counts[id] : 0;
        }
        share[side] = 100 * (double)unknown / (double)MAX(total, 1);
        counter_reset(types);
    }
    log_info(" * unknown tokens in the %s set: %.2f%% of the source, %.2f%% of the target.", name, share[SOURCE],
             share[TARGET]);
}

static bool write_validation(Work *work, const CorpusText *corpus, Error *err)
{
    CorpusReport report;
    log_info("Building & saving validation data...");
    if (!write_corpus(work, corpus, &report, err))
        return false;
    report_unknown(work, "validation");
    list_types(work);
    return true;
}

/* It is written last, and a fault in it should not wait that long. */
static bool check_validation(const Preprocess *job, Error *err)
{
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++)
        if (corpus->validation && lines_can_reopen(corpus->path[SOURCE]) && lines_can_reopen(corpus->path[TARGET]) &&
            !pairs_read_through(corpus, 0, &(uint64_t){0}, err))
            return false;
    return true;
}

static bool make_dataset(Work *work, Error *err)
{
    const Preprocess *job = work->job;
    char *path = mem_format("%s" MANIFEST_SUFFIX, job->prefix);
    bool writable = path_check_writable(path, err);
    free(path);
    if (!writable || !check_validation(job, err) || (job->subword_size && !train_tokenizers(work, err)))
        return false;
    log_info("Extracting features...");
    log_info(" * number of source features: 0.");
    log_info(" * number of target features: 0.");
    log_info("Building `Fields` object...");
    work->ingest = ingest_open(job, work->rules, &work->writer, err);
    if (!work->ingest || !write_training(work, err) || !make_codec(work, err))
        return false;
    report_unknown(work, "training");
    for (int i = 0; i < job->corpus_count; i++)
        if (job->corpora[i].validation && !write_validation(work, &job->corpora[i], err))
            return false;
    return writer_commit(&work->writer, err);
}

bool preprocess_run(const Preprocess *job, Error *err)
{
    Work work = {job,
                 {job->rules[SOURCE], job->rules[TARGET]},
                 .listed = {counter_create(), counter_create()},
                 .writer = {job->prefix}};
    /* Runs that share a data block take turns, and the later one finds the shards made. */
    PathLock lock;
    char *manifest = mem_format("%s" MANIFEST_SUFFIX, job->prefix);
    bool ok = path_lock_output(&lock, manifest, job->replacement == REPLACE_CHANGED ? INFINITY : 0, err) &&
              check_corpora(job, err);
    free(manifest);
    bool make = false;
    for (Side side = SOURCE; side < SIDE_COUNT && ok; side++)
        ok = !job->vocab.path[side] || vocab_file_read(&job->vocab, side, &work.listed[side], err);
    uint64_t options_hash = work.writer.manifest.options_hash = fingerprint_options(job, work.listed);
    /* After the fingerprint, which data sets have recorded of the files as they are spelled. */
    for (Side side = SOURCE; side < SIDE_COUNT && ok; side++)
        vocab_list_normalize(&work.listed[side]);
    ok = ok && fingerprint_decide(job, options_hash, &make, err) && (!make || make_dataset(&work, err));
    ingest_close(work.ingest);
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
    Counter *counters[] = {&ingest_lexicon(ingest, SOURCE)->types, &ingest_lexicon(ingest, TARGET)->types};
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
    for (int i = 0; i < count; i++) {
        if (ok)
            ok = output_commit(files[i], err);
        else
            output_abandon(files[i]);
    }
    return ok;
}

bool preprocess_count(const Preprocess *job, int64_t sample, Error *err)
{
    Ingest *ingest = check_corpora(job, err) ? ingest_open(job, job->rules, NULL, err) : NULL;
    bool ok = ingest != NULL;
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count && ok; corpus++) {
        CorpusReport report;
        if (!corpus->validation)
            ok = ingest_corpus(ingest, corpus, sample, &report, err) && corpus_report_check(&report, corpus, err);
    }
    ok = ok && write_counts(ingest, &job->vocab, err);
    ingest_close(ingest);
    return ok;
}
