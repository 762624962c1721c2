/* The option names of OpenNMT-py's programs. Only these can be abbreviated, and the lists never change, so an option
 * that ferry gains cannot make a working abbreviation ambiguous. */
#pragma once

enum { ONMT_NAME_LISTS = 3 };

typedef struct OnmtNames {
    const char *program;
    const char *lists[ONMT_NAME_LISTS]; /* release 1.2's, other releases', and those of 3.5's transforms */
} OnmtNames;

/* NULL for any other program, or for none. */
const OnmtNames *onmt_names(const char *program);
