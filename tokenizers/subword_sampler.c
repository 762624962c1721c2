#include "tokenizers/subword_sampler.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/piece_sampling.h"
#include "tokenizers/text.h"

struct SubwordSampler {
    const Tokenizer *tokenizer;
    const Vocab *vocab;
    PieceList pieces;
    SubwordSampling sampling;
    Buffer word, drawn;
};

bool subword_sampling_applies(const Tokenizer *tokenizer, int nbest, double alpha)
{
    const TokenizerKind kind = tokenizer_subword_model(tokenizer).kind;
    return kind == TOKENIZER_BPE ? alpha > 0 : kind != TOKENIZER_WORDS && (nbest < 0 || nbest > 1);
}

SubwordSampler *subword_sampler_create(const Codec *codec, Side side, int nbest, double alpha)
{
    const Tokenizer *tokenizer = codec_tokenizer(codec, side);
    if (!subword_sampling_applies(tokenizer, nbest, alpha))
        return NULL;
    const SubwordModel model = tokenizer_subword_model(tokenizer);
    SubwordSampler *sampler = mem_alloc(1, sizeof *sampler);
    *sampler = (SubwordSampler){tokenizer, codec_vocab(codec, side),
                                piece_list_read(model.kind == TOKENIZER_BPE ? span_of("") : model.bytes)};
    sampler->sampling = (SubwordSampling){nbest, alpha, &sampler->pieces,
                                          tokenizer_writes_sentencepiece(tokenizer) ? sampler->vocab : NULL};
    return sampler;
}

void subword_sampler_free(SubwordSampler *sampler)
{
    if (!sampler)
        return;
    piece_list_free(&sampler->pieces);
    buffer_free(&sampler->word);
    buffer_free(&sampler->drawn);
    free(sampler);
}

/* Joins a word's pieces and cuts it again, into `drawn`. It fails for part of a word, and where a piece is unknown. */
static bool draw_word(SubwordSampler *sampler, Span pieces)
{
    buffer_truncate(&sampler->word, 0);
    buffer_truncate(&sampler->drawn, 0);
    tokenizer_join_text(sampler->tokenizer, pieces, &sampler->word);
    const Span word = text_strip(buffer_span(&sampler->word));
    if (text_count_words(word) != 1)
        return false;
    tokenizer_split(sampler->tokenizer, word, &sampler->drawn);
    if (!span_equal(text_strip(buffer_span(&sampler->drawn)), pieces))
        return false;
    buffer_truncate(&sampler->drawn, 0);
    tokenizer_sample(sampler->tokenizer, word, &sampler->sampling, &sampler->drawn);
    for (Span rest = buffer_span(&sampler->drawn), piece; tokenizer_next_piece(&rest, &piece);)
        if (vocab_find(sampler->vocab, piece) == NO_ID)
            return false;
    return true;
}

void subword_sampler_draw(SubwordSampler *sampler, Span pieces, Random *random, Buffer *result)
{
    sampler->sampling.random = random;
    if (tokenizer_writes_sentencepiece(sampler->tokenizer)) {
        pieces_resample(&sampler->sampling, pieces, result);
        return;
    }
    for (Span word; tokenizer_next_word(sampler->tokenizer, &pieces, &word);)
        tokenizer_split_text(NULL, draw_word(sampler, word) ? buffer_span(&sampler->drawn) : word, result);
}
