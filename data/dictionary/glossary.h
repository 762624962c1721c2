/* A user's glossary: terms that must be translated as it says. Once filled it never changes, so threads share it. */
#pragma once

#include "data/dictionary/entries.h"
#include "data/dictionary/word_forms.h"
#include "data/text/lines.h"
#include "tokenizers/encode.h"

typedef struct Glossary Glossary;

/* An empty one, which is cheap to make. The languages, which may be "", decide which forms of a term are found. */
Glossary *glossary_create(const char *source_language, const char *target_language);
/* Takes both as they are, but for white space. The first translation of a term counts. Fails for a blank or very long
 * text, for invalid UTF-8, and for hundreds of forms of one term. */
bool glossary_add(Glossary *glossary, Span term, Span translation, Error *err);
/* Reads a SQLite dictionary, or any file that import_file takes. Cells are cleaned as senses.h describes. */
Glossary *glossary_open(const TableName *name, const ReadOptions *reading, Error *err);
void glossary_free(Glossary *glossary);
DEFINE_AUTO_PTR(Glossary, glossary_free)

const char *glossary_language(const Glossary *glossary, Side side);

/* A term in a text. */
typedef struct TermMatch {
    ByteRange range;
    Span term;         /* as the glossary spells it */
    Span translations; /* for senses_next: the one to use, and any others that are right too */
} TermMatch;

/* Finds the first term that begins at or after `from`, and of those that begin there the longest. `forms` is scratch
 * space, which this sets to the source language. The spans last as long as the glossary. */
bool glossary_find(const Glossary *glossary, WordForms *forms, Span text, size_t from, TermMatch *match);
