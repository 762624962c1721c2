#include "models/formats/new_vocab.h"

#include "core/base/random.h"
#include "data/alignment/statistics.h"
#include "tokenizers/nfc.h"
#include "tokenizers/text.h"

/* A new row lies this far on the way from the mean row to a weighted mean of its related rows. So where the output
 * layer has it, it scores below the best of them, and takes no word from the model before training. */
static const float related_share = 0.8F;
/* This much of the difference of two random rows is added, so that tokens with the same relations differ. Independent
 * noise in each column would have directions that no real row has, and give outlying scores. */
static const float noise_share = 0.25F;
/* Of all a token's letters together. A translation weighs the square of its probability, which favours the best. */
static const float spelling_weight = 0.02F;

/* An old row that a new one starts near. */
typedef struct Relation {
    int32_t added, old_id;
    float weight;
} Relation;

typedef struct RowMap {
    const Vocab *old;
    int32_t *old_ids; /* by new id: the row to copy, or NO_ID for an added token */
    Vocab *added;
    Relation *relations; /* `added` in each is an id in the above */
    size_t relation_count, relation_capacity;
} RowMap;

typedef struct MappedFile {
    ModelFile file;
    ModelFile *base;
    RowMap maps[SIDE_COUNT];
} MappedFile;

static bool relate(RowMap *map, Span added_token, Span old_token, float weight)
{
    const Relation relation = {vocab_find(map->added, added_token), vocab_find(map->old, old_token), weight};
    if (relation.added == NO_ID || relation.old_id == NO_ID)
        return false;
    RESERVE(map->relations, map->relation_capacity, map->relation_count + 1);
    map->relations[map->relation_count++] = relation;
    return true;
}

/* A letter that the model lacks may be one that it has, with an accent. */
static void relate_letters(RowMap *map, Span token)
{
    AUTO(buffer_free) Buffer decomposed = {0};
    if (text_valid_prefix(token) == token.size)
        nfc_append_decomposed(&decomposed, token);
    int count = 0;
    for (Span rest = buffer_span(&decomposed); rest.size; text_next_character(&rest))
        count++;
    for (Span rest = buffer_span(&decomposed); rest.size;)
        relate(map, token, text_next_character_bytes(&rest), spelling_weight / (float)count);
}

/* A translation has a row beside the token's only where one vocabulary holds both languages. */
static void relate_translations(RowMap *map, const Codec *codec)
{
    const Vocab *sources = codec_vocab(codec, SOURCE), *targets = codec_vocab(codec, TARGET);
    for (int32_t id = 0; id < vocab_size(sources); id++) {
        TokenTranslation found;
        for (int rank = 0; statistics_translation(codec_statistics(codec), id, rank, &found); rank++) {
            if (found.target >= vocab_size(targets))
                continue;
            const Span source = vocab_token(sources, id), target = vocab_token(targets, found.target);
            const float weight = found.probability * found.probability;
            if (!relate(map, source, target, weight))
                relate(map, target, source, weight);
        }
    }
}

static Span find_original(Span copies, Span token)
{
    for (Span copy, original; tokenizer_next_piece(&copies, &copy) && tokenizer_next_piece(&copies, &original);)
        if (span_equal(copy, token))
            return original;
    return token;
}

static RowMap map_rows(const Vocab *old, const Codec *wanted, Side side, Span copies)
{
    const Vocab *vocab = codec_vocab(wanted, side);
    RowMap map = {old, mem_alloc(vocab_size(vocab), sizeof(int32_t)), vocab_create()};
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        const Span token = vocab_token(vocab, id);
        map.old_ids[id] = vocab_find(old, find_original(copies, token));
        if (map.old_ids[id] == NO_ID) {
            vocab_add(map.added, token);
            relate_letters(&map, token);
        }
    }
    relate_translations(&map, wanted);
    return map;
}

/* Fills `rows`, which is [added tokens, width] and zero. */
static void start_rows(const RowMap *map, const float *old, size_t width, float *rows)
{
    const int32_t count = vocab_size(map->added), old_count = vocab_size(map->old);
    AUTO_FREE double *mean = mem_alloc(width, sizeof *mean);
    for (int32_t id = 0; id < old_count; id++)
        for (size_t i = 0; i < width; i++)
            mean[i] += (double)old[id * width + i] / old_count;
    AUTO_FREE float *weights = mem_alloc(count, sizeof *weights);
    for (size_t r = 0; r < map->relation_count; r++) {
        const Relation relation = map->relations[r];
        weights[relation.added] += relation.weight;
        for (size_t i = 0; i < width; i++)
            rows[relation.added * width + i] += relation.weight * (old[relation.old_id * width + i] - (float)mean[i]);
    }
    for (int32_t id = 0; id < count; id++) {
        Random random = {span_hash(vocab_token(map->added, id), 0)};
        const float *first = old + random_below(&random, old_count) * width;
        const float *second = old + random_below(&random, old_count) * width;
        const float scale = weights[id] > 0 ? related_share / weights[id] : 0;
        for (size_t i = 0; i < width; i++)
            rows[id * width + i] = (float)mean[i] + scale * rows[id * width + i] + noise_share * (first[i] - second[i]);
    }
}

/* Whether the rows can be read into their destination and spread out there, from the last to the first. */
static bool spreads_in_place(const RowMap *map, int32_t count)
{
    for (int32_t id = 0; id < count; id++)
        if (map->old_ids[id] > id)
            return false;
    return count >= vocab_size(map->old);
}

static bool read_rows(MappedFile *file, const RowMap *map, const TensorInfo *tensor, float *values, Error *err)
{
    const int32_t count = tensor->shape[0];
    const size_t width = tensor_info_size(tensor) / count, row_bytes = width * sizeof *values;
    const bool in_place = spreads_in_place(map, count);
    int32_t added = vocab_size(map->added);
    AUTO_FREE float *apart = in_place ? NULL : mem_try_alloc(vocab_size(map->old), row_bytes, "the embeddings", err);
    AUTO_FREE float *started = mem_try_alloc(added + 1, row_bytes, "the embeddings", err);
    float *old = in_place ? values : apart;
    if (!old || !started || !model_file_read(file->base, PART_WEIGHTS, tensor->name, old, err))
        return false;
    if (added)
        start_rows(map, old, width, started);
    for (int32_t id = count - 1; id >= 0; id--) {
        const int32_t from = map->old_ids[id];
        memmove(values + id * width, from == NO_ID ? started + --added * width : old + from * width, row_bytes);
    }
    return true;
}

static bool read_tensor(ModelFile *file, TensorPart part, int index, float *values, Error *err)
{
    MappedFile *own = (MappedFile *)file;
    const TensorInfo *tensor = &file->header.tensors[index];
    const Model *network = file->network;
    const Parameter *parameter = tensor->parameter;
    if (parameter && parameter == network->embeddings[SOURCE])
        return read_rows(own, &own->maps[SOURCE], tensor, values, err);
    if (parameter && (parameter == network->embeddings[TARGET] || parameter == network->output.weight ||
                      parameter == network->output.bias))
        return read_rows(own, &own->maps[TARGET], tensor, values, err);
    return model_file_read(own->base, part, tensor->name, values, err);
}

static void close_file(ModelFile *file)
{
    MappedFile *own = (MappedFile *)file;
    for (RowMap *map = own->maps; map < own->maps + SIDE_COUNT; map++) {
        free(map->old_ids);
        vocab_free(map->added);
        free(map->relations);
    }
    model_file_close(own->base);
}

static Codec *make_codec(const Codec *old, const Codec *wanted, Error *err)
{
    TextRules rules[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        rules[side] = codec_rules(old, side);
        rules[side].subwords = codec_rules(wanted, side).subwords;
        rules[side].fold_case = codec_rules(wanted, side).fold_case;
    }
    const Vocab *source = codec_vocab(wanted, SOURCE), *target = codec_vocab(wanted, TARGET);
    Vocab *source_copy = vocab_copy(source);
    return codec_with_vocabs(old, source_copy, target == source ? source_copy : vocab_copy(target), rules, err);
}

ModelFile *model_file_with_vocabs(ModelFile *base, const Codec *wanted, Span copies, Error *err)
{
    static const ModelFormat format = {sizeof(MappedFile), .close = close_file, .read = read_tensor};
    const ModelHeader *old = &base->header;
    MappedFile *own = mem_alloc(1, sizeof *own);
    own->base = base;
    own->file = (ModelFile){&format, mem_strdup(base->path), .identity = base->identity, base->weight_type};
    own->file.header = (ModelHeader){old->spec,       make_codec(old->codec, wanted, err), old->search,
                                     old->pretrained, .has_part[PART_WEIGHTS] = true,      .optimizer = old->optimizer};
    if (!own->file.header.codec || !model_file_declare(&own->file, err)) {
        model_file_close(&own->file);
        return NULL;
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        own->maps[side] = map_rows(codec_vocab(old->codec, side), wanted, side, copies);
    return &own->file;
}
