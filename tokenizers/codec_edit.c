#include "tokenizers/codec_edit.h"

#include "core/base/memory.h"

PieceList codec_pieces(const Codec *codec, Side side)
{
    const SubwordModel model = codec_rules(codec, side).subwords;
    return piece_list_read(model.kind == TOKENIZER_BPE || model.kind == TOKENIZER_ONMT ? span_of("") : model.bytes);
}

bool codec_is_past_limit(const Codec *codec, Span token)
{
    return vocab_find(codec_vocab(codec, TARGET), token) >= codec_output_limit(codec);
}

static bool is_dropped(const CodecEdit *edit, Span token)
{
    return edit->dropped && vocab_find(edit->dropped, token) != NO_ID;
}

static void add_pieces(PieceList *list, const PieceList *added)
{
    for (int32_t id = 0; added && id < vocab_size(added->texts); id++)
        piece_list_add(list, piece_list_at(added, id));
}

static void edit_pieces(const Codec *codec, const CodecEdit *edit, const PieceList *old, Side side, Buffer *model)
{
    const bool is_shared =
        subword_model_equal(codec_rules(codec, SOURCE).subwords, codec_rules(codec, TARGET).subwords);
    const int32_t count = vocab_size(old->texts);
    int32_t text_end = count;
    while (text_end > 0 && codec_is_past_limit(codec, vocab_token(old->texts, text_end - 1)))
        text_end--;
    AUTO(piece_list_free) PieceList list = piece_list_read(buffer_span(&old->settings));
    for (int32_t id = 0; id < count; id++) {
        if (!is_dropped(edit, vocab_token(old->texts, id)))
            piece_list_add(&list, piece_list_at(old, id));
        for (Side from = SOURCE; from < SIDE_COUNT && id + 1 == text_end; from++)
            add_pieces(&list, from == side || is_shared ? edit->pieces[from] : NULL);
    }
    piece_list_write(&list, model);
}

/* One more than the id of the last piece of text; without SentencePiece, the size. */
static int32_t find_text_end(const Codec *codec, const Vocab *vocab, const PieceList pieces[SIDE_COUNT])
{
    for (int32_t id = vocab_size(vocab) - 1; id >= 0; id--) {
        const Span token = vocab_token(vocab, id);
        if ((vocab_find(pieces[SOURCE].texts, token) != NO_ID || vocab_find(pieces[TARGET].texts, token) != NO_ID) &&
            !codec_is_past_limit(codec, token))
            return id + 1;
    }
    return vocab_size(vocab);
}

static void add_if_new(Vocab *vocab, const Vocab *old, const Vocab *added)
{
    for (int32_t id = 0; added && id < vocab_size(added); id++)
        if (vocab_find(old, vocab_token(added, id)) == NO_ID)
            vocab_add(vocab, vocab_token(added, id));
}

/* Takes the additions of the sides from `first` to `last`. */
static Vocab *edit_vocab(const Codec *codec, const CodecEdit *edit, const PieceList pieces[SIDE_COUNT], Side first,
                         Side last)
{
    const Vocab *old = codec_vocab(codec, first);
    const int32_t size = vocab_size(old);
    const int32_t text_end = pieces[first].pieces ? find_text_end(codec, old, pieces) : size;
    Vocab *vocab = vocab_create();
    for (int32_t id = 0; id <= size; id++) {
        for (Side side = first; side <= last && id == text_end; side++) {
            add_if_new(vocab, old, edit->pieces[side] ? edit->pieces[side]->texts : NULL);
            add_if_new(vocab, old, edit->tokens[side]);
        }
        for (Side side = first; side <= last; side++)
            if (edit->special[side].size && id == edit->special_id[side])
                vocab_add(vocab, edit->special[side]);
        if (id < size && !(pieces[first].pieces && is_dropped(edit, vocab_token(old, id))))
            vocab_add(vocab, vocab_token(old, id));
    }
    return vocab;
}

Codec *codec_edit(const Codec *codec, const CodecEdit *edit, Error *err)
{
    PieceList pieces[SIDE_COUNT] = {codec_pieces(codec, SOURCE), codec_pieces(codec, TARGET)};
    Buffer models[SIDE_COUNT] = {0};
    TextRules rules[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        rules[side] = codec_rules(codec, side);
        if (pieces[side].pieces) {
            edit_pieces(codec, edit, &pieces[side], side, &models[side]);
            rules[side].subwords.bytes = buffer_span(&models[side]);
        }
    }
    const bool is_shared = vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET));
    Vocab *source = edit_vocab(codec, edit, pieces, SOURCE, is_shared ? TARGET : SOURCE);
    Vocab *target = is_shared ? source : edit_vocab(codec, edit, pieces, TARGET, TARGET);
    Codec *edited = codec_with_vocabs(codec, source, target, rules, err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        piece_list_free(&pieces[side]);
        buffer_free(&models[side]);
    }
    return edited;
}
