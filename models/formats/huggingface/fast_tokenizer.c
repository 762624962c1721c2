#include "models/formats/huggingface/fast_tokenizer.h"

#include "core/base/memory.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/piece_list.h"
#include "tokenizers/sentencepiece.h"

#define NOT_SENTENCEPIECE "was not made from a SentencePiece model, or is damaged"

enum { SHIFTED_SPECIALS = 4 };

typedef struct Token {
    const char *text;
    float score;
    bool is_added;
} Token;

static void append_base64_decoded(Buffer *bytes, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    for (int held = 0; *text && strchr(digits, *text); text++) {
        bits = bits << 6 | (uint32_t)(strchr(digits, *text) - digits);
        held += 6;
        if (held >= 8) {
            held -= 8;
            buffer_append_byte(bytes, (char)(bits >> held));
        }
    }
}

/* The character map is the normaliser, or one of a sequence of them. */
static void read_character_map(const json_t *normalizer, Buffer *bytes)
{
    static const char key[] = "precompiled_charsmap";
    const json_t *sequence = json_object_get(normalizer, "normalizers");
    const char *map = json_string_value(json_object_get(normalizer, key));
    for (size_t i = 0; !map && i < json_array_size(sequence); i++)
        map = json_string_value(json_object_get(json_array_get(sequence, i), key));
    append_base64_decoded(bytes, map ? map : "");
}

/* A unigram vocabulary is a list of pieces with scores. BPE's is an object of ids, which are in the order of merging.
 * Returns the number of pieces without the added tokens at the end, or 0 if they are not a SentencePiece model's. */
static size_t list_tokens(const json_t *fast, json_t *vocab, Token *tokens, size_t count)
{
    size_t index;
    const char *text;
    json_t *entry;
    json_array_foreach(vocab, index, entry) tokens[index] =
        (Token){json_string_value(json_array_get(entry, 0)), (float)json_number_value(json_array_get(entry, 1))};
    json_object_foreach(vocab, text, entry)
    {
        index = json_integer_value(entry);
        if (index < count)
            tokens[index] = (Token){text, -(float)index};
    }
    json_array_foreach(json_object_get(fast, "added_tokens"), index, entry)
    {
        const size_t id = json_integer_value(json_object_get(entry, "id"));
        if (id < count)
            tokens[id].is_added = true;
    }
    while (count && tokens[count - 1].is_added)
        count--;
    bool has_word_mark = false;
    for (index = 0; index < count; index++) {
        if (!tokens[index].text)
            return 0;
        has_word_mark |= strcmp(tokens[index].text, WORD_MARK) == 0;
    }
    return has_word_mark ? count : 0;
}

static int piece_type(const char *text, bool byte_fallback)
{
    if (strcmp(text, "<unk>") == 0)
        return PIECE_UNKNOWN;
    if (strcmp(text, "<s>") == 0 || strcmp(text, "</s>") == 0 || strcmp(text, "<pad>") == 0)
        return PIECE_CONTROL;
    return byte_fallback && is_byte_piece(span_of(text)) ? PIECE_BYTE : PIECE_NORMAL;
}

bool fast_tokenizer_convert(const json_t *fast, PieceOrder order, Buffer *model, Error *err)
{
    const json_t *settings = json_object_get(fast, "model");
    json_t *vocab = json_object_get(settings, "vocab");
    size_t count = json_array_size(vocab) + json_object_size(vocab), first = 0;
    AUTO_FREE Token *tokens = mem_alloc(count + 1, sizeof *tokens);
    count = list_tokens(fast, vocab, tokens, count);
    if (count <= SHIFTED_SPECIALS)
        return fail(err, NOT_SENTENCEPIECE);
    if (order == PIECES_SHIFTED) {
        first = 1;
        memcpy(tokens + first, (Token[]){{"<unk>"}, {"<s>"}, {"</s>"}}, (SHIFTED_SPECIALS - first) * sizeof *tokens);
    }
    const bool byte_fallback = json_is_true(json_object_get(settings, "byte_fallback"));
    AUTO(piece_list_free) PieceList list = piece_list_read(span_of(""));
    for (const Token *token = tokens + first; token < tokens + count; token++)
        piece_list_add(&list, (Piece){span_of(token->text), token->score, piece_type(token->text, byte_fallback)});
    if ((size_t)vocab_size(list.texts) != count - first) /* a repeated piece would shift the later ids */
        return fail(err, NOT_SENTENCEPIECE);
    AUTO(buffer_free) Buffer character_map = {0};
    read_character_map(json_object_get(fast, "normalizer"), &character_map);
    piece_list_make_settings(&list, json_is_object(vocab), buffer_span(&character_map));
    piece_list_write(&list, model);
    return true;
}
