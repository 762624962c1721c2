/* The input of `translate`: the lines of -src, in step with those of -tgt if there is one, limited to -part, and with
 * -paragraphs joined into paragraphs. */
#pragma once

#include "data/text/lines.h"
#include "models/translate/paragraphs.h"

/* What gives one line of output: a line of input, or a paragraph. */
typedef struct InputSegment {
    Span text[SIDE_COUNT];
    bool is_bad; /* a line that -on_error skip lets through */
    int64_t first_line;
    int line_count;
    double done;         /* for progress */
    uint64_t input_hash; /* up to and with its last line */
} InputSegment;

/* Set the first three members, and zero the rest. */
typedef struct LineInput {
    const char *const *paths; /* by side; the target's may be NULL */
    ReadOptions reading;
    bool paragraphs;

    bool is_part;
    int64_t first, end; /* the part is the lines after `first`, up to and with `end` */
    size_t longest;     /* in bytes, among the lines that line_input_plan read */

    LineReader *readers[SIDE_COUNT];
    Span lines[SIDE_COUNT]; /* not normalised: the codec knows which form its model wants */
    const char *fault;      /* with -on_error skip, why these lines are bad and may hold any bytes; or NULL */
    uint64_t hash;          /* of where the part lies, and of its lines so far */
    ParagraphJoiner joiner;
    InputSegment unfinished; /* the lines that the joiner has */
} LineInput;

/* Reads files through once, so that a fault on the last line does not cost a night's work, and finds the lines of
 * `part`, which is -part's value or NULL. Opens nothing that could wait. */
bool line_input_plan(LineInput *input, const char *part, Error *err);
/* Call line_input_close whatever the outcome. */
bool line_input_open(LineInput *input, Error *err);
void line_input_close(LineInput *input);

/* Passes over the part's first `count` lines, or as many as it has. Fails on a stop request. */
bool line_input_skip(LineInput *input, int64_t count, Error *err);
/* Whether line_input_next would have to wait for a pipe, after giving it `milliseconds`. */
bool line_input_is_idle(const LineInput *input, int milliseconds);
/* Reads one line, or the end. If that completes a segment, its line_count is not 0, and its text lasts until the next
 * call. */
LineStatus line_input_next(LineInput *input, InputSegment *segment, Error *err);

/* For progress, in one unit. The total is 0 where it is unknown. */
double line_input_done(const LineInput *input);
double line_input_total(const LineInput *input);
