#include "models/translate/paragraphs.h"

#include "tokenizers/text.h"

static Span fold(ParagraphJoiner *joiner, Span word)
{
    buffer_truncate(&joiner->folded, 0);
    text_append_lower(&joiner->folded, word);
    return buffer_span(&joiner->folded);
}

static bool is_known(void *context, Span word)
{
    ParagraphJoiner *joiner = context;
    return vocab_find(joiner->known_words, fold(joiner, word)) != NO_ID;
}

/* A word of raw text was recorded with its punctuation, which is dropped here. */
static void add_known_word(ParagraphJoiner *joiner, Span word)
{
    while (word.size > 0 && word.data[word.size - 1] && strchr(".,;:!?\")", word.data[word.size - 1]))
        word.size--;
    if (text_valid_prefix(word) == word.size)
        vocab_add(joiner->known_words, fold(joiner, word));
}

void paragraph_joiner_use_codec(ParagraphJoiner *joiner, const Codec *codec)
{
    joiner->paragraph = (JoinedLines){is_known, joiner};
    joiner->known_words = vocab_create();
    for (Span rest = codec_training_stats(codec, SOURCE).words, word; text_next_word(&rest, &word);)
        add_known_word(joiner, word);
    for (int32_t id = 0; id < vocab_size(codec_vocab(codec, SOURCE)); id++)
        add_known_word(joiner, vocab_token(codec_vocab(codec, SOURCE), id));
}

void paragraph_joiner_free(ParagraphJoiner *joiner)
{
    joined_lines_free(&joiner->paragraph);
    buffer_free(&joiner->finished);
    buffer_free(&joiner->folded);
    vocab_free(joiner->known_words);
}

bool paragraph_joiner_end(ParagraphJoiner *joiner, Span *finished)
{
    if (!joiner->has_lines)
        return false;
    buffer_truncate(&joiner->finished, 0);
    buffer_append(&joiner->finished, buffer_span(&joiner->paragraph.text));
    *finished = buffer_span(&joiner->finished);
    joined_lines_clear(&joiner->paragraph);
    joiner->has_lines = false;
    return true;
}

bool paragraph_joiner_add(ParagraphJoiner *joiner, Span line, bool verbatim, Span *finished)
{
    const bool is_new = (verbatim || joiner->is_verbatim || !joined_lines_take(&joiner->paragraph, line)) &&
                        paragraph_joiner_end(joiner, finished);
    if (verbatim)
        buffer_append(&joiner->paragraph.text, line);
    else
        joined_lines_add(&joiner->paragraph, line);
    joiner->has_lines = true;
    joiner->is_verbatim = verbatim;
    return is_new;
}
