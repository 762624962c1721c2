#include "data/dictionary/gloss.h"

#include "core/base/memory.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/translit.h"
#include "tokenizers/text.h"

#include <stdlib.h>

/* A phrase may begin this many words before its first foreign one. */
enum { MOST_LEADING_WORDS = 2 };

Gloss gloss_create(const Dictionary *dictionary, const GlossConfig *config, bool has_model)
{
    const char *language = dictionary_language(dictionary);
    return (Gloss){*config, language, .pair = {finder_create(dictionary), strcmp(language, "de") == 0, has_model}};
}

void gloss_free(Gloss *gloss)
{
    finder_free(gloss->pair.finder);
    foreign_free(&gloss->pair);
    free(gloss->edits);
    buffer_free(&gloss->misses);
    buffer_free(&gloss->senses);
    buffer_free(&gloss->scratch);
}

void gloss_read(Gloss *gloss, Span source, Span line)
{
    foreign_read(&gloss->pair, source, line);
    gloss->edit_count = 0;
    buffer_truncate(&gloss->misses, 0);
    buffer_truncate(&gloss->senses, 0);
}

static Edit *add_edit(Gloss *gloss, int first_word, int words)
{
    const WordList *list = &gloss->pair.target.list;
    const Span first = list->words[first_word], last = list->words[first_word + words - 1];
    RESERVE(gloss->edits, gloss->edit_capacity, (size_t)gloss->edit_count + 1);
    Edit *edit = &gloss->edits[gloss->edit_count++];
    *edit =
        (Edit){first_word, words, first.data - list->line.data, last.data + last.size - first.data, gloss->senses.size};
    return edit;
}

/* A sense takes the capitals of the words that it replaces, but not those that are the headword's spelling: of an
 * acronym, or of a German noun. */
static Capitals capitals_to_keep(const Gloss *gloss, int first_word, Capitals written, Capitals of_headword)
{
    if (written == CAPITALS_NONE || written > of_headword || gloss->lower_case)
        return written;
    const bool is_spelling = gloss->pair.capitalises_nouns || of_headword == CAPITALS_ALL;
    return is_spelling && !word_list_begins_sentence(&gloss->pair.target.list, first_word) ? CAPITALS_NONE
                                                                                           : CAPITALS_FIRST;
}

bool gloss_propose(Gloss *gloss, int first_word, int words, const Match *match)
{
    if (!foreign_accepts(&gloss->pair, first_word, words, match))
        return false;
    Edit *edit = add_edit(gloss, first_word, words);
    const Capitals written = spelling_capitals((Span){gloss->pair.target.list.line.data + edit->start, edit->size});
    const Capitals of_headword = spelling_capitals(match->headword);
    const Capitals capitals = capitals_to_keep(gloss, first_word, written, of_headword);
    Span all = match->senses, senses = gloss->pair.has_model ? all : span_cut(&all, "\n");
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
    return true;
}

static void handle_miss(Gloss *gloss, int at)
{
    const Span word = gloss->pair.target.list.words[at];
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

/* Gives the first word of the longest match that holds `word`, or -1. */
static int find_around(Gloss *gloss, int word, Match *match)
{
    const WordList *list = &gloss->pair.target.list;
    Finder *finder = gloss->pair.finder;
    const bool all_rows = gloss->pair.has_model || finder_source_script(finder) <= SCRIPT_LATIN;
    const bool found = finder_find(finder, word_list_phrase(list, word), 1, all_rows, match);
    const Edit *last = gloss->edit_count ? &gloss->edits[gloss->edit_count - 1] : NULL;
    const int earliest = MAX(last ? last->first_word + last->words : 0, word - MOST_LEADING_WORDS);
    int first = word;
    while (match->continues_phrase && first > earliest && list->standings[first - 1] == WORD_DOUBTFUL)
        first--;
    if (first == word)
        return found ? word : -1;
    for (; first <= word; first++)
        if (finder_find(finder, word_list_phrase(list, first), word - first + 1, all_rows, match))
            return first;
    return -1;
}

int gloss_look_up(Gloss *gloss, int word)
{
    if (gloss->pair.target.list.standings[word] < WORD_SUSPECT)
        return word + 1;
    Match match;
    const int first = find_around(gloss, word, &match);
    if (first >= 0) {
        gloss_propose(gloss, first, match.words, &match);
        return first + match.words;
    }
    if ((gloss->config.list_misses || gloss->config.transliterate) && foreign_is_miss(&gloss->pair, word))
        handle_miss(gloss, word);
    return word + 1;
}

/* The line's own dot serves an abbreviation too, and any mark of the line's outranks the "!" or "?" of a sense. */
static Span without_doubled_mark(Span sense, Span following)
{
    if (span_ends_with(sense, "."))
        return (Span){sense.data, sense.size - span_starts_with(following, ".")};
    while (following.size && (following.data[0] == ' ' || following.data[0] == '\t'))
        following = span_after(following, 1);
    span_drop_prefix(&following, "\u00a0");
    const bool has_mark = following.size && following.data[0] && strchr(".,;:!?", following.data[0]);
    while (has_mark && (span_ends_with(sense, "!") || span_ends_with(sense, "?")))
        sense.size--;
    return sense;
}

void gloss_write(Gloss *gloss, Buffer *out)
{
    const Span line = gloss->pair.target.list.line;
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

int gloss_line(Gloss *gloss, Span source, Span line, Buffer *out)
{
    gloss_read(gloss, source, line);
    foreign_classify(&gloss->pair);
    for (int word = 0; word < gloss->pair.target.list.count;)
        word = gloss_look_up(gloss, word);
    gloss_write(gloss, out);
    return gloss->edit_count;
}
