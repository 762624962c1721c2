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
    int input, output; /* files in memory: the document, and what the child answers */
    pid_t child;       /* or 0 */
    bool is_writing;
    TextUnit *units; /* once it is parsed; they point into `parsed` */
    int count;
    Buffer parsed, translations;
} Upload;

/* Starts the child that parses. The options' strings must outlive the upload. */
Upload *upload_open(const DocumentFormat *format, Span bytes, const DocumentOptions *options, Error *err);
/* No child may be running. */
void upload_free(Upload *upload);

/* Any one thread may call this while no child runs. */
void upload_set_translation(Upload *upload, int index, Span text, const ByteRange *spans);
/* Starts the child that writes. */
bool upload_write(Upload *upload, Error *err);

/* Returns 0 unless a child has ended since the last call, and then an HTTP status. With 200, the first child has set
 * the units, or the second has appended the translated file to `file`. With any other, `err` has the reason. */
unsigned upload_poll(Upload *upload, Buffer *file, Error *err);
/* Kills the child, if there is one. upload_poll will report its end. */
void upload_cancel(const Upload *upload);

/* The child's side. `words` are its arguments after UPLOAD_COMMAND. */
bool upload_run_child(int count, char *const *words, Error *err);
