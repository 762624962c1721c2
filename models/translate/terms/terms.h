/* A glossary's terms as requirements: finds them in a sentence, and their translations in what the model wrote. */
#pragma once

#include "data/dictionary/glossary.h"
#include "models/translate/protection/requirements.h"

/* Adds a REQUIRED_TERM for each term in the parts of `within` that no requirement covers. `forms` is scratch space. */
void terms_find(const Glossary *glossary, WordForms *forms, Span text, ByteRange within, Requirements *list);

/* For a term or a rare word: the first place where the text has any form of any of its senses, in whole words, or an
 * empty range. `is_taken` has a byte for each of the text's, and only those that are zero count. */
ByteRange terms_locate(const Requirement *term, WordForms *forms, Span text, const char *is_taken);
