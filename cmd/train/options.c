/* The options of `train` that ferry implements. Choices are in the order of the enumerations that they fill. */
#include "cmd/train/settings.h"

#include "core/base/memory.h"

#include <math.h>

#define SETTING(member) FIELD(TrainSettings, member)
#define CONFIG(member) SETTING(config.member)

const Option train_preset_options[] = {
    {"preset", SETTING(preset), "none",
     "a Transformer, a recipe and a search that work together, as new defaults for the options below",
     .choices = "tiny small base none"},
    {0},
};

const Option train_file_options[] = {
    {"save_checkpoint_steps", CONFIG(save_checkpoint_steps), "5000",
     "steps between checkpoints; 0 saves only the last and the best"},
    {"save_every", SETTING(save_every), "10m",
     "also save when this long has passed since the last checkpoint; 0 for never"},
    {"train_from", SETTING(train_from), NULL,
     "continue from this checkpoint, transformers folder or hf:OWNER/MODEL, with its vocabulary and architecture",
     .path = READS},
    {"reset_optim", CONFIG(reset_optim), "none",
     "with -train_from: states clears the optimiser's moments, keep_states applies the given optimiser options, and "
     "all does both and restarts at step 1",
     .choices = "none all states keep_states"},
    {"update_vocab", SETTING(update_vocab), NULL,
     "with -train_from: take the data's vocabularies, keep the rows of known tokens, and start a new optimiser; not "
     "needed after preprocess -update_vocab or -trim_vocab"},
    {"override_opts", CONFIG(override_dropout), NULL,
     "with -train_from: the dropout options, or their defaults, replace the checkpoint's", .aliases = "override-opts"},
    {0},
};

enum { MAX_TABLE_ROWS = 64 };

/* These are the model's options that are no row of model_spec_fields. add_field_options appends the rest. */
Option train_model_options[MAX_TABLE_ROWS] = {
    {"layers", SETTING(layers), "-1", "if positive, sets -enc_layers and -dec_layers", .min = -1},
    {"word_vec_size", SETTING(word_vec_size), "-1", "if positive, sets -src_word_vec_size and -tgt_word_vec_size",
     .min = -1},
    {"rnn_size", SETTING(rnn_size), "-1", "if positive, sets -enc_rnn_size and -dec_rnn_size", .min = -1,
     .aliases = "hidden_size"},
    {"enc_rnn_size", SETTING(side_rnn_size[SOURCE]), "500", "width of the encoder", .min = 1,
     .aliases = "enc_hid_size"},
    {"dec_rnn_size", SETTING(side_rnn_size[TARGET]), "500", "width of the decoder, which must be the encoder's",
     .min = 1, .aliases = "dec_hid_size"},
    {"decoder_start_token", SETTING(start_with_eos), "<s>", "what the decoder reads first", .choices = "<s> </s>"},
};

Option train_optimizer_options[MAX_TABLE_ROWS];

/* Appends an option for each row of a field table whose struct is at `offset` in the settings. */
static void append_fields(Option *table, const Field *fields, size_t offset)
{
    static const OptionType types[] = {
        [MEMBER_BOOL] = OPT_FLAG, [MEMBER_INT] = OPT_INT, [MEMBER_INT64] = OPT_INT64, [MEMBER_DOUBLE] = OPT_FLOAT};
    int count = 0;
    while (table[count].name)
        count++;
    for (const Field *field = fields; field->name; field++) {
        if (!field->help)
            continue;
        REQUIRE(count + 1 < MAX_TABLE_ROWS && field->member.type < COUNT_OF(types));
        table[count++] = (Option){
            .name = field->name,
            .field = {types[field->member.type], OPTION_STORED, offset + field->member.offset},
            .initial = field->initial,
            .help = field->help,
            .min = field->min,
            .max = field->max,
            .choices = field->choices,
            .refused_choices = field->refused_choices,
            .choice_alias = field->choice_alias,
            .initial_v3 = field->initial_v3,
        };
    }
}

/* It runs before main, since a Command's tables are static. */
__attribute__((constructor)) static void add_field_options(void)
{
    append_fields(train_model_options, model_spec_fields, offsetof(TrainSettings, config.spec));
    append_fields(train_optimizer_options, optimizer_fields, offsetof(TrainSettings, config.optimizer));
}

const Option train_dropout_options[] = {
    {"dropout", SETTING(dropout), "0.3", "dropout rate: one, or one for each of -dropout_steps", .max = 1},
    {"attention_dropout", SETTING(attention_dropout), "0.1", "Transformer: dropout rates for attention weights",
     .max = 1},
    {"dropout_steps", SETTING(dropout_steps), "0", "the step after which each rate holds"},
    {0},
};

const Option train_batch_options[] = {
    {"batch_size", CONFIG(batches.size), "64", "size of a batch, in the unit of -batch_type", .min = 1},
    {"batch_type", CONFIG(batches.unit), "sents", "tokens are counted as if the batch were padded",
     .choices = "sents tokens"},
    {"batch_size_multiple", CONFIG(batches.multiple), "1", "round a batch's sentences down to a multiple of this",
     .min = 1},
    {"pool_factor", CONFIG(batches.pool_factor), "8192", "sort at most this many batches by length together", .min = 1},
    {"bucket_size", CONFIG(batches.pool_pairs), NULL, "sort at most this many pairs by length together", .min = 1,
     .initial_v3 = "262144"},
    {"normalization", CONFIG(normalization), "sents", "what the summed loss is divided by", .choices = "sents tokens"},
    {"accum_count", SETTING(accum_count), "1", "batches in one step: one number, or one for each of -accum_steps",
     .min = 1},
    {"accum_steps", SETTING(accum_steps), "0", "the step after which each -accum_count holds"},
    {"max_memory", CONFIG(max_memory), "0",
     "MB to train in, splitting batches that need more; 0 for nine tenths of what there is", .max = 1e9},
    {"valid_batch_size", CONFIG(valid_batches.size), "32",
     "sentences in a validation batch; if given with a data block, in the unit of -batch_type", .min = 1},
    {0},
};

const Option train_loop_options[] = {
    {"train_steps", CONFIG(train_steps), "100000", "the step to stop at; 0 for no limit"},
    {"time_budget", SETTING(time_budget), NULL,
     "plan the run, with a final decay, to be finished after this much time over all its restarts, as in 30m"},
    {"decay_fraction", CONFIG(decay_fraction), "0.6",
     "the last share of the steps, in which the rate falls linearly to zero: with -decay_method linear or "
     "-time_budget, or with any schedule if this is given",
     .max = 1},
    {"warmup_cut", CONFIG(warmup_cut), "0",
     "after this step, the warm-up takes at most as many steps again; a short run chooses it unless -warmup_steps is "
     "given"},
    {"single_pass", CONFIG(batches.single_pass), NULL, "go through the data once, whatever -train_steps says"},
    {"seed", CONFIG(seed), "-1", "if positive, fixes the first weights, the batches and dropout", .min = -INFINITY},
    {"param_init", CONFIG(param_init), "0.1",
     "a new model's parameters are uniform within this bound; 0 for each layer's own rule"},
    {"param_init_glorot", CONFIG(param_init_glorot), NULL, "then draw a new model's matrices by Glorot's rule"},
    {"freeze_encoder", CONFIG(frozen.layers[SOURCE]), NULL, "leave the encoder's layers as they are"},
    {"freeze_decoder", CONFIG(frozen.layers[TARGET]), NULL, "leave the decoder's layers as they are"},
    {"fix_word_vecs_enc", CONFIG(frozen.embeddings[SOURCE]), NULL,
     "leave the source embeddings, and what shares them, as they are", .aliases = "freeze_word_vecs_enc"},
    {"fix_word_vecs_dec", CONFIG(frozen.embeddings[TARGET]), NULL,
     "leave the target embeddings, and what shares them, as they are", .aliases = "freeze_word_vecs_dec"},
    {"label_smoothing", CONFIG(label_smoothing), "0", "probability spread over the wrong words", .max = 1},
    {"consistency_weight", CONFIG(consistency_weight), "0",
     "run each pair twice with different dropout, and add this times the mean KL divergence between the two "
     "predictions; half of R-Drop's alpha",
     .max = 1000},
    {"consistency_in_decay", CONFIG(consistency_in_decay), NULL,
     "apply -consistency_weight only during the final decay, if the run has one"},
    {"both_directions", CONFIG(both_directions), "0",
     "the first share of the steps, in which half the pairs have source and target swapped", .max = 1},
    {"average_decay", CONFIG(average_decay), "0",
     "validate and save a moving average, in which new weights count this much; 0 for none", .max = 1},
    {"average_every", CONFIG(average_every), "1", "steps between updates of the average", .min = 1},
    {"model_dtype", SETTING(model_dtype), "auto",
     "the type to multiply in, auto being the fastest safe one; weights stay float32", .choices = PRECISION_CHOICES},
    {"report_every", CONFIG(report_every), "50", "steps between reports", .min = 1},
    {"valid_steps", CONFIG(valid_steps), "10000", "steps between validations", .min = 1},
    {"valid_metrics", SETTING(valid_metrics), NULL, "also translate the validation set greedily, and score that",
     .choices = "BLEU", .refused_choices = "TER"},
    {"dump_preds", SETTING(dump_preds), NULL,
     "with -valid_metrics: write each validation's translations into this folder", .path = WRITES_FILES},
    {"early_stopping", CONFIG(early_stopping), "0",
     "stop, or begin a final decay, after this many validations with no gain; 0 for never"},
    {"early_stopping_criteria", SETTING(early_stopping_criteria), NULL, "what must improve; both if unset",
     .choices = "ppl accuracy"},
    {0},
};

const Option train_search_options[] = {
    {"beam_size", CONFIG(search.beam_size), NULL, "the default beam size of translate and serve with this model",
     .min = 1, .max = MAX_BEAM_SIZE},
    {"length_penalty", SETTING(length_penalty), "unset", "their default length penalty with this model",
     .choices = PENALTY_CHOICES " unset"},
    {"alpha", CONFIG(search.alpha), "0", "their default exponent for -length_penalty wu", .min = -MAX_ALPHA,
     .max = MAX_ALPHA},
    {0},
};

const Option train_thread_options[] = {
    {"num_threads", SETTING(num_threads), "0", "on the command line, -threads; in a file it is build_vocab's alone",
     .max = MAX_THREADS},
    {0},
};

const Option train_rank_options[] = {
    {"timeout", SETTING(timeout), "60", "seconds without a sign of life, after which a rank counts as lost", .min = 1},
    {0},
};
