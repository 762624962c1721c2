#include "models/search/job.h"

#include "core/memory.h"
#include "models/config.h"

#include <stdlib.h>

Job *job_create(int n_best)
{
    Job *job = mem_alloc(1, sizeof *job);
    job->hypotheses = mem_alloc(n_best, sizeof *job->hypotheses);
    job->translation.count = n_best;
    return job;
}

void job_free(Job *job)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        encoded_line_free(&job->lines[side]);
    buffer_free(&job->text);
    buffer_free(&job->gold_text);
    parts_free(&job->parts);
    joiner_free(&job->joiner);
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

static bool check_tag(const EncodedLine *source, const Codec *codec, Error *err)
{
    const int at = source->prefix_count - 1;
    if (!source->tagged || source->ids[at] != codec_token_id(codec, SOURCE, span_of(UNK_TOKEN)))
        return true;
    Buffer known = {0};
    vocab_list_tags(codec_vocab(codec, SOURCE), &known);
    error_set(err, ERROR_FAILED, "the model has no language tag %.*s; it has%s", (int)MIN(source->tokens[at].size, 40),
              source->tokens[at].data, buffer_span(&known).data);
    buffer_free(&known);
    return false;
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
        codec_decode(codec, target->ids, target->count, &job->gold_text);
        job->translation.gold = (Hypothesis){.text = buffer_span(&job->gold_text), .length = target->count};
    }
    return !(job->score_target || job->force_target) ||
           (check_length(job, SOURCE, cure, err) && check_length(job, TARGET, cure, err));
}

bool job_read(Job *job, const Request *request, SplitMode split, const Codec *codec, Error *err)
{
    job->score_target = request->score_target && !request->verbatim;
    job->force_target = request->force_target && !request->verbatim;
    job->number = request->number;
    job->started = job->finished = 0;
    buffer_truncate(&job->text, 0);
    buffer_append(&job->text, request->source);

    const Hypothesis blank = {.text = span_of("")};
    const Span source = request->verbatim ? blank.text : buffer_span(&job->text);
    const int n_best = job->translation.count;
    job->translation = (Translation){&job->lines[SOURCE], job->hypotheses, n_best, blank};
    for (int rank = 0; rank < n_best; rank++)
        job->hypotheses[rank] = request->verbatim ? (Hypothesis){buffer_span(&job->text)} : blank;

    if (!codec_encode(codec, SOURCE, source, &job->lines[SOURCE], err) || !check_tag(&job->lines[SOURCE], codec, err) ||
        ((job->score_target || job->force_target) && !read_target(job, request->target, codec, err)) ||
        (split == SPLIT_NEVER && !check_length(job, SOURCE, "use -split auto", err)))
        return false;
    /* Nothing says how much of a forced beginning belongs to which part. */
    parts_find(&job->parts, source, &job->lines[SOURCE], job->force_target ? SPLIT_NEVER : split, codec);
    joiner_start(&job->joiner, job->parts.count, n_best);
    return true;
}
