/* What `translate` makes one line of output from: a line of the feed, or with -paragraphs several. */
#pragma once

#include "cmd/translate/input.h"
#include "tokenizers/split/paragraph.h"

typedef struct Passage {
    Span text[SIDE_COUNT];
    bool is_bad; /* a line that -on_error skip lets through */
    int64_t first_line;
    int line_count;
    double done;         /* for progress */
    uint64_t input_hash; /* up to and with its last line */
} Passage;

typedef struct Passages {
    Feed *feed;
    bool paragraphs;
    Passage gathering, whole;
    Paragraph paragraph;
    Buffer whole_text, folded;
    Vocab *known;
} Passages;

/* `codec` says which words have a hyphen, and may be NULL. `passages` must not move. */
void passages_open(Passages *passages, Feed *feed, bool paragraphs, const Codec *codec);
void passages_close(Passages *passages);

/* Reads one line, or the end. `passage` is then NULL, or one that has become whole and lasts until the next call. */
LineStatus passages_read(Passages *passages, const Passage **passage, Error *err);

/* Moves the bounds of -part forward to where paragraphs begin. */
bool passages_align_part(Feed *feed, Error *err);
