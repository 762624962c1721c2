/* A file with markup, from its bytes to those of its translation, all in memory.
 *
 * A format is one function, which copies its input to its output and asks document_translate for each text that it
 * replaces. The function runs twice. In document_open it only collects the texts, as each is answered with itself. In
 * document_write it gets their translations. So a format keeps no state, bad input is refused before anything is
 * translated, and which texts it asks for must not depend on the answers. */
#pragma once

#include "tokenizers/encode.h"

enum {
    DOCUMENT_MAX_BYTES = 1 << 30,      /* of an archive, with its pictures */
    DOCUMENT_MAX_PART = 64 << 20,      /* of any other document, and of a member of an archive that is parsed */
    DOCUMENT_MAX_UNPACKED = 256 << 20, /* of all the members that are parsed */
    DOCUMENT_MAX_NODES = 1 << 22,      /* elements, attributes and runs of text in one part */
    DOCUMENT_MAX_DEPTH = 256,          /* of nested elements */
};

/* All may be zero. The strings must outlive the document. */
typedef struct DocumentOptions {
    const char *source_language, *target_language; /* by any name that data/text/languages.h knows */
    const char *encoding;                          /* of a file that does not name its own, if that is not UTF-8 */
    bool bilingual;                                /* keep each source paragraph beside its translation */
    size_t max_unpacked; /* if not 0, a lower limit than DOCUMENT_MAX_UNPACKED on the markup that is rewritten */
} DocumentOptions;

/* One line of UTF-8 without markup, such as a paragraph, and ranges of it. A translation has the same number of spans
 * as its source, and no protected ones. */
typedef struct TextUnit {
    Span text;
    const ByteRange *spans; /* nested or disjoint; an empty one is a point */
    int span_count;
    const ByteRange *protected_spans; /* to copy exactly; in order, and disjoint */
    int protected_count;
} TextUnit;

/* Where a text stands, for messages: {"line", 12} or {"cue", 3}. Zero is nowhere in particular. */
typedef struct Place {
    const char *kind;
    int64_t number;
} Place;

typedef struct Document Document;

/* Appends to `output`. An error names the line and the cause, and the caller adds the file's name. */
typedef bool Rewrite(Document *document, Span input, Buffer *output, Error *err);

typedef struct DocumentFormat {
    const char *name;       /* for -format */
    const char *extensions; /* in lower case, without dots, and separated by spaces */
    const char *media_type;
    Rewrite *rewrite;
    bool is_archive;
    bool is_bilingual;    /* it always holds both languages, so that option is refused */
    bool states_language; /* so it needs the target's */
} DocumentFormat;

/* Formats read the public members. */
struct Document {
    const DocumentFormat *format;
    DocumentOptions options;
    char language[24];  /* the target's tag by BCP 47, such as "de" or "pt-BR"; empty if it is not known */
    bool writing;       /* this is the second run. The output of the first is thrown away. */
    const char *member; /* of the archive, while archive_rewrite is at it */
    Span input;
    size_t unpacked; /* bytes that archive_rewrite has read */
    struct UnitTable *units;
};

static inline size_t document_max_size(const DocumentFormat *format)
{
    return format->is_archive ? DOCUMENT_MAX_BYTES : DOCUMENT_MAX_PART;
}

/* `input` must outlive the document. */
Document *document_open(const DocumentFormat *format, Span input, const DocumentOptions *options, Error *err);
void document_free(Document *document);
DEFINE_AUTO_PTR(Document, document_free)

/* The distinct units, in the order in which they first occur. */
int32_t document_unit_count(const Document *document);
TextUnit document_unit(const Document *document, int32_t index);
/* Appends where it first occurs, such as "EPUB/one.xhtml, line 12". */
void document_describe_place(const Document *document, int32_t index, Buffer *text);
/* Copies the text, with spaces for control characters and whatever else XML forbids, and the spans, made to lie within
 * it and between characters. A unit that gets no translation, or a blank one, stays as it is. */
void document_set_translation(Document *document, int32_t index, Span text, const ByteRange *spans);
bool document_write(Document *document, Buffer *output, Error *err);

/* For formats, though most go through paragraph.h. Returns false if the unit stays as it is, and its bytes should then
 * be copied: in the first run, when it has no letter outside its protected spans, and when its translation is the same
 * text. `translation` is then the unit itself, and otherwise lasts as long as the document. */
bool document_translate(Document *document, const TextUnit *unit, Place place, TextUnit *translation);
