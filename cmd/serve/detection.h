/* Tells which of the served languages a request's text is in. */
#pragma once

#include "cmd/serve/cld2.h"
#include "cmd/serve/pair_table.h"
#include "cmd/serve/request.h"

typedef struct Detected {
    int language;
    int confidence; /* from 0 to 100: its share of the text, halved where the detector is unsure */
} Detected;

typedef struct Detection {
    Detected items[CLD2_RESULTS]; /* the likeliest first */
    int count;                    /* 0 if the text tells nothing, or is in none of the candidates */
    const char *foreign;          /* in the second case, if the text is long and leaves no doubt: its language's code */
} Detection;

/* `is_candidate` has a place for each served language. Of a long request it reads a few kilobytes, from all over. */
bool detection_run(const PairTable *pairs, const bool *is_candidate, const TranslateRequest *request, bool is_html,
                   Detection *detection, Error *err);
