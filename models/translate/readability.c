#include "models/translate/readability.h"

#include "core/base/span.h"
#include "tokenizers/bpe.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

/* The fewest unreadable characters for which an input is refused. */
static const int fewest_to_refuse[] = {
    [INPUT_WORDS] = 250, [INPUT_RAW] = 20, [INPUT_SENTENCEPIECE] = 1, [INPUT_BPE] = 20};
/* In characters. Unknown words are normal for a word model, so it takes a sentence no longer than a name as readable,
 * and only a long one as certainly unreadable. */
enum { LONGEST_NAME = 20, LONG_SENTENCE = 60 };

static bool is_marked(Span token, InputKind kind)
{
    return kind == INPUT_BPE ? span_drop_suffix(&token, BPE_JOINER) : span_drop_prefix(&token, WORD_MARK);
}

InputKind input_kind_of(const Codec *codec)
{
    if (codec_rules(codec, SOURCE).subwords.kind != TOKENIZER_WORDS)
        return INPUT_RAW;
    const Vocab *vocab = codec_vocab(codec, SOURCE);
    for (InputKind kind = INPUT_SENTENCEPIECE; kind <= INPUT_BPE; kind++) {
        int marked = 0;
        for (int32_t id = 0; id < vocab_size(vocab); id++)
            marked += is_marked(vocab_token(vocab, id), kind);
        if (marked > vocab_size(vocab) / 10)
            return kind;
    }
    return INPUT_WORDS;
}

static int count_letters(Span text)
{
    int count = 0;
    for (Character next = character_at(text, 0); next.start < text.size; next = character_at(text, next.end))
        count += is_letter(next.code);
    return count;
}

static bool is_known(const EncodedLine *line, int index, int32_t unknown)
{
    return line->ids[index] != unknown && !is_byte_piece(line->tokens[index]);
}

/* A capital and ASCII letters, as in "Muñoz". */
static bool is_latin_name(Span word)
{
    bool has_capital = false, has_ascii = false;
    for (Character next = character_at(word, 0); next.start < word.size; next = character_at(word, next.end)) {
        has_capital |= is_capital(next.code);
        has_ascii |= is_letter(next.code) && next.code <= 'z';
    }
    return has_capital && has_ascii;
}

/* Whether a word's unknown letters suggest another language. Names have rare letters in any language, and where a
 * script has no spaces, a "word" is a whole clause. */
static bool is_damaged(Span word, int letters, int unknown_letters)
{
    return unknown_letters > 0 && letters <= LONGEST_NAME * unknown_letters && !is_latin_name(word) &&
           !is_unspaced(character_at(word, 0).code);
}

/* Of the words that have letters. A word is unknown if most of its letters are, and may be damaged by one. */
typedef struct UnknownWords {
    int all, unknown, damaged;
} UnknownWords;

static UnknownWords count_words(const EncodedLine *line, int32_t unknown)
{
    UnknownWords counts = {0};
    for (int at = line->prefix_count; at < line->count;) {
        const int word = line->word_of[at], letters = count_letters(line->words[word]);
        int known_letters = 0;
        bool has_unknown = false;
        for (; at < line->count && line->word_of[at] == word; at++) {
            if (is_known(line, at, unknown))
                known_letters += count_letters(line->tokens[at]);
            else
                has_unknown = true;
        }
        counts.all += letters > 0;
        counts.unknown += has_unknown && 2 * known_letters < letters;
        counts.damaged += has_unknown && is_damaged(line->words[word], letters, letters - known_letters);
    }
    return counts;
}

bool readability_add(Readability *sum, const EncodedLine *sentence, const Codec *codec, InputKind kind)
{
    const int32_t unknown = codec_special_ids(codec, SOURCE).unknown;
    int size = 0;
    for (const Span *word = sentence->words; word < sentence->words + sentence->word_count; word++)
        for (size_t i = 0; i < word->size; i++)
            size += !text_is_continuation(word->data[i]);
    sum->total += size;
    if (kind == INPUT_WORDS && size <= LONGEST_NAME)
        return false;

    bool all_known = true, lacks_marks = kind == INPUT_SENTENCEPIECE || kind == INPUT_BPE;
    for (int at = sentence->prefix_count; at < sentence->count; at++) {
        all_known &= is_known(sentence, at, unknown);
        lacks_marks = lacks_marks && !is_marked(sentence->tokens[at], kind);
    }
    /* SentencePiece marks every word, but BPE leaves a common word as it is. */
    const bool is_raw = lacks_marks && kind == INPUT_SENTENCEPIECE;
    if (all_known && !is_raw)
        return false;
    const UnknownWords words = count_words(sentence, unknown);
    /* A subword model may know the commonest letters of a script that it cannot read, as T5 does of Cyrillic. */
    const bool is_garbled = kind == INPUT_RAW && words.damaged > 1 && 2 * words.damaged > words.all;
    const bool is_foreign = words.all > 0 && (is_raw || is_garbled || 4 * words.unknown >= 3 * words.all);
    if (is_foreign || (lacks_marks && words.unknown > 0))
        sum->unreadable += size;
    if (kind == INPUT_WORDS || kind == INPUT_BPE) /* a small vocabulary lacks much of its own language too */
        return is_foreign && size >= (kind == INPUT_WORDS ? LONG_SENTENCE : fewest_to_refuse[kind]) &&
               10 * words.unknown >= 9 * words.all;
    return is_garbled || (is_foreign && (size >= fewest_to_refuse[kind] || words.unknown == words.all));
}

#define GO_ON "or go on with -on_unreadable copy or translate"

bool readability_check(Readability input, InputKind kind, Error *err)
{
    if (input.unreadable < fewest_to_refuse[kind] || 2 * input.unreadable <= input.total)
        return true;
    const int percent = (int)(100 * input.unreadable / input.total);
    if (kind == INPUT_SENTENCEPIECE || kind == INPUT_BPE)
        return fail(err,
                    "the model cannot read %d%% of the text, since it was trained on subword pieces; use `ferry "
                    "translate -transforms %s -src_subword_model FILE -tgt_subword_model FILE`, " GO_ON,
                    percent, kind == INPUT_BPE ? "bpe" : "sentencepiece");
    return fail(err, "the model cannot read %d%% of the text, whose %s; check the model's source language%s, " GO_ON,
                percent, kind == INPUT_RAW ? "letters it does not know" : "words it does not know",
                kind == INPUT_RAW ? "" : " and tokenisation");
}
