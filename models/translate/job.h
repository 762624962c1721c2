/* One line's text on its way through the translator. A job's memory is reused for line after line. */
#pragma once

#include "models/translate/merge.h"
#include "models/translate/translator.h"

#include <sys/queue.h>

/* A job waits until its last part has started. */
typedef enum JobState { JOB_SPARE, JOB_WAITING, JOB_RUNNING, JOB_FINISHED, JOB_STATE_COUNT } JobState;

struct Job {
    TAILQ_ENTRY(Job) link; /* among the jobs of the same state */
    JobState state;

    Buffer text;
    EncodedLine lines[SIDE_COUNT];
    bool score_target, force_target;
    uint64_t number;

    Parts parts;
    int started, finished; /* parts */
    Merger merger;

    Translation translation;
    Hypothesis *hypotheses; /* [beam_size] */
    Buffer gold_text;
};

Job *job_create(int beam_size);
void job_free(Job *job);

/* Cuts the request into tokens and parts. If it has no parts, its translation is complete. */
bool job_read(Job *job, const Request *request, SplitRules rules, Error *err);
