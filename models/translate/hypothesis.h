/* A finished hypothesis as text, with its score, its word alignment (links) and its replaced words (marks). */
#pragma once

#include "core/base/bytes.h"

typedef enum MarkKind { MARK_COPIED, MARK_DICTIONARY, MARK_GLOSSARY } MarkKind;

/* Bytes of a hypothesis's text that the model did not write itself, or that are a glossary's term. */
typedef struct Mark {
    size_t start, size;
    MarkKind kind;
    int source;                   /* the index of the source word */
    size_t term_start, term_size; /* for MARK_GLOSSARY, the source term in the segment's text */
} Mark;

/* A source word and a word of the hypothesis that it gave. Both count whitespace-separated words, from 0. */
typedef struct Link {
    int source, target;
} Link;

typedef struct Hypothesis {
    Span text;
    float score;
    int length;        /* the tokens that were scored, without </s>; a loop that was cut out is among them */
    const Mark *marks; /* in order */
    const Link *links; /* in the target's order */
    int mark_count, link_count;
    Span misses;    /* as a PostEditor lists them */
    float log_prob; /* the score before any length penalty */
} Hypothesis;

/* As "0-0 1-2": by source word, and then by target word, as OpenNMT-py has them. */
void hypothesis_append_links(Buffer *text, const Hypothesis *hypothesis);

/* Growing storage for what a Hypothesis points to. Zero it once, and reuse it. */
typedef struct HypothesisStore {
    Buffer text, misses;
    Mark *marks;
    Link *links;
    size_t mark_count, mark_capacity, link_count, link_capacity;
} HypothesisStore;

void hypothesis_store_clear(HypothesisStore *store);
void hypothesis_store_free(HypothesisStore *store);
void hypothesis_store_add_mark(HypothesisStore *store, Mark mark);
void hypothesis_store_add_link(HypothesisStore *store, Link link);
/* Points the hypothesis at the store's text, misses, marks and links. Its scores stay. */
void hypothesis_store_view(const HypothesisStore *store, Hypothesis *hypothesis);
