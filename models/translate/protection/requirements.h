/* A requirement says that a range of the source must come out in the translation, once, as a given text. */
#pragma once

#include "models/translate/protection/edited_text.h"

typedef enum RequirementKind {
    REQUIRED_VERBATIM,    /* a caller's span, a match of a user's pattern, or a word with an unknown letter */
    REQUIRED_ADDRESS,     /* a URL or an e-mail address */
    REQUIRED_PLACEHOLDER, /* of printf, of a template or of the shell */
    REQUIRED_TAG,         /* of HTML or XML */
    REQUIRED_SYMBOL,      /* emoji, or unknown characters that are no letters */
    REQUIRED_NUMBER,      /* which the model may also write in another correct form */
    /* The model may write any form of any of the senses of these. */
    REQUIRED_TERM,  /* of a glossary */
    REQUIRED_SENSE, /* the dictionary's, for a word that the model never saw. It is placed, and never searched for. */
    REQUIRED_NAME,  /* the same for a name without an entry */
} RequirementKind;

/* What the model reads in place of the range. */
typedef enum Treatment {
    TREAT_SHOWN,      /* the text itself, which it is expected to reproduce */
    TREAT_MASKED,     /* a short name that it is expected to copy */
    TREAT_SIMPLIFIED, /* for a number: one digit, whose translation it replaces by alignment */
    TREAT_HIDDEN,     /* nothing: the text is placed by alignment */
} Treatment;

typedef struct Requirement {
    RequirementKind kind;
    ByteRange source;
    Span target;
    bool is_positional;   /* a placeholder such as %s or {}, which must keep its order among its like */
    Span senses;          /* for senses_next, `target` first. Empty but for the last three kinds. */
    const char *language; /* of the senses */
    bool is_name;         /* so it counts only as a word of its own */
    bool may_be_known;    /* to the model, so it replaces only a word that the model made up */
    bool is_bracketed;    /* by -mark */

    /* In the current attempt at the sentence. */
    Treatment treatment;
    ByteRange shown; /* in the text that the model reads */
    bool has_failed; /* in the best hypothesis */
} Requirement;

/* In order, and without overlaps. Zero it once, and set `count` to 0 to reuse it. */
typedef struct Requirements {
    Requirement *items;
    int count;
    size_t capacity;
} Requirements;

/* Adds one whose target is its source. The result lasts until the next call. */
Requirement *requirements_add(Requirements *list, RequirementKind kind, Span text, ByteRange source);

/* Adds those that lie within `gap` of `text`, in any order. */
typedef void RequirementFinder(void *context, Span text, ByteRange gap, Requirements *found);
/* Searches the parts of `within` that no requirement covers yet. Finds that overlap become one verbatim range. */
void requirements_find(Requirements *list, Span text, ByteRange within, RequirementFinder *find, void *context);

/* The part of `within` before the requirement of this index, or for `count` after the last. */
static inline ByteRange requirements_gap(const Requirements *list, int index, ByteRange within)
{
    return (ByteRange){index > 0 ? list->items[index - 1].source.end : within.start,
                       index < list->count ? list->items[index].source.start : within.end};
}
