#include "models/train/preset.h"

#include "core/base/log.h"
#include "core/base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct PresetSize {
    const char *name;
    int width, pieces;
    int64_t min_pairs;    /* that the schedule is made for */
    int64_t usual_tokens; /* for which a GROWS row holds as it is */
    int max_growth;
} PresetSize;

static const PresetSize sizes[PRESET_COUNT] = {
    {"tiny", 128, 8000, 16000, 450000, 4},
    {"small", 256, 16000, 100000, 1500000, 16},
    {"base", 512, 32000, 1000000},
};

/* What must hold for a row to apply: a rate or a size means something else under another schedule or unit. */
typedef enum Condition {
    NEW_MODEL = 1 << 0,
    NEW_DROPOUT = 1 << 1,
    NEW_OPTIMIZER = 1 << 2,
    BY_SIDE = 1 << 3, /* there is no -layers */
    ONE_VOCABULARY = 1 << 4,
    DATA_BLOCK = 1 << 5,
    ADAM = 1 << 6,
    MUON = 1 << 7,
    NOAM = 1 << 8,
    RSQRT = 1 << 9,
    CONSTANT = 1 << 10,
    LINEAR = 1 << 11,
    ENDS = 1 << 12,       /* the run has a last step */
    SMALL_RATE = 1 << 13, /* the given -learning_rate is too small to be meant as noam's factor */
    NEEDS_ADAM = 1 << 14, /* for a given rate or schedule of noam's or rsqrt's kind, or for the moments that are kept */
    VALIDATED = 1 << 15,
    SAVED = 1 << 16,
    NO_BLEU = 1 << 17,
    NOISY = 1 << 18,        /* a new model on raw text, which gets text noise */
    REVERSIBLE = 1 << 19,   /* one vocabulary, no prefix or language token, and more than a single pass */
    DROPOUT = 1 << 20,      /* at the end of the run, without which two passes over a pair are equal */
    RUNS_MUON = 1 << 21,    /* whether it is new or the -train_from file's */
    ENOUGH_PAIRS = 1 << 22, /* for the usual batch size */
} Condition;

/* How a row's value follows the size of the corpus: see divisor_for and growth_for. */
typedef enum Scaling { FIXED, AS_RATE, AS_COUNT, AS_STEPS, GROWS } Scaling;

typedef struct Row {
    const char *option;
    const char *values[PRESET_COUNT]; /* NULL leaves the usual default */
    unsigned conditions;
    Scaling scaling;
} Row;

/* The first row that applies to an option holds, and a row's conditions depend on the defaults set above it. A run
 * stores what it took from here, so a change reaches only new runs. */
/* clang-format off */
static const Row rows[] = {
    /*                            tiny           small          base */
    {"encoder_type",             {"transformer", "transformer", "transformer"}, NEW_MODEL},
    {"decoder_type",             {"transformer", "transformer", "transformer"}, NEW_MODEL},
    {"enc_layers",               {"4",           "6",           "6"},           NEW_MODEL | BY_SIDE},
    {"dec_layers",               {"4",           "3",           "6"},           NEW_MODEL | BY_SIDE},
    {"transformer_ff",           {"256",         "1024",        "2048"},        NEW_MODEL},
    {"heads",                    {"4",           "4",           "8"},           NEW_MODEL},
    {"position_encoding",        {"true",        "true",        "true"},        NEW_MODEL},
    {"share_embeddings",         {"true",        "true",        "true"},        NEW_MODEL | ONE_VOCABULARY},
    {"share_decoder_embeddings", {"true",        "true",        "true"},        NEW_MODEL},
    {"add_qkvbias",              {"true",        "true",        "true"},        NEW_MODEL | DATA_BLOCK},
    {"add_ffnbias",              {"true",        "true",        "true"},        NEW_MODEL | DATA_BLOCK},
    {"param_init",               {"0",           "0",           "0"},           NEW_MODEL},
    {"param_init_glorot",        {"true",        "true",        "true"},        NEW_MODEL},
    {"dropout",                  {"0.2",         "0.2",         "0.1"},         NEW_DROPOUT},
    {"attention_dropout",        {"0",           "0",           "0.1"},         NEW_DROPOUT},
    {"label_smoothing",          {"0.1",         "0.1",         "0.1"}},

    {"uppercase_ratio",          {"0.1",         "0.07",        "0.07"},        NOISY},
    {"titlecase_ratio",          {"0.03",        "0.03",        "0.03"},        NOISY},
    {"drop_stop_ratio",          {"0.2",         "0.2",         "0.2"},         NOISY},
    {"typo_ratio",               {"0.05",        "0.05",        "0.05"},        NOISY},
    {"join_ratio",               {"0.02",        "0.02",        "0.02"},        NOISY},
    {"copy_ratio",               {"0.08",        "0.02",        "0.01"},        NOISY},

    {"batch_type",               {"tokens",      "tokens",      "tokens"}},
    {"batch_size",               {"4096",        "4096",        "4096"},        .scaling = AS_COUNT},
    {"accum_count",              {NULL,          NULL,          "2"}},
    {"normalization",            {"tokens",      "tokens",      "tokens"}},

    {"optim",                    {"adam",        "adam",        "adam"},        NEW_OPTIMIZER | NEEDS_ADAM},
    {"optim",                    {"muon",        "muon",        "adam"},        NEW_OPTIMIZER},
    {"muon_weight_decay",        {"0.2",         NULL,          NULL},          MUON},
    {"decay_method",             {"linear",      "linear",      "linear"},      MUON | ENDS},
    {"learning_rate",            {NULL,          "0.004",       NULL},          MUON | LINEAR},
    {"learning_rate",            {NULL,          "0.002",       NULL},          MUON | CONSTANT},
    {"adam_beta2",               {"0.998",       "0.998",       "0.998"},       ADAM},
    {"max_grad_norm",            {"0",           "0",           "0"},           ADAM},
    {"decay_method",             {"none",        "none",        "none"},        ADAM | SMALL_RATE},
    {"decay_method",             {"noam",        "noam",        "noam"},        ADAM},
    {"learning_rate",            {"2",           "2",           "2"},           ADAM | NOAM, AS_RATE},
    {"warmup_steps",             {"1000",        "4000",        "8000"},        ADAM | NOAM, AS_COUNT},
    {"learning_rate",            {"0.06",        "0.03",        "0.012"},       ADAM | RSQRT},
    {"learning_rate",            {"0.001",       "0.0005",      "0.0002"},      ADAM | CONSTANT},
    {"learning_rate",            {"0.001",       "0.0005",      "0.0002"},      ADAM | LINEAR},

    {"both_directions",          {"0.4",         NULL,          NULL},          NEW_MODEL | LINEAR | REVERSIBLE},
    {"consistency_weight",       {"2",           NULL,          NULL},          NEW_MODEL | LINEAR | DROPOUT},
    {"consistency_in_decay",     {"true",        NULL,          NULL},          NEW_MODEL | LINEAR | DROPOUT},

    /* Text noise slows a tiny model's learning, but a small corpus has epochs to spare. The other optimisers need
     * several times as many steps as Muon. */
    {"train_steps",              {"6600",        NULL,          NULL},          MUON | NOISY | ENOUGH_PAIRS, GROWS},
    {"train_steps",              {"4400",        "6000",        NULL},          RUNS_MUON, GROWS},
    {"train_steps",              {"20000",       "100000",      "200000"},      .scaling = AS_STEPS},
    {"average_decay",            {"0",           "0",           "0"},           LINEAR},
    {"average_decay",            {"0.001",       "0.0005",      "0.0001"}},
    {"save_checkpoint_steps",    {"800",         "1000",        "4000"},        SAVED, AS_STEPS},
    {"keep_checkpoint",          {NULL,          "5",           "5"}},
    {"valid_steps",              {"400",         "500",         "2000"},        VALIDATED, AS_STEPS},
    {"early_stopping",           {"10",          "10",          "10"},          VALIDATED},
    /* A new model's translations go on improving after its perplexity has begun to rise, and so does its accuracy. */
    {"best_metric",              {"accuracy",    "accuracy",    "accuracy"},    NEW_MODEL | NO_BLEU},
    {"early_stopping_criteria",  {"accuracy",    "accuracy",    "accuracy"},    NEW_MODEL | VALIDATED},

    {"beam_size",                {"5",           "5",           "4"}},
    {"length_penalty",           {"patient_avg", "patient_avg", "patient_avg"}},
};
/* clang-format on */

static bool has_one_vocabulary(const Dataset *dataset)
{
    const Codec *codec = dataset_codec(dataset);
    return vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET));
}

/* A quarter of the pairs gets half the steps of half the size, which is as many epochs. Under noam, halving the rate
 * and the warm-up too lowers the peak by the root of 2, as suits such a batch. Muon keeps all its steps, which are few:
 * on a small corpus, half as many score over 2 BLEU less. */
static int divisor_for(const PresetSize *preset, const Dataset *dataset)
{
    enum { MAX_DIVISOR = 8 };
    const int64_t pairs = training_size(dataset, UNIT_SENTENCES);
    int divisor = 1;
    while (divisor < MAX_DIVISOR && pairs * divisor * divisor < preset->min_pairs)
        divisor *= 2;
    return divisor;
}

/* A larger corpus gets about as many epochs as the usual one, up to a size at which a larger preset is the better use
 * of the time. */
static int growth_for(const PresetSize *preset, const Dataset *dataset)
{
    const int64_t tokens = training_size(dataset, UNIT_TOKENS);
    return (int)MIN(MAX((tokens + preset->usual_tokens / 2) / preset->usual_tokens, 1), preset->max_growth);
}

static unsigned conditions_of(const TrainDefaults *defaults)
{
    const TrainConfig *config = defaults->config;
    const ModelHeader *start = defaults->start;
    const Dataset *dataset = defaults->dataset;
    const bool new_optimizer = uses_optimizer_options(config, start);
    const int decay = config->optimizer.decay_method;
    const bool has_rate = defaults_given(defaults, "learning_rate");
    const bool small_rate = has_rate && config->optimizer.learning_rate < SMALL_RATE_LIMIT;
    const bool file_has_muon = start && start->has_training_state && start->optimizer.type == OPTIMIZER_MUON;
    const bool has_adams_schedule = defaults_given(defaults, "decay_method")
                                        ? decay != DECAY_NONE && decay != DECAY_LINEAR
                                        : has_rate && !small_rate;
    const bool keeps_other_moments =
        start && start->has_training_state && config->reset_optim == RESET_KEEP_STATES && !file_has_muon;
    const struct {
        Condition condition;
        bool holds;
    } checks[] = {
        {NEW_MODEL, !start},
        {NEW_DROPOUT, !start || config->override_dropout},
        {NEW_OPTIMIZER, new_optimizer},
        {BY_SIDE, defaults->get_int(defaults->options, "layers") <= 0},
        {ONE_VOCABULARY, has_one_vocabulary(dataset)},
        {DATA_BLOCK, defaults->data_block},
        {ADAM, new_optimizer && config->optimizer.type == OPTIMIZER_ADAM},
        {MUON, new_optimizer && config->optimizer.type == OPTIMIZER_MUON},
        {RUNS_MUON, new_optimizer ? config->optimizer.type == OPTIMIZER_MUON : file_has_muon},
        {NOAM, decay == DECAY_NOAM || decay == DECAY_NOAMWD},
        {RSQRT, decay == DECAY_RSQRT},
        {CONSTANT, decay == DECAY_NONE},
        {LINEAR, decay == DECAY_LINEAR},
        {ENDS, has_last_step(config)},
        {SMALL_RATE, small_rate},
        {NEEDS_ADAM, has_adams_schedule || keeps_other_moments},
        {VALIDATED, dataset_has_validation(dataset)},
        {SAVED, defaults->store->keep_checkpoint != 0},
        {NO_BLEU, !defaults->valid_metrics},
        {NOISY, !start && defaults->wants_text_noise},
        {ENOUGH_PAIRS, divisor_for(&sizes[defaults->preset], dataset) == 1},
        {DROPOUT, stages_value(&config->spec.dropout, INT64_MAX) > 0},
        {REVERSIBLE,
         has_one_vocabulary(dataset) && !codec_has_prompts(dataset_codec(dataset)) && !config->batches.single_pass},
    };
    unsigned conditions = 0;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        conditions |= checks[i].holds ? checks[i].condition : 0;
    return conditions;
}

/* A Transformer has one width, so the first that was given stands for the rest. */
static void set_widths(TrainDefaults *defaults)
{
    /* The first of each kind sets both sides. */
    static const char *const names[2][3] = {{"rnn_size", "enc_rnn_size", "dec_rnn_size"},
                                            {"word_vec_size", "src_word_vec_size", "tgt_word_vec_size"}};
    int width = 0;
    bool given[2] = {0};
    for (int kind = 0; kind < 2; kind++)
        for (int i = 0; i < 3; i++) {
            if (!defaults_given(defaults, names[kind][i]))
                continue;
            given[kind] = true;
            width = width > 0 ? width : defaults->get_int(defaults->options, names[kind][i]);
        }
    width = width > 0 ? width : sizes[defaults->preset].width;
    for (int kind = 0; kind < 2; kind++) {
        if (!given[kind])
            defaults_set_number(defaults, names[kind][0], width);
        for (int i = 1; i < 3 && defaults->get_int(defaults->options, names[kind][0]) <= 0; i++)
            defaults_set_number(defaults, names[kind][i], width);
    }
}

static double scaled_value(const TrainDefaults *defaults, const Row *row, bool runs_muon)
{
    const PresetSize *preset = &sizes[defaults->preset];
    const double value = strtod(row->values[defaults->preset], NULL);
    if (row->scaling == GROWS)
        return value * growth_for(preset, defaults->dataset);
    if (row->scaling == AS_STEPS && runs_muon)
        return value;
    const double divided = value / divisor_for(preset, defaults->dataset);
    return row->scaling == AS_RATE ? divided : floor(divided);
}

static void set_rows(TrainDefaults *defaults)
{
    if (!defaults->start)
        set_widths(defaults);
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
        const char *value = row->values[defaults->preset];
        const unsigned holds = conditions_of(defaults);
        if (!value || (row->conditions & ~holds))
            continue;
        if (row->scaling == FIXED)
            defaults_set(defaults, row->option, value);
        else
            defaults_set_number(defaults, row->option, scaled_value(defaults, row, holds & RUNS_MUON));
    }
}

static int count_words(TrainingStats stats)
{
    int count = 0;
    for (size_t i = 0; i < stats.words.size; i++)
        count += stats.words.data[i] == ' ';
    return count;
}

static void warn_of_vocabulary(const PresetSize *preset, const Dataset *dataset, int divisor)
{
    const Codec *codec = dataset_codec(dataset);
    const int size = vocab_size(codec_vocab(codec, TARGET)), suitable = preset->pieces / divisor;
    /* Text of few words has no more pieces to give. */
    const bool too_small = size < suitable / 4 && count_words(codec_training_stats(codec, TARGET)) > 2 * size;
    const char *problem = codec_rules(codec, TARGET).subwords.kind == TOKENIZER_WORDS ? "is whole words"
                          : !has_one_vocabulary(dataset)                              ? "has two vocabularies"
                          : size > 5 * suitable / 2                                   ? "has a large vocabulary"
                          : too_small                                                 ? "has a small vocabulary"
                                                                                      : NULL;
    if (problem)
        log_warning("The data %s. For -preset %s and this much text, give preprocess -subword_size %d -share_vocab.",
                    problem, preset->name, suitable);
}

void preset_apply(TrainDefaults *defaults)
{
    const PresetSize *preset = &sizes[defaults->preset];
    const int divisor = divisor_for(preset, defaults->dataset);
    defaults_set(defaults, "preset", preset->name);
    set_rows(defaults);
    AUTO_FREE char *heading = mem_format("-preset %s chose", preset->name);
    defaults_log(defaults, heading);
    if (divisor > 1)
        log_info("With only %" PRId64 " pairs, it takes 1/%d of its usual batch size%s.%s",
                 training_size(defaults->dataset, UNIT_SENTENCES), divisor,
                 conditions_of(defaults) & RUNS_MUON ? "" : " and steps",
                 preset == sizes || defaults->start ? "" : " A smaller preset may do better.");
    if (!defaults->start)
        warn_of_vocabulary(preset, defaults->dataset, divisor);
}

bool preset_made_recipe(Preset preset, const RunRecipe *recipe)
{
    const char *name = recipe_value(recipe, "preset");
    return preset == PRESET_NONE ? !name : name && strcmp(name, sizes[preset].name) == 0;
}

const char *preset_unrecorded_option(const TrainDefaults *defaults)
{
    const unsigned holds = conditions_of(defaults);
    const BatchConfig *batches = &defaults->config->batches;
    const struct {
        const char *option;
        bool needed;
    } options[] = {
        {"batch_type", true},
        {"batch_size", batches->unit == UNIT_TOKENS},
        {"accum_count", defaults->preset == PRESET_BASE},
        {"normalization", true},
        {"label_smoothing", true},
        {"average_decay", true},
        {"train_steps", !batches->single_pass},
        {"valid_steps", holds & VALIDATED},
        {"early_stopping", holds & VALIDATED},
        {"best_metric", holds & NEW_MODEL && holds & NO_BLEU},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].needed && !defaults_given(defaults, options[i].option))
            return options[i].option;
    return NULL;
}
