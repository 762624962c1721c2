/* Lexical constraints: phrases that a translation must contain. A search with constraints chooses its extensions here,
 * by dynamic beam allocation (Post and Vilar, 2018). */
#pragma once

#include "models/search/step_batch.h"

enum { MAX_CONSTRAINTS = 16, PLACES_PER_CONSTRAINT = 2 };

/* The token with which the model would begin its own translation of what a phrase translates. The phrase is drawn to
 * the places where the model proposes it, and the token itself is discouraged. Without one, an unlikely phrase often
 * ends up beside the model's own word. Zero is none. */
typedef struct Rival {
    int32_t token;
    int first, end; /* the positions at which it counts, since the token may begin other words too */
} Rival;

/* A phrase that is listed twice must occur twice. The token after it may go on with its last word. */
typedef struct Constraint {
    const int32_t *ids;
    int count; /* at least 1 */
    Rival rival;
} Constraint;

/* In the order in which they are expected. The first unmet one is tried at every position, and the others where the
 * model ranks them, or their rivals, among its best. */
typedef struct Constraints {
    const Constraint *items;
    int count; /* at most MAX_CONSTRAINTS */
} Constraints;

/* How far a hypothesis has come. Zero is the start. */
typedef struct ConstraintState {
    uint32_t met;      /* a bit for each constraint */
    int open, written; /* the hypothesis ends with the first `written` tokens of this phrase */
    bool replaces;     /* they took the rival's place, so the rest must follow */
} ConstraintState;

static inline bool constraints_are_met(Constraints constraints, ConstraintState state)
{
    return state.met == (1U << constraints.count) - 1;
}

/* The token that goes on with the open phrase or begins the first unmet one, or NO_ID if all are met. */
int32_t constraints_next_token(Constraints constraints, ConstraintState state);

/* A row of a step, extended by a token. */
typedef struct Extension {
    int row;
    int32_t token;
    float log_prob; /* of the whole hypothesis, less any penalty for a rival */
    ConstraintState state;
} Extension;

/* One step of one search. Zero it once; for each step set the first four members, and `count` to 0. */
typedef struct Allocation {
    Constraints constraints;
    int position; /* of the token to choose */
    int32_t end;  /* </s> */
    int best;     /* how many of a row's candidates to consider */
    Extension *extensions;
    size_t count, capacity;
} Allocation;

/* Adds the extensions of a hypothesis whose row wanted constraints_next_token, or was forced. */
void allocation_add(Allocation *allocation, const StepBatch *batch, int row, float log_prob, ConstraintState state);
/* Writes at most `width` of the extensions to `chosen`, best first, and returns their number. */
int allocation_choose(Allocation *allocation, int width, Extension *chosen);
