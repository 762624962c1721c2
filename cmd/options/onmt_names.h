/* The option names of OpenNMT-py's programs. Only these can be abbreviated, and the lists never change, so an option
 * that ferry gains cannot make a working abbreviation ambiguous. */
#pragma once

typedef enum OnmtNameList { NAMES_OF_1_2, NAMES_OF_OTHER_RELEASES, NAMES_OF_TRANSFORMS, ONMT_NAME_LISTS } OnmtNameList;

typedef struct OnmtNames {
    const char *program;
    const char *lists[ONMT_NAME_LISTS];
} OnmtNames;

/* NULL for any other program, or for none. */
const OnmtNames *onmt_names(const char *program);
