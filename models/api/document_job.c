#include "models/api/document_job.h"

#include "core/base/clock.h"
#include "core/base/module.h"
#include "data/documents/formats.h"
#include "models/api/status.h"
#include "models/translate/documents.h"

enum { POLL_NANOSECONDS = 2000000 };

ferry_status document_job_start(DocumentJob *job, const char *format, Span bytes, const DocumentOptions *options,
                                ferry_error *error)
{
    const DocumentFormat *found;
    Error err;
    if (!document_format_find(format, false, &found, &err))
        return report_error(error, &err);
    if (!found)
        return report(error, FERRY_MISUSE, "plain text is no document; translate its lines or paragraphs as texts");
    AUTO_FREE char *program = module_program_path();
    job->document = child_document_open(program, found, bytes, options, &err);
    return job->document ? FERRY_OK : report_error(error, &err);
}

static ferry_status await_child(DocumentJob *job, Channel *channel, double deadline, ferry_error *error)
{
    ferry_status status;
    while ((status = channel_check(channel, error)) == FERRY_OK) {
        Error err;
        const ChildStatus child = child_document_poll(job->document, &err);
        if (child == CHILD_SUCCEEDED)
            break;
        if (child != CHILD_RUNNING) {
            error_prefix(&err, "the document");
            return report_error(error, &err);
        }
        if (clock_seconds() >= deadline)
            return FERRY_TIMEOUT;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    }
    return status;
}

static ferry_status parse(DocumentJob *job, Channel *channel, double deadline, ferry_error *error)
{
    ferry_status status = await_child(job, channel, deadline, error);
    for (int i = 0; i < job->document->count && status == FERRY_OK; i++) {
        const Segment segment = unit_segment(job->document->units[i], i);
        status = channel_put(channel, &segment, error);
    }
    return status;
}

static ferry_status translate(DocumentJob *job, Channel *channel, double deadline, ferry_error *error)
{
    ferry_status status;
    for (Result *result; (status = channel_take(channel, deadline, &result, error)) == FERRY_OK; free(result)) {
        const ferry_translation *best = result->best;
        child_document_set_translation(job->document, job->translated++, (Span){best->text, best->size}, result->spans);
        job->translation.review |= best->review;
        job->translation.risk = MAX(job->translation.risk, best->risk);
    }
    if (status != FERRY_DONE)
        return status;
    Error err;
    return child_document_write(job->document, &err) ? FERRY_OK : report_error(error, &err);
}

ferry_status document_job_advance(DocumentJob *job, Channel *channel, double deadline, ferry_error *error)
{
    static ferry_status (*const stages[])(DocumentJob *, Channel *, double, ferry_error *) = {
        [STAGE_PARSING] = parse, [STAGE_TRANSLATING] = translate, [STAGE_WRITING] = await_child};
    if (job->stage == STAGE_READ)
        return FERRY_DONE;
    for (; job->stage < STAGE_READ; job->stage++) {
        const ferry_status status = stages[job->stage](job, channel, deadline, error);
        if (status != FERRY_OK)
            return status;
    }
    job->translation.text = job->document->output.data;
    job->translation.size = job->document->output.size;
    return FERRY_OK;
}
