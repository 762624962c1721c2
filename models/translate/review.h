/* Tells which translations a person should read, and why. It needs no reference, and costs no pass of the model. */
#pragma once

#include "models/translate/segment.h"

/* Saved runs hold these numbers, so a new one goes at the end. */
typedef enum ReviewReason {
    REVIEW_UNREADABLE,
    REVIEW_FALLBACK,
    REVIEW_LOOP,
    REVIEW_CUT_OFF,
    REVIEW_LENGTH,
    REVIEW_UNTRANSLATED,
    REVIEW_LOW_CONFIDENCE,
    REVIEW_REASONS
} ReviewReason;

typedef struct Review {
    unsigned reasons; /* a bit for each ReviewReason. With none, the translation need not be read. */
    double risk;      /* 0 or more, to three decimals. It is no probability, and only ranks: higher is worse. */
} Review;

/* Of the best hypothesis. A segment of several sentences has the reasons of all, and the risk of its worst. */
Review review_translation(const Translation *translation);

/* Such as "low_confidence". */
const char *review_reason_name(ReviewReason reason);
