#include "tokenizers/tokenizer.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/bpe.h"
#include "tokenizers/onmt/join.h"
#include "tokenizers/onmt/split.h"
#include "tokenizers/piece_sampling.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"
#include "tokenizers/vocab.h"

#include <stdatomic.h>

struct Tokenizer {
    atomic_int references;
    TokenizerKind kind;
    Buffer model;
    SubwordModel subwords;        /* within `model` */
    SentencePiece *sentencepiece; /* at most one of these two */
    Bpe *bpe;
    OnmtOptions onmt;
};

static bool is_onmt(const Tokenizer *tokenizer)
{
    return tokenizer && tokenizer->kind == TOKENIZER_ONMT;
}

static bool load(Tokenizer *made, Error *err)
{
    static const TokenizerKind kinds[] = {[ONMT_NO_SUBWORDS] = TOKENIZER_WORDS,
                                          [ONMT_SENTENCEPIECE] = TOKENIZER_SENTENCEPIECE,
                                          [ONMT_BPE] = TOKENIZER_BPE};
    SubwordModel *subwords = &made->subwords;
    *subwords = tokenizer_model(made);
    if (is_onmt(made)) {
        if (!onmt_options_load(&made->onmt, &subwords->bytes, err))
            return false;
        subwords->kind = kinds[made->onmt.subwords];
    }
    if (subwords->kind == TOKENIZER_BPE)
        made->bpe = bpe_load(subwords->bytes, err);
    else if (subwords->kind != TOKENIZER_WORDS)
        made->sentencepiece = sentencepiece_load(subwords->bytes, err);
    return made->bpe || made->sentencepiece || subwords->kind == TOKENIZER_WORDS;
}

bool tokenizer_create(SubwordModel model, Tokenizer **tokenizer, Error *err)
{
    *tokenizer = NULL;
    if (model.kind == TOKENIZER_WORDS)
        return true;
    Tokenizer *made = mem_alloc(1, sizeof *made);
    made->references = 1;
    made->kind = model.kind;
    buffer_append(&made->model, model.bytes);
    if (!load(made, err)) {
        tokenizer_free(made);
        return false;
    }
    *tokenizer = made;
    return true;
}

Tokenizer *tokenizer_share(Tokenizer *tokenizer)
{
    if (tokenizer)
        tokenizer->references++;
    return tokenizer;
}

void tokenizer_free(Tokenizer *tokenizer)
{
    if (!tokenizer || --tokenizer->references > 0)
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

SubwordModel tokenizer_subword_model(const Tokenizer *tokenizer)
{
    return tokenizer ? tokenizer->subwords : (SubwordModel){0};
}

bool tokenizer_writes_sentencepiece(const Tokenizer *tokenizer)
{
    if (!tokenizer || !tokenizer->sentencepiece)
        return false;
    const OnmtOptions *onmt = &tokenizer->onmt;
    return !is_onmt(tokenizer) ||
           (onmt->mode == ONMT_NONE && onmt->flags[ONMT_SPACER_ANNOTATE] && !onmt->flags[ONMT_SPACER_NEW]);
}

bool tokenizer_marks_case(const Tokenizer *tokenizer)
{
    return is_onmt(tokenizer) && tokenizer->onmt.flags[ONMT_CASE_MARKUP];
}

static void append_whole(Buffer *text, Span word)
{
    buffer_append(text, word);
    buffer_append_byte(text, ' ');
}

typedef struct Splitting {
    const Tokenizer *tokenizer;
    const SubwordSampling *sampling; /* optional */
} Splitting;

static void split_subwords(const void *context, Span text, Buffer *pieces)
{
    const Tokenizer *tokenizer = ((const Splitting *)context)->tokenizer;
    const SubwordSampling *sampling = ((const Splitting *)context)->sampling;
    if (tokenizer->bpe) {
        const BpeOptions options = {is_onmt(tokenizer), sampling ? sampling->alpha : 0,
                                    sampling ? sampling->random : NULL};
        bpe_split(tokenizer->bpe, text, options, pieces);
        return;
    }
    AUTO(buffer_free) Buffer plain = {0};
    sentencepiece_split(tokenizer->sentencepiece, text, sampling ? &plain : pieces);
    if (sampling)
        pieces_resample(sampling, buffer_span(&plain), pieces);
}

void tokenizer_sample(const Tokenizer *tokenizer, Span word, const SubwordSampling *sampling, Buffer *pieces)
{
    const size_t tag = tokenizer && tokenizer->kind == TOKENIZER_TAGGED ? language_tag_size(word) : 0;
    if (tag) {
        append_whole(pieces, (Span){word.data, tag});
        word = (Span){word.data + tag, word.size - tag};
    }
    /* A literal <unk> is the unknown word, not five characters. */
    if (!tokenizer || span_equal(word, span_of("<unk>")))
        append_whole(pieces, word);
    else if (is_onmt(tokenizer))
        onmt_split(&tokenizer->onmt, word, split_subwords, &(Splitting){tokenizer, sampling}, pieces);
    else
        split_subwords(&(Splitting){tokenizer, sampling}, word, pieces);
}

void tokenizer_split(const Tokenizer *tokenizer, Span word, Buffer *pieces)
{
    tokenizer_sample(tokenizer, word, NULL, pieces);
}

bool tokenizer_marks_line_start(const Tokenizer *tokenizer)
{
    return is_onmt(tokenizer) && tokenizer->onmt.flags[ONMT_SPACER_ANNOTATE];
}

void tokenizer_begin_line(const Tokenizer *tokenizer, Buffer *pieces, size_t start)
{
    if (is_onmt(tokenizer))
        onmt_begin_line(&tokenizer->onmt, pieces, start);
}

void tokenizer_split_text(const Tokenizer *tokenizer, Span text, Buffer *pieces)
{
    for (Span word; text_next_word(&text, &word);)
        tokenizer_split(tokenizer, word, pieces);
}

bool tokenizer_lacks(const Tokenizer *tokenizer, Span piece)
{
    return tokenizer_writes_sentencepiece(tokenizer) && sentencepiece_lacks(tokenizer->sentencepiece, piece);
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
    if (is_onmt(tokenizer))
        onmt_join(&tokenizer->onmt, pieces, count, &joined);
    else if (tokenizer->bpe)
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
    if (is_onmt(tokenizer))
        return onmt_marks(&tokenizer->onmt, token);
    return tokenizer->bpe ? span_drop_suffix(&token, BPE_JOINER) && token.size : span_drop_prefix(&token, WORD_MARK);
}

bool tokenizer_separates(const Tokenizer *tokenizer, Span before, Span after)
{
    if (is_onmt(tokenizer))
        return onmt_separates(&tokenizer->onmt, before, after);
    return !tokenizer || (tokenizer->bpe ? !tokenizer_marks(tokenizer, before) : tokenizer_marks(tokenizer, after));
}

bool tokenizer_opens_word(const Tokenizer *tokenizer, Span token)
{
    return is_onmt(tokenizer) && onmt_opens_word(&tokenizer->onmt, token);
}

bool tokenizer_next_word(const Tokenizer *tokenizer, Span *text, Span *pieces)
{
    if (is_onmt(tokenizer))
        return onmt_next_word(&tokenizer->onmt, text, pieces);
    if (!text_next_word(text, pieces))
        return false;
    for (Span rest = *text, last = *pieces, next; tokenizer && text_next_word(&rest, &next); last = next) {
        if (tokenizer_separates(tokenizer, last, next))
            break;
        pieces->size = next.data + next.size - pieces->data;
        *text = rest;
    }
    return true;
}
