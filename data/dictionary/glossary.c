/* One hash map leads from the keys of a term's units, chained, to the rows that have them. It also has every beginning
 * of a term, so a search costs the same whatever the glossary's size. */
#include "data/dictionary/glossary.h"

#include "core/base/log.h"
#include "core/base/random.h"
#include "data/dictionary/hash_map.h"
#include "data/dictionary/import.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

/* MAX_TITLE is the size of "Prof" and the like. A word above SHORT_WORD has a capital in a heading. */
enum { NO_ROW = 0, BEGINS_TERM = 1, MAX_TERM_BYTES = 1000, MAX_TITLE = 4, SHORT_WORD = 4 };
/* Terms with one key are compared one by one, so a request full of them would take quadratic time. */
enum { MAX_FORMS = 256 };

typedef struct Row {
    size_t start; /* in `text`, of the term and then its translations */
    uint32_t term_size, translations_size;
    uint32_t previous; /* with the same key */
} Row;

struct Glossary {
    char *languages[SIDE_COUNT];
    HashMap index; /* its values count rows from 1 */
    Row *rows;
    size_t count, capacity;
    Buffer text;
    WordForms forms; /* while it is filled */
};

Glossary *glossary_create(const char *source_language, const char *target_language)
{
    Glossary *glossary = mem_alloc(1, sizeof *glossary);
    *glossary = (Glossary){{mem_strdup(source_language), mem_strdup(target_language)}};
    word_forms_set_language(&glossary->forms, source_language);
    return glossary;
}

void glossary_free(Glossary *glossary)
{
    if (!glossary)
        return;
    free(glossary->languages[SOURCE]);
    free(glossary->languages[TARGET]);
    hash_map_free(&glossary->index);
    free(glossary->rows);
    buffer_free(&glossary->text);
    word_forms_free(&glossary->forms);
    free(glossary);
}

const char *glossary_language(const Glossary *glossary, Side side)
{
    return glossary->languages[side];
}

static const Row *row_at(const Glossary *glossary, uint32_t number)
{
    return number == NO_ROW ? NULL : &glossary->rows[number - 1];
}

static Span term_of(const Glossary *glossary, const Row *row)
{
    return (Span){glossary->text.data + row->start, row->term_size};
}

/* Returns how many other terms have the same key, as other forms of its words do. */
static int add_row(Glossary *glossary, Span term, Span translations)
{
    HashSlot *slot = NULL;
    uint64_t key = 0;
    for (Span rest = term, unit; word_forms_next_unit(&rest, &unit);) {
        if (slot)
            slot->flags |= BEGINS_TERM;
        key = random_derive(key, word_forms_key(&glossary->forms, unit));
        slot = hash_map_add(&glossary->index, key);
    }
    if (!slot)
        return 0;
    int others = 0;
    for (const Row *row = row_at(glossary, slot->value); row; row = row_at(glossary, row->previous), others++)
        if (span_equal(term_of(glossary, row), term))
            return others;
    RESERVE(glossary->rows, glossary->capacity, glossary->count + 1);
    glossary->rows[glossary->count++] = (Row){glossary->text.size, term.size, translations.size, slot->value};
    slot->value = glossary->count;
    buffer_append(&glossary->text, term);
    buffer_append(&glossary->text, translations);
    return others;
}

bool glossary_add(Glossary *glossary, Span term, Span translation, Error *err)
{
    if (text_valid_prefix(term) < term.size || text_valid_prefix(translation) < translation.size)
        return fail(err, "a term of the glossary is not valid UTF-8");
    if (MAX(term.size, translation.size) > MAX_TERM_BYTES)
        return fail(err, "a term of the glossary is longer than the limit of %d bytes", MAX_TERM_BYTES);
    if (!text_count_words(term) || !text_count_words(translation))
        return fail(err, "a term of the glossary, or its translation, is blank");
    AUTO(buffer_free) Buffer spaced = {0};
    tokenizer_split_text(NULL, translation, &spaced);
    spaced.data[spaced.size - 1] = '\n';
    return add_row(glossary, text_strip(term), buffer_span(&spaced)) < MAX_FORMS ||
           fail(err, "the glossary has more than %d forms of the term '%.*s'", MAX_FORMS, SPAN_ARGS(term));
}

typedef struct Loader {
    Glossary *glossary;
    Buffer terms, translations;
} Loader;

/* Equal cells, which are a name to keep, hold no notes. */
static bool add_entry(void *context, Span source, Span target, Error *err)
{
    Loader *loader = context;
    if (span_equal(source, target))
        return !text_count_words(source) || glossary_add(loader->glossary, source, target, err);
    buffer_truncate(&loader->terms, 0);
    buffer_truncate(&loader->translations, 0);
    senses_append_headwords(&loader->terms, source);
    senses_append(&loader->translations, target);
    Span translations = buffer_span(&loader->translations), term;
    while (translations.size && (translations.size > MAX_TERM_BYTES || !span_ends_with(translations, "\n")))
        translations.size--;
    for (Span rest = buffer_span(&loader->terms); translations.size && senses_next(&rest, &term);)
        if (term.size <= MAX_TERM_BYTES)
            add_row(loader->glossary, term, translations);
    return true;
}

static bool read_entries(const TableName *name, const ReadOptions *reading, EntrySink sink, Error *err)
{
    if (table_is_database(name->path))
        return table_read(name, sink, err);
    if (import_file(name->path, &(ImportOptions){*reading}, name, sink, err))
        return true;
    if (strstr(err->message, "; choose two with ") || strstr(err->message, "; say which with ")) {
        AUTO_FREE char *cause = mem_strdup(err->message);
        return fail(err, "%s; that is an option of `ferry dict import`, whose result -glossary takes", cause);
    }
    return false;
}

Glossary *glossary_open(const TableName *name, const ReadOptions *reading, Error *err)
{
    Loader loader = {glossary_create(name->source_language, name->target_language)};
    const bool ok = read_entries(name, reading, (EntrySink){add_entry, &loader}, err) &&
                    (loader.glossary->count > 0 || fail(err, "%s: no row has a term in both %s and %s", name->path,
                                                        name->source_language, name->target_language));
    buffer_free(&loader.terms);
    buffer_free(&loader.translations);
    if (!ok) {
        glossary_free(loader.glossary);
        return NULL;
    }
    log_info("Terms in the glossary: %zu", loader.glossary->count);
    if (!loader.glossary->forms.stemmer)
        log_info("Snowball has no stemmer for %s, so inflected forms need entries of their own.",
                 name->source_language);
    return loader.glossary;
}

static bool is_heading(Span text)
{
    for (Span unit; word_forms_next_unit(&text, &unit);)
        if (unit.size > SHORT_WORD && is_lowercase(character_at(unit, 0).code))
            return false;
    return true;
}

/* As "Baker" does in "Mr. Baker" and in "with John Baker". */
static bool continues_name(Span text, size_t start)
{
    Character last = visible_before(text, start);
    const bool has_dot = last.code == '.';
    const Span word = letters_before(text, has_dot ? last.start : last.end);
    if (spelling_capitals(word) != CAPITALS_FIRST || spelling_capitals(letters_at(text, start)) != CAPITALS_FIRST)
        return false;
    const bool is_inside = is_alphanumeric(visible_before(text, word.data - text.data).code);
    return (has_dot ? word.size <= MAX_TITLE : is_inside) && !is_heading(text);
}

/* The worst match among the units. */
static FormMatch compare(WordForms *forms, Span found, Span term)
{
    FormMatch worst = FORM_EXACT;
    for (Span own, wanted; word_forms_next_unit(&found, &own) && word_forms_next_unit(&term, &wanted);) {
        const FormMatch match = word_forms_compare(forms, own, wanted);
        worst = MAX(worst, match);
    }
    return worst;
}

/* Among the rows up to `last`, the one that fits best, and the first on a tie. */
static void match_rows(const Glossary *glossary, WordForms *forms, Span text, ByteRange range, uint32_t last,
                       TermMatch *match)
{
    FormMatch best = FORM_INFLECTED;
    for (const Row *row = row_at(glossary, last); row; row = row_at(glossary, row->previous)) {
        const Span term = term_of(glossary, row);
        const FormMatch own = compare(forms, text_between(text, range.start, range.end), term);
        if (own > best || (is_lowercase(character_at(term, 0).code) && continues_name(text, range.start)))
            continue;
        best = own;
        *match = (TermMatch){range, term, {term.data + term.size, row->translations_size}};
    }
}

bool glossary_find(const Glossary *glossary, WordForms *forms, Span text, size_t from, TermMatch *match)
{
    word_forms_set_language(forms, glossary->languages[SOURCE]);
    *match = (TermMatch){0};
    for (Span later = span_after(text, from), first; !match->term.size && word_forms_next_unit(&later, &first);) {
        Span rest = later, unit = first;
        uint64_t key = 0;
        for (bool goes_on = true; goes_on;) {
            key = random_derive(key, word_forms_key(forms, unit));
            const HashSlot *slot = hash_map_find(&glossary->index, key);
            if (slot)
                match_rows(glossary, forms, text, (ByteRange){first.data - text.data, rest.data - text.data},
                           slot->value, match);
            goes_on = slot && slot->flags & BEGINS_TERM && word_forms_next_unit(&rest, &unit);
        }
    }
    return match->term.size > 0;
}
