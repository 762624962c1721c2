/* Reads and checks gettext's PO files with libgettextpo, which is kept from printing and from ending the process. */
#pragma once

#include "data/documents/splice.h"
#include "data/documents/text_file.h"

enum { PO_MAX_FORMS = 16 };

/* Obsolete entries are left out. The strings last as long as the catalogue. */
typedef struct PoEntry {
    const char *id, *plural; /* `plural` may be NULL */
    int64_t line;
    /* Where it lies in the text: its flags after "#,", or else the empty range where that line would go; and all its
     * msgstr lines. */
    ByteRange flags, translations;
    bool has_flags, is_fuzzy;
    struct po_message *message;
} PoEntry;

typedef struct PoCatalog {
    TextFile file;             /* decoded by the header's charset */
    bool says_utf8;            /* in the file. The header's translation says so in any case. */
    PoEntry *entries, *header; /* the header is one of the entries, or NULL */
    size_t count, capacity;
    struct po_file *parsed;
} PoCatalog;

/* `encoding`, which may be NULL, is for a file that declares none. Free the catalogue either way. */
bool po_catalog_read(PoCatalog *catalog, Span bytes, const char *encoding, Error *err);
void po_catalog_free(PoCatalog *catalog);

/* An entry's msgstr, or msgstr[index]. NULL after the last. */
const char *po_catalog_translation(const PoEntry *entry, int index);
/* Whether it has one of these flags, which are separated by spaces, as in "c-format objc-format". */
bool po_catalog_has_format(const PoEntry *entry, const char *flags);

/* A field of a header's text, or "". To be freed. */
char *po_catalog_field(const char *header, const char *name);
/* Replaces `*header`, which is on the heap. */
void po_catalog_set_field(char **header, const char *name, const char *value);

/* Whether `msgfmt -c` accepts this value of Plural-Forms. */
bool po_catalog_check_plural_forms(const char *plural_forms, Error *err);
/* Gives the entry these translations, in memory only, and checks it in the same way. `plural_forms` is valid or "". */
bool po_catalog_check_entry(const PoEntry *entry, char *const *translations, int count, const char *plural_forms,
                            Error *err);
