/* Field tables: one row for each member of a struct of plain settings, such as ModelSpec. Saving, loading, range
 * checks, comparisons and the command-line options are all loops over such a table, which ends with {0}. */
#pragma once

#include "core/base/words.h"

#include <stddef.h>

enum { MAX_STAGES = 16 };

/* A value that changes during training: values[i] holds for the steps after after_step[i]. */
typedef struct Stages {
    int count;
    double values[MAX_STAGES];
    int64_t after_step[MAX_STAGES];
} Stages;

double stages_value(const Stages *stages, int64_t step);

typedef enum MemberType { MEMBER_BOOL, MEMBER_INT, MEMBER_INT64, MEMBER_DOUBLE, MEMBER_STAGES } MemberType;

typedef struct Member {
    MemberType type;
    size_t offset, size;
} Member;

/* clang-format off */
#define MEMBER(Struct, name) {_Generic(((Struct *)0)->name, bool: MEMBER_BOOL, int: MEMBER_INT, int64_t: MEMBER_INT64, \
                                       double: MEMBER_DOUBLE, Stages: MEMBER_STAGES), \
                              offsetof(Struct, name), sizeof(((Struct *)0)->name)}
/* clang-format on */

/* A long double holds every member's value exactly. Stages give their first value, and are set to a single one. */
long double member_get(Member member, const void *settings);
void member_set(Member member, void *settings, long double value);

/* Choices are lists of words, as in words.h. */
typedef struct Field {
    const char *name; /* of the option, and of the key in a checkpoint */
    Member member;
    const char *initial; /* the default, as typed; "true" for a flag that is on; NULL for zero */
    const char *help;    /* NULL if the row is not an option of `ferry train` */

    double min, max;             /* inclusive; a `max` of 0 means no limit */
    const char *choices;         /* an enumeration's spellings, in its order */
    const char *refused_choices; /* OpenNMT-py's other choices */
    const char *choice_alias;    /* as in Option */
    const char *initial_v3;      /* OpenNMT-py 3.5's default, where it differs */
    const char *shorthand;       /* an option that sets this field on both sides, where it is positive */

    bool (*applies)(const void *settings); /* whether the field has any effect; NULL for always */
    bool training_only;                    /* it does not change what the weights compute */

    /* 0 if OpenNMT-py has the field. Otherwise the version of ferry's Transformer that added it: a file that sets the
     * field carries that version, so that an older reader refuses the file rather than ignore the field.
     * Among the optimiser's fields, 1 marks those that only Muon's checkpoints hold. */
    int since;
    int first_ferry_choice; /* if not 0, OpenNMT-py lacks this choice and those after it */
    bool omitted_if_zero;   /* from files, so that models without it keep the bytes that they had before it was added */
} Field;

static inline bool field_applies(const Field *field, const void *settings)
{
    return !field->applies || field->applies(settings);
}

void fields_set_defaults(const Field *table, void *settings);
/* Checks the ranges of the fields that apply. The message names the option. */
bool fields_check(const Field *table, const void *settings, Error *err);
/* The option of the first field that applies to `a` and differs, or NULL. */
const char *fields_difference(const Field *table, const void *a, const void *b, bool with_training_only);
/* Copies the fields that have no effect on `to`. */
void fields_copy_unused(const Field *table, void *to, const void *from);
