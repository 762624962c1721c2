/* Sentence splitting: finds the sentences in a line, raw or tokenised, with or without capitals, in linear time. */
#pragma once

#include "core/base/bytes.h"

enum { MAX_OPEN_QUOTES = 4 };

typedef struct SentenceFinder {
    Span line;
    size_t at, last_letter;
    bool cased; /* the line has capitals, so a small letter means that a sentence goes on */
    int32_t open_quotes[MAX_OPEN_QUOTES];
    int open_count;
} SentenceFinder;

/* The line is valid UTF-8, and outlives the finder. */
SentenceFinder sentence_finder_start(Span line);
/* Sentences have no white space around them, and together hold all the rest of the line. */
bool sentence_finder_next(SentenceFinder *finder, Span *sentence);

/* Whether its full stops and commas stand apart from its words. A line with no punctuation passes too. */
bool line_is_tokenised(Span line);
