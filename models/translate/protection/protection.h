/* What a translator protects, and what it knows of its model to that end. docs/protection.md describes the result.
 *
 * A segment's protected spans are found before it is split, with patterns.h, tags.h and user_patterns.h. Then each
 * sentence passes through this folder:
 *
 *     attempt.h    lists its requirements, with alphabet.h, numbers.h and ../terms/
 *     masking.h    writes the source that the model reads, with truecase.h
 *     verifier.h   looks for the requirements in what the model wrote
 *     placement.h  finds places for those that are missing, with tag_placement.h
 *     restorer.h   writes them in
 *
 * A sentence with faults gets a second attempt, and the better result is kept (../slot.h). */
#pragma once

#include "models/translate/protection/alphabet.h"
#include "models/translate/protection/user_patterns.h"
#include "models/translate/readability.h"

/* In the order of -protect's choices. */
typedef enum ProtectKind {
    PROTECT_URLS = 1 << 0,
    PROTECT_EMAILS = 1 << 1,
    PROTECT_PLACEHOLDERS = 1 << 2,
    PROTECT_EMOJI = 1 << 3,
    PROTECT_UNKNOWN = 1 << 4,
    PROTECT_NUMBERS = 1 << 5,
    PROTECT_LETTERLESS = 1 << 6,
    PROTECT_CAPITALS = 1 << 7,
    PROTECT_TAGS = 1 << 8,
    PROTECT_ALL = (1 << 9) - 1
} ProtectKind;

/* Zero is the model's raw behaviour. */
typedef struct ProtectConfig {
    unsigned kinds;               /* a set of ProtectKind */
    const UserPatterns *patterns; /* or NULL */
    bool shows_unknown_letters;   /* the model is given words with such letters all the same */
} ProtectConfig;

typedef struct Protection {
    ProtectConfig config;
    const Codec *codec;
    Alphabet alphabet;
} Protection;

/* A model that is given pieces and has no tokenizer for them gets none of the kinds, since it never sees whole text. */
Protection protection_create(ProtectConfig config, const Codec *codec, InputKind input_kind);
void protection_free(Protection *protection);

/* Adds the spans of a segment that no sentence boundary may cut, around those that the list has. */
void protection_find_spans(const Protection *protection, Span text, Requirements *spans);
