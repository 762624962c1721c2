/* Option tables. One row drives the flag, the YAML key, the range check, -help, -save_config and the reference page:
 *
 *     {"beam_size", FIELD(Search, beam_size), "5", "hypotheses kept per sentence", .min = 1, .max = 256},
 *     {"length_penalty", FIELD(Search, penalty), "none", "how length counts", .choices = "none wu avg"},
 *     {"shard_size", NO_EFFECT(OPT_INT), "10000", "the input is streamed"},
 *     {"ratio", REFUSED(OPT_FLOAT), "0", "ferry has no stopping by length ratio"},
 *     {0},
 */
#pragma once

#include "cmd/options/config_file.h"
#include "core/base/bytes.h"

#include <stddef.h>
#include <stdint.h>

typedef struct IntList {
    int count;
    const int *items;
} IntList;

typedef struct FloatList {
    int count;
    const double *items;
} FloatList;

typedef struct StringList {
    int count;
    const char *const *items;
} StringList;

typedef enum OptionType {
    OPT_FLAG,    /* bool */
    OPT_INT,     /* int */
    OPT_INT64,   /* int64_t */
    OPT_FLOAT,   /* double */
    OPT_STRING,  /* const char *: NULL when unset or empty */
    OPT_INTS,    /* IntList */
    OPT_FLOATS,  /* FloatList */
    OPT_STRINGS, /* StringList */
    OPT_TREE,    /* const ConfigNode *: NULL, a scalar, or a mapping (on the command line, YAML text) */
} OptionType;

typedef enum OptionUse {
    OPTION_STORED,
    OPTION_NO_EFFECT, /* checked and dropped; `help` says why no result depends on it */
    OPTION_REFUSED,   /* an error unless its value is `initial`; `help` is the reason, and the cure if there is one */
} OptionUse;

typedef struct OptionField {
    OptionType type;
    OptionUse use;
    size_t offset;
} OptionField;

/* clang-format off */
#define OPTION_TYPE_OF(value) _Generic((value), \
    bool: OPT_FLAG, int: OPT_INT, int64_t: OPT_INT64, double: OPT_FLOAT, const char *: OPT_STRING, \
    IntList: OPT_INTS, FloatList: OPT_FLOATS, StringList: OPT_STRINGS, const ConfigNode *: OPT_TREE)

/* The member's type decides the option's, so the two cannot disagree. */
#define FIELD(Struct, member) {OPTION_TYPE_OF(((Struct *)0)->member), OPTION_STORED, offsetof(Struct, member)}
#define NO_EFFECT(type) {type, OPTION_NO_EFFECT, 0}
#define REFUSED(type) {type, OPTION_REFUSED, 0}
/* clang-format on */

/* What a command does with the file that an option names. cmd/outputs.c checks each output according to it. */
typedef enum PathUse {
    NOT_A_PATH,
    READS,
    WRITES_FILES, /* a prefix or a folder: the library checks each file as it chooses its name */
    WRITES_TEXT,
    WRITES_MODEL,
    WRITES_FOLDER,
    APPENDS_LOG,
    EXTENDS_DICTIONARY,
} PathUse;

/* Strings that hold several words separate them by single spaces. */
typedef struct Option {
    const char *name;
    OptionField field;
    const char *initial; /* the default, as typed; "true" for a flag that is on; NULL for zero, unset or empty */
    const char *help;    /* lower case, with no full stop */

    double min, max;             /* of a number, inclusive. `min` is 0 unless set; a `max` of 0 means no limit. */
    const char *choices;         /* an int or an IntList then gets the word's index */
    const char *refused_choices; /* OpenNMT-py's other choices */
    const char *choice_alias;    /* two words: another name for a choice, then that choice */
    const char *aliases;
    const char *initial_v3; /* OpenNMT-py 3.5's default, which holds when -data is a mapping */
    bool required;
    bool adds_up; /* a list that is given again grows. OpenNMT-py's lists do not: there the last one wins. */
    PathUse path;
    const char *may_replace; /* the input option whose file this output may be */
} Option;

typedef struct OptionGroup {
    const char *title;
    const Option *options; /* ends with {0} */
    size_t offset;         /* of the struct that the table's fields are in, within the command's settings */
} OptionGroup;

/* A parsed command line, with its -config file. It owns all that the settings point to. */
typedef struct Arguments Arguments;

/* Whether the user set the option, on the command line or in the file. `name` must be in the command's tables. */
bool option_given(const Arguments *arguments, const char *name);
/* The name or alias that the user gave it by, for messages. */
Span option_spelling(const Arguments *arguments, const char *name);
