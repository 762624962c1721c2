/* Choosing the target language. A multilingual model reads it from a tag such as >>deu<< before the source. The tag may
 * stand in the text, where it holds until the next one; a segment's target language holds for the text before that. */
#pragma once

#include "tokenizers/encode.h"

typedef struct Languages {
    const Codec *codec;
    bool reads_tags;
    int count;
    Buffer tags; /* all of them, with a space before each */
} Languages;

/* The caller frees `tags`. */
Languages languages_of(const Codec *codec);

/* Checks the tags in the source, and puts that of `target_language`, such as "deu", before it unless it begins with
 * one. The language may be NULL. A model that has no tags accepts any. */
bool languages_apply(const Languages *languages, EncodedLine *source, const char *target_language, Error *err);
/* For a source without a tag. Fails if the model would have to guess among several languages. */
bool languages_check_untagged(const Languages *languages, Error *err);
