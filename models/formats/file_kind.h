/* Tells from its contents whether a file is a checkpoint, a dictionary or the like, so that no output replaces it by
 * mistake. */
#pragma once

typedef enum FileKind {
    FILE_OTHER,      /* text, an empty or unreadable file, or none */
    FILE_CHECKPOINT, /* a model with its training state */
    FILE_MODEL,      /* one without */
    FILE_DATABASE,
    FILE_COMPRESSED, /* part of a data set, or a corpus */
    FILE_UNFINISHED, /* part of an unfinished translation */
} FileKind;

FileKind file_kind(const char *path);
/* With its article, as in "a training checkpoint". */
const char *file_kind_name(FileKind kind);
