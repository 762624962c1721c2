/* The public functions of a job. They check their arguments, and pass texts to its channel. */
#include "core/base/clock.h"
#include "models/api/document_job.h"
#include "models/api/options.h"
#include "models/api/status.h"
#include "models/api/worker.h"
#include "tokenizers/text.h"

#include <math.h>

struct ferry_job {
    ferry_translator *translator;
    Channel *channel;
    uint64_t added;
    Result *result; /* the last that was read */
    bool bilingual;
    char *encoding;
    DocumentJob document;
};

/* Work that allocates on the program's own thread, and so runs inside caller_run. Each kind uses some of the members.
 */
typedef struct Call {
    ferry_status (*function)(const struct Call *);
    ferry_job *job;
    ferry_error *error;
    const ferry_job_options *options;
    const char *format;
    Span bytes;
    double deadline;
    ferry_status status;
} Call;

static void run_call(void *argument)
{
    Call *call = argument;
    call->status = call->function(call);
}

static ferry_status guarded(Call call)
{
    char fault[FAULT_SIZE];
    return caller_run(&call.job->translator->caller, run_call, &call, fault) ? call.status
                                                                             : report(call.error, FERRY_BROKEN, fault);
}

static ferry_status check_job(const ferry_job *job, ferry_error *error)
{
    return worker_check(job ? job->translator : NULL, error);
}

/* The job's own, or else the translator's, or else "". */
static const char *language_of(const ferry_job *job, const char *own, Side side)
{
    const char *shared = job->translator->languages[side];
    return own && own[0] ? own : shared ? shared : "";
}

static bool add_terms(Glossary *glossary, const ferry_term *terms, size_t count, Error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!terms || !terms[i].source || !terms[i].target)
            return fail_usage(err, "term %zu is NULL", i + 1);
        if (!glossary_add(glossary, span_of(terms[i].source), span_of(terms[i].target), err))
            return fail_within(err, "term %zu", i + 1);
    }
    return true;
}

static ferry_status set_up(const Call *call)
{
    ferry_job *job = call->job;
    const ferry_job_options *options = call->options;
    Glossary *glossary = NULL;
    if (options->term_count > 0)
        glossary =
            glossary_create(language_of(job, options->src_lang, SOURCE), language_of(job, options->tgt_lang, TARGET));
    Error err;
    if (!add_terms(glossary, options->terms, options->term_count, &err)) {
        glossary_free(glossary);
        return report_error(call->error, &err);
    }
    job->bilingual = options->bilingual;
    job->encoding = options->encoding ? mem_strdup(options->encoding) : NULL;
    char *const languages[SIDE_COUNT] = {mem_strdup(options->src_lang ? options->src_lang : ""),
                                         mem_strdup(options->tgt_lang ? options->tgt_lang : "")};
    job->channel = channel_open(&job->translator->exchange, glossary, languages);
    return channel_check(job->channel, call->error);
}

ferry_status ferry_start(ferry_translator *translator, const ferry_job_options *options, ferry_job **job,
                         ferry_error *error)
{
    if (!job)
        return report(error, FERRY_MISUSE, "ferry_start needs a place for the job");
    *job = NULL;
    ferry_status status = worker_check(translator, error);
    if (status != FERRY_OK)
        return status;
    ferry_job_options copy;
    Error err;
    ferry_job *own =
        options_copy(&copy, sizeof copy, options, &err) ? mem_try_alloc(1, sizeof *own, "a job", &err) : NULL;
    if (!own)
        return report_error(error, &err);
    own->translator = translator;
    translator->references++;
    status = guarded((Call){set_up, own, error, .options = &copy});
    if (status == FERRY_OK)
        *job = own;
    else
        ferry_job_free(own);
    return status;
}

static ferry_status check_addition(const ferry_job *job, const void *bytes, size_t size, ferry_error *error)
{
    const ferry_status status = check_job(job, error);
    if (status != FERRY_OK)
        return status;
    if (!bytes && size > 0)
        return report(error, FERRY_MISUSE, "the text is NULL");
    if (job->document.document)
        return report(error, FERRY_MISUSE, "the job has a document, and takes nothing else; start another");
    return FERRY_OK;
}

static bool check_text(Span text, Error *err)
{
    const size_t valid = text.size > MAX_LINE_BYTES ? text.size : text_valid_prefix(text);
    return valid == text.size ? lines_check_limits(text, err) : fail(err, "invalid UTF-8 at byte %zu", valid + 1);
}

ferry_status ferry_add(ferry_job *job, const char *text, size_t size, ferry_error *error)
{
    ferry_status status = check_addition(job, text, size, error);
    if (status != FERRY_OK)
        return status;
    const Segment segment = {{text ? text : "", size}, .number = job->added + 1, .from_user = true};
    Error err;
    if (!check_text(segment.text, &err)) {
        error_prefix(&err, "text %llu", (unsigned long long)segment.number);
        return report_error(error, &err);
    }
    status = channel_put(job->channel, &segment, error);
    job->added += status == FERRY_OK;
    return status;
}

static ferry_status start_document(const Call *call)
{
    ferry_job *job = call->job;
    const DocumentOptions options = {language_of(job, channel_language(job->channel, SOURCE), SOURCE),
                                     language_of(job, channel_language(job->channel, TARGET), TARGET), job->encoding,
                                     job->bilingual};
    return document_job_start(&job->document, call->format, call->bytes, &options, call->error);
}

ferry_status ferry_add_document(ferry_job *job, const char *format, const void *bytes, size_t size, ferry_error *error)
{
    const ferry_status status = check_addition(job, bytes, size, error);
    if (status != FERRY_OK)
        return status;
    if (!format)
        return report(error, FERRY_MISUSE, "the format is NULL");
    if (job->added > 0)
        return report(error, FERRY_MISUSE, "the job has texts, and a document needs a job of its own");
    return guarded((Call){start_document, job, error, .format = format, .bytes = {bytes ? bytes : "", size}});
}

static ferry_status advance_document(const Call *call)
{
    return document_job_advance(&call->job->document, call->job->channel, call->deadline, call->error);
}

static ferry_status next_document(ferry_job *job, double deadline, ferry_error *error)
{
    ferry_error own;
    const ferry_status status = guarded((Call){advance_document, job, &own, .deadline = deadline});
    if (status < FERRY_ERROR)
        return status;
    channel_cancel(job->channel, status, own.message); /* so that later calls give the same */
    return report(error, status, own.message);
}

ferry_status ferry_next(ferry_job *job, int milliseconds, const ferry_translation **translation, ferry_error *error)
{
    if (!translation)
        return report(error, FERRY_MISUSE, "ferry_next needs a place for the translation");
    *translation = NULL;
    ferry_status status = check_job(job, error);
    if (status != FERRY_OK)
        return status;
    const double deadline = milliseconds < 0 ? INFINITY : clock_seconds() + milliseconds / 1e3;
    free(job->result);
    job->result = NULL;
    status = job->document.document ? next_document(job, deadline, error)
                                    : channel_take(job->channel, deadline, &job->result, error);
    if (status == FERRY_OK)
        *translation = job->result ? job->result->best : &job->document.translation;
    return status;
}

double ferry_progress(ferry_job *job)
{
    return check_job(job, NULL) == FERRY_OK ? channel_progress(job->channel) : 0;
}

void ferry_cancel(ferry_job *job)
{
    if (check_job(job, NULL) == FERRY_OK)
        channel_cancel(job->channel, FERRY_CANCELLED, "cancelled");
}

void ferry_job_free(ferry_job *job)
{
    if (check_job(job, NULL) != FERRY_OK)
        return;
    if (job->channel)
        channel_close(job->channel);
    child_document_free(job->document.document);
    worker_release(job->translator);
    free(job->result);
    free(job->encoding);
    free(job);
}
