#include "models/translate/terms/dictionary_apply.h"

#include "core/base/memory.h"
#include "models/translate/terms/sense_choice.h"
#include "tokenizers/text.h"

/* Where each of a text's whitespace-separated words lies. Marks and links count those. */
typedef struct SpacedWords {
    Span *words;
    int count;
    size_t capacity;
} SpacedWords;

enum { SEVERAL_WORDS = -2 };

struct DictionaryApplier {
    PostEditor editor;
    SenseChooser chooser;

    Buffer source_text; /* the source's words, with a space after each */
    SpacedWords source, before, after;
    int *linked; /* for each of the source's: the word of the translation that it gave, NO_WORD or SEVERAL_WORDS */
    size_t linked_capacity;
    HypothesisStore result;
};

DictionaryApplier *dictionary_applier_create(const Dictionary *dictionary, const PostEditConfig *config,
                                             Predictor *predictor, const Codec *codec)
{
    DictionaryApplier *applier = mem_alloc(1, sizeof *applier);
    applier->editor = post_editor_create(dictionary, config, true);
    sense_chooser_init(&applier->chooser, predictor, codec);
    applier->editor.lower_case = applier->chooser.lower_case;
    return applier;
}

void dictionary_applier_free(DictionaryApplier *applier)
{
    if (!applier)
        return;
    post_editor_free(&applier->editor);
    sense_chooser_free(&applier->chooser);
    buffer_free(&applier->source_text);
    free(applier->source.words);
    free(applier->before.words);
    free(applier->after.words);
    free(applier->linked);
    hypothesis_store_free(&applier->result);
    free(applier);
}

static void split(SpacedWords *spaced, Span text)
{
    spaced->count = 0;
    for (Span word; text_next_word(&text, &word); spaced->words[spaced->count++] = word)
        RESERVE(spaced->words, spaced->capacity, (size_t)spaced->count + 1);
}

/* Which of the words holds this byte of their text. */
static int word_at(const SpacedWords *spaced, const char *byte)
{
    int low = 0;
    for (int high = spaced->count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (spaced->words[middle].data + spaced->words[middle].size <= byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void read_lines(DictionaryApplier *applier, const EncodedLine *source, const Hypothesis *hypothesis)
{
    buffer_truncate(&applier->source_text, 0);
    for (int i = 0; i < source->word_count; i++) {
        buffer_append(&applier->source_text, source->words[i]);
        buffer_append_byte(&applier->source_text, ' ');
    }
    post_editor_read(&applier->editor, buffer_span(&applier->source_text), hypothesis->text);
    split(&applier->source, buffer_span(&applier->source_text));
    split(&applier->before, hypothesis->text);
    int *linked = RESERVE(applier->linked, applier->linked_capacity, (size_t)applier->source.count + 1);
    for (int i = 0; i < applier->source.count; i++)
        linked[i] = NO_WORD;
    for (const Link *link = hypothesis->links; link < hypothesis->links + hypothesis->link_count; link++)
        if (link->source >= 0 && link->source < applier->source.count && linked[link->source] != link->target)
            linked[link->source] = linked[link->source] == NO_WORD ? link->target : SEVERAL_WORDS;
}

/* Tells the post-editor which words were copied from the source, and which the model saw in its target text. */
static void give_evidence(DictionaryApplier *applier, const Hypothesis *hypothesis)
{
    Matcher *matcher = applier->editor.pair.matcher;
    WordList *list = &applier->editor.pair.target.list;
    const WritingScript source_script = matcher_source_script(matcher);
    for (int i = 0, mark = 0; i < list->count; i++) {
        const Span word = list->words[i];
        const size_t start = word.data - list->line.data;
        while (mark < hypothesis->mark_count && hypothesis->marks[mark].start + hypothesis->marks[mark].size <= start)
            mark++;
        if (mark < hypothesis->mark_count && hypothesis->marks[mark].start <= start)
            list->statuses[i] = WORD_COPIED;
        else if (vocab_find(applier->chooser.seen, matcher_fold(matcher, word)) != NO_ID &&
                 !(applier->chooser.mixes_sides && source_script && spelling_script(word) == source_script))
            list->statuses[i] = WORD_KEPT;
    }
}

/* One <unk> often stands for a phrase, as German "Brunnen" does for "water fountain", and only one word of it is
 * copied. The phrase's entry is used where its other words gave nothing else in the translation. */
static bool propose_source_phrase(DictionaryApplier *applier, const Hypothesis *hypothesis, int word)
{
    PostEditor *editor = &applier->editor;
    const WordList *translation = &editor->pair.target.list;
    WordList *list = &editor->pair.source.list;
    if (translation->statuses[word] < WORD_FOREIGN || !hypothesis->link_count)
        return false;
    const int place = foreign_place_in_source(&editor->pair, translation->words[word]);
    if (place == NO_WORD)
        return false;
    const int target = word_at(&applier->before, translation->words[word].data),
              earliest = MAX(0, place - MAX_PHRASE_WORDS + 1);
    for (int i = earliest; i < MIN(list->count, place + MAX_PHRASE_WORDS); i++) {
        const int linked = applier->linked[word_at(&applier->source, list->words[i].data)];
        list->statuses[i] = i == place || linked == NO_WORD || linked == target ? WORD_FOREIGN : WORD_KEPT;
    }
    int first = place;
    while (first > earliest && list->statuses[first - 1] != WORD_KEPT)
        first--;
    for (Match match; first <= place; first++) {
        if (matcher_find(editor->pair.matcher, word_list_phrase(list, first), MAX(2, place - first + 1), true,
                         &match)) {
            post_editor_propose(editor, word, 1, &match);
            return true;
        }
    }
    return false;
}

/* Narrows each edit to its best sense. */
static bool choose_senses(DictionaryApplier *applier, const EncodedLine *source, Error *err)
{
    PostEditor *editor = &applier->editor;
    const Span line = editor->pair.target.list.line;
    for (Edit *edit = editor->edits; edit < editor->edits + editor->edit_count; edit++) {
        const RescoreContext context = {source, {line.data, edit->start}, span_after(line, edit->start + edit->size)};
        Span best = {editor->senses.data + edit->senses_start, edit->senses_size};
        if (!sense_chooser_choose(&applier->chooser, &context, best, &best, err))
            return false;
        edit->senses_start = best.data - editor->senses.data;
        edit->senses_size = best.size;
    }
    return true;
}

/* Where the byte at `offset` went. One that was replaced went to the first byte of its edit, or to the last. */
static size_t moved(const PostEditor *editor, size_t offset, bool to_last)
{
    int begun = 0;
    for (int high = editor->edit_count; begun < high;) {
        const int middle = begun + (high - begun) / 2;
        if (editor->edits[middle].start <= offset)
            begun = middle + 1;
        else
            high = middle;
    }
    if (!begun)
        return offset;
    const Edit *edit = &editor->edits[begun - 1];
    if (offset < edit->start + edit->size)
        return edit->new_start + (to_last ? edit->new_size - 1 : 0);
    return offset - (edit->start + edit->size) + edit->new_start + edit->new_size;
}

/* An edit's mark takes the place of those of the copies that it touches. */
static void move_marks(DictionaryApplier *applier, const Hypothesis *old)
{
    PostEditor *editor = &applier->editor;
    int next = 0;
    size_t covered = 0;
    for (int i = 0; i <= editor->edit_count; i++) {
        const size_t limit = i < editor->edit_count ? editor->edits[i].start : SIZE_MAX;
        for (; next < old->mark_count && old->marks[next].start + old->marks[next].size <= limit; next++) {
            Mark mark = old->marks[next];
            mark.start = moved(editor, mark.start, false);
            if (old->marks[next].start >= covered)
                hypothesis_store_add_mark(&applier->result, mark);
        }
        if (i == editor->edit_count)
            break;
        const Edit *edit = &editor->edits[i];
        const int place = foreign_place_in_source(&editor->pair, editor->pair.target.list.words[edit->first_word]);
        const bool was_copied = next < old->mark_count && old->marks[next].start <= edit->start;
        const int origin = was_copied         ? old->marks[next].source
                           : place == NO_WORD ? NO_WORD
                                              : word_at(&applier->source, editor->pair.source.list.words[place].data);
        const MarkKind kind = edit->transliterated ? MARK_COPIED : MARK_DICTIONARY;
        hypothesis_store_add_mark(&applier->result, (Mark){edit->new_start, edit->new_size, kind, origin});
        covered = edit->start + edit->size;
    }
}

/* Links are in the target's order, so those from `first` on are the last ones. */
static bool has_link(const HypothesisStore *store, int first, Link link)
{
    for (size_t i = store->link_count; i-- > 0 && store->links[i].target >= first;)
        if (store->links[i].source == link.source && store->links[i].target == link.target)
            return true;
    return false;
}

/* Each word of a sense is linked to whatever the words that it replaced were linked to. */
static void move_links(DictionaryApplier *applier, const Hypothesis *old)
{
    const Span text = buffer_span(&applier->result.text);
    split(&applier->after, text);
    for (const Link *link = old->links; link < old->links + old->link_count; link++) {
        const Span word = applier->before.words[MIN(link->target, applier->before.count - 1)];
        const size_t start = word.data - old->text.data;
        const int first = word_at(&applier->after, text.data + moved(&applier->editor, start, false));
        const int last = word_at(&applier->after, text.data + moved(&applier->editor, start + word.size - 1, true));
        for (Link now = {link->source, first}; now.target <= last; now.target++)
            if (!has_link(&applier->result, first, now))
                hypothesis_store_add_link(&applier->result, now);
    }
}

bool dictionary_applier_apply(DictionaryApplier *applier, const EncodedLine *source, Hypothesis *hypothesis, Error *err)
{
    PostEditor *editor = &applier->editor;
    read_lines(applier, source, hypothesis);
    give_evidence(applier, hypothesis);
    foreign_classify(&editor->pair);
    for (int word = 0; word < editor->pair.target.list.count;)
        word = propose_source_phrase(applier, hypothesis, word) ? word + 1 : post_editor_look_up(editor, word);
    hypothesis->misses = buffer_span(&editor->misses);
    if (editor->edit_count == 0)
        return true;
    if (!choose_senses(applier, source, err))
        return false;
    hypothesis_store_clear(&applier->result);
    post_editor_write(editor, &applier->result.text);
    buffer_append(&applier->result.misses, hypothesis->misses);
    move_marks(applier, hypothesis);
    move_links(applier, hypothesis);
    hypothesis_store_view(&applier->result, hypothesis);
    return true;
}

int dictionary_applier_edit_count(const DictionaryApplier *applier)
{
    return applier->editor.edit_count;
}
