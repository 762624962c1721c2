/* An uploaded document. Child processes parse and write it (data/documents/child.h), each when admission has room for
 * it. */
#pragma once

#include "data/documents/child.h"

typedef struct Upload {
    const DocumentFormat *format;
    DocumentOptions options;
    Buffer input;            /* until the first child starts */
    ChildDocument *document; /* from then on. Any one thread may set its translations while no child runs. */
    bool is_due;             /* it waits for upload_start */
} Upload;

/* Takes over `bytes`. The options' strings must outlive the upload. The child that parses is then due. */
Upload *upload_create(const DocumentFormat *format, Buffer *bytes, const DocumentOptions *options);
void upload_free(Upload *upload);

/* Starts the child that parses, or on the second call the one that writes. */
bool upload_start(Upload *upload, Error *err);
/* Returns 0 unless a child has ended since the last call, and then an HTTP status. With 200, the first child has set
 * the document's units, or the second has put the translated file in `file`. With any other, `err` has the reason. */
unsigned upload_poll(Upload *upload, Buffer *file, Error *err);
/* Kills the child, if there is an upload and it has one. upload_poll will report its end. */
void upload_cancel(const Upload *upload);

static inline bool upload_has_child(const Upload *upload)
{
    return upload && upload->document && upload->document->child;
}
