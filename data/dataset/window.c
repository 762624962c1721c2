#include "data/dataset/window.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/dataset/text_noise.h"

/* Checkpoints store window numbers, so these values must never change. */
enum { WINDOW_PAIRS = 1 << 17, WINDOW_TOKENS = 1 << 23, MAX_WEIGHT_SUM = 1 << 20 };

struct WindowSource {
    Corpus *corpora;
    int corpus_count;
    ReadMode mode;
    uint64_t seed;
    int32_t *id_of_type[SIDE_COUNT];
    size_t type_count[SIDE_COUNT];
    int64_t per_epoch;    /* windows in an epoch; each has an equal part of every corpus */
    int64_t repeats;      /* in a weighted mix, a window has repeats x weight pairs of each corpus; otherwise 0 */
    Augmenter *augmenter; /* optional */
    TextNoise *noise;     /* optional, and only with an augmenter */
    bool swap_sides;
};

static bool check_rules(const Codec *own, const Codec *codec, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        TextRules made = codec_rules(own, side), wanted = codec_rules(codec, side);
        if (!subword_model_equal(made.subwords, wanted.subwords) || made.fold_case != wanted.fold_case)
            return fail(err,
                        "the model's %s %s differs from the one that made the shards; run preprocess again with "
                        "-vocab_from MODEL",
                        side_name(side), made.fold_case != wanted.fold_case ? "-fold_case setting" : "tokenizer");
    }
    return true;
}

static void map_types(WindowSource *source, const Codec *codec, Side side, Span types)
{
    size_t capacity = 0;
    for (Span type; tokenizer_next_piece(&types, &type);) {
        RESERVE(source->id_of_type[side], capacity, source->type_count[side] + 1);
        source->id_of_type[side][source->type_count[side]++] = codec_token_id(codec, side, type);
    }
}

static bool size_windows(WindowSource *source, Error *err)
{
    int64_t pairs = 0, tokens = 0, weights = 0;
    double longest_average = 1;
    for (const Corpus *corpus = source->corpora; corpus < source->corpora + source->corpus_count; corpus++) {
        pairs += corpus->pairs;
        tokens += corpus->tokens;
        weights += corpus->weight;
        longest_average = MAX(longest_average, (double)corpus->tokens / (double)corpus->pairs);
    }
    source->per_epoch = MAX(DIVIDE_UP(pairs, WINDOW_PAIRS), DIVIDE_UP(tokens, WINDOW_TOKENS));
    if (source->mode == READ_ENDLESSLY && source->corpus_count > 1)
        source->repeats = MAX(MIN(MIN(pairs, WINDOW_PAIRS), (int64_t)(WINDOW_TOKENS / longest_average)) / weights, 1);
    if (weights > MAX_WEIGHT_SUM)
        return fail_usage(err, "the corpora's weights add up to more than %d; scale them down", MAX_WEIGHT_SUM);
    return pairs > 0 || source->mode == READ_VALIDATION ||
           fail(err, "there is nothing to train on: every corpus is empty or has the weight 0");
}

WindowSource *windows_open(const Dataset *dataset, const Codec *codec, const AugmentConfig *augment, ReadMode mode,
                           uint64_t seed, Error *err)
{
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    WindowSource *source = mem_alloc(1, sizeof *source);
    *source = (WindowSource){mem_alloc(count, sizeof *corpora), 0, mode, seed};
    for (int i = 0; i < count; i++)
        if (corpora[i].pairs && (mode == READ_VALIDATION ? corpora[i].validation : corpora[i].weight > 0))
            source->corpora[source->corpus_count++] = corpora[i];
    if (!check_rules(dataset_codec(dataset), codec, err) || !size_windows(source, err)) {
        windows_close(source);
        return NULL;
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        map_types(source, codec, side, buffer_span(&dataset_manifest(dataset)->types[side]));
    source->augmenter = augmenter_create(augment, codec);
    source->noise = augment ? text_noise_create(&augment->text, codec) : NULL;
    source->swap_sides = augment && augment->swap_sides;
    return source;
}

void windows_close(WindowSource *source)
{
    if (!source)
        return;
    augmenter_free(source->augmenter);
    text_noise_free(source->noise);
    free(source->corpora);
    free(source->id_of_type[SOURCE]);
    free(source->id_of_type[TARGET]);
    free(source);
}

int64_t windows_count(const WindowSource *source)
{
    return source->mode == READ_ENDLESSLY ? ENDLESS_WINDOWS : source->per_epoch;
}

static bool read_sentence(Window *window, const WindowSource *source, Side side, Cursor *cursor, Pair *pair)
{
    pair->start[side] = window->id_count;
    for (uint64_t token; (token = cursor_varint(cursor)) != 0;) {
        if (token > source->type_count[side])
            return false;
        window->ids[window->id_count++] = source->id_of_type[side][token - 1];
    }
    pair->length[side] = (int32_t)(window->id_count - pair->start[side]);
    return !cursor->failed;
}

/* Adds the frame's pairs from `first` up to `end`, as far as it has them. */
static bool add_frame(Window *window, const WindowSource *source, const Frame *frame, int64_t first, int64_t end,
                      Error *err)
{
    FrameParts parts;
    if (!frame_read(frame, &window->frame, &parts, err))
        return false;
    RESERVE(window->ids, window->id_capacity, window->id_count + frame->size);
    RESERVE(window->pairs, window->pair_capacity, window->pair_count + frame->pairs);
    Cursor sources = {parts.ids[SOURCE]}, targets = {parts.ids[TARGET]};
    for (int64_t i = 0; i < MIN(end, frame->pairs); i++) {
        Pair pair;
        if (!read_sentence(window, source, SOURCE, &sources, &pair) ||
            !read_sentence(window, source, TARGET, &targets, &pair) ||
            (!pair.length[SOURCE] && source->mode != READ_VALIDATION))
            return fail(err, "%s: the shard's pairs are malformed", frame->path);
        if (i >= first && pair.length[SOURCE])
            window->pairs[window->pair_count++] = pair;
        else
            window->id_count = pair.start[SOURCE];
    }
    return true;
}

/* Adds the pairs from `first` up to `end`, in the order that the corpus's frames have in this epoch. */
static bool add_segment(Window *window, const WindowSource *source, const Corpus *corpus, int64_t epoch, int64_t first,
                        int64_t end, Error *err)
{
    AUTO_FREE const Frame **order = mem_alloc(corpus->frame_count, sizeof *order);
    for (size_t i = 0; i < corpus->frame_count; i++)
        order[i] = &corpus->frames[i];
    Random random = {random_derive(span_hash(span_of(corpus->id), source->seed), epoch)};
    if (source->mode != READ_VALIDATION)
        random_shuffle(&random, order, corpus->frame_count, sizeof *order);
    int64_t start = 0;
    for (size_t i = 0; i < corpus->frame_count && start < end; start += order[i++]->pairs)
        if (start + order[i]->pairs > first && !add_frame(window, source, order[i], first - start, end - start, err))
            return false;
    return true;
}

static bool add_corpus(Window *window, const WindowSource *source, const Corpus *corpus, int64_t number, Error *err)
{
    int64_t size = corpus->pairs;
    if (!source->repeats) {
        int64_t parts = source->per_epoch, part = number % parts;
        return add_segment(window, source, corpus, number / parts, size * part / parts, size * (part + 1) / parts, err);
    }
    int64_t quota = source->repeats * corpus->weight, first = number * quota, end = first + quota;
    for (int64_t epoch = first / size; epoch * size < end; epoch++)
        if (!add_segment(window, source, corpus, epoch, first - epoch * size, end - epoch * size, err))
            return false;
    return true;
}

/* Half the pairs are, but for those whose source would then be empty. */
static bool is_swapped(const Window *window, const WindowSource *source, size_t index, int64_t number)
{
    return source->swap_sides && window->pairs[index].length[TARGET] &&
           random_derive(random_derive(span_hash(span_of("directions"), source->seed), number), index) & 1;
}

static void swap_sides(Window *window, const WindowSource *source, size_t first, int64_t number)
{
    for (size_t i = first; i < window->pair_count; i++) {
        const Pair pair = window->pairs[i];
        if (is_swapped(window, source, i, number))
            window->pairs[i] =
                (Pair){{pair.start[TARGET], pair.start[SOURCE]}, {pair.length[TARGET], pair.length[SOURCE]}};
    }
}

/* Shards do not record a corpus's prefix, but it is among the tokens that all of its sentences begin with. */
static int common_prefix(const Window *window, size_t first, Side side)
{
    const Pair *pairs = window->pairs;
    int length = pairs[first].length[side];
    for (size_t i = first + 1; i < window->pair_count && length; i++) {
        const int32_t *a = window->ids + pairs[first].start[side], *b = window->ids + pairs[i].start[side];
        int same = 0;
        while (same < MIN(length, pairs[i].length[side]) && a[same] == b[same])
            same++;
        length = same;
    }
    return length;
}

/* Gives a pair new sentences, at the end of the window's ids. */
static void store_pair(Window *window, Pair *pair, const AugmentedSentence sentences[SIDE_COUNT])
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        pair->start[side] = window->id_count;
        pair->length[side] = sentences[side].length;
        RESERVE(window->ids, window->id_capacity, window->id_count + pair->length[side]);
        for (int token = 0; token < pair->length[side]; token++)
            window->ids[window->id_count++] = sentences[side].ids[token];
    }
}

static AugmentedSentence sentence_at(const Window *window, const WindowSource *source, size_t index, Side side,
                                     int prefix)
{
    if (index == window->pair_count)
        return (AugmentedSentence){0};
    AugmentedSentence sentence = {window->ids + window->pairs[index].start[side], window->pairs[index].length[side]};
    sentence.prefix = MAX(prefix, augmenter_prompt_length(source->augmenter, side, sentence));
    return sentence;
}

/* The pairs from `first` on are one corpus's. None gets longer than the longest of them, so whatever limits the corpus
 * was made with still hold. */
static void add_text_noise(Window *window, const WindowSource *source, size_t first, int64_t number)
{
    const int prefixes[] = {common_prefix(window, first, SOURCE), common_prefix(window, first, TARGET)};
    const uint64_t key = random_derive(span_hash(span_of("text noise"), source->seed), number);
    TextNoiseInput input = {0};
    for (size_t i = first; i < window->pair_count; i++)
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            input.longest[side] = MAX(input.longest[side], window->pairs[i].length[side]);
    for (size_t i = first; i < window->pair_count; i++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            input.pair[side] = sentence_at(window, source, i, side, prefixes[side]);
            input.next[side] = sentence_at(window, source, i + 1, side, prefixes[side]);
        }
        input.read = is_swapped(window, source, i, number) ? TARGET : SOURCE;
        AugmentedSentence noisy[SIDE_COUNT];
        if (text_noise_apply(source->noise, &input, random_derive(key, i), noisy))
            store_pair(window, &window->pairs[i], noisy);
    }
}

/* Rewrites the pairs from `first` on, which are one corpus's. Their ids are the window's from `base` on. */
static void augment_corpus(Window *window, const WindowSource *source, const Corpus *corpus, size_t first, size_t base,
                           int64_t number)
{
    const int prefixes[] = {common_prefix(window, first, SOURCE), common_prefix(window, first, TARGET)};
    const uint64_t key = random_derive(span_hash(span_of("augmentation"), source->seed), number);
    AUTO_FREE int32_t *original = mem_alloc(window->id_count - base, sizeof *original);
    memcpy(original, window->ids + base, (window->id_count - base) * sizeof *original);
    window->id_count = base;
    for (size_t i = first; i < window->pair_count; i++) {
        Pair *pair = &window->pairs[i];
        AugmentedSentence sentences[SIDE_COUNT];
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            sentences[side] =
                (AugmentedSentence){original + (pair->start[side] - base), pair->length[side], prefixes[side]};
        augment_pair(source->augmenter, sentences, corpus->spared, random_derive(key, i));
        store_pair(window, pair, sentences);
    }
}

bool window_load(Window *window, const WindowSource *source, int64_t number, Error *err)
{
    window->id_count = window->pair_count = 0;
    for (int i = 0; i < source->corpus_count && number < windows_count(source); i++) {
        const size_t first = window->pair_count, base = window->id_count;
        if (!add_corpus(window, source, &source->corpora[i], number, err))
            return false;
        if (source->noise && window->pair_count > first)
            add_text_noise(window, source, first, number);
        if (source->swap_sides)
            swap_sides(window, source, first, number);
        if (source->augmenter && window->pair_count > first)
            augment_corpus(window, source, &source->corpora[i], first, base, number);
    }
    return true;
}

void window_free(Window *window)
{
    free(window->ids);
    free(window->pairs);
    buffer_free(&window->frame);
}
