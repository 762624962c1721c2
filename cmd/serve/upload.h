/* An uploaded document. A child process parses it, and a second one writes its translation. So a parser that is slow,
 * leaks or aborts costs the server nothing but that request. */
#pragma once

#include "data/documents/document.h"

#include <sys/types.h>

/* The first argument of such a child, which is this program. */
#define UPLOAD_COMMAND "serve-document"

typedef struct Upload {
    const DocumentFormat *format;
    DocumentOptions options;
    Buffer input;
    int output;  /* a file in memory, for what the child answers */
    pid_t child; /* or 0 */
    bool is_due; /* it waits for upload_start */
    bool is_writing;
    TextUnit *units; /* once it is parsed; they point into `parsed` */
    int count;
    Buffer parsed, translations;
} Upload;

/* Takes over `bytes`. The options' strings must outlive the upload. The child that parses is then due. */
Upload *upload_create(const DocumentFormat *format, Buffer *bytes, const DocumentOptions *options);
/* Starts the child that is due. */
bool upload_start(Upload *upload, Error *err);
/* No child may be running. */
void upload_free(Upload *upload);

/* Any one thread may call this while no child runs. */
void upload_set_translation(Upload *upload, int index, Span text, const ByteRange *spans);
/* The child that writes is then due. */
void upload_end_translating(Upload *upload);

/* Returns 0 unless a child has ended since the last call, and then an HTTP status. With 200, the first child has set
 * the units, or the second has appended the translated file to `file`. With any other, `err` has the reason. */
unsigned upload_poll(Upload *upload, Buffer *file, Error *err);
/* Kills the child, if there is one. upload_poll will report its end. */
void upload_cancel(const Upload *upload);

/* The child's side. `words` are its arguments after UPLOAD_COMMAND. */
bool upload_run_child(int count, char *const *words, Error *err);
