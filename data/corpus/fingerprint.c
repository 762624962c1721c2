#include "data/corpus/fingerprint.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/dataset/dataset.h"

static void append_numbers(Buffer *bytes, const int64_t *numbers, size_t count)
{
    buffer_append(bytes, (Span){(const char *)numbers, count * sizeof *numbers});
}

#define APPEND_NUMBERS(bytes, ...)                                                                                     \
    append_numbers(bytes, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

static void append_side(Buffer *bytes, const PreprocessJob *job, Side side, const Counter *listed)
{
    const TextRules *rules = &job->rules[side];
    APPEND_NUMBERS(bytes, rules->fold_case, rules->subwords.kind, rules->truncation, job->vocab.size[side],
                   job->vocab.min_frequency[side]);
    buffer_append_sized(bytes, rules->subwords.bytes);
    buffer_append_sized(bytes, rules->prefix);
    if (job->vocab.specials[side])
        buffer_append_sized(bytes, span_of(job->vocab.specials[side]));
    vocab_save(job->given ? codec_vocab(job->given, side) : listed->tokens, bytes);
    append_numbers(bytes, listed->counts, listed->counted);
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        APPEND_NUMBERS(bytes, corpus->max_length[side]);
        buffer_append_sized(bytes, corpus->prefix[side]);
    }
}

Fingerprint fingerprint_options(const PreprocessJob *job, const Counter listed[SIDE_COUNT])
{
    AUTO(buffer_free) Buffer bytes = {0};
    APPEND_NUMBERS(&bytes, job->corpus_count, job->subword_size, job->subword_size ? (int64_t)job->seed : 0,
                   job->shard_size, job->given != NULL, job->vocab.style, job->vocab.shared, job->vocab.multiple);
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++) {
        buffer_append_sized(&bytes, span_of(corpus->id));
        APPEND_NUMBERS(&bytes, corpus->validation, corpus->weight, corpus->pretokenized, corpus->length_in_words,
                       corpus->empty);
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        append_side(&bytes, job, side, &listed[side]);
    /* Hashed only if one is set, so that a data set from before these filters keeps its hash. */
    const Filters *filters = &job->filters;
    if (filters->duplicates || filters->drop_overlap || filters->max_ratio > 0)
        buffer_printf(&bytes, "%d %d %a", filters->duplicates ? filters->memory : 0, filters->drop_overlap,
                      filters->max_ratio);
    buffer_append(&bytes, buffer_span(&job->origin.copies));
    const uint64_t hash = span_hash(buffer_span(&bytes), job->origin.hash);
    return (Fingerprint){random_derive(hash, 2 * filters->keep_overlap + filters->keep_characters), hash};
}

uint64_t fingerprint_add_text(uint64_t hash, uint64_t corpus_hash)
{
    return random_derive(hash, corpus_hash);
}

static bool hash_corpus(const PreprocessJob *job, const CorpusText *corpus, uint64_t *hash, Error *err)
{
    uint64_t own;
    const bool ok = pairs_hash_all(corpus, job->shard_size, &own, err);
    *hash = fingerprint_add_text(*hash, own);
    return ok;
}

/* Leaves in `difference` why the vocabulary file at `path` is not this job's, or an empty message. */
static bool compare(const PreprocessJob *job, const char *path, Fingerprint fingerprint, bool *is_0_1,
                    Error *difference, Error *err)
{
    AUTO(manifest_free) Manifest manifest = {0};
    if (!manifest_read(&manifest, path, difference))
        return true;
    *is_0_1 = manifest.options_hash == fingerprint.options_0_1;
    const bool same_options = *is_0_1 || manifest.options_hash == fingerprint.options;
    uint64_t text_hash = 0;
    for (int validation = 0; validation <= 1; validation++)
        for (int i = 0; i < job->corpus_count && same_options; i++)
            if (job->corpora[i].validation == validation && !hash_corpus(job, &job->corpora[i], &text_hash, err))
                return false;
    difference->message[0] = '\0';
    if (!same_options || manifest.text_hash != text_hash)
        error_set(difference, ERROR_FAILED, "%s: the data set was made %s", path,
                  same_options ? "from other text" : "with other options");
    return true;
}

static bool is_intact(const char *prefix, Error *damage)
{
    Dataset *dataset = dataset_open(prefix, damage);
    const bool whole = dataset && dataset_verify(dataset, damage);
    dataset_close(dataset);
    return whole;
}

static bool can_read_again(const PreprocessJob *job)
{
    for (const CorpusText *corpus = job->corpora; corpus < job->corpora + job->corpus_count; corpus++)
        if (!corpus_can_reopen(corpus))
            return false;
    return true;
}

bool fingerprint_decide(PreprocessJob *job, Fingerprint *fingerprint, Decision *decision, Error *err)
{
    AUTO_FREE char *path = mem_format("%s" MANIFEST_SUFFIX, job->prefix);
    *decision = DECISION_MAKE;
    if (job->replacement == REPLACE_ALWAYS || !path_has_content(path))
        return true;
    Error reason;
    bool is_0_1 = false;
    if (!compare(job, path, *fingerprint, &is_0_1, &reason, err))
        return false;
    const bool same = reason.message[0] == '\0';
    if (same && is_0_1) {
        job->filters.keep_overlap = !job->filters.drop_overlap;
        job->filters.keep_characters = job->filters.skip_checks = true;
        fingerprint->options = fingerprint->options_0_1;
    }
    if (same)
        *decision = is_intact(job->prefix, &reason) ? DECISION_KEEP : DECISION_REPAIR;
    /* A machine may vanish with the vocabulary file uploaded and a shard still on its way. */
    if (*decision == DECISION_KEEP)
        log_info("The data set %s was made from the same text and options; it stays as it is.", job->prefix);
    else if (job->replacement == REPLACE_CHANGED || (same && can_read_again(job)))
        log_info("Making the shards again: %.*s", (int)strcspn(reason.message, ";"), reason.message);
    else
        return fail(err, "%s%s", reason.message,
                    strstr(reason.message, "with -overwrite") ? "" : "; add -overwrite to replace the data set");
    return true;
}
