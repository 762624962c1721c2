#include "data/corpus/po_pairs.h"

#include "core/base/words.h"
#include "data/documents/po_catalog.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"

#include <inttypes.h>

enum { MAX_CATALOG_BYTES = 1 << 26, ARABIC_FORMS = 6 };

typedef struct Po {
    PoCatalog catalog;
    Side id_side;
    size_t next; /* twice the entry's index, plus one for its plural */
} Po;

/* The header names the language of the translations. Nothing names that of the messages. */
static bool choose_direction(PairFile *file, Po *po, Error *err)
{
    const PoEntry *header = po->catalog.header;
    AUTO_FREE char *field = po_catalog_field(header ? po_catalog_translation(header, 0) : "", "Language");
    const Span language = {field, strcspn(field, "@.")};
    const char *const *wanted = file->language;
    int matches[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        matches[side] = wanted[side] ? language_match(span_of(wanted[side]), language) : 0;
    const bool into_english = wanted[TARGET] && language_same(span_of(wanted[TARGET]), span_of("en")) &&
                              !matches[TARGET] && (!wanted[SOURCE] || !language.size);
    po->id_side = into_english || matches[SOURCE] > matches[TARGET] ? TARGET : SOURCE;
    if (language_code(language))
        side_languages_set(&file->found, !po->id_side, language);
    return !language.size || !wanted[!po->id_side] || matches[!po->id_side] ||
           fail_usage(err, "has translations into %s, not %s; see -src_lang and -tgt_lang", field,
                      wanted[!po->id_side]);
}

static bool open_po(PairFile *file, Error *err)
{
    Po *po = file->state;
    AUTO(buffer_free) Buffer bytes = {0};
    const char *name = lines_name(file->lines[0]);
    LineStatus status;
    for (Span chunk; (status = lines_next_chunk(file->lines[0], &chunk, err)) == LINE_READ;) {
        if (bytes.size + chunk.size > MAX_CATALOG_BYTES)
            return fail(err, "%s: is past the limit of %d MB for PO; divide it, and name all the parts", name,
                        MAX_CATALOG_BYTES >> 20);
        buffer_append(&bytes, chunk);
    }
    return status == LINE_END &&
           ((po_catalog_read(&po->catalog, buffer_span(&bytes), NULL, err) && choose_direction(file, po, err)) ||
            fail_within(err, "%s", name));
}

/* The translation of an entry's singular or plural, or NULL. A language with a single form has only the plural, and
 * Arabic begins with the forms for none, one and two. */
static const char *translation_of(const PoEntry *entry, bool plural)
{
    if (!entry->plural)
        return plural ? NULL : po_catalog_translation(entry, 0);
    if (!po_catalog_translation(entry, 1))
        return plural ? po_catalog_translation(entry, 0) : NULL;
    return po_catalog_translation(entry, po_catalog_translation(entry, ARABIC_FORMS - 1) ? 1 + 2 * plural : plural);
}

static LineStatus next_pair(PairFile *file, Span pair[SIDE_COUNT], Error *err)
{
    Po *po = file->state;
    while (po->next < 2 * po->catalog.count) {
        const PoEntry *entry = &po->catalog.entries[po->next / 2];
        const bool plural = po->next++ % 2;
        const char *translation = translation_of(entry, plural);
        if (!translation || !entry->id[0] || words_contain("translator-credits translator_credits", span_of(entry->id)))
            continue;
        file->line = entry->line;
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            const char *text = side != po->id_side ? translation : plural ? entry->plural : entry->id;
            /* An escape such as \377 can spoil the text. */
            const Span valid = span_of(text_valid_prefix(span_of(text)) == strlen(text) ? text : "");
            if (!pair_text_to_line(valid, &file->sentences[side], err)) {
                error_prefix(err, "%s: line %" PRId64, lines_name(file->lines[0]), entry->line);
                return LINE_FAILED;
            }
            pair[side] = buffer_span(&file->sentences[side]);
        }
        if (!entry->is_fuzzy && pair[SOURCE].size && pair[TARGET].size)
            return LINE_READ;
        file->incomplete++;
    }
    return LINE_END;
}

static void close_po(PairFile *file)
{
    Po *po = file->state;
    po_catalog_free(&po->catalog);
}

const PairFormat po_pairs = {sizeof(Po), open_po, next_pair, close_po};
