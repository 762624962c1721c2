/* Equal words have equal folded forms, and those have equal stems. So one index, by stem, finds every row that could
 * match. Rows are ranked and their cells cleaned at lookup, which keeps loading quick. */
#include "data/dictionary/dictionary.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/dictionary/hash_map.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/stemmer.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"

#include <limits.h>
#include <stdlib.h>

enum { NO_ROW = 0, SCRIPT_SAMPLE = 2000, MAX_SENSE_BYTES = 1 << 14 };
/* A match is cached once it has cost more than this many rows, or bytes of senses. */
enum { FEW_ROWS = 32, FEW_BYTES = 1 << 10, MAX_CACHE_BYTES = 1 << 24 };

/* Rows are stored next to their text, so that one cache miss fetches a whole entry. Each is followed by its headword,
 * which is plain, with single spaces and no final punctuation. Its cell precedes it, so no row is at offset NO_ROW. */
typedef struct Row {
    uint32_t cell_start, cell_size, headword_size;
    uint32_t previous; /* with the same stems */
    bool dotted;       /* as an abbreviation is */
    bool secondary;    /* not the first headword of its cell */
} Row;

/* Flags in the index of stems, whose value is the last row with those stems. */
enum { BEGINS_PHRASE = 1, CONTINUES_PHRASE = 2 };

struct Dictionary {
    char *source_language, *target_language;
    Buffer rows;
    HashMap stems; /* of each headword's words, of each beginning of those, and of each word alone */

    WritingScript source_script;        /* SCRIPT_NONE if it is the target's too */
    HashMap target_words, target_stems; /* folded */
};

typedef struct Ranked {
    const Row *row;
    int rank;
} Ranked;

struct Matcher {
    const Dictionary *dictionary;
    Stemmer *source_stemmer, *target_stemmer;
    Buffer plain, folded;   /* the phrase so far, with a space after each word */
    uint64_t key, last_key; /* of its stems, and of its last one's alone */
    Buffer scratch, senses;
    Ranked *ranked;
    size_t ranked_capacity;
    HashMap cache; /* from a phrase to its match's offset in `cached` */
    Buffer cached;
};

static const Row *row_at(const Dictionary *dictionary, uint32_t offset)
{
    return (const Row *)(dictionary->rows.data + offset);
}

static Span headword_of(const Row *row)
{
    return (Span){(const char *)(row + 1), row->headword_size};
}

static Span cell_of(const Dictionary *dictionary, const Row *row)
{
    return (Span){dictionary->rows.data + row->cell_start, row->cell_size};
}

Matcher *matcher_create(const Dictionary *dictionary)
{
    Matcher *matcher = mem_alloc(1, sizeof *matcher);
    *matcher =
        (Matcher){dictionary, stemmer_create(dictionary->source_language), stemmer_create(dictionary->target_language)};
    return matcher;
}

void matcher_free(Matcher *matcher)
{
    if (!matcher)
        return;
    stemmer_free(matcher->source_stemmer);
    stemmer_free(matcher->target_stemmer);
    Buffer *buffers[] = {&matcher->plain, &matcher->folded, &matcher->scratch, &matcher->senses, &matcher->cached};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    free(matcher->ranked);
    hash_map_free(&matcher->cache);
    free(matcher);
}

static void begin_phrase(Matcher *matcher)
{
    matcher->plain.size = matcher->folded.size = 0;
}

static void extend_phrase(Matcher *matcher, Span word)
{
    const size_t plain = matcher->plain.size, folded = matcher->folded.size;
    spelling_append_plain(&matcher->plain, word);
    spelling_append_folded(&matcher->folded, span_after(buffer_span(&matcher->plain), plain));
    const Span stem = stemmer_stem(matcher->source_stemmer, span_after(buffer_span(&matcher->folded), folded));
    matcher->last_key = span_hash(stem, 0);
    matcher->key = plain ? random_derive(matcher->key, matcher->last_key) : matcher->last_key;
    buffer_append_byte(&matcher->plain, ' ');
    buffer_append_byte(&matcher->folded, ' ');
}

Span matcher_fold(Matcher *matcher, Span word)
{
    begin_phrase(matcher);
    spelling_append_folded(&matcher->folded, spelling_plain(word, &matcher->plain));
    return buffer_span(&matcher->folded);
}

typedef struct Loader {
    Dictionary *dictionary;
    Matcher *matcher;
    Buffer headwords;
    uint32_t *offsets; /* of the rows */
    size_t count, capacity;
} Loader;

static void add_row(Loader *loader, Row row, Span headword, uint64_t key)
{
    Buffer *rows = &loader->dictionary->rows;
    const size_t offset = ROUND_UP(rows->size, _Alignof(Row));
    buffer_extend(rows, offset - rows->size + sizeof row);
    buffer_append(rows, headword);
    HashSlot *slot = hash_map_add(&loader->dictionary->stems, key);
    row.previous = slot->value;
    row.headword_size = headword.size;
    memcpy(rows->data + offset, &row, sizeof row);
    RESERVE(loader->offsets, loader->capacity, loader->count + 1);
    slot->value = loader->offsets[loader->count++] = offset;
}

/* Gives the number of words, or 0 for what no line's words can match, such as the ending "-ing" or "well, I never". */
static int split_headword(Span headword, Span *words)
{
    while (span_ends_with(headword, ".") || span_ends_with(headword, "!") || span_ends_with(headword, "?"))
        headword.size--;
    int count = 0;
    for (const char *expected = headword.data; count < MAX_PHRASE_WORDS; expected = headword.data + 1) {
        if (!spelling_next_word(&headword, &words[count]) || words[count++].data != expected)
            return 0;
        if (!headword.size)
            return count;
        if (headword.data[0] != ' ')
            return 0;
    }
    return 0;
}

static void add_headword(Loader *loader, Span headword, Row row)
{
    Dictionary *dictionary = loader->dictionary;
    Span words[MAX_PHRASE_WORDS];
    const int count = split_headword(headword, words);
    if (count == 0)
        return;
    Matcher *matcher = loader->matcher;
    begin_phrase(matcher);
    for (int i = 0; i < count; i++) {
        if (i > 0)
            hash_map_add(&dictionary->stems, matcher->key)->flags |= BEGINS_PHRASE;
        extend_phrase(matcher, words[i]);
        if (i > 0)
            hash_map_add(&dictionary->stems, matcher->last_key)->flags |= CONTINUES_PHRASE;
    }
    row.dotted = span_ends_with(headword, ".");
    add_row(loader, row, span_trimmed(buffer_span(&matcher->plain)), matcher->key);
}

static bool add_entry(void *context, Span source, Span target, Error *err)
{
    Loader *loader = context;
    target = text_shorten(span_trimmed(target), MAX_SENSE_BYTES);
    if (!target.size)
        return true;
    buffer_truncate(&loader->headwords, 0);
    senses_append_headwords(&loader->headwords, source);
    Buffer *rows = &loader->dictionary->rows;
    const size_t capacity = rows->capacity;
    Row row = {rows->size, target.size};
    buffer_append(rows, target);
    for (Span rest = buffer_span(&loader->headwords), headword; rows->size < INT32_MAX && senses_next(&rest, &headword);
         row.secondary = true)
        add_headword(loader, headword, row);
    if (rows->capacity != capacity)
        mem_prefer_huge_pages(rows->data, rows->capacity);
    return rows->size < INT32_MAX || fail(err, "the two columns take more than the limit of 2 GiB");
}

static WritingScript commonest_script(const int *counts)
{
    WritingScript best = SCRIPT_LATIN;
    for (WritingScript script = SCRIPT_LATIN; script < SCRIPT_COUNT; script++)
        if (counts[script] > counts[best])
            best = script;
    return best;
}

static WritingScript find_source_script(const Loader *loader)
{
    Buffer *senses = &loader->matcher->senses;
    int sources[SCRIPT_COUNT] = {0}, targets[SCRIPT_COUNT] = {0};
    for (size_t i = 0; i < loader->count; i += loader->count / SCRIPT_SAMPLE + 1) {
        const Row *row = row_at(loader->dictionary, loader->offsets[i]);
        buffer_truncate(senses, 0);
        senses_append(senses, cell_of(loader->dictionary, row));
        Span rest = buffer_span(senses);
        sources[spelling_script(headword_of(row))]++;
        for (Span sense; senses_next(&rest, &sense);)
            targets[spelling_script(sense)]++;
    }
    return commonest_script(sources) == commonest_script(targets) ? SCRIPT_NONE : commonest_script(sources);
}

static void list_target_words(const Loader *loader)
{
    Dictionary *dictionary = loader->dictionary;
    Matcher *matcher = loader->matcher;
    for (size_t i = 0; i < loader->count; i++) {
        const Row *row = row_at(dictionary, loader->offsets[i]);
        if (i > 0 && row->cell_start == row_at(dictionary, loader->offsets[i - 1])->cell_start)
            continue;
        Span cell = cell_of(dictionary, row);
        if (senses_have_notes(cell)) {
            buffer_truncate(&matcher->senses, 0);
            senses_append(&matcher->senses, cell);
            cell = buffer_span(&matcher->senses);
        }
        for (Span word; spelling_next_word(&cell, &word);) {
            const Span folded = matcher_fold(matcher, word);
            if (hash_map_add(&dictionary->target_words, span_hash(folded, 0))->value++ == 0)
                hash_map_add(&dictionary->target_stems, span_hash(stemmer_stem(matcher->target_stemmer, folded), 0));
        }
    }
}

Dictionary *dictionary_open(const TableName *name, bool tell_languages_apart, Error *err)
{
    Dictionary *dictionary = mem_alloc(1, sizeof *dictionary);
    *dictionary = (Dictionary){mem_strdup(name->source_language), mem_strdup(name->target_language)};
    Loader loader = {dictionary, matcher_create(dictionary)};
    const bool ok = table_read(name, (EntrySink){add_entry, &loader}, err);
    if (ok) {
        dictionary->source_script = find_source_script(&loader);
        if (tell_languages_apart && dictionary->source_script == SCRIPT_NONE)
            list_target_words(&loader);
        if (loader.count == 0)
            log_warning("%s: no row has both %s and %s, so no word will be replaced", name->path, name->source_language,
                        name->target_language);
        else if (!loader.matcher->source_stemmer)
            log_info("Snowball has no stemmer for %s, so inflected forms need entries of their own.",
                     name->source_language);
    }
    matcher_free(loader.matcher);
    buffer_free(&loader.headwords);
    free(loader.offsets);
    if (ok)
        return dictionary;
    dictionary_free(dictionary);
    return NULL;
}

void dictionary_free(Dictionary *dictionary)
{
    if (!dictionary)
        return;
    free(dictionary->source_language);
    free(dictionary->target_language);
    buffer_free(&dictionary->rows);
    hash_map_free(&dictionary->stems);
    hash_map_free(&dictionary->target_words);
    hash_map_free(&dictionary->target_stems);
    free(dictionary);
}

const char *dictionary_language(const Dictionary *dictionary)
{
    const char *code = language_code(span_of(dictionary->source_language));
    return code ? code : "";
}

const char *dictionary_target_language(const Dictionary *dictionary)
{
    return dictionary->target_language;
}

bool dictionary_needs_source(const Dictionary *dictionary)
{
    return dictionary->source_script == SCRIPT_NONE && dictionary->stems.size;
}

/* The first words of the phrase that a matcher holds, and the rows that have their stems. */
typedef struct Prefix {
    Span plain, folded;
    bool before_dot;
    uint32_t last_row;
} Prefix;

/* Lower ranks are better. Among stems, the headword that needs the fewest bytes changed comes first: "organs" is closer
 * to "organ" than to "organise". A headword with a dot is a last resort where the line has none. */
enum { RANK_FOLDED = 4, RANK_STEM = 8, RANK_DOT_MISSING = 1 << 24, UNRANKED = INT_MAX };

static int rank_row(Matcher *matcher, const Row *row, const Prefix *prefix)
{
    const Span headword = headword_of(row);
    const int rank = row->secondary + (row->dotted ? (prefix->before_dot ? 2 : RANK_DOT_MISSING) : 0);
    if (span_equal(headword, prefix->plain))
        return rank;
    buffer_truncate(&matcher->scratch, 0);
    spelling_append_folded(&matcher->scratch, headword);
    const Span a = buffer_span(&matcher->scratch), b = prefix->folded;
    size_t shared = 0;
    while (shared < MIN(a.size, b.size) && a.data[shared] == b.data[shared])
        shared++;
    const size_t distance = MIN(a.size + b.size - 2 * shared, (size_t)UINT16_MAX);
    if (distance == 0)
        return rank + RANK_FOLDED;
    const bool other_case = !spelling_capitals(headword) != !spelling_capitals(prefix->plain);
    return row->dotted ? UNRANKED : rank + RANK_STEM * (int)distance + RANK_FOLDED * other_case;
}

/* Cells hold examples and references in the source language, and some end like a sentence. */
static void add_senses(Matcher *matcher, const Row *row)
{
    const WritingScript source_script = matcher->dictionary->source_script;
    const size_t start = matcher->senses.size;
    buffer_truncate(&matcher->scratch, 0);
    senses_append(&matcher->scratch, cell_of(matcher->dictionary, row));
    for (int skip_source_script = source_script != SCRIPT_NONE;
         skip_source_script >= 0 && matcher->senses.size == start; skip_source_script--) {
        for (Span rest = buffer_span(&matcher->scratch), sense; senses_next(&rest, &sense);) {
            if (skip_source_script && spelling_script(sense) == source_script)
                continue;
            if (!row->dotted && memchr(sense.data, '.', sense.size) == sense.data + sense.size - 1)
                sense.size--;
            buffer_append(&matcher->senses, span_trimmed(sense));
            buffer_append_byte(&matcher->senses, '\n');
        }
    }
}

/* Rows lie in the table's order. */
static int best_first(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank) : (a->row > b->row) - (a->row < b->row);
}

/* Leaves the match's senses empty if there is none, and returns the number of rows that it ranked. A cell may turn out
 * to hold nothing but notes, and then the next rank has its turn. */
static size_t match_rows(Matcher *matcher, const Prefix *prefix, bool all_rows, Match *match)
{
    const Dictionary *dictionary = matcher->dictionary;
    size_t count = 0;
    for (uint32_t offset = prefix->last_row; offset != NO_ROW; offset = row_at(dictionary, offset)->previous) {
        const Row *row = row_at(dictionary, offset);
        __builtin_prefetch((const char *)row - 1); /* the end of its cell */
        RESERVE(matcher->ranked, matcher->ranked_capacity, count + 1);
        matcher->ranked[count++] = (Ranked){row, rank_row(matcher, row, prefix)};
    }
    if (count > 1)
        qsort(matcher->ranked, count, sizeof *matcher->ranked, best_first);
    const Ranked *ranked = matcher->ranked;
    buffer_truncate(&matcher->senses, 0);
    for (size_t i = 0; i < count && ranked[i].rank != UNRANKED; i++) {
        if (!matcher->senses.size) {
            const int rank = ranked[i].rank % RANK_DOT_MISSING;
            match->kind = rank >= RANK_STEM ? MATCH_STEM : rank >= RANK_FOLDED ? MATCH_FOLDED : MATCH_EXACT;
            match->headword = headword_of(ranked[i].row);
        } else if (!all_rows || ranked[i].rank != ranked[i - 1].rank || matcher->senses.size >= MAX_SENSE_BYTES) {
            break;
        }
        add_senses(matcher, ranked[i].row);
    }
    match->senses = buffer_span(&matcher->senses);
    return count;
}

/* Without the cache, a word that is common both in the table and in the text would cost the product of the two. */
static bool match_cached(Matcher *matcher, const Prefix *prefix, bool all_rows, Match *match)
{
    const uint64_t key = span_hash(prefix->plain, 2 * prefix->before_dot + all_rows);
    const HashSlot *slot = hash_map_find(&matcher->cache, key);
    if (slot) {
        Cursor entry = {span_after(buffer_span(&matcher->cached), slot->value)};
        match->kind = (MatchKind)slot->flags;
        match->headword = cursor_sized(&entry);
        match->senses = cursor_sized(&entry);
    } else if (match_rows(matcher, prefix, all_rows, match) > FEW_ROWS || match->senses.size > FEW_BYTES) {
        if (matcher->cached.size > MAX_CACHE_BYTES) {
            hash_map_free(&matcher->cache);
            matcher->cached.size = 0;
        }
        HashSlot *added = hash_map_add(&matcher->cache, key);
        added->value = matcher->cached.size;
        added->flags = match->kind;
        buffer_append_sized(&matcher->cached, match->headword);
        buffer_append_sized(&matcher->cached, match->senses);
    }
    return match->senses.size > 0;
}

bool matcher_find(Matcher *matcher, Phrase phrase, int fewest, bool all_rows, Match *match)
{
    const Dictionary *dictionary = matcher->dictionary;
    Prefix prefixes[MAX_PHRASE_WORDS];
    int count = 0;
    *match = (Match){.headword = span_of("")};
    begin_phrase(matcher);
    for (bool continues = true; continues && count < MIN(phrase.count, MAX_PHRASE_WORDS); count++) {
        extend_phrase(matcher, phrase.words[count]);
        const HashSlot *slot = hash_map_find(&dictionary->stems, matcher->key);
        if (!slot)
            break;
        match->continues_phrase |= count == 0 && slot->flags & CONTINUES_PHRASE;
        prefixes[count] = (Prefix){{NULL, matcher->plain.size - 1},
                                   {NULL, matcher->folded.size - 1},
                                   phrase.before_dot && count + 1 == phrase.count,
                                   slot->value};
        continues = slot->flags & BEGINS_PHRASE;
    }
    for (match->words = count; match->words >= MAX(fewest, 1); match->words--) {
        Prefix *prefix = &prefixes[match->words - 1];
        prefix->plain.data = matcher->plain.data;
        prefix->folded.data = matcher->folded.data;
        if (match_cached(matcher, prefix, all_rows, match))
            return true;
    }
    return false;
}

WritingScript matcher_source_script(const Matcher *matcher)
{
    return matcher->dictionary->source_script;
}

bool matcher_has_target_word(Matcher *matcher, Span word)
{
    return hash_map_find(&matcher->dictionary->target_words, span_hash(matcher_fold(matcher, word), 0)) != NULL;
}

bool matcher_has_target_stem(Matcher *matcher, Span word)
{
    const HashMap *stems = &matcher->dictionary->target_stems;
    return stems->size &&
           hash_map_find(stems, span_hash(stemmer_stem(matcher->target_stemmer, matcher_fold(matcher, word)), 0));
}
