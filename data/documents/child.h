/* A document that a child process parses, and whose translation a second one writes. The parsers' libraries can take
 * seconds, leak or abort, and this way that costs the parent nothing but the document. */
#pragma once

#include "data/documents/document.h"

#include <sys/types.h>

/* The first argument of such a child, which is the `ferry` program. */
#define DOCUMENT_CHILD_COMMAND "document-child"

typedef struct ChildDocument {
    char *program;
    int file;            /* in memory: the request, any translations, and then the child's answer */
    off_t request_size;  /* of the options and the document */
    off_t answer_offset; /* in the file */
    pid_t child;         /* or 0 */
    bool is_writing;
    Buffer parsed, translations;

    TextUnit *units; /* once it is parsed; they point into `parsed` */
    int count;
    Buffer output; /* once it is written */
} ChildDocument;

typedef enum ChildStatus { CHILD_RUNNING, CHILD_SUCCEEDED, CHILD_REFUSED, CHILD_FAILED } ChildStatus;

/* Copies its arguments, and starts the child that parses. */
ChildDocument *child_document_open(const char *program, const DocumentFormat *format, Span bytes,
                                   const DocumentOptions *options, Error *err);
/* Kills a child that is still running. */
void child_document_free(ChildDocument *document);

void child_document_set_translation(ChildDocument *document, int index, Span text, const ByteRange *spans);
/* Starts the child that writes. */
bool child_document_write(ChildDocument *document, Error *err);
/* While there is a child. It never waits. Once the child has ended, it logs that child's warnings. CHILD_REFUSED means
 * that the document is at fault. */
ChildStatus child_document_poll(ChildDocument *document, Error *err);

/* The child's side. `words` are its arguments after DOCUMENT_CHILD_COMMAND. `other_formats`, which ends in NULL, has
 * those that a parent may use besides document_formats. */
bool child_document_main(int count, char *const *words, const DocumentFormat *const *other_formats, Error *err);
