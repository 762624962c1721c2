#include "data/dictionary/foreign.h"

#include "core/base/memory.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/verbatim.h"

enum { MAX_SENSES_COMPARED = 32 };

void foreign_read(LinePair *pair, Span source, Span target)
{
    word_list_read(&pair->target.list, target);
    pair->source_text = source;
    pair->source.is_indexed = pair->target.is_indexed = false;
    pair->is_all_capitals = spelling_capitals(source.data ? source : target) == CAPITALS_ALL;
}

void foreign_free(LinePair *pair)
{
    IndexedLine *lines[] = {&pair->source, &pair->target};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        word_list_free(&lines[i]->list);
        hash_map_free(&lines[i]->index);
        free(lines[i]->occurrences);
    }
}

static uint64_t folded_hash(LinePair *pair, Span text)
{
    return span_hash(matcher_fold(pair->matcher, text), 0);
}

static void index_line(LinePair *pair, IndexedLine *line)
{
    if (line == &pair->source)
        word_list_read(&line->list, pair->source_text);
    hash_map_free(&line->index);
    RESERVE(line->occurrences, line->capacity, (size_t)line->list.count + 1);
    for (int i = 0; i < line->list.count; i++) {
        HashSlot *slot = hash_map_add(&line->index, folded_hash(pair, line->list.words[i]));
        if (!slot->value) {
            slot->value = i + 1;
            line->occurrences[i] = (Occurrences){0, i, NO_WORD};
        }
        Occurrences *found = &line->occurrences[slot->value - 1];
        found->count++;
        if (spelling_capitals(line->list.words[i]) != CAPITALS_NONE)
            found->capitalised = i;
    }
    line->is_indexed = true;
}

static Occurrences find(LinePair *pair, IndexedLine *line, Span word)
{
    if (!line->is_indexed)
        index_line(pair, line);
    const HashSlot *slot = hash_map_find(&line->index, folded_hash(pair, word));
    return slot ? line->occurrences[slot->value - 1] : (Occurrences){0, NO_WORD, NO_WORD};
}

int foreign_place_in_source(LinePair *pair, Span word)
{
    return find(pair, &pair->source, word).first;
}

/* With two scripts, the script decides. With one, a foreign word must stand in the source, and not in the dictionary's
 * target column. One that the translation has more often than the source is a word of both languages. */
static WordStatus classify(LinePair *pair, Span word, WordStatus status)
{
    const WritingScript script = spelling_script(word), source_script = matcher_source_script(pair->matcher);
    if (script == SCRIPT_NONE)
        return WORD_AMBIGUOUS;
    if (source_script != SCRIPT_NONE)
        return script == source_script ? status : WORD_KEPT;
    const int in_source = find(pair, &pair->source, word).count;
    if (!in_source)
        return WORD_KEPT;
    if (status == WORD_COPIED)
        return status;
    return matcher_has_target_word(pair->matcher, word) ||
                   (!pair->has_model && find(pair, &pair->target, word).count > in_source)
               ? WORD_AMBIGUOUS
               : status;
}

void foreign_classify(LinePair *pair)
{
    WordList *list = &pair->target.list;
    bool has_foreign = false;
    for (int i = 0; i < list->count; i++) {
        if (list->statuses[i] != WORD_KEPT)
            list->statuses[i] = classify(pair, list->words[i], list->statuses[i]);
        has_foreign |= list->statuses[i] >= WORD_FOREIGN;
    }
    if (has_foreign)
        verbatim_protect(list);
}

bool foreign_resembles_target(LinePair *pair, int word)
{
    const WordList *list = &pair->target.list;
    return list->statuses[word] == WORD_FOREIGN && matcher_has_target_stem(pair->matcher, list->words[word]);
}

/* A name needs an entry of its own: "Munich" has one, and "Baker" is not "baker". Text in any script keeps Latin
 * names, but a name in another script than the target's is never correct as it stands. */
static bool would_replace_name(LinePair *pair, int first, const Match *match, int count)
{
    const WordList *list = &pair->target.list;
    if (matcher_source_script(pair->matcher) > SCRIPT_LATIN || pair->is_all_capitals ||
        spelling_capitals(list->words[first]) == CAPITALS_NONE)
        return false;
    /* Prefer the source, since the target may have another word order or capitalise its nouns. */
    const int place = pair->source_text.data ? find(pair, &pair->source, list->words[first]).capitalised : NO_WORD;
    const bool in_source = place != NO_WORD && place + count <= pair->source.list.count;
    const NameKind kind =
        in_source ? verbatim_name(&pair->source.list, place, count) : verbatim_name(list, first, count);
    if (kind == NAME_PART && match->words == count && !pair->capitalises_nouns)
        return true;
    return kind != NAME_NONE && spelling_capitals(match->headword) < spelling_capitals(list->words[first]);
}

/* A sense may be the word itself, as for "laptop". Without a model to say which words are the target's, a sense
 * elsewhere in the line shows that the source's word was translated: "hat" is German in "er hat einen Hut". */
static bool is_translated(LinePair *pair, Span text, Span senses)
{
    const bool searches_line = !pair->has_model && matcher_source_script(pair->matcher) == SCRIPT_NONE;
    const uint64_t own = folded_hash(pair, text);
    Span sense;
    for (int i = 0; i < MAX_SENSES_COMPARED && senses_next(&senses, &sense); i++)
        if (folded_hash(pair, sense) == own || (searches_line && find(pair, &pair->target, sense).count))
            return true;
    return false;
}

bool foreign_accepts(LinePair *pair, int first, int count, const Match *match)
{
    const Span *words = pair->target.list.words + first, last = words[count - 1];
    if (match->kind == MATCH_STEM && match->words == 1 && foreign_resembles_target(pair, first))
        return false;
    const Span text = {words->data, last.data + last.size - words->data};
    return !would_replace_name(pair, first, match, count) &&
           (matcher_source_script(pair->matcher) > SCRIPT_LATIN || !is_translated(pair, text, match->senses));
}
