/* One line's text on its way through the translator. A job's memory is reused for line after line. */
#pragma once

#include "models/search/render.h"

#include <sys/queue.h>

typedef enum JobState { JOB_SPARE, JOB_WAITING, JOB_RUNNING, JOB_FINISHED, JOB_STATE_COUNT } JobState;

struct Job {
    TAILQ_ENTRY(Job) link; /* among the jobs of the same state */
    JobState state;
    Beam *beam; /* while running */

    EncodedLine lines[SIDE_COUNT];
    bool score_target, force_target;
    uint64_t number;

    Translation translation;
    Hypothesis *hypotheses;
    Buffer text, gold_text;
};

Job *job_create(int n_best);
void job_free(Job *job);

/* Cuts the request into tokens, and leaves the translation blank. */
bool job_read(Job *job, const Request *request, const Codec *codec, Error *err);
/* Turns the results of the job's finished beam into text. */
bool job_write(Job *job, Renderer *renderer, Error *err);
