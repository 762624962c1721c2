#include "models/search/job.h"

#include "core/memory.h"
#include "models/config.h"

#include <stdlib.h>

Job *job_create(int n_best)
{
    Job *job = mem_alloc(1, sizeof *job);
    job->hypotheses = mem_alloc(n_best, sizeof *job->hypotheses);
    job->translation = (Translation){.source = &job->lines[SOURCE], .hypotheses = job->hypotheses, .count = n_best};
    return job;
}

void job_free(Job *job)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        encoded_line_free(&job->lines[side]);
    buffer_free(&job->text);
    buffer_free(&job->gold_text);
    free(job->hypotheses);
    free(job);
}

static bool encode(Job *job, Side side, Span text, const Codec *codec, Error *err)
{
    EncodedLine *line = &job->lines[side];
    if (!codec_encode(codec, side, text, line, err))
        return false;
    int limit = side == SOURCE ? MAX_POSITIONS : MAX_POSITIONS - 1; /* a target follows <s> */
    if (line->count > limit)
        return fail(err, "the %s has %d tokens, and a model reads at most %d; put each sentence on a line of its own",
                    side_name(side), line->count, limit);
    return true;
}

bool job_read(Job *job, const Request *request, const Codec *codec, Error *err)
{
    job->score_target = request->score_target;
    job->force_target = request->force_target;
    job->number = request->number;
    bool has_target = request->score_target || request->force_target;
    if (!encode(job, SOURCE, request->source, codec, err) ||
        (has_target && !encode(job, TARGET, request->target, codec, err)))
        return false;

    Hypothesis blank = {.text = span_of("")};
    for (int rank = 0; rank < job->translation.count; rank++)
        job->hypotheses[rank] = blank;
    job->translation.gold = blank;
    if (request->score_target) {
        const EncodedLine *target = &job->lines[TARGET];
        buffer_truncate(&job->gold_text, 0);
        codec_decode(codec, target->ids, NULL, target->count, &job->gold_text);
        job->translation.gold = (Hypothesis){.text = buffer_span(&job->gold_text), .length = target->count};
    }
    return true;
}

bool job_write(Job *job, Renderer *renderer, Error *err)
{
    buffer_truncate(&job->text, 0);
    for (int rank = 0; rank < job->translation.count; rank++) {
        BeamResult result = beam_result(job->beam, rank);
        if (!render(renderer, &result, &job->lines[SOURCE], &job->hypotheses[rank], err))
            return false;
        buffer_append(&job->text, job->hypotheses[rank].text);
    }
    /* Only now has the buffer stopped moving. */
    Cursor texts = {buffer_span(&job->text)};
    for (int rank = 0; rank < job->translation.count; rank++)
        job->hypotheses[rank].text = cursor_take(&texts, job->hypotheses[rank].text.size);
    return true;
}
