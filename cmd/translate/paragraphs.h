/* What `translate` makes one line of output from: a line of the feed, or with -paragraphs several. */
#pragma once

#include "cmd/translate/input.h"
#include "tokenizers/split/paragraph.h"

typedef struct InputSegment {
    Span text[SIDE_COUNT];
    bool is_bad; /* a line that -on_error skip lets through */
    int64_t first_line;
    int line_count;
    double done;         /* for progress */
    uint64_t input_hash; /* up to and with its last line */
} InputSegment;

typedef struct Passages {
    LineInput *input;
    bool paragraphs;
    InputSegment gathering, whole;
    Paragraph paragraph;
    Buffer whole_text, folded;
    Vocab *known;
} Passages;

/* `codec` says which words have a hyphen, and may be NULL. `passages` must not move. */
void passages_open(Passages *passages, LineInput *input, bool paragraphs, const Codec *codec);
void passages_close(Passages *passages);

/* Reads one line, or the end. `passage` is then NULL, or one that has become whole and lasts until the next call. */
LineStatus passages_read(Passages *passages, const InputSegment **segment, Error *err);

/* Moves the bounds of -part forward to where paragraphs begin. */
bool line_input_align_part(LineInput *input, Error *err);
