/* What the readers of the corpus formats share. Each gives one pair at a time. */
#pragma once

#include "data/corpus/sides.h"
#include "data/corpus/tsv.h"

typedef struct PairFile PairFile;

typedef struct PairFormat {
    size_t state_size;
    bool (*open)(PairFile *file, Error *err); /* may be NULL */
    /* The sentences are as lines_next gives them. If lines_fault is set for one of the readers, they are any bytes. */
    LineStatus (*next)(PairFile *file, Span pair[SIDE_COUNT], Error *err);
    void (*close)(PairFile *file); /* may be NULL */
} PairFormat;

/* One file that holds both sides, or a file for each. */
struct PairFile {
    const char *path[SIDE_COUNT];
    ReadOptions reading[SIDE_COUNT];
    TsvLayout layout;
    const char *language[SIDE_COUNT]; /* -src_lang and -tgt_lang, or NULL */

    char *member[SIDE_COUNT]; /* within a zip archive, or NULL */
    LineReader *lines[SIDE_COUNT];
    int count; /* of those */
    SideLanguages found;
    const PairFormat *format;
    void *state;        /* the format's; it starts zeroed */
    int64_t line;       /* where the last pair begins */
    int64_t incomplete; /* entries that were passed over because they lack a side */

    Buffer sentences[SIDE_COUNT]; /* for a format that makes its lines with pair_text_to_line */
};

/* Opens a side's text from its start, without NFC. */
LineReader *pair_file_open_text(const PairFile *file, Side side, Error *err);
/* Makes a line of a field's text: it is trimmed, and each run of ASCII white space becomes one space. */
bool pair_text_to_line(Span text, Buffer *line, Error *err);
