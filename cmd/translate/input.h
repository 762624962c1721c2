/* The lines that `translate` works on: the source, and the target if there is one, read in step. */
#pragma once

#include "data/text/lines.h"
#include "tokenizers/codec.h"

typedef struct LineInput {
    const char *const *paths; /* by side; the target's may be NULL */
    ReadOptions reading;
    bool is_part;
    size_t longest;     /* in bytes, among the lines that feed_plan read */
    int64_t first, end; /* the part is the lines after `first`, up to and with `end` */
    LineReader *readers[SIDE_COUNT];
    Span lines[SIDE_COUNT]; /* raw: the codec knows which form its model wants */
    const char *fault;      /* with -on_error skip, why these lines are bad and may hold any bytes; or NULL */
    uint64_t hash;          /* of where the part lies, and of its lines so far */
} LineInput;

bool names_stdin(const char *path);

/* Reads files through once, so that a fault on the last line does not cost a night's work, and finds the lines of
 * `part`, which is -part's value or NULL. Opens nothing that could wait. */
bool line_input_plan(LineInput *input, const char *const paths[SIDE_COUNT], const ReadOptions *reading,
                     const char *part, Error *err);
/* Call feed_close whatever the outcome. */
bool line_input_open(LineInput *input, Error *err);
void line_input_close(LineInput *input);

/* Passes over the part's first `count` lines, or as many as it has. Fails on a stop request. */
bool line_input_skip(LineInput *input, int64_t count, Error *err);
/* Whether feed_next would have to wait for a pipe, after giving it `milliseconds`. */
bool line_input_is_idle(const LineInput *input, int milliseconds);
LineStatus line_input_next(LineInput *input, Error *err);

/* For progress, in one unit. The total is 0 where it is unknown. */
double line_input_done(const LineInput *input);
double line_input_total(const LineInput *input);
