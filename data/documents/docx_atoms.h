/* Reads a paragraph of a Word document into a flat list, and finds its styles, fields and boundaries. */
#pragma once

#include "data/documents/paragraph.h"
#include "data/documents/xml.h"

/* The styles for code of pandoc, LibreOffice and Word. */
#define DOCX_CODE_STYLES                                                                                               \
    "VerbatimChar SourceCode PreformattedText SourceText Teletype HTMLCode HTMLPreformatted HTMLKeyboard "             \
    "HTMLTypewriter MacroText "

/* There is one for each child of a run, and for each tag of a container, such as a hyperlink. */
typedef struct Atom {
    PieceKind kind;
    bool is_boundary;                       /* a sentence does not go on across it, as with a tab */
    const XmlNode *node, *run, *properties; /* the last are the run's */
    bool is_start_tag, is_end_tag;          /* of a container */
    Span text;
    size_t end;     /* the atoms before this one's `end` make one piece with it, as those of a field do */
    size_t partner; /* of a PIECE_OPEN */
    bool is_lined;  /* its style shows on spaces too, as underlining does */
    int32_t style;  /* of text: the same for all runs that look alike */
} Atom;

typedef struct Atoms {
    Atom *items;
    size_t count, capacity;
    int32_t style_count;
} Atoms;

/* `text` is the XML that the paragraph lies in. Here and below, `prefix` is that of Word's namespace, with its colon.
 * Free the items. */
Atoms docx_read_atoms(Span text, Span prefix, const XmlNode *paragraph);
/* Whether the field that begins with the atom `first` has this keyword. */
bool docx_is_field(const Atoms *list, size_t first, const char *keyword);

/* Whether it is one of Word's elements in the list. Formulas and drawings use the same local names. */
bool docx_is(Span prefix, const XmlNode *node, const char *names);
/* Whether the property `name` has one of the values in the list. `properties` may be NULL. */
bool docx_has_value(const XmlNode *properties, const char *name, const char *values);
/* The element that holds a container's runs: its w:sdtContent, or else itself. */
const XmlNode *docx_content_of(const XmlNode *container);
/* The first element in that, or NULL. It skips the container's own properties, which go with its start tag. */
const XmlNode *docx_first_content(Span prefix, const XmlNode *container);
