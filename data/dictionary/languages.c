#include "data/dictionary/languages.h"

#include "core/base/memory.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"

#include <strings.h>

enum { LONGEST_NAME = 40 };

/* Those that Snowball stems, and those of FreeDict's larger dictionaries. */
static const struct {
    const char *code, *names;
} languages[] = {
    {"af", "afr afrikaans "},
    {"ar", "ara arabic "},
    {"be", "bel belarusian "},
    {"bg", "bul bulgarian "},
    {"ca", "cat catalan "},
    {"cs", "ces cze czech "},
    {"cy", "cym welsh "},
    {"da", "dan danish "},
    {"de", "deu ger german deutsch немецкий "},
    {"el", "ell gre greek "},
    {"en", "eng english englisch английский "},
    {"eo", "epo esperanto "},
    {"es", "spa spanish español "},
    {"eu", "eus basque "},
    {"fi", "fin finnish "},
    {"fr", "fra fre french français французский "},
    {"ga", "gle irish "},
    {"hi", "hin hindi "},
    {"hr", "hrv croatian "},
    {"hu", "hun hungarian "},
    {"hy", "hye armenian "},
    {"id", "ind indonesian "},
    {"is", "isl icelandic "},
    {"it", "ita italian italiano "},
    {"ja", "jpn japanese "},
    {"la", "lat latin "},
    {"lt", "lit lithuanian "},
    {"mk", "mkd macedonian "},
    {"ne", "nep nepali "},
    {"nl", "nld dut dutch nederlands "},
    {"no", "nb nn nor nob nno norwegian "},
    {"pl", "pol polish polski "},
    {"pt", "por portuguese português "},
    {"ro", "ron rom rum romanian "},
    {"ru", "rus russian russisch русский "},
    {"sk", "slk slovak "},
    {"sl", "slv slovenian "},
    {"sr", "srp serbian "},
    {"sv", "swe swedish svenska "},
    {"sw", "swh swahili "},
    {"ta", "tam tamil "},
    {"tr", "tur turkish "},
    {"uk", "ukr ukrainian українська "},
    {"yi", "yid yiddish "},
    {"zh", "zho chinese "},
};

const char *language_code(Span name)
{
    if (name.size > LONGEST_NAME || text_valid_prefix(name) < name.size)
        return NULL;
    AUTO(buffer_free) Buffer lower = {0};
    text_append_lower(&lower, name);
    Span language = buffer_span(&lower);
    /* A region is two letters, which "en_notes" lacks. */
    if (language.size == strlen("pt-br") && (language.data[2] == '-' || language.data[2] == '_'))
        language.size = 2;
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (span_equal(language, span_of(languages[i].code)) || span_is_listed(language, languages[i].names))
            return languages[i].code;
    return NULL;
}

bool language_is_cyrillic(const char *name)
{
    const char *code = language_code(span_of(name));
    return code && span_is_listed(span_of(code), "be bg mk ru uk ");
}

bool language_same(Span a, Span b)
{
    if (a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0)
        return true;
    const char *code = language_code(a);
    return code && code == language_code(b);
}
