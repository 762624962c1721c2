#include "tokenizers/tokenizer.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/bpe.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

struct Tokenizer {
    TokenizerKind kind;
    Buffer model;
    SentencePiece *sentencepiece; /* one of these two */
    Bpe *bpe;
};

bool tokenizer_create(SubwordModel model, Tokenizer **tokenizer, Error *err)
{
    *tokenizer = NULL;
    if (model.kind == TOKENIZER_WORDS)
        return true;
    Tokenizer made = {model.kind};
    if (model.kind == TOKENIZER_BPE)
        made.bpe = bpe_load(model.bytes, err);
    else
        made.sentencepiece = sentencepiece_load(model.bytes, err);
    if (!made.bpe && !made.sentencepiece)
        return false;
    buffer_append(&made.model, model.bytes);
    *tokenizer = mem_alloc(1, sizeof made);
    **tokenizer = made;
    return true;
}

void tokenizer_free(Tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    buffer_free(&tokenizer->model);
    sentencepiece_free(tokenizer->sentencepiece);
    bpe_free(tokenizer->bpe);
    free(tokenizer);
}

SubwordModel tokenizer_model(const Tokenizer *tokenizer)
{
    if (!tokenizer)
        return (SubwordModel){0};
    return (SubwordModel){tokenizer->kind, buffer_span(&tokenizer->model)};
}

static void append_whole(Buffer *text, Span word)
{
    buffer_append(text, word);
    buffer_append_byte(text, ' ');
}

size_t language_tag_size(Span word)
{
    if (word.size < strlen(">>x<<") || memcmp(word.data, ">>", 2) != 0)
        return 0;
    const char *end = memmem(word.data + 3, word.size - 3, "<<", 2);
    return end ? (size_t)(end - word.data) + 2 : 0;
}

void tokenizer_split(const Tokenizer *tokenizer, Span word, Buffer *pieces)
{
    const size_t tag = tokenizer && tokenizer->kind == TOKENIZER_TAGGED ? language_tag_size(word) : 0;
    if (tag) {
        append_whole(pieces, (Span){word.data, tag});
        word = (Span){word.data + tag, word.size - tag};
    }
    /* A literal <unk> is the unknown word, not five characters. */
    if (!tokenizer || span_equal(word, span_of("<unk>")))
        append_whole(pieces, word);
    else if (tokenizer->bpe)
        bpe_split(tokenizer->bpe, word, pieces);
    else
        sentencepiece_split(tokenizer->sentencepiece, word, pieces);
}

void tokenizer_split_text(const Tokenizer *tokenizer, Span text, Buffer *pieces)
{
    for (Span word; text_next_word(&text, &word);)
        tokenizer_split(tokenizer, word, pieces);
}

bool tokenizer_lacks(const Tokenizer *tokenizer, Span piece)
{
    return tokenizer && tokenizer->sentencepiece && sentencepiece_lacks(tokenizer->sentencepiece, piece);
}

bool tokenizer_next_piece(Span *pieces, Span *piece)
{
    while (pieces->size) {
        const char *space = memchr(pieces->data, ' ', pieces->size);
        *piece = (Span){pieces->data, space ? (size_t)(space - pieces->data) : pieces->size};
        size_t used = piece->size + (space != NULL);
        *pieces = (Span){pieces->data + used, pieces->size - used};
        if (piece->size)
            return true;
    }
    return false;
}

void tokenizer_join(const Tokenizer *tokenizer, const Span *pieces, int count, Buffer *text)
{
    if (!tokenizer) {
        for (int i = 0; i < count; i++)
            append_whole(text, pieces[i]);
        return;
    }
    AUTO(buffer_free) Buffer joined = {0};
    if (tokenizer->bpe)
        bpe_join(pieces, count, &joined);
    else
        sentencepiece_join(tokenizer->sentencepiece, pieces, count, &joined);
    /* A model can emit a bare word mark, or the byte of a line feed. */
    tokenizer_split_text(NULL, buffer_span(&joined), text);
}

void tokenizer_join_text(const Tokenizer *tokenizer, Span pieces, Buffer *text)
{
    AUTO_FREE Span *list = mem_alloc(text_count_words(pieces) + 1, sizeof *list);
    int count = 0;
    while (text_next_word(&pieces, &list[count]))
        count++;
    tokenizer_join(tokenizer, list, count, text);
}

bool tokenizer_marks(const Tokenizer *tokenizer, Span token)
{
    if (!tokenizer)
        return false;
    return tokenizer->bpe ? span_drop_suffix(&token, BPE_JOINER) && token.size : span_drop_prefix(&token, WORD_MARK);
}

bool tokenizer_next_word(const Tokenizer *tokenizer, Span *text, Span *pieces)
{
    if (!text_next_word(text, pieces))
        return false;
    for (Span rest = *text, last = *pieces, next; tokenizer && text_next_word(&rest, &next); last = next) {
        if (tokenizer->bpe ? !tokenizer_marks(tokenizer, last) : tokenizer_marks(tokenizer, next))
            break;
        pieces->size = next.data + next.size - pieces->data;
        *text = rest;
    }
    return true;
}
