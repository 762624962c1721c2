#include "data/dictionary/gloss.h"

#include "core/memory.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/translit.h"
#include "tokenizers/text.h"

#include <stdlib.h>

/* A phrase may begin this many words before its first foreign one. */
enum { MOST_LEADING_WORDS = 2 };

void word_list_read(WordList *list, Span line)
{
    list->line = line;
    list->count = 0;
    for (Span word; spelling_next_word(&line, &word); list->count++) {
        if ((size_t)list->count == list->capacities[0]) {
            RESERVE(list->words, list->capacities[0], (size_t)list->count + 1);
            RESERVE(list->standings, list->capacities[1], list->capacities[0]);
        }
        list->words[list->count] = word;
        list->standings[list->count] = WORD_KEPT;
    }
}

/* What lies between a word and the one before it, or an end of the line. */
static Span gap_before(const WordList *list, int word)
{
    const char *start = word > 0 ? list->words[word - 1].data + list->words[word - 1].size : list->line.data;
    const char *end = word < list->count ? list->words[word].data : list->line.data + list->line.size;
    return (Span){start, end - start};
}

static bool is_blank(Span gap)
{
    Span word;
    return (gap.size == 1 && gap.data[0] == ' ') || !text_next_word(&gap, &word);
}

Phrase word_list_phrase(const WordList *list, int first)
{
    int end = first + 1;
    while (end < MIN(list->count, first + MAX_PHRASE_WORDS) && list->standings[end] != WORD_KEPT &&
           is_blank(gap_before(list, end)))
        end++;
    return (Phrase){list->words + first, end - first, span_starts_with(gap_before(list, end), ".")};
}

void word_list_free(WordList *list)
{
    free(list->words);
    free(list->standings);
}

Gloss gloss_create(const Dictionary *dictionary, const GlossConfig *config)
{
    return (Gloss){*config, dictionary_language(dictionary), finder_create(dictionary)};
}

void gloss_free(Gloss *gloss)
{
    finder_free(gloss->finder);
    word_list_free(&gloss->list);
    free(gloss->edits);
    buffer_free(&gloss->misses);
    buffer_free(&gloss->senses);
    buffer_free(&gloss->scratch);
}

void gloss_read(Gloss *gloss, Span line)
{
    word_list_read(&gloss->list, line);
    gloss->edit_count = 0;
    buffer_truncate(&gloss->misses, 0);
    buffer_truncate(&gloss->senses, 0);
}

void gloss_guess(Gloss *gloss)
{
    static const Standing standings[] = {
        [GUESS_TARGET] = WORD_KEPT, [GUESS_EITHER] = WORD_DOUBTFUL, [GUESS_SOURCE] = WORD_SUSPECT};
    WordList *list = &gloss->list;
    for (int first = 0; first < list->count; first += GUESSED_AT_ONCE) {
        const int count = MIN(list->count - first, GUESSED_AT_ONCE);
        Guess guesses[GUESSED_AT_ONCE];
        finder_guess(gloss->finder, list->words + first, count, guesses);
        for (int i = 0; i < count; i++)
            list->standings[first + i] = standings[guesses[i]];
    }
}

static Edit *add_edit(Gloss *gloss, int first_word, int words)
{
    const WordList *list = &gloss->list;
    const Span first = list->words[first_word], last = list->words[first_word + words - 1];
    RESERVE(gloss->edits, gloss->edit_capacity, (size_t)gloss->edit_count + 1);
    Edit *edit = &gloss->edits[gloss->edit_count++];
    *edit =
        (Edit){first_word, words, first.data - list->line.data, last.data + last.size - first.data, gloss->senses.size};
    return edit;
}

static bool begins_sentence(const WordList *list, int word)
{
    const Span gap = gap_before(list, word);
    for (size_t i = 0; i < gap.size; i++)
        if (gap.data[i] == '.' || gap.data[i] == '!' || gap.data[i] == '?')
            return true;
    return word == 0;
}

/* A sense takes the capitals of the words that it replaces, but not those that are the headword's spelling: of an
 * acronym, or of a German noun. */
static Capitals capitals_to_keep(const Gloss *gloss, int first_word, Capitals written, Capitals of_headword)
{
    if (written == CAPITALS_NONE || written > of_headword || gloss->lower_case)
        return written;
    const bool is_spelling = strcmp(gloss->language, "de") == 0 || of_headword == CAPITALS_ALL;
    return is_spelling && !begins_sentence(&gloss->list, first_word) ? CAPITALS_NONE : CAPITALS_FIRST;
}

void gloss_propose(Gloss *gloss, int first_word, int words, const Match *match)
{
    Edit *edit = add_edit(gloss, first_word, words);
    const Capitals written = spelling_capitals((Span){gloss->list.line.data + edit->start, edit->size});
    const Capitals of_headword = spelling_capitals(match->headword);
    const Capitals capitals = capitals_to_keep(gloss, first_word, written, of_headword);
    Span senses = match->senses;
    if (gloss->lower_case || (written == CAPITALS_NONE && of_headword == CAPITALS_FIRST)) {
        buffer_truncate(&gloss->scratch, 0);
        text_append_lower(&gloss->scratch, senses);
        senses = buffer_span(&gloss->scratch);
    }
    for (Span sense; senses_next(&senses, &sense);) {
        spelling_append_raised(&gloss->senses, sense, capitals);
        buffer_append_byte(&gloss->senses, '\n');
    }
    edit->senses_size = gloss->senses.size - edit->senses_start;
}

static void handle_miss(Gloss *gloss, int at)
{
    const Span word = gloss->list.words[at];
    const WritingScript script = spelling_script(word);
    if (script != SCRIPT_NONE && gloss->config.list_misses)
        buffer_printf(&gloss->misses, "%.*s ", SPAN_ARGS(word));
    if (script != SCRIPT_CYRILLIC || !gloss->config.transliterate)
        return;
    buffer_truncate(&gloss->scratch, 0);
    spelling_append_plain(&gloss->scratch, word);
    Edit *edit = add_edit(gloss, at, 1);
    translit_append(&gloss->senses, buffer_span(&gloss->scratch), gloss->language);
    /* A soft sign alone has no spelling, and stays. */
    if (gloss->senses.size == edit->senses_start) {
        gloss->edit_count--;
        return;
    }
    buffer_append_byte(&gloss->senses, '\n');
    edit->senses_size = gloss->senses.size - edit->senses_start;
    edit->transliterated = true;
}

static bool resembles_target(Gloss *gloss, int word)
{
    return gloss->list.standings[word] == WORD_SUSPECT &&
           finder_has_target_stem(gloss->finder, gloss->list.words[word]);
}

/* Gives the first word of the longest match that holds `word`, or -1. */
static int find_around(Gloss *gloss, int word, Match *match)
{
    const WordList *list = &gloss->list;
    const bool found = finder_find(gloss->finder, word_list_phrase(list, word), 1, gloss->all_senses, match);
    const Edit *last = gloss->edit_count ? &gloss->edits[gloss->edit_count - 1] : NULL;
    const int earliest = MAX(last ? last->first_word + last->words : 0, word - MOST_LEADING_WORDS);
    int first = word;
    while (match->continues_phrase && first > earliest && list->standings[first - 1] == WORD_DOUBTFUL)
        first--;
    if (first == word)
        return found ? word : -1;
    for (; first <= word; first++)
        if (finder_find(gloss->finder, word_list_phrase(list, first), word - first + 1, gloss->all_senses, match))
            return first;
    return -1;
}

int gloss_look_up(Gloss *gloss, int word)
{
    if (gloss->list.standings[word] < WORD_SUSPECT)
        return word + 1;
    Match match;
    const int first = find_around(gloss, word, &match);
    if (first >= 0 && (match.likeness != LIKENESS_STEM || match.words > 1 || !resembles_target(gloss, word))) {
        gloss_propose(gloss, first, match.words, &match);
        return first + match.words;
    }
    if (first < 0 && (gloss->config.list_misses || gloss->config.transliterate) && !resembles_target(gloss, word))
        handle_miss(gloss, word);
    return word + 1;
}

/* The line's own dot serves an abbreviation too, and any mark of the line's outranks the "!" or "?" of a sense. */
static Span without_doubled_mark(Span sense, Span following)
{
    if (span_ends_with(sense, "."))
        return (Span){sense.data, sense.size - span_starts_with(following, ".")};
    Span next;
    const bool has_mark = text_next_word(&following, &next) && next.data[0] && strchr(".,;:!?", next.data[0]);
    while (has_mark && (span_ends_with(sense, "!") || span_ends_with(sense, "?")))
        sense.size--;
    return sense;
}

void gloss_write(Gloss *gloss, Buffer *out)
{
    const Span line = gloss->list.line;
    const size_t origin = out->size;
    size_t copied = 0;
    for (Edit *edit = gloss->edits; edit < gloss->edits + gloss->edit_count; edit++) {
        Span senses = {gloss->senses.data + edit->senses_start, edit->senses_size};
        Span sense = span_cut(&senses, "\n");
        buffer_append(out, (Span){line.data + copied, edit->start - copied});
        copied = edit->start + edit->size;
        sense = without_doubled_mark(sense, span_after(line, copied));
        edit->new_start = out->size - origin;
        if (gloss->config.bracket)
            buffer_append_byte(out, '[');
        buffer_append(out, sense);
        if (gloss->config.bracket)
            buffer_append_byte(out, ']');
        edit->new_size = out->size - origin - edit->new_start;
    }
    buffer_append(out, span_after(line, copied));
}

int gloss_line(Gloss *gloss, Span line, Buffer *out)
{
    gloss_read(gloss, line);
    gloss_guess(gloss);
    for (int word = 0; word < gloss->list.count;)
        word = gloss_look_up(gloss, word);
    gloss_write(gloss, out);
    return gloss->edit_count;
}
