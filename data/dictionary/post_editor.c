#include "data/dictionary/post_editor.h"

#include "core/base/memory.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/translit.h"
#include "tokenizers/text.h"

/* A phrase may begin this many words before its first foreign one. */
enum { MAX_LEADING_WORDS = 2 };

PostEditor post_editor_create(const Dictionary *dictionary, const PostEditConfig *config, bool has_model)
{
    const char *language = dictionary_language(dictionary);
    return (PostEditor){*config, language,
                        .pair = {matcher_create(dictionary), strcmp(language, "de") == 0, has_model}};
}

void post_editor_free(PostEditor *editor)
{
    matcher_free(editor->pair.matcher);
    foreign_free(&editor->pair);
    free(editor->edits);
    buffer_free(&editor->misses);
    buffer_free(&editor->senses);
    buffer_free(&editor->scratch);
}

void post_editor_read(PostEditor *editor, Span source, Span line)
{
    foreign_read(&editor->pair, source, line);
    editor->edit_count = 0;
    buffer_truncate(&editor->misses, 0);
    buffer_truncate(&editor->senses, 0);
}

static Edit *add_edit(PostEditor *editor, int first_word, int words)
{
    const WordList *list = &editor->pair.target.list;
    const Span first = list->words[first_word], last = list->words[first_word + words - 1];
    RESERVE(editor->edits, editor->edit_capacity, (size_t)editor->edit_count + 1);
    Edit *edit = &editor->edits[editor->edit_count++];
    *edit = (Edit){first_word, words, first.data - list->line.data, last.data + last.size - first.data,
                   editor->senses.size};
    return edit;
}

/* A sense takes the capitals of the words that it replaces, but not those that are the headword's spelling: of an
 * acronym, or of a German noun. */
static Capitals capitals_to_keep(const PostEditor *editor, int first_word, Capitals written, Capitals of_headword)
{
    if (written == CAPITALS_NONE || written > of_headword || editor->lower_case)
        return written;
    const bool is_spelling = editor->pair.capitalises_nouns || of_headword == CAPITALS_ALL;
    return is_spelling && !word_list_begins_sentence(&editor->pair.target.list, first_word) ? CAPITALS_NONE
                                                                                            : CAPITALS_FIRST;
}

bool post_editor_propose(PostEditor *editor, int first_word, int words, const Match *match)
{
    if (!foreign_accepts(&editor->pair, first_word, words, match))
        return false;
    Edit *edit = add_edit(editor, first_word, words);
    const Capitals written = spelling_capitals((Span){editor->pair.target.list.line.data + edit->start, edit->size});
    const Capitals of_headword = spelling_capitals(match->headword);
    const Capitals capitals = capitals_to_keep(editor, first_word, written, of_headword);
    Span all = match->senses, senses = editor->pair.has_model ? all : span_cut(&all, "\n");
    if (editor->lower_case || (written == CAPITALS_NONE && of_headword == CAPITALS_FIRST)) {
        buffer_truncate(&editor->scratch, 0);
        text_append_lower(&editor->scratch, senses);
        senses = buffer_span(&editor->scratch);
    }
    for (Span sense; senses_next(&senses, &sense);) {
        spelling_append_capitalized(&editor->senses, sense, capitals);
        buffer_append_byte(&editor->senses, '\n');
    }
    edit->senses_size = editor->senses.size - edit->senses_start;
    return true;
}

static void handle_miss(PostEditor *editor, int at)
{
    const Span word = editor->pair.target.list.words[at];
    const WritingScript script = spelling_script(word);
    if (script != SCRIPT_NONE && editor->config.list_misses)
        buffer_printf(&editor->misses, "%.*s ", SPAN_ARGS(word));
    if (script != SCRIPT_CYRILLIC || !editor->config.transliterate)
        return;
    buffer_truncate(&editor->scratch, 0);
    spelling_append_plain(&editor->scratch, word);
    Edit *edit = add_edit(editor, at, 1);
    translit_append(&editor->senses, buffer_span(&editor->scratch), editor->language);
    /* A soft sign alone has no spelling, and stays. */
    if (editor->senses.size == edit->senses_start) {
        editor->edit_count--;
        return;
    }
    buffer_append_byte(&editor->senses, '\n');
    edit->senses_size = editor->senses.size - edit->senses_start;
    edit->transliterated = true;
}

/* Gives the first word of the longest match that holds `word`, or -1. */
static int find_around(PostEditor *editor, int word, Match *match)
{
    const WordList *list = &editor->pair.target.list;
    Matcher *matcher = editor->pair.matcher;
    const bool all_rows = editor->pair.has_model || matcher_source_script(matcher) <= SCRIPT_LATIN;
    const bool found = matcher_find(matcher, word_list_phrase(list, word), 1, all_rows, match);
    const Edit *last = editor->edit_count ? &editor->edits[editor->edit_count - 1] : NULL;
    const int earliest = MAX(last ? last->first_word + last->words : 0, word - MAX_LEADING_WORDS);
    int first = word;
    while (match->continues_phrase && first > earliest && list->statuses[first - 1] == WORD_AMBIGUOUS)
        first--;
    if (first == word)
        return found ? word : -1;
    for (; first <= word; first++)
        if (matcher_find(matcher, word_list_phrase(list, first), word - first + 1, all_rows, match))
            return first;
    return -1;
}

int post_editor_look_up(PostEditor *editor, int word)
{
    if (editor->pair.target.list.statuses[word] < WORD_FOREIGN)
        return word + 1;
    Match match;
    const int first = find_around(editor, word, &match);
    if (first >= 0) {
        post_editor_propose(editor, first, match.words, &match);
        return first + match.words;
    }
    if ((editor->config.list_misses || editor->config.transliterate) && !foreign_resembles_target(&editor->pair, word))
        handle_miss(editor, word);
    return word + 1;
}

/* Drops a sense's final "." before another dot, and its "!" or "?" before any punctuation. */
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

void post_editor_write(PostEditor *editor, Buffer *out)
{
    const Span line = editor->pair.target.list.line;
    const size_t origin = out->size;
    size_t copied = 0;
    for (Edit *edit = editor->edits; edit < editor->edits + editor->edit_count; edit++) {
        Span senses = {editor->senses.data + edit->senses_start, edit->senses_size};
        Span sense = span_cut(&senses, "\n");
        buffer_append(out, (Span){line.data + copied, edit->start - copied});
        copied = edit->start + edit->size;
        sense = without_doubled_mark(sense, span_after(line, copied));
        edit->new_start = out->size - origin;
        if (editor->config.bracket)
            buffer_append_byte(out, '[');
        buffer_append(out, sense);
        if (editor->config.bracket)
            buffer_append_byte(out, ']');
        edit->new_size = out->size - origin - edit->new_start;
    }
    buffer_append(out, span_after(line, copied));
}

int post_editor_run(PostEditor *editor, Span source, Span line, Buffer *out)
{
    post_editor_read(editor, source, line);
    foreign_classify(&editor->pair);
    for (int word = 0; word < editor->pair.target.list.count;)
        word = post_editor_look_up(editor, word);
    post_editor_write(editor, out);
    return editor->edit_count;
}
