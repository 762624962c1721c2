#include "models/search/glosser.h"

#include "core/memory.h"
#include "models/search/chooser.h"
#include "tokenizers/text.h"

#include <stdlib.h>

enum { NO_WORD = -1 };

struct Glosser {
    Gloss gloss;
    Chooser *chooser;

    Buffer source_text; /* the source's words, with a space after each */
    WordList source;
    Vocab *source_words; /* folded; NULL until a line needs them */
    int *places;         /* by their ids, where each first stands in `source` */
    size_t place_capacity;

    Buffer text;
    Mark *marks;
    Link *links;
    size_t mark_capacity, link_capacity;
};

Glosser *glosser_create(const Dictionary *dictionary, const GlossConfig *config, Predictor *predictor,
                        const Codec *codec)
{
    Glosser *glosser = mem_alloc(1, sizeof *glosser);
    *glosser = (Glosser){gloss_create(dictionary, config), chooser_create(predictor, codec)};
    glosser->gloss.all_senses = true;
    glosser->gloss.lower_case = chooser_is_lower_case(glosser->chooser);
    return glosser;
}

void glosser_free(Glosser *glosser)
{
    if (!glosser)
        return;
    gloss_free(&glosser->gloss);
    chooser_free(glosser->chooser);
    buffer_free(&glosser->source_text);
    word_list_free(&glosser->source);
    vocab_free(glosser->source_words);
    free(glosser->places);
    buffer_free(&glosser->text);
    free(glosser->marks);
    free(glosser->links);
    free(glosser);
}

static void read_source(Glosser *glosser, const EncodedLine *source)
{
    buffer_truncate(&glosser->source_text, 0);
    for (int i = 0; i < source->word_count; i++) {
        buffer_append(&glosser->source_text, source->words[i]);
        buffer_append_byte(&glosser->source_text, ' ');
    }
    word_list_read(&glosser->source, buffer_span(&glosser->source_text));
    glosser->source_words = vocab_create();
    RESERVE(glosser->places, glosser->place_capacity, (size_t)glosser->source.count + 1);
    for (int i = glosser->source.count - 1; i >= 0; i--)
        glosser
            ->places[vocab_add(glosser->source_words, finder_fold(glosser->gloss.finder, glosser->source.words[i]))] =
            i;
}

static int place_in_source(Glosser *glosser, const EncodedLine *source, Span word)
{
    if (!glosser->source_words)
        read_source(glosser, source);
    const int32_t id = vocab_find(glosser->source_words, finder_fold(glosser->gloss.finder, word));
    return id == NO_ID ? NO_WORD : glosser->places[id];
}

/* A word that the model has never seen may still be good in the target language, as another system's or one that it
 * spelled from pieces. It must also show where it came from, by its script or by standing in the source. */
static void find_foreign_words(Glosser *glosser, const EncodedLine *source, const Hypothesis *hypothesis)
{
    Finder *finder = glosser->gloss.finder;
    WordList *list = &glosser->gloss.list;
    for (int i = 0, mark = 0; i < list->count; i++) {
        const Span word = list->words[i];
        const size_t start = word.data - list->line.data;
        while (mark < hypothesis->mark_count && hypothesis->marks[mark].start + hypothesis->marks[mark].size <= start)
            mark++;
        const bool copied = mark < hypothesis->mark_count && hypothesis->marks[mark].start <= start;
        const bool by_script = finder_has_source_script(finder, word);
        const bool seen = chooser_has_seen(glosser->chooser, finder_fold(finder, word)) &&
                          !(by_script && chooser_mixes_sides(glosser->chooser));
        if ((copied || !seen) && (by_script || place_in_source(glosser, source, word) != NO_WORD))
            list->standings[i] = spelling_script(word) == SCRIPT_NONE ? WORD_DOUBTFUL : WORD_FOREIGN;
    }
}

/* Which of the whitespace-separated words of `text` holds the byte at `offset`. */
static int word_at(Span text, size_t offset)
{
    int index = 0;
    for (Span rest = text, word; text_next_word(&rest, &word) && word.data + word.size <= text.data + offset;)
        index++;
    return index;
}

static int spaced_index(const WordList *list, int word)
{
    return word_at(list->line, list->words[word].data - list->line.data);
}

static bool gave_another_word(const Hypothesis *hypothesis, int source, int target)
{
    for (const Link *link = hypothesis->links; link < hypothesis->links + hypothesis->link_count; link++)
        if (link->source == source && link->target != target)
            return true;
    return false;
}

/* One <unk> often stands for a phrase, as German "Brunnen" does for "water fountain", and only one word of it is
 * copied. The phrase's entry is used where its other words gave nothing else in the translation. */
static bool propose_source_phrase(Glosser *glosser, const EncodedLine *source, const Hypothesis *hypothesis, int word)
{
    Gloss *gloss = &glosser->gloss;
    WordList *list = &glosser->source;
    if (gloss->list.standings[word] != WORD_FOREIGN || !hypothesis->link_count)
        return false;
    const int place = place_in_source(glosser, source, gloss->list.words[word]);
    if (place == NO_WORD)
        return false;
    const int target = spaced_index(&gloss->list, word), earliest = MAX(0, place - MAX_PHRASE_WORDS + 1);
    for (int i = earliest; i < MIN(list->count, place + MAX_PHRASE_WORDS); i++)
        list->standings[i] =
            i == place || !gave_another_word(hypothesis, spaced_index(list, i), target) ? WORD_FOREIGN : WORD_KEPT;
    int first = place;
    while (first > earliest && list->standings[first - 1] != WORD_KEPT)
        first--;
    for (Match match; first <= place; first++) {
        if (finder_find(gloss->finder, word_list_phrase(list, first), MAX(2, place - first + 1), true, &match)) {
            gloss_propose(gloss, word, 1, &match);
            return true;
        }
    }
    return false;
}

/* Narrows each edit to its best sense. */
static bool choose_senses(Glosser *glosser, const EncodedLine *source, Error *err)
{
    Gloss *gloss = &glosser->gloss;
    const Span line = gloss->list.line;
    for (Edit *edit = gloss->edits; edit < gloss->edits + gloss->edit_count; edit++) {
        const Gap gap = {source, {line.data, edit->start}, span_after(line, edit->start + edit->size)};
        Span best = {gloss->senses.data + edit->senses_start, edit->senses_size};
        if (!chooser_choose(glosser->chooser, &gap, best, &best, err))
            return false;
        edit->senses_start = best.data - gloss->senses.data;
        edit->senses_size = best.size;
    }
    return true;
}

/* Where the byte at `offset` went. One that was replaced went to the first byte of its edit, or to the last. */
static size_t moved(const Gloss *gloss, size_t offset, bool to_last)
{
    size_t now = offset;
    for (const Edit *edit = gloss->edits; edit < gloss->edits + gloss->edit_count && edit->start <= offset; edit++) {
        if (offset < edit->start + edit->size)
            return edit->new_start + (to_last ? edit->new_size - 1 : 0);
        now = offset - (edit->start + edit->size) + edit->new_start + edit->new_size;
    }
    return now;
}

/* An edit's mark takes the place of those of the copies that it touches. */
static int move_marks(Glosser *glosser, const EncodedLine *source, const Hypothesis *old)
{
    const Gloss *gloss = &glosser->gloss;
    Mark *marks = RESERVE(glosser->marks, glosser->mark_capacity, (size_t)old->mark_count + gloss->edit_count);
    int count = 0, next = 0;
    size_t covered = 0;
    for (int i = 0; i <= gloss->edit_count; i++) {
        const Edit *edit = i < gloss->edit_count ? &gloss->edits[i] : NULL;
        for (; next < old->mark_count && (!edit || old->marks[next].start + old->marks[next].size <= edit->start);
             next++) {
            if (old->marks[next].start < covered)
                continue;
            marks[count] = old->marks[next];
            marks[count++].start = moved(gloss, old->marks[next].start, false);
        }
        if (!edit)
            break;
        const int place = place_in_source(glosser, source, gloss->list.words[edit->first_word]);
        const bool was_copied = next < old->mark_count && old->marks[next].start <= edit->start;
        const int origin = was_copied         ? old->marks[next].source
                           : place == NO_WORD ? NO_WORD
                                              : spaced_index(&glosser->source, place);
        marks[count++] =
            (Mark){edit->new_start, edit->new_size, edit->transliterated ? MARK_COPIED : MARK_DICTIONARY, origin};
        covered = edit->start + edit->size;
    }
    return count;
}

static bool has_link(const Link *links, int count, Link link)
{
    for (int i = 0; i < count; i++)
        if (links[i].source == link.source && links[i].target == link.target)
            return true;
    return false;
}

/* Each word of a sense is linked to whatever the words that it replaced were linked to. */
static int move_links(Glosser *glosser, const Hypothesis *old)
{
    const Span text = buffer_span(&glosser->text);
    int count = 0;
    for (const Link *link = old->links; link < old->links + old->link_count; link++) {
        Span rest = old->text, word = rest;
        for (int i = 0; i <= link->target; i++)
            text_next_word(&rest, &word);
        const size_t start = word.data - old->text.data;
        const int last = word_at(text, moved(&glosser->gloss, start + word.size - 1, true));
        for (Link now = {link->source, word_at(text, moved(&glosser->gloss, start, false))}; now.target <= last;
             now.target++) {
            RESERVE(glosser->links, glosser->link_capacity, (size_t)count + 1);
            if (!has_link(glosser->links, count, now))
                glosser->links[count++] = now;
        }
    }
    return count;
}

bool glosser_apply(Glosser *glosser, const EncodedLine *source, Hypothesis *hypothesis, Error *err)
{
    Gloss *gloss = &glosser->gloss;
    vocab_free(glosser->source_words);
    glosser->source_words = NULL;
    gloss_read(gloss, hypothesis->text);
    find_foreign_words(glosser, source, hypothesis);
    for (int word = 0; word < gloss->list.count;)
        word = propose_source_phrase(glosser, source, hypothesis, word) ? word + 1 : gloss_look_up(gloss, word);
    hypothesis->misses = buffer_span(&gloss->misses);
    if (gloss->edit_count == 0)
        return true;
    if (!choose_senses(glosser, source, err))
        return false;
    buffer_truncate(&glosser->text, 0);
    gloss_write(gloss, &glosser->text);
    const int mark_count = move_marks(glosser, source, hypothesis), link_count = move_links(glosser, hypothesis);
    hypothesis->text = buffer_span(&glosser->text);
    hypothesis->marks = glosser->marks;
    hypothesis->links = glosser->links;
    hypothesis->mark_count = mark_count;
    hypothesis->link_count = link_count;
    return true;
}

int glosser_edit_count(const Glosser *glosser)
{
    return glosser->gloss.edit_count;
}
