/* Turns the terms that a translation lacks into constraints for another search. The word that the model wrote for a
 * term is the constraint's `rival` (models/search/constraints.h), so that the term takes that word's place. */
#pragma once

#include "models/search/beam.h"
#include "models/translate/aligner.h"
#include "models/translate/protection/requirements.h"

/* Zero it once, and reuse it. Setting `count` to 0 empties it. */
typedef struct TermConstraints {
    Constraint items[MAX_CONSTRAINTS];
    int count;
    int places[MAX_CONSTRAINTS]; /* where each is expected, by the first search's tokens */
    EncodedLine phrases[MAX_CONSTRAINTS];
    /* The first search's result up to a few words before the first term. Forcing it is quicker, and keeps that text. */
    int32_t *prefix;
    int prefix_length;
    size_t prefix_capacity;
    Buffer scratch;
} TermConstraints;

/* A search that is over. */
typedef struct FirstSearch {
    const Codec *codec;
    const Requirements *requirements; /* with the failures of its best result */
    const EncodedLine *source;        /* that the requirements' `shown` ranges refer to */
    BeamResult best;
    const Alignment *alignments; /* of `best`, if a term has failed */
    int forced;                  /* the ids at its start */
} FirstSearch;

/* It leaves out the terms that the model cannot spell, and those past MAX_CONSTRAINTS. */
void term_constraints_make(TermConstraints *constraints, const FirstSearch *search);
void term_constraints_free(TermConstraints *constraints);
