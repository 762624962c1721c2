/* The options of OpenNMT-py's `train` that change nothing in ferry, and those that it refuses. */
#include "cmd/train/settings.h"

static const char rendezvous[] = "ranks on one host need no address, and mpirun brings those of several together";
static const char read_ahead[] = "it only tunes reading ahead, which one thread does";
static const char first_bucket[] = "it only shortens the wait for text to be tokenised, and ferry's shards already are";

const Option train_inert_options[] = {
    {"max_generator_batches", NO_EFFECT(OPT_INT), "32", "it only limits memory, and the output layer is always sliced"},
    {"queue_size", NO_EFFECT(OPT_INT), "40", read_ahead},
    {"num_workers", NO_EFFECT(OPT_INT), "2", read_ahead},
    {"prefetch_factor", NO_EFFECT(OPT_INT), "200", read_ahead},
    {"bucket_size_init", NO_EFFECT(OPT_INT), "-1", first_bucket, .min = -1},
    {"bucket_size_increment", NO_EFFECT(OPT_INT), "0", first_bucket},
    {"gpu_backend", NO_EFFECT(OPT_STRING), "nccl", "GPUs always exchange gradients through NCCL"},
    {"gpu_verbose_level", NO_EFFECT(OPT_INT), "0", "it only adds log lines; NCCL_DEBUG=INFO gives NCCL's"},
    {"master_ip", NO_EFFECT(OPT_STRING), "localhost", rendezvous},
    {"master_port", NO_EFFECT(OPT_INT), "10000", rendezvous},
    {"apex_opt_level", NO_EFFECT(OPT_STRING), "O1", "it is a setting of NVIDIA's Apex, which ferry does not use"},
    {"adagrad_accumulator_init", NO_EFFECT(OPT_FLOAT), "0", "it only concerns -optim adagrad, which is refused"},
    {"exp", NO_EFFECT(OPT_STRING), NULL, "it only concerns -exp_host, which is refused"},
    {"scoring_debug", NO_EFFECT(OPT_FLAG), NULL, "-dump_preds writes the translations without it"},
    {"verbose", NO_EFFECT(OPT_FLAG), NULL, "it only adds log lines about data loading"},
    {0},
};

static const char copy_attention[] = "ferry has no copy attention; translate's -replace_unk copies unknown words";
static const char coverage[] = "ferry has no coverage attention";
static const char alignment[] = "ferry does not train on word alignments";
static const char features[] = "ferry has no word features";
static const char positions[] =
    "ferry's positions are -position_encoding, -max_relative_positions and -position_buckets";
static const char attention[] = "ferry's Transformer has plain multi-head attention";
static const char softmax[] = "ferry has softmax only";
static const char vectors[] = "ferry does not load pretrained word vectors";
static const char text_only[] = "ferry translates text only";
static const char graphs[] = "ferry has no graph encoder";
static const char noise[] = "ferry adds no noise to the source";
static const char lora[] = "ferry has no low-rank adapters";
static const char quantised[] = "ferry does not train quantised layers";
static const char experts[] = "ferry has no mixture of experts";
static const char language_model[] = "ferry trains no language models and uses none";

const Option train_refused_options[] = {
    {"rnn_type", REFUSED(OPT_STRING), "LSTM", "ferry's recurrent models are LSTMs"},
    {"bridge", REFUSED(OPT_FLAG), NULL, "ferry's decoder starts from the encoder's state as it is"},
    {"context_gate", REFUSED(OPT_STRING), NULL, "ferry has no context gates"},
    {"truncated_decoder", REFUSED(OPT_INT), "0", "ferry always back-propagates through the whole target"},
    {"cnn_kernel_width", REFUSED(OPT_INT), "3", "ferry has no convolutional models"},
    {"global_attention_function", REFUSED(OPT_STRING), "softmax", softmax},
    {"generator_function", REFUSED(OPT_STRING), "softmax", softmax},
    {"self_attn_type", REFUSED(OPT_STRING), "scaled-dot", attention, .initial_v3 = "scaled-dot-flash"},
    {"aan_useffn", REFUSED(OPT_FLAG), NULL, attention},
    {"multiquery", REFUSED(OPT_FLAG), NULL, attention},
    {"num_kv", REFUSED(OPT_INT), "0", attention},
    {"sliding_window", REFUSED(OPT_INT), "0", attention},
    {"layer_norm", REFUSED(OPT_STRING), "standard", "use -rms_norm"},
    {"shared_layer_norm", REFUSED(OPT_FLAG), NULL, "each of ferry's sublayers has its own normalisation"},
    {"parallel_residual", REFUSED(OPT_FLAG), NULL, "ferry's sublayers run one after another"},
    {"relative_positions_buckets", REFUSED(OPT_INT), "0", positions},
    {"rotary_interleave", REFUSED(OPT_FLAG), NULL, positions},
    {"rotary_theta", REFUSED(OPT_INT), "10000", positions},
    {"rotary_dim", REFUSED(OPT_INT), "0", positions},
    {"num_experts", REFUSED(OPT_INT), "0", experts},
    {"num_experts_per_tok", REFUSED(OPT_INT), "2", experts},

    {"copy_attn", REFUSED(OPT_FLAG), NULL, copy_attention},
    {"copy_attn_type", REFUSED(OPT_STRING), NULL, copy_attention},
    {"copy_attn_force", REFUSED(OPT_FLAG), NULL, copy_attention},
    {"reuse_copy_attn", REFUSED(OPT_FLAG), NULL, copy_attention},
    {"copy_loss_by_seqlength", REFUSED(OPT_FLAG), NULL, copy_attention},
    {"coverage_attn", REFUSED(OPT_FLAG), NULL, coverage},
    {"lambda_coverage", REFUSED(OPT_FLOAT), "0", coverage},
    {"lambda_align", REFUSED(OPT_FLOAT), "0", alignment},
    {"alignment_layer", REFUSED(OPT_INT), "-3", alignment},
    {"alignment_heads", REFUSED(OPT_INT), "0", alignment},
    {"full_context_alignment", REFUSED(OPT_FLAG), NULL, alignment},
    {"feat_merge", REFUSED(OPT_STRING), "concat", features},
    {"feat_vec_size", REFUSED(OPT_INT), "-1", features},
    {"feat_vec_exponent", REFUSED(OPT_FLOAT), "0.7", features},

    {"pre_word_vecs_enc", REFUSED(OPT_STRING), NULL, vectors},
    {"pre_word_vecs_dec", REFUSED(OPT_STRING), NULL, vectors},
    {"both_embeddings", REFUSED(OPT_STRING), NULL, vectors},
    {"src_embeddings", REFUSED(OPT_STRING), NULL, vectors},
    {"tgt_embeddings", REFUSED(OPT_STRING), NULL, vectors},
    {"embeddings_type", REFUSED(OPT_STRING), NULL, vectors},
    {"loss_scale", REFUSED(OPT_FLOAT), "0", "ferry finds the loss scale for fp16 by itself; leave it out"},
    {"use_ckpting", REFUSED(OPT_STRINGS), NULL, "ferry recomputes no activations; lower -batch_size to save memory"},
    {"parallel_mode", REFUSED(OPT_STRING), "data_parallel", "ferry does not split a model across devices"},
    {"save_format", REFUSED(OPT_STRING), "pytorch", "ferry writes PyTorch's format only"},
    {"exp_host", REFUSED(OPT_STRING), NULL, "ferry does not report to a Crayon server"},
    {"epochs", REFUSED(OPT_INT), "0", "use -train_steps or -single_pass"},
    {"gpuid", REFUSED(OPT_INTS), NULL, "use -world_size and -gpu_ranks"},
    {"brnn", REFUSED(OPT_FLAG), NULL, "use -encoder_type brnn"},

    {"model_type", REFUSED(OPT_STRING), "text", text_only},
    {"data_type", REFUSED(OPT_STRING), "text", text_only},
    {"sample_rate", REFUSED(OPT_INT), "16000", text_only},
    {"window_size", REFUSED(OPT_FLOAT), "0.02", text_only},
    {"image_channel_size", REFUSED(OPT_INT), "3", text_only},
    {"audio_enc_pooling", REFUSED(OPT_STRING), "1", text_only},
    {"bridge_extra_node", REFUSED(OPT_FLAG), "true", graphs},
    {"bidir_edges", REFUSED(OPT_FLAG), "true", graphs},
    {"state_dim", REFUSED(OPT_INT), "512", graphs},
    {"n_edge_types", REFUSED(OPT_INT), "2", graphs},
    {"n_node", REFUSED(OPT_INT), "2", graphs},
    {"n_steps", REFUSED(OPT_INT), "2", graphs},
    {"src_ggnn_size", REFUSED(OPT_INT), "0", graphs},
    {"src_noise", REFUSED(OPT_STRINGS), NULL, noise},
    {"src_noise_prob", REFUSED(OPT_FLOATS), NULL, noise},
    {"data_to_noise", REFUSED(OPT_STRINGS), NULL, noise},
    {"lora_layers", REFUSED(OPT_STRINGS), NULL, lora},
    {"lora_embedding", REFUSED(OPT_FLAG), NULL, lora},
    {"lora_rank", REFUSED(OPT_INT), "2", lora},
    {"lora_alpha", REFUSED(OPT_INT), "1", lora},
    {"lora_dropout", REFUSED(OPT_FLOAT), "0", lora},
    {"quant_layers", REFUSED(OPT_STRINGS), NULL, quantised},
    {"quant_type", REFUSED(OPT_STRING), NULL, quantised},
    {"w_bit", REFUSED(OPT_INT), "4", quantised},
    {"group_size", REFUSED(OPT_INT), "128", quantised},
    {"model_task", REFUSED(OPT_STRING), "seq2seq", language_model},
    {"lm_prior_model", REFUSED(OPT_STRING), NULL, language_model},
    {"lm_prior_lambda", REFUSED(OPT_FLOAT), "0", language_model},
    {"lm_prior_tau", REFUSED(OPT_FLOAT), "1", language_model},
    {"zero_out_prompt_loss", REFUSED(OPT_FLAG), NULL, language_model},
    {0},
};
