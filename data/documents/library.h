/* Loads a parser's shared library when a document first needs it, so that plain text starts no slower for it. */
#pragma once

#include "core/base/error.h"
#include "data/documents/sonames.h" /* SONAME_EXPAT and so on, which meson.build takes from the installed libraries */

/* With `#define FUNCTIONS(F) F(XML_Parse) F(XML_ParserFree)`, DEFINE_LIBRARY(expat, SONAME_EXPAT, FUNCTIONS) defines
 * `expat.XML_Parse` and so on, and `bool expat_load(Error *)`, which fills them and is safe from any thread. */
#define DEFINE_LIBRARY(name, soname, FUNCTIONS)                                                                        \
    static struct {                                                                                                    \
        FUNCTIONS(LIBRARY_MEMBER)                                                                                      \
    } name; /* NOLINT(bugprone-macro-parentheses) */                                                                   \
    static bool name##_load(Error *err)                                                                                \
    {                                                                                                                  \
        static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL) 0};                                            \
        static bool loaded;                                                                                            \
        return library_load(soname, symbols, &(name), &loaded, err);                                                   \
    }
#define LIBRARY_MEMBER(function) __typeof__(function) *function; /* NOLINT(bugprone-macro-parentheses) */
#define LIBRARY_SYMBOL(function) #function,

/* Unless `*loaded`, stores the address of each symbol in `table`. The library is never unloaded. */
bool library_load(const char *soname, const char *const *symbols, void *table, bool *loaded, Error *err);
