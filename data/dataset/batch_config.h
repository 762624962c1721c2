/* How large batches are, and how many pairs are sorted by length together. */
#pragma once

#include <stdbool.h>

typedef enum BatchUnit { UNIT_SENTENCES, UNIT_TOKENS } BatchUnit;

typedef struct BatchConfig {
    int size;
    int unit;        /* BatchUnit. Tokens are counted as OpenNMT-py 1.2 does, padding included. */
    int multiple;    /* of the sentence count; 0 or 1 for any */
    int pool_factor; /* an upper bound on the batches that are sorted together */
    bool single_pass;
    int pool_pairs; /* an upper bound on the pairs that are sorted together; 0 for none */
} BatchConfig;
