#include "models/translate/loader.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/check/check.h"
#include "models/formats/open.h"

static bool same_prompts(const Codec *first, const Codec *second, Side side)
{
    AUTO(buffer_free) Buffer a = {0}, b = {0};
    prompts_save(codec_prompts(first, side), &a);
    prompts_save(codec_prompts(second, side), &b);
    return span_equal(buffer_span(&a), buffer_span(&b));
}

/* What keeps two models from sharing one side's text rules, or NULL. A checkpoint of OpenNMT-py's has no tokenizer,
 * and takes the other's. */
static const char *difference(const Codec *first, const Codec *second, Side side)
{
    const TextRules a = codec_rules(first, side), b = codec_rules(second, side);
    if (a.fold_case != b.fold_case)
        return "case folding (-fold_case)";
    if (!vocab_equal(codec_vocab(first, side), codec_vocab(second, side)))
        return "vocabulary";
    if (a.subwords.kind != TOKENIZER_WORDS && b.subwords.kind != TOKENIZER_WORDS &&
        !subword_model_equal(a.subwords, b.subwords))
        return "tokenizer";
    if (a.truncation != b.truncation)
        return "truncation";
    if (!span_equal(a.prefix, b.prefix))
        return "prefix";
    if (!same_prompts(first, second, side))
        return "prompt";
    const Banned banned[] = {codec_banned(first), codec_banned(second)};
    if (side == TARGET && (banned[0].count != banned[1].count ||
                           memcmp(banned[0].ids, banned[1].ids, banned[0].count * sizeof *banned[0].ids) != 0))
        return "list of banned tokens";
    return NULL;
}

static bool check_text_rules(ModelFile *const *files, const char *const *paths, int last, Error *err)
{
    for (int other = 0; other < last; other++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            const char *what = difference(files[other]->header.codec, files[last]->header.codec, side);
            if (what)
                return fail(err, "%s: its %s %s is not that of %s; train an ensemble's models on data prepared alike",
                            paths[last], side_name(side), what, paths[other]);
        }
    }
    return true;
}

/* Adds what only `other` knows. */
static bool merge_codec(Codec *codec, const Codec *other, Error *err)
{
    if (!codec_statistics(codec).size)
        codec_set_statistics(codec, codec_statistics(other));
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        codec_add_training_stats(codec, side, codec_training_stats(other, side));
        const TextRules rules = codec_rules(other, side);
        if (codec_rules(codec, side).subwords.kind == TOKENIZER_WORDS && !codec_set_rules(codec, side, &rules, err))
            return false;
    }
    return true;
}

static bool open_files(LoadedModel *model, ModelFile **files, const LoaderConfig *config, Error *err)
{
    AUTO_PTR(codec_free) Codec *codec = NULL;
    for (int i = 0; i < config->count; i++) {
        files[i] = model_file_open(config->paths[i], err);
        if (!files[i] || !check_text_rules(files, config->paths, i, err))
            return false;
        if (i == 0)
            codec = codec_copy(files[i]->header.codec, err);
        if (!codec || (i > 0 && !merge_codec(codec, files[i]->header.codec, err)))
            return false;
        model->identity = random_derive(model->identity, files[i]->identity);
    }
    model->search_defaults = files[0]->header.search;
    model->codec = config->adapt_codec ? config->adapt_codec(config->context, codec, err) : codec_copy(codec, err);
    return model->codec != NULL;
}

static DataType default_precision(const LoadedModel *model, ModelFile *const *files)
{
    if (!device_has_type(model->device, TYPE_INT8)) {
        DataType type = model->device->training_type;
        for (int i = 0; i < model->count; i++)
            type = model_spec_safe_type(&files[i]->header.spec, type);
        return type;
    }
    for (int i = 0; i < model->count; i++)
        if (files[i]->weight_type != TYPE_INT8)
            return TYPE_F32;
    return TYPE_INT8;
}

/* Each file is closed as soon as its weights are loaded. */
static bool load_weights(LoadedModel *model, ModelFile **files, const LoaderConfig *config, Error *err)
{
    Device *device = model->device;
    Model **networks = model->networks;
    const DataType precision = config->has_precision ? config->precision : default_precision(model, files);
    if (!device_has_type(device, precision))
        return fail(err, "-precision %s: this device (%s) does not multiply in %s; use %s", type_name(precision),
                    device->name, type_name(precision), type_name(default_precision(model, files)));
    if (!device_check_once(device, precision, err))
        return false;
    for (int i = 0; i < model->count; i++) {
        if (model_spec_safe_type(&files[i]->header.spec, precision) != precision)
            log_warning("%s can overflow in fp16, and then translates into nonsense; leave out -precision.",
                        config->paths[i]);
        networks[i] = model_file_load(files[i], device, precision, err);
        if (!networks[i])
            return false;
        const Template own = networks[i]->templates[SOURCE], first = networks[0]->templates[SOURCE];
        if (own.before != first.before || own.after != first.after || own.first_goes_last != first.first_goes_last)
            return fail(err, "-model mixes imported models with others, which read the source differently");
        model_file_close(files[i]);
        files[i] = NULL;
    }
    return true;
}

LoadedModel *loader_open(const LoaderConfig *config, Error *err)
{
    REQUIRE(config->count > 0 && config->device);
    AUTO_FREE ModelFile **files = mem_alloc(config->count, sizeof *files);
    LoadedModel *model = mem_alloc(1, sizeof *model);
    *model = (LoadedModel){.device = config->device,
                           .networks = mem_alloc(config->count, sizeof(Model *)),
                           .count = config->count,
                           .average_probabilities = config->average_probabilities,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    if (open_files(model, files, config, err) && load_weights(model, files, config, err))
        return model;
    for (int i = 0; i < config->count; i++)
        model_file_close(files[i]);
    loader_close(model);
    return NULL;
}

void loader_close(LoadedModel *model)
{
    if (!model)
        return;
    for (int i = 0; i < model->count; i++)
        model_free(model->networks[i]);
    device_close(model->device);
    codec_free((Codec *)model->codec);
    free(model->networks);
    free(model);
}
