#include "data/dataset/augment.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/onmt/options.h"
#include "tokenizers/subword_sampler.h"

#include <math.h>

/* Sampling leaves a sentence as it is rather than make it longer than this, which every model has positions for. */
enum { MAX_SAMPLED_TOKENS = 500 };

typedef struct Ids {
    int32_t *items;
    int count;
    size_t capacity;
} Ids;

typedef struct AugmenterSide {
    Side side;
    const Vocab *vocab;
    bool *fixed;      /* by id: the token is never touched */
    Ids replacements; /* for switchout: the ids that are not fixed, and that a translation may hold */
    Ids prompts;      /* those of several tokens, each followed by NO_ID */
    SubwordSampler *sampler;
    Ids sentence;
} AugmenterSide;

struct Augmenter {
    AugmentConfig config;
    const Codec *codec;
    int32_t mask;
    AugmenterSide sides[SIDE_COUNT];
    Buffer pieces, drawn;
};

static void push(Ids *ids, int32_t id)
{
    RESERVE(ids->items, ids->capacity, (size_t)ids->count + 1)[ids->count] = id;
    ids->count++;
}

static void push_pieces(Ids *ids, const Codec *codec, Side side, Span pieces)
{
    for (Span piece; tokenizer_next_piece(&pieces, &piece);)
        push(ids, codec_token_id(codec, side, piece));
}

/* Such as <unk>, <2de>, >>deu<<, __de__, a byte, a placeholder or case markup. */
static bool is_tag(Span token)
{
    if (memmem(token.data, token.size, PLACEHOLDER_OPEN, strlen(PLACEHOLDER_OPEN)))
        return true;
    span_drop_prefix(&token, WORD_MARK);
    return language_tag_size(token) || (token.size > 2 && span_starts_with(token, "<") && span_ends_with(token, ">")) ||
           (token.size > 4 && span_starts_with(token, "__") && span_ends_with(token, "__"));
}

static void find_prompts(Augmenter *augmenter, AugmenterSide *own)
{
    const Prompts *prompts = codec_prompts(augmenter->codec, own->side);
    for (int i = 0; i < prompts->count; i++) {
        const Span text = span_of(prompts->items[i].text);
        const int32_t id = vocab_find(own->vocab, text);
        if (id != NO_ID) {
            own->fixed[id] = true;
            continue;
        }
        buffer_truncate(&augmenter->pieces, 0);
        tokenizer_split_text(codec_tokenizer(augmenter->codec, own->side), text, &augmenter->pieces);
        push_pieces(&own->prompts, augmenter->codec, own->side, buffer_span(&augmenter->pieces));
        push(&own->prompts, NO_ID);
    }
}

static void open_side(Augmenter *augmenter, Side side)
{
    const Codec *codec = augmenter->codec;
    const AugmentConfig *config = &augmenter->config;
    AugmenterSide *own = &augmenter->sides[side];
    const int32_t size = vocab_size(codec_vocab(codec, side));
    *own = (AugmenterSide){side, codec_vocab(codec, side), mem_alloc(size, sizeof *own->fixed)};
    own->sampler = subword_sampler_create(codec, side, config->subword_nbest[side], config->subword_alpha[side]);
    find_prompts(augmenter, own);
    for (int32_t id = 0; id < size; id++) {
        own->fixed[id] |= is_tag(vocab_token(own->vocab, id));
        if (!own->fixed[id] && (side == SOURCE || id < codec_output_limit(codec)))
            push(&own->replacements, id);
    }
}

Augmenter *augmenter_create(const AugmentConfig *config, const Codec *codec)
{
    if (!config || !augment_config_is_set(config))
        return NULL;
    Augmenter *augmenter = mem_alloc(1, sizeof *augmenter);
    *augmenter = (Augmenter){*config, codec, codec_token_id(codec, SOURCE, span_of(MASK_TOKEN))};
    open_side(augmenter, SOURCE);
    open_side(augmenter, TARGET);
    return augmenter;
}

void augmenter_free(Augmenter *augmenter)
{
    if (!augmenter)
        return;
    for (AugmenterSide *own = augmenter->sides; own < augmenter->sides + SIDE_COUNT; own++) {
        free(own->fixed);
        free(own->replacements.items);
        free(own->prompts.items);
        free(own->sentence.items);
        subword_sampler_free(own->sampler);
    }
    buffer_free(&augmenter->pieces);
    buffer_free(&augmenter->drawn);
    free(augmenter);
}

int augmenter_prompt_length(const Augmenter *augmenter, Side side, AugmentedSentence sentence)
{
    const AugmenterSide *own = &augmenter->sides[side];
    int longest = 0;
    for (int start = 0, end = 0; end < own->prompts.count; end++) {
        if (own->prompts.items[end] != NO_ID)
            continue;
        if (end - start <= sentence.length &&
            memcmp(own->prompts.items + start, sentence.ids, (end - start) * sizeof *sentence.ids) == 0)
            longest = MAX(longest, end - start);
        start = end + 1;
    }
    return longest;
}

static void copy_sentence(AugmenterSide *own, AugmentedSentence sentence)
{
    own->sentence.count = 0;
    for (int i = 0; i < sentence.length; i++)
        push(&own->sentence, sentence.ids[i]);
}

/* Each run of tokens between fixed ones is drawn by itself. */
static void sample_subwords(Augmenter *augmenter, AugmenterSide *own, AugmentedSentence sentence, Random *random)
{
    own->sentence.count = sentence.prefix;
    for (int i = sentence.prefix; i < sentence.length; i++) {
        buffer_truncate(&augmenter->pieces, 0);
        buffer_truncate(&augmenter->drawn, 0);
        for (; i < sentence.length && !own->fixed[sentence.ids[i]]; i++)
            tokenizer_split(NULL, vocab_token(own->vocab, sentence.ids[i]), &augmenter->pieces);
        subword_sampler_draw(own->sampler, buffer_span(&augmenter->pieces), random, &augmenter->drawn);
        push_pieces(&own->sentence, augmenter->codec, own->side, buffer_span(&augmenter->drawn));
        if (i < sentence.length)
            push(&own->sentence, sentence.ids[i]);
    }
    if (own->sentence.count > MAX_SAMPLED_TOKENS || own->sentence.count == 0)
        copy_sentence(own, sentence);
}

/* A geometric distribution that is cut off below `tokens`, drawn by inverting its distribution function. */
static int draw_changes(int tokens, double temperature, Random *random)
{
    const double unit = random_unit(random);
    const double changes = temperature > 0 ? -log1p(unit * expm1(-temperature * tokens)) / temperature : unit * tokens;
    return MIN((int)changes, MAX(tokens - 1, 0));
}

static int32_t draw_replacement(const Ids *replacements, int32_t id, Random *random)
{
    int32_t other = id;
    while (other == id && replacements->count > 1)
        other = replacements->items[random_below(random, replacements->count)];
    return other;
}

static void add_noise(const Augmenter *augmenter, AugmenterSide *own, int prefix, Augmentation kind, double temperature,
                      Random *random)
{
    Ids *sentence = &own->sentence;
    int candidates = 0, kept = prefix;
    for (int i = prefix; i < sentence->count; i++)
        candidates += !own->fixed[sentence->items[i]];
    int changes = draw_changes(candidates, temperature, random);
    for (int i = prefix; i < sentence->count; i++) {
        int32_t id = sentence->items[i];
        if (changes && !own->fixed[id] && (int)random_below(random, candidates--) < changes) {
            changes--;
            if (kind == AUGMENT_TOKENDROP)
                continue;
            id = kind == AUGMENT_TOKENMASK ? augmenter->mask : draw_replacement(&own->replacements, id, random);
        }
        sentence->items[kept++] = id;
    }
    sentence->count = kept;
}

void augment_pair(Augmenter *augmenter, AugmentedSentence pair[SIDE_COUNT], unsigned spared, uint64_t key)
{
    const AugmentConfig *config = &augmenter->config;
    const TokenNoise noises[] = {[AUGMENT_SWITCHOUT] = config->switchout,
                                 [AUGMENT_TOKENDROP] = config->tokendrop,
                                 [AUGMENT_TOKENMASK] = config->tokenmask};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        AugmenterSide *own = &augmenter->sides[side];
        AugmentedSentence *sentence = &pair[side];
        Random random = {random_derive(key, side)};
        sentence->prefix = MAX(sentence->prefix, augmenter_prompt_length(augmenter, side, *sentence));
        copy_sentence(own, *sentence);
        if (own->sampler && !(spared >> AUGMENT_SUBWORDS & 1) && sentence->length <= MAX_SAMPLED_TOKENS)
            sample_subwords(augmenter, own, *sentence, &random);
        for (Augmentation kind = AUGMENT_SWITCHOUT; kind <= AUGMENT_TOKENMASK; kind++)
            if (noises[kind].on && !(spared >> kind & 1) && (kind != AUGMENT_TOKENMASK || side == SOURCE))
                add_noise(augmenter, own, sentence->prefix, kind, noises[kind].temperature, &random);
        sentence->ids = own->sentence.items;
        sentence->length = own->sentence.count;
    }
}
