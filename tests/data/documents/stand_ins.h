/* Translators that need no model, and archives written out as text, for the tests of document formats. */
#pragma once

#include "data/documents/formats.h"
#include "tests/support/support.h"

/* Appends the translation. `spans` start as the unit's own. */
typedef void StandIn(const TextUnit *unit, Buffer *text, ByteRange *spans);

StandIn stand_in_identity;
/* ASCII letters in upper case, but for protected ones. Every span stays where it is. */
StandIn stand_in_upper;
/* The same with the words in reverse order. A span goes from the first to the last of its own. */
StandIn stand_in_reverse;
/* What no model should write: markup of every format and control characters, with spans anywhere. */
StandIn stand_in_hostile;

/* `format` is a name for -format, and `options` may be NULL. Replaces `output`. */
bool translate_with(StandIn *stand_in, const char *format, const DocumentOptions *options, Span input, Buffer *output,
                    Error *err);

typedef struct Case {
    const char *input, *output;
} Case;

void expect_translation(const char *format, StandIn *stand_in, const DocumentOptions *options, Span input,
                        Span expected);
/* `cases` ends with a zeroed one. An identity translation must also leave each input as it is. */
void expect_cases(const char *format, StandIn *stand_in, const DocumentOptions *options, const Case *cases);
/* The output of each case is a part of the error's message. */
void expect_refusals(const char *format, const DocumentOptions *options, const Case *cases);

/* In a listing, each member is its name, a line break and its contents, and this stands between two members. */
#define NEXT_MEMBER "\n--\n"
void zip_from_listing(Span listing, Buffer *zip);
/* Appends to `listing`. */
void zip_to_listing(Span zip, Buffer *listing);
