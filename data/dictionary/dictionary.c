#include "data/dictionary/dictionary.h"

#include "core/log.h"
#include "core/memory.h"
#include "data/dictionary/table.h"
#include "data/vocab.h"
#include "tokenizers/text.h"

#include <stdlib.h>
#include <utf8proc.h>

struct Dictionary {
    Vocab *sources, *targets;
    int32_t *translations; /* a target id for each source id */
    size_t capacity;
    Buffer source_cell, target_cell; /* the row being read */
};

/* Puts single spaces between the words, so that no cell can add a line to the output. */
static bool clean_cell(Span cell, Buffer *clean, Error *err)
{
    if (text_valid_prefix(cell) != cell.size)
        return fail(err, "invalid UTF-8; convert the text to UTF-8 and import it again");
    buffer_truncate(clean, 0);
    for (Span word; text_next_word(&cell, &word);) {
        if (clean->size)
            buffer_append_byte(clean, ' ');
        buffer_append(clean, word);
    }
    return true;
}

/* The first row that translates a word wins. */
static bool add_row(void *context, Span source, Span target, Error *err)
{
    Dictionary *dictionary = context;
    if (!clean_cell(source, &dictionary->source_cell, err) || !clean_cell(target, &dictionary->target_cell, err))
        return false;
    if (!dictionary->source_cell.size || !dictionary->target_cell.size)
        return true;
    int32_t translation = vocab_add(dictionary->targets, buffer_span(&dictionary->target_cell));
    int32_t next = vocab_size(dictionary->sources);
    if (vocab_add(dictionary->sources, buffer_span(&dictionary->source_cell)) == next) {
        RESERVE(dictionary->translations, dictionary->capacity, (size_t)next + 1);
        dictionary->translations[next] = translation;
    }
    return true;
}

Dictionary *dictionary_open(const DictionaryOptions *options, Error *err)
{
    Dictionary *dictionary = mem_alloc(1, sizeof *dictionary);
    dictionary->sources = vocab_create();
    dictionary->targets = vocab_create();
    if (!table_read(options, add_row, dictionary, err)) {
        dictionary_free(dictionary);
        return NULL;
    }
    if (vocab_size(dictionary->sources) == 0)
        log_warning("%s: no row has both %s and %s, so no word will be replaced", options->path,
                    options->source_language, options->target_language);
    return dictionary;
}

void dictionary_free(Dictionary *dictionary)
{
    if (!dictionary)
        return;
    vocab_free(dictionary->sources);
    vocab_free(dictionary->targets);
    free(dictionary->translations);
    buffer_free(&dictionary->source_cell);
    buffer_free(&dictionary->target_cell);
    free(dictionary);
}

static bool is_punctuation(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

/* Angle brackets are symbols, not punctuation, so "<unk>" is never taken for the word "unk". */
static Span trim_punctuation(Span word)
{
    size_t start = 0, end = 0;
    for (size_t at = 0; at < word.size;) {
        int32_t character;
        ptrdiff_t size = utf8proc_iterate((const uint8_t *)word.data + at, (ptrdiff_t)(word.size - at), &character);
        if (size < 0)
            return word;
        if (!is_punctuation(character)) {
            start = end ? start : at;
            end = at + size;
        }
        at += size;
    }
    return (Span){word.data + start, end - start};
}

/* Narrows `word` to the part that has an entry: all of it, as in "etc.", or what its punctuation surrounds. */
static int32_t find_entry(const Dictionary *dictionary, Span *word)
{
    int32_t id = vocab_find(dictionary->sources, *word);
    if (id != NO_ID)
        return id;
    Span bare = trim_punctuation(*word);
    if (bare.size == word->size)
        return NO_ID;
    *word = bare;
    return vocab_find(dictionary->sources, bare);
}

int64_t dictionary_replace(const Dictionary *dictionary, Span line, Buffer *out)
{
    const char *copied = line.data, *end = line.data + line.size;
    int64_t replaced = 0;
    for (Span word; text_next_word(&line, &word);) {
        int32_t id = find_entry(dictionary, &word);
        /* German "die" may be a translation already, whatever English "die" means. */
        if (id == NO_ID || vocab_find(dictionary->targets, word) != NO_ID)
            continue;
        buffer_append(out, (Span){copied, (size_t)(word.data - copied)});
        buffer_append(out, vocab_token(dictionary->targets, dictionary->translations[id]));
        copied = word.data + word.size;
        replaced++;
    }
    buffer_append(out, (Span){copied, (size_t)(end - copied)});
    return replaced;
}
