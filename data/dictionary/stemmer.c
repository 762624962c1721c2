#include "data/dictionary/stemmer.h"

#include "data/text/languages.h"

#include <libstemmer.h>

enum { MAX_STEMMED_BYTES = 200 };

Stemmer *stemmer_create(const char *language)
{
    const char *code = language_code(span_of(language));
    if (code && strcmp(code, "nn") == 0) /* one stemmer serves both forms of Norwegian */
        code = "no";
    return code ? sb_stemmer_new(code, "UTF_8") : NULL;
}

void stemmer_free(Stemmer *stemmer)
{
    sb_stemmer_delete(stemmer);
}

Span stemmer_stem(Stemmer *stemmer, Span word)
{
    if (!stemmer || word.size > MAX_STEMMED_BYTES)
        return word;
    const sb_symbol *stem = sb_stemmer_stem(stemmer, (const sb_symbol *)word.data, (int)word.size);
    /* Some words are all ending, and an empty stem would make them forms of each other. */
    return stem && sb_stemmer_length(stemmer) > 0 ? (Span){(const char *)stem, sb_stemmer_length(stemmer)} : word;
}
