#include "data/dataset/text_noise.h"

#include "data/alignment/statistics.h"
#include "data/dataset/text_edits.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/onmt/options.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"
#include "tokenizers/word_cache.h"

/* In raw text, at least one distinct word in this many has punctuation attached. In Multi30k it is one in four, and one
 * in a thousand when tokenised. */
enum { WORDS_PER_PUNCTUATED = 50 };
/* Two tokens are aligned if one becomes the other at least this often. */
static const float aligned_probability = 0.3F;

/* Letters of Greek, Cyrillic, Hebrew, Arabic, Devanagari, Thai, hiragana, Chinese and Korean; arrows; emoji. */
static const CharacterRange scripts[] = {{0x3b1, 25},     {0x430, 32},  {0x5d0, 27},   {0x627, 20},
                                         {0x915, 20},     {0xe01, 46},  {0x3041, 83},  {0x4e00, 20000},
                                         {0xac00, 11172}, {0x2190, 10}, {0x1f300, 768}};

typedef struct NoiseSide {
    const Vocab *vocab;
    bool *is_markup; /* by id */
    int32_t unknown;
    WordCache *words;
    CaseRules case_rules;
    size_t *starts; /* by token: where it begins in the decoded text, after any space */
    int32_t *ids;   /* the result */
    size_t start_capacity, id_capacity;
} NoiseSide;

struct TextNoise {
    TextNoiseConfig config;
    Span statistics;
    NoiseSide sides[SIDE_COUNT];
    Buffer texts[SIDE_COUNT], next_texts[SIDE_COUNT], span;
    CharacterRange foreign[COUNT_OF(scripts)]; /* those that both sides spell in bytes */
    int foreign_count;
};

bool text_noise_applies(const Codec *codec)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const TokenizerKind kind = codec_rules(codec, side).subwords.kind;
        if (kind != TOKENIZER_SENTENCEPIECE && kind != TOKENIZER_TAGGED)
            return false;
    }
    return true;
}

static bool is_raw_prose(TrainingStats stats)
{
    int words = 0, punctuated = 0;
    for (Span word; text_next_word(&stats.words, &word); words++) {
        const Character last = character_before(word, word.size);
        punctuated += (is_terminator(last.code) || is_clause_mark(last.code)) &&
                      is_letter(character_before(word, last.start).code);
    }
    return stats.lines != LINES_NO_PROSE && WORDS_PER_PUNCTUATED * punctuated > words;
}

/* One side is enough, since Thai has hardly any punctuation. */
bool text_noise_suits(const Codec *codec)
{
    return text_noise_applies(codec) &&
           (is_raw_prose(codec_training_stats(codec, SOURCE)) || is_raw_prose(codec_training_stats(codec, TARGET)));
}

/* Whether a token may be part of a tag, a language token, a placeholder, an address or code. */
static bool is_markup(Span token)
{
    static const char characters[] = "<>{}[]%$&@\\_|=";
    if (is_byte_piece(token))
        return strchr(characters, byte_piece_value(token)) != NULL;
    for (size_t i = 0; i < token.size; i++)
        if (strchr(characters, token.data[i]) || span_starts_with(span_after(token, i), PLACEHOLDER_OPEN))
            return true;
    return false;
}

static bool only_bytes_spell(const Vocab *vocab, CharacterRange range)
{
    AUTO(buffer_free) Buffer character = {0};
    for (int32_t code = range.first; code < range.first + range.count; code++) {
        buffer_truncate(&character, 0);
        text_append_character(&character, code);
        if (vocab_find(vocab, buffer_span(&character)) != NO_ID)
            return false;
    }
    return vocab_find(vocab, span_of("<0xE2>")) != NO_ID;
}

TextNoise *text_noise_create(const TextNoiseConfig *config, const Codec *codec)
{
    if (!text_noise_is_set(config) || !text_noise_applies(codec))
        return NULL;
    TextNoise *noise = mem_alloc(1, sizeof *noise);
    *noise = (TextNoise){*config, codec_statistics(codec)};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Vocab *vocab = codec_vocab(codec, side);
        NoiseSide *own = &noise->sides[side];
        *own = (NoiseSide){vocab, mem_alloc(vocab_size(vocab), sizeof *own->is_markup),
                           codec_special_ids(codec, side).unknown, word_cache_create(codec, side),
                           case_rules_of(codec, side)};
        for (int32_t id = 0; id < vocab_size(vocab); id++)
            own->is_markup[id] = is_markup(vocab_token(vocab, id));
    }
    for (const CharacterRange *range = scripts; range < scripts + COUNT_OF(scripts); range++)
        if (only_bytes_spell(noise->sides[SOURCE].vocab, *range) &&
            only_bytes_spell(noise->sides[TARGET].vocab, *range))
            noise->foreign[noise->foreign_count++] = *range;
    return noise;
}

void text_noise_free(TextNoise *noise)
{
    if (!noise)
        return;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        NoiseSide *own = &noise->sides[side];
        free(own->is_markup);
        word_cache_free(own->words);
        free(own->starts);
        free(own->ids);
        buffer_free(&noise->texts[side]);
        buffer_free(&noise->next_texts[side]);
    }
    buffer_free(&noise->span);
    free(noise);
}

static bool begins_word(const NoiseSide *own, int32_t id)
{
    return span_starts_with(vocab_token(own->vocab, id), WORD_MARK);
}

/* Extends the prefix to the end of its word, and over the words with markup that follow it, such as a language tag. */
static void extend_prefix(const NoiseSide *own, AugmentedSentence *sentence)
{
    for (int end = sentence->prefix; end < sentence->length; sentence->prefix = end) {
        bool is_fixed = !begins_word(own, sentence->ids[end]);
        do
            is_fixed |= own->is_markup[sentence->ids[end++]];
        while (end < sentence->length && !begins_word(own, sentence->ids[end]));
        if (!is_fixed)
            break;
    }
}

/* Replaces `text` with what follows the prefix. Fails if that is empty, has markup, or was cut inside a character. */
static bool decode(NoiseSide *own, AugmentedSentence *sentence, Buffer *text)
{
    extend_prefix(own, sentence);
    RESERVE(own->starts, own->start_capacity, (size_t)sentence->length);
    buffer_truncate(text, 0);
    for (int i = sentence->prefix; i < sentence->length; i++) {
        if (own->is_markup[sentence->ids[i]])
            return false;
        Span token = vocab_token(own->vocab, sentence->ids[i]);
        if (span_drop_prefix(&token, WORD_MARK) && text->size && text->data[text->size - 1] != ' ')
            buffer_append_byte(text, ' ');
        own->starts[i] = text->size;
        if (is_byte_piece(token))
            buffer_append_byte(text, byte_piece_value(token));
        else
            buffer_append(text, token);
    }
    return text->size && text->data[text->size - 1] != ' ' && text_valid_prefix(buffer_span(text)) == text->size;
}

static bool decode_pair(TextNoise *noise, AugmentedSentence pair[SIDE_COUNT], Buffer texts[SIDE_COUNT])
{
    return decode(&noise->sides[SOURCE], &pair[SOURCE], &texts[SOURCE]) &&
           decode(&noise->sides[TARGET], &pair[TARGET], &texts[TARGET]);
}

/* Replaces what follows the prefix. Fails if the sentence would be too long, or have an unknown token. */
static bool encode(NoiseSide *own, Span text, int longest, AugmentedSentence *sentence)
{
    int32_t *ids = RESERVE(own->ids, own->id_capacity, (size_t)longest);
    int length = sentence->prefix;
    memcpy(ids, sentence->ids, length * sizeof *ids);
    for (Span word; text_next_word(&text, &word);) {
        int count;
        const int32_t *pieces = word_cache_encode(own->words, word, &count);
        for (int i = 0; i < count; i++) {
            if (length == longest || pieces[i] == own->unknown)
                return false;
            ids[length++] = pieces[i];
        }
    }
    *sentence = (AugmentedSentence){ids, length, sentence->prefix};
    return length > sentence->prefix;
}

/* The place of a token that occurs exactly once after the prefix and begins a word, or -1. */
static int find_only(const NoiseSide *own, AugmentedSentence sentence, int32_t id)
{
    int found = -1, count = 0;
    for (int i = sentence.prefix; i < sentence.length; i++) {
        found = sentence.ids[i] == id ? i : found;
        count += sentence.ids[i] == id;
    }
    return count == 1 && begins_word(own, id) ? found : -1;
}

/* Looks for two aligned tokens, from a random one on. Without any, the places are the starts of the sentences. */
static bool find_aligned(const TextNoise *noise, const AugmentedSentence pair[SIDE_COUNT], Random *random,
                         int places[SIDE_COUNT])
{
    const AugmentedSentence source = pair[SOURCE];
    const int count = source.length - source.prefix, first = (int)random_below(random, count);
    for (int i = 0; i < count; i++) {
        const int32_t id = source.ids[source.prefix + (first + i) % count];
        TokenTranslation best;
        if (!statistics_translation(noise->statistics, id, 0, &best) || best.probability < aligned_probability)
            continue;
        places[SOURCE] = find_only(&noise->sides[SOURCE], source, id);
        places[TARGET] = find_only(&noise->sides[TARGET], pair[TARGET], best.target);
        if (places[SOURCE] >= 0 && places[TARGET] >= 0)
            return true;
    }
    places[SOURCE] = source.prefix;
    places[TARGET] = pair[TARGET].prefix;
    return false;
}

/* The span goes before two aligned words, as a number does, or in their place, as a mask or a placeholder does. */
static void add_copied_span(TextNoise *noise, const AugmentedSentence pair[SIDE_COUNT], Random *random)
{
    int places[SIDE_COUNT];
    bool replaces = find_aligned(noise, pair, random, places) && random_below(random, 2);
    ByteRange words[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Span text = buffer_span(&noise->texts[side]);
        const size_t *starts = noise->sides[side].starts + places[side];
        const Span token = vocab_token(noise->sides[side].vocab, pair[side].ids[places[side]]);
        words[side] = (ByteRange){*starts, *starts + token.size - strlen(WORD_MARK)};
        replaces &= words[side].end > words[side].start && !is_alphanumeric(character_at(text, words[side].end).code);
    }
    buffer_truncate(&noise->span, 0);
    draw_copied_span(noise->foreign, noise->foreign_count, random, &noise->span);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        edit_put_span(&noise->texts[side], replaces ? words[side] : (ByteRange){words[side].start, words[side].start},
                      buffer_span(&noise->span));
}

/* Pairs with different prefixes may be in different languages. */
static void join_next(TextNoise *noise, const AugmentedSentence pair[SIDE_COUNT], const AugmentedSentence *given)
{
    AugmentedSentence next[] = {given[SOURCE], given[TARGET]};
    bool fits = decode_pair(noise, next, noise->next_texts);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        fits = fits && next[side].prefix == pair[side].prefix &&
               memcmp(next[side].ids, pair[side].ids, pair[side].prefix * sizeof *pair[side].ids) == 0;
    if (fits)
        edit_join(noise->texts, noise->next_texts);
}

bool text_noise_apply(TextNoise *noise, const TextNoiseInput *input, uint64_t key, AugmentedSentence result[SIDE_COUNT])
{
    const TextNoiseConfig *ratios = &noise->config;
    Random random = {key};
    const bool copies = random_unit(&random) < ratios->copy, joins = random_unit(&random) < ratios->join;
    const bool drops = random_unit(&random) < ratios->drop_stop, mistypes = random_unit(&random) < ratios->typo;
    /* A change of case would spoil a placeholder. */
    const bool upper = random_unit(&random) < ratios->uppercase && !copies;
    const bool title = random_unit(&random) < ratios->titlecase && !copies;
    memcpy(result, input->pair, sizeof input->pair);
    Buffer *texts = noise->texts, *read = &texts[input->read], *written = &texts[!input->read];
    if (!(copies || joins || drops || mistypes || upper || title) || !decode_pair(noise, result, texts))
        return false;
    if (copies)
        add_copied_span(noise, result, &random);
    if (joins)
        join_next(noise, result, input->next);
    if (drops)
        edit_drop_stops(texts);
    if (mistypes)
        edit_add_typos(read, buffer_span(written), &random);
    /* The translation keeps its own case: few languages but English have title case, and capitals are far easier to
     * learn to read than to write. Protection writes them. */
    if (title)
        edit_to_title_case(read, noise->sides[input->read].case_rules);
    if (upper)
        edit_to_capitals(read, noise->sides[input->read].case_rules);
    return encode(&noise->sides[SOURCE], buffer_span(&texts[SOURCE]), input->longest[SOURCE], &result[SOURCE]) &&
           encode(&noise->sides[TARGET], buffer_span(&texts[TARGET]), input->longest[TARGET], &result[TARGET]);
}
