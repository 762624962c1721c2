#include "cmd/serve/upload.h"

#include <microhttpd.h>
#include <signal.h>
#include <stdlib.h>

enum { MAX_MARKUP = 32 << 20 };

Upload *upload_create(const DocumentFormat *format, Buffer *bytes, const DocumentOptions *options)
{
    Upload *upload = mem_alloc(1, sizeof *upload);
    *upload = (Upload){format, *options, *bytes, .is_due = true};
    upload->options.max_unpacked = MAX_MARKUP;
    *bytes = (Buffer){0};
    return upload;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    buffer_free(&upload->input);
    child_document_free(upload->document);
    free(upload);
}

bool upload_start(Upload *upload, Error *err)
{
    upload->is_due = false;
    if (upload->document)
        return child_document_write(upload->document, err);
    upload->document =
        child_document_open("/proc/self/exe", upload->format, buffer_span(&upload->input), &upload->options, err);
    buffer_free(&upload->input);
    return upload->document != NULL;
}

unsigned upload_poll(Upload *upload, Buffer *file, Error *err)
{
    const ChildStatus status = upload_has_child(upload) ? child_document_poll(upload->document, err) : CHILD_RUNNING;
    if (status == CHILD_RUNNING)
        return 0;
    if (status != CHILD_SUCCEEDED) {
        (void)fail_within(err, "the document");
        return status == CHILD_REFUSED ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
    *file = upload->document->output;
    upload->document->output = (Buffer){0};
    return MHD_HTTP_OK;
}

void upload_cancel(const Upload *upload)
{
    if (upload_has_child(upload))
        kill(upload->document->child, SIGKILL);
}
