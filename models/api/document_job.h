/* Takes a document through a channel: a child process parses it, its units are translated, and a second child writes
 * the result. Both functions allocate, so call them inside caller_run. */
#pragma once

#include "data/documents/child.h"
#include "models/api/channel.h"

typedef enum DocumentStage { STAGE_PARSING, STAGE_TRANSLATING, STAGE_WRITING, STAGE_READ } DocumentStage;

/* Zero it first. */
typedef struct DocumentJob {
    ChildDocument *document;
    DocumentStage stage;
    int translated;
    ferry_translation translation;
} DocumentJob;

ferry_status document_job_start(DocumentJob *job, const char *format, Span bytes, const DocumentOptions *options,
                                ferry_error *error);
/* Goes on until `deadline`, as channel_take does. It gives FERRY_OK once, when the translation is complete. */
ferry_status document_job_advance(DocumentJob *job, Channel *channel, double deadline, ferry_error *error);
