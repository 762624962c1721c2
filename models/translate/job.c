#include "models/translate/job.h"

#include "core/base/memory.h"
#include "models/network/spec.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/text.h"

#include <stdlib.h>

Job *job_create(int beam_size)
{
    Job *job = mem_alloc(1, sizeof *job);
    job->hypotheses = mem_alloc(beam_size, sizeof *job->hypotheses);
    return job;
}

void job_free(Job *job)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        encoded_line_free(&job->lines[side]);
    buffer_free(&job->text);
    buffer_free(&job->gold_text);
    parts_free(&job->parts);
    merger_free(&job->merger);
    free(job->hypotheses);
    free(job);
}

/* `cure` is for a line that the model would have to read whole. */
static bool check_length(const Job *job, Side side, const char *cure, Error *err)
{
    const int count = job->lines[side].count;
    const int limit = side == SOURCE ? MAX_POSITIONS : MAX_POSITIONS - 1; /* a target follows <s> */
    return count <= limit ||
           fail(err, "the %s has %d tokens, and a model reads at most %d; %s", side_name(side), count, limit, cure);
}

static bool check_tags(const EncodedLine *source, const Codec *codec, Error *err)
{
    if (codec_rules(codec, SOURCE).subwords.kind != TOKENIZER_TAGGED)
        return true;
    const Vocab *vocab = codec_vocab(codec, SOURCE);
    for (const Span *word = source->words; word < source->words + source->word_count; word++) {
        const Span tag = {word->data, language_tag_size(*word)};
        if (!tag.size || vocab_find(vocab, tag) != NO_ID)
            continue;
        Buffer known = {0};
        vocab_list_tags(vocab, &known);
        error_set(err, ERROR_FAILED, "the model has no language tag %.*s; it has%s", SPAN_ARGS(text_shorten(tag, 40)),
                  buffer_span(&known).data);
        buffer_free(&known);
        return false;
    }
    return true;
}

static bool read_target(Job *job, Span text, const Codec *codec, Error *err)
{
    static const char cure[] = "with -tgt, put each sentence on a line of its own";
    EncodedLine *target = &job->lines[TARGET];
    if (!codec_encode(codec, TARGET, text, target, err))
        return false;
    job->force_target &= target->count > 0;
    if (job->score_target) {
        buffer_truncate(&job->gold_text, 0);
        (target->in_pieces ? codec_decode_pieces : codec_decode)(codec, target->ids, target->count, &job->gold_text);
        job->translation.gold = (Hypothesis){.text = buffer_span(&job->gold_text), .length = target->count};
    }
    return !(job->score_target || job->force_target) ||
           (check_length(job, SOURCE, cure, err) && check_length(job, TARGET, cure, err));
}

static int count_sentences(Span text)
{
    int count = 0;
    Sentencer sentencer = sentencer_start(text);
    for (Span sentence; sentencer_next(&sentencer, &sentence);)
        count++;
    return count;
}

bool job_read(Job *job, const Request *request, SplitRules rules, Error *err)
{
    const Codec *codec = rules.codec;
    job->score_target = request->score_target && !request->verbatim;
    job->force_target = request->force_target && !request->verbatim;
    job->number = request->number;
    job->started = job->finished = 0;
    buffer_truncate(&job->text, 0);
    buffer_append(&job->text, request->source);

    const Hypothesis blank = {.text = span_of("")};
    const Span source = request->verbatim ? blank.text : buffer_span(&job->text);
    job->translation = (Translation){&job->lines[SOURCE], job->hypotheses, request->n_best, blank};
    if (!codec_encode(codec, SOURCE, source, &job->lines[SOURCE], err) ||
        !check_tags(&job->lines[SOURCE], codec, err) ||
        ((job->score_target || job->force_target) && !read_target(job, request->target, codec, err)) ||
        (rules.mode == SPLIT_NEVER && !check_length(job, SOURCE, "use -split auto", err)))
        return false;

    /* A forced beginning of n sentences is taken to be for the source's first n. */
    rules.joined_sentences = job->force_target ? count_sentences(encoded_words(&job->lines[TARGET])) : 0;
    rules.copy_unreadable &= !job->score_target && !job->force_target;
    parts_find(&job->parts, source, &job->lines[SOURCE], &rules);
    job->translation.readability = job->parts.readability;
    job->translation.copied = job->parts.has_copy;
    merger_start(&job->merger, job->parts.count, request->n_best);
    for (int rank = 0; rank < request->n_best; rank++)
        job->hypotheses[rank] = (Hypothesis){buffer_span(request->verbatim ? &job->text : &job->parts.kept)};
    return true;
}
