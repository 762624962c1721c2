#include "cmd/options/names.h"

#include "core/base/words.h"

/* The option names of OpenNMT-py's programs. Only these can be abbreviated, and the lists never change, so an option
 * that ferry gains cannot make a working abbreviation ambiguous. */
enum { NAMES_OF_1_2, NAMES_OF_OTHER_RELEASES, NAMES_OF_TRANSFORMS, ONMT_NAME_LISTS };

typedef struct OnmtNames {
    const char *program;
    const char *lists[ONMT_NAME_LISTS];
} OnmtNames;

static const char preprocess[] =
    "config data_type dynamic_dict features_vocabs_prefix filter_valid help image_channel_size log_file "
    "log_file_level lower max_shard_size num_threads overwrite report_every sample_rate save_config save_data "
    "seed shard_size share_vocab shuffle src_dir src_seq_length src_seq_length_trunc src_vocab src_vocab_size "
    "src_words_min_frequency subword_prefix subword_prefix_is_joiner tgt_seq_length tgt_seq_length_trunc "
    "tgt_vocab tgt_vocab_size tgt_words_min_frequency train_align train_ids train_src train_tgt valid_align "
    "valid_src valid_tgt vocab_size_multiple window window_size window_stride";

static const char build_vocab[] =
    "config data decoder_start_token default_specials dump_samples help learn_subwords learn_subwords_size "
    "n_sample n_src_feats num_threads overwrite save_config save_data seed share_vocab skip_empty_level "
    "src_feats_defaults src_vocab tgt_vocab transforms vocab_sample_queue_size";

static const char train[] =
    "aan_useffn accum_count accum_steps adagrad_accumulator_init adam_beta1 adam_beta2 alignment_heads "
    "alignment_layer apex_opt_level attention_dropout audio_enc_pooling average_decay average_every batch_size "
    "batch_size_multiple batch_type bidir_edges bridge bridge_extra_node brnn cnn_kernel_width config "
    "context_gate copy_attn copy_attn_force copy_attn_type copy_loss_by_seqlength coverage_attn data data_ids "
    "data_to_noise data_weights dec_layers dec_rnn_size decay_method decay_steps decoder_type dropout "
    "dropout_steps early_stopping early_stopping_criteria enc_layers enc_rnn_size encoder_type epochs exp "
    "exp_host feat_merge feat_vec_exponent feat_vec_size fix_word_vecs_dec fix_word_vecs_enc "
    "full_context_alignment generator_function global_attention global_attention_function gpu_backend gpu_ranks "
    "gpu_verbose_level gpuid heads help image_channel_size input_feed keep_checkpoint label_smoothing "
    "lambda_align lambda_coverage layers learning_rate learning_rate_decay log_file log_file_level loss_scale "
    "master_ip master_port max_generator_batches max_grad_norm max_relative_positions model_dtype model_type "
    "n_edge_types n_node n_steps normalization optim param_init param_init_glorot pool_factor position_encoding "
    "pre_word_vecs_dec pre_word_vecs_enc queue_size report_every reset_optim reuse_copy_attn rnn_size rnn_type "
    "sample_rate save_checkpoint_steps save_config save_model seed self_attn_type share_decoder_embeddings "
    "share_embeddings single_pass src_noise src_noise_prob src_vocab src_word_vec_size start_decay_steps "
    "state_dim tensorboard tensorboard_log_dir tgt_word_vec_size train_from train_steps transformer_ff "
    "truncated_decoder valid_batch_size valid_steps warmup_steps window_size word_vec_size world_size";

static const char train_more[] =
    "add_ffnbias add_qkvbias both_embeddings bucket_size bucket_size_increment bucket_size_init data_type "
    "dec_hid_size decoder_start_token default_specials dump_preds dump_transforms embeddings_type enc_hid_size "
    "freeze_decoder freeze_encoder freeze_word_vecs_dec freeze_word_vecs_enc group_size hidden_size layer_norm "
    "lm_prior_lambda lm_prior_model lm_prior_tau lora_alpha lora_dropout lora_embedding lora_layers lora_rank "
    "model_task multiquery n_sample n_src_feats norm_eps num_experts num_experts_per_tok num_kv num_workers "
    "override_opts overwrite parallel_mode parallel_residual pos_ffn_activation_fn position_encoding_type "
    "prefetch_factor quant_layers quant_type relative_positions_buckets rotary_dim rotary_interleave rotary_theta "
    "save_data save_format scoring_debug share_vocab shared_layer_norm skip_empty_level sliding_window "
    "src_embeddings src_feats_defaults src_ggnn_size src_seq_length_trunc src_vocab_size src_words_min_frequency "
    "tgt_embeddings tgt_seq_length_trunc tgt_vocab tgt_vocab_size tgt_words_min_frequency timeout transforms "
    "update_vocab use_ckpting valid_metrics verbose vocab_size_multiple w_bit zero_out_prompt_loss";

static const char translate[] =
    "align_debug alpha attn_debug avg_raw_probs batch_size batch_type beam_size beta block_ngram_repeat config "
    "coverage_penalty data_type dump_beam dynamic_dict fp32 gpu help ignore_when_blocking image_channel_size "
    "length_penalty log_file log_file_level max_length max_sent_length min_length model n_best output "
    "phrase_table random_sampling_temp random_sampling_topk ratio replace_unk report_align report_time "
    "sample_rate save_config seed shard_size share_vocab src src_dir stepwise_penalty tgt tgt_prefix verbose "
    "window window_size window_stride";

static const char translate_more[] =
    "ban_unk_token gold_align gpu_backend gpu_ranks gpu_verbose_level group_size int8 master_ip master_port "
    "max_length_ratio n_src_feats parallel_mode precision profile quant_layers quant_type random_sampling_topp "
    "report_bleu report_rouge self_attn_type src_feats_defaults tgt_file_prefix timeout transforms w_bit "
    "with_score world_size";

static const char transforms[] =
    "avg_tok_max avg_tok_min doc_length fuzzy_corpus_ratio fuzzy_threshold fuzzy_token fuzzymatch_max_length "
    "fuzzymatch_min_length gpt2_pretok insert_ratio isolated_tag langid mask_length mask_ratio max_context "
    "max_tags norm_numbers norm_quote_commas paired_etag paired_stag penn permute_sent_ratio poisson_lambda "
    "post_remove_control_chars pre_replace_unicode_punct random_ratio replace_length response_patterns "
    "reversible_tokenization rotate_ratio same_char same_word scripts_nok scripts_ok src_delimiter src_eq_tgt "
    "src_lang src_onmttok_kwargs src_prefix src_seq_length src_spacy_language_model src_subword_alpha "
    "src_subword_model src_subword_nbest src_subword_type src_subword_vocab src_suffix src_term_stoken "
    "src_tgt_ratio src_vocab_threshold switchout_temperature tags_corpus_ratio tags_dictionary_path "
    "term_corpus_ratio term_example_ratio term_source_delimiter termbase_path tgt_lang tgt_onmttok_kwargs "
    "tgt_prefix tgt_seq_length tgt_spacy_language_model tgt_subword_alpha tgt_subword_model tgt_subword_nbest "
    "tgt_subword_type tgt_subword_vocab tgt_suffix tgt_term_etoken tgt_term_stoken tgt_vocab_threshold "
    "tm_delimiter tm_path tokendrop_temperature tokenmask_temperature upper_corpus_ratio";

static const OnmtNames programs[] = {
    {"onmt_preprocess", {preprocess}},
    {"onmt_build_vocab", {NULL, build_vocab, transforms}},
    {"onmt_train", {train, train_more, transforms}},
    {"onmt_translate", {translate, translate_more, transforms}},
    {"onmt_average_models", {"fp32 help models output"}},
    {"onmt_release_model", {"format help model output quantization"}},
};

/* NULL for any other program, or for none. */
static const OnmtNames *onmt_names(const char *program)
{
    for (size_t i = 0; program && i < COUNT_OF(programs); i++)
        if (strcmp(programs[i].program, program) == 0)
            return &programs[i];
    return NULL;
}

static bool is_onmt_name(const Command *command, Span name)
{
    const OnmtNames *known = onmt_names(command->onmt_name);
    for (int i = 0; known && i < ONMT_NAME_LISTS; i++)
        if (words_find(known->lists[i], name) >= 0)
            return true;
    return false;
}

const Option *find_option(const OptionGroup *groups, const char *name)
{
    for (const OptionGroup *group = groups; group->options; group++)
        for (const Option *option = group->options; option->name; option++)
            if (option_has_name(option, span_of(name)))
                return option;
    return NULL;
}

bool command_knows(const Command *command, const char *name)
{
    return find_option(command->groups, name) || is_onmt_name(command, span_of(name));
}

bool is_transform_setting(const Command *command, Span name)
{
    const OnmtNames *known = onmt_names(command->onmt_name);
    return known && words_find(known->lists[NAMES_OF_TRANSFORMS], name) >= 0;
}

/* The option that `name` is most likely a misspelling of, or an empty span. It points into `names`. */
static Span nearest_name(const Arguments *arguments, Span name, Buffer *names)
{
    for (int i = 0; i < arguments->count; i++) {
        const Option *option = arguments->items[i].option;
        buffer_printf(names, "%s %s ", option->name, option->aliases ? option->aliases : "");
    }
    return words_nearest(names->data, name);
}

const Option *find_near_miss(const Arguments *arguments, Span name)
{
    enum { LETTERS_PER_SLIP = 6, MAX_SLIPS = 2 };
    AUTO(buffer_free) Buffer names = {0};
    const Span nearest = nearest_name(arguments, name, &names);
    const bool is_near = nearest.size && words_distance(name, nearest) <= MIN(name.size / LETTERS_PER_SLIP, MAX_SLIPS);
    return is_near && !is_onmt_name(arguments->command, name) ? arguments_find(arguments, nearest)->option : NULL;
}

bool fail_unknown_name(const Arguments *arguments, Span name, const char *dash, Error *err)
{
    if (is_onmt_name(arguments->command, name))
        return fail_usage(err, "%s%.*s is not supported: ferry lacks this feature of OpenNMT-py", dash,
                          SPAN_ARGS(name));
    AUTO(buffer_free) Buffer names = {0};
    const Span nearest = nearest_name(arguments, name, &names);
    if (nearest.size)
        return fail_usage(err, "unknown option %s%.*s; did you mean %s%.*s?", dash, SPAN_ARGS(name), dash,
                          SPAN_ARGS(nearest));
    return fail_usage(err, "unknown option %s%.*s; -help lists the options", dash, SPAN_ARGS(name));
}

/* Expands an abbreviation. The lists are tried in order, and the first that has any match must have exactly one. */
static bool expand(const OnmtNames *known, Span *name, Error *err)
{
    AUTO(buffer_free) Buffer matches = {0};
    Span match = *name;
    int count = 0;
    for (int i = 0; i < ONMT_NAME_LISTS && count == 0; i++) {
        const char *list = known->lists[i];
        for (Span word; words_next(&list, &word);)
            if (word.size > name->size && memcmp(word.data, name->data, name->size) == 0) {
                buffer_printf(&matches, "-%.*s ", SPAN_ARGS(word));
                match = word;
                count++;
            }
    }
    if (count > 1) {
        AUTO(buffer_free) Buffer text = {0};
        words_enumerate(matches.data, &text);
        return fail_usage(err, "-%.*s is ambiguous: it could be %s", SPAN_ARGS(*name), text.data);
    }
    *name = match;
    return true;
}

Argument *resolve_name(const Arguments *arguments, Span *name, Error *err)
{
    const OnmtNames *known = onmt_names(arguments->command->onmt_name);
    bool in_full = arguments_find(arguments, *name) || is_onmt_name(arguments->command, *name);
    if (!in_full && known && name->size && !expand(known, name, err))
        return NULL;
    Argument *argument = arguments_find(arguments, *name);
    if (!argument)
        fail_unknown_name(arguments, *name, "-", err);
    return argument;
}
