#include "data/dictionary/words.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

void word_list_read(WordList *list, Span line)
{
    list->line = line;
    list->count = 0;
    for (Span word; spelling_next_word(&line, &word); list->count++) {
        if ((size_t)list->count == list->capacities[0]) {
            RESERVE(list->words, list->capacities[0], (size_t)list->count + 1);
            RESERVE(list->statuses, list->capacities[1], list->capacities[0]);
        }
        list->words[list->count] = word;
        list->statuses[list->count] = WORD_FOREIGN;
    }
}

void word_list_free(WordList *list)
{
    free(list->words);
    free(list->statuses);
}

Span word_list_gap(const WordList *list, int word)
{
    const char *start = word > 0 ? list->words[word - 1].data + list->words[word - 1].size : list->line.data;
    const char *end = word < list->count ? list->words[word].data : list->line.data + list->line.size;
    return (Span){start, end - start};
}

bool word_list_adjoins(const WordList *list, int word)
{
    Span gap = word_list_gap(list, word), text;
    return (gap.size == 1 && gap.data[0] == ' ') || !text_next_word(&gap, &text);
}

bool word_list_begins_sentence(const WordList *list, int word)
{
    const Span gap = word_list_gap(list, word);
    for (size_t i = 0; i < gap.size; i++)
        if (gap.data[i] == '.' || gap.data[i] == '!' || gap.data[i] == '?')
            return true;
    return word == 0;
}

Phrase word_list_phrase(const WordList *list, int first)
{
    int end = first + 1;
    while (end < MIN(list->count, first + MAX_PHRASE_WORDS) && list->statuses[end] != WORD_KEPT &&
           word_list_adjoins(list, end))
        end++;
    return (Phrase){list->words + first, end - first, span_starts_with(word_list_gap(list, end), ".")};
}
