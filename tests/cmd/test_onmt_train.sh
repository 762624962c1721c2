#!/usr/bin/env bash
# Every option of OpenNMT-py's train is implemented, has no effect on results, or is refused.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"
source "$root/tests/cmd/onmt_options.sh"

# The figures, not the checkpoints' bytes, which would differ just by recording an option.
observe() {
    sed -nE 's/.*(Step .*lr: [0-9.]+|Validation .*|number of parameters.*|Best model found.*).*/\1/p' err
    ls result
}

make_toy_data
short=(-save_model result/m -train_steps 4 -report_every 1 -valid_steps 2 -batch_size 16 -model_dtype fp32)
run=(train -data toy "${short[@]}")

given "${run[@]}" -seed 1 -threads 1 -enc_rnn_size 16 -dec_rnn_size 16 -src_word_vec_size 16 -tgt_word_vec_size 16
each implemented "-word_vec_size 8" "-src_word_vec_size 8" "-tgt_word_vec_size 8" "-layers 1" "-rnn_size 8" \
    "-hidden_size 8" "-enc_rnn_size 8 -dec_rnn_size 8" "-enc_hid_size 8 -dec_hid_size 8" "-encoder_type brnn" \
    "-input_feed 0" "-global_attention dot" -share_embeddings -share_decoder_embeddings -position_encoding

given "${run[@]}" "${transformer[@]}" -layers -1
each implemented "-enc_layers 1" "-dec_layers 1" "-encoder_type rnn -decoder_type rnn" "-heads 4" "-transformer_ff 8" \
    "-position_encoding_type SinusoidalConcat" "-pos_ffn_activation_fn gelu" "-norm_eps 0.1" "-attention_dropout 0.5" \
    "-decoder_start_token </s>" "-position_encoding_type SinusoidalMarian" "-pos_ffn_activation_fn swish" \
    -{fix,freeze}_word_vecs_{enc,dec} -freeze_{en,de}coder "-max_relative_positions 4" \
    "-transforms "{switchout,tokendrop,tokenmask}
refused 2 "must be <s> or </s>" "${base[@]}" -decoder_start_token "<blank>"
printf 'add_qkvbias: false\n' >no-qkv.yaml
printf 'add_ffnbias: false\n' >no-ffn.yaml
each implemented "-config no-qkv.yaml" "-config no-ffn.yaml"

given "${run[@]}" "${lstm[@]}"
each implemented "-save_model result/other" "-save_checkpoint_steps 2" "-keep_checkpoint 0" "-log_file result/log" \
    "-batch_size 8" "-batch_type tokens" "-normalization tokens" "-accum_count 2" "-accum_count 1 2 -accum_steps 0 2" \
    "-pool_factor 1" "-bucket_size 20" "-batch_size_multiple 5" "-train_steps 3" "-valid_steps 3" "-report_every 2" \
    -single_pass "-valid_metrics BLEU" "-seed 2" "-param_init 0.2" -param_init_glorot "-dropout 0" "-dropout 0.3 0 -dropout_steps 0 2" \
    "-label_smoothing 0.1" "-average_decay 0.5" "-optim "{adam,adafactor,muon} "-learning_rate 0.5" "-max_grad_norm 0.01" \
    "-decay_method noam" "-decay_method noamwd" "-decay_method rsqrt" "-start_decay_steps 2" \
    "-tensorboard -tensorboard_log_dir result/board"
each no_effect "-max_generator_batches 2" "-queue_size 1" "-num_workers 0" "-prefetch_factor 1" "-gpu_backend gloo" \
    "-gpu_verbose_level 2" "-master_ip elsewhere" "-master_port 1" "-timeout 1" "-apex_opt_level O2" "-exp name" \
    "-adagrad_accumulator_init 0.1" -verbose "-threads 2" "-num_threads 2" -scoring_debug \
    "-self_attn_type scaled-dot-flash" "-world_size 1" "-rnn_type LSTM" "-valid_batch_size 7"
refused 2 "-world_size 2" "${base[@]}" -world_size 2
each unsupported "-encoder_type "{mean,cnn,ggnn} "-decoder_type cnn" "-rnn_type "{GRU,SRU} -bridge \
    "-global_attention "{mlp,none} "-global_attention_function sparsemax" "-generator_function sparsemax" \
    "-relative_positions_buckets 4" "-self_attn_type average" -aan_useffn \
    -copy_attn "-copy_attn_type dot" -copy_attn_force -reuse_copy_attn -copy_loss_by_seqlength -coverage_attn \
    "-lambda_coverage 1" "-context_gate both" "-cnn_kernel_width 5" "-lambda_align 0.1" "-alignment_layer -1" \
    "-alignment_heads 1" -full_context_alignment "-feat_merge sum" "-feat_vec_size 4" "-feat_vec_exponent 1" \
    "-loss_scale 128" "-pre_word_vecs_"{enc,dec}" vectors.pt" \
    "-truncated_decoder 5" "-optim "{adagrad,adadelta,sparseadam} \
    "-exp_host host" "-epochs 3" "-gpuid 0" -brnn "-layer_norm rms" \
    "-pos_ffn_activation_fn "{silu,gated-gelu} "-n_src_feats 1" "-n_sample 9" \
    "-default_specials <unk>" "-save_format safetensors" \
    "-valid_metrics TER" "-transforms suffix" -{src,tgt}"_subword_vocab v" \
    -{src,tgt}"_vocab_threshold 2" -{both,src,tgt}"_embeddings glove.txt" "-embeddings_type GloVe" -dump_transforms
each unsupported "-model_type img" "-sample_rate 8000" "-window_size 0.1" "-image_channel_size 1" \
    "-audio_enc_pooling 2" "-state_dim 9" "-n_edge_types 9" "-n_node 9" "-n_steps 9" "-src_ggnn_size 9" \
    "-src_noise infilling" "-src_noise_prob 0.1" "-data_to_noise a" "-lora_layers w_1" -lora_embedding "-lora_rank 9" \
    "-lora_alpha 9" "-lora_dropout 0.1" "-quant_layers w_1" "-quant_type bnb_NF4" "-w_bit 8" "-group_size 64" \
    -rotary_interleave "-rotary_theta 9" "-rotary_dim 8" "-sliding_window 9" "-num_experts 4" \
    "-num_experts_per_tok 1" -multiquery "-num_kv 1" -parallel_residual -shared_layer_norm \
    "-parallel_mode tensor_parallel" "-use_ckpting ffn" "-model_task lm" "-lm_prior_model m.pt" "-lm_prior_lambda 1" \
    "-lm_prior_tau 2" -zero_out_prompt_loss
for graph_flag in bridge_extra_node bidir_edges; do
    echo "$graph_flag: false" >graph.yaml
    refused 2 "$graph_flag is not supported" "${base[@]}" -config graph.yaml
done

given "${run[@]}" "${lstm[@]}" -optim adam -decay_method noamwd -warmup_steps 2 -start_decay_steps 1 -decay_steps 2 \
    -learning_rate 0.1 -average_decay 0.1
each implemented "-adam_beta1 0.5" "-adam_beta2 0.5" "-warmup_steps 3" "-learning_rate_decay 0.9" "-decay_steps 1" \
    "-average_every 3"

# At this rate perplexity goes on improving, and accuracy hardly moves.
given "${run[@]}" "${lstm[@]}" -learning_rate 0.0001 -valid_steps 1 -dropout 0
implemented -early_stopping 1
given "${base[@]}" -early_stopping 1
implemented -early_stopping_criteria ppl

# Whether a 16-bit type changes the figures depends on the processor. Where it cannot, a warning says so.
given "${run[@]}" "${transformer[@]}"
for type in bf16 fp16; do
    outcome -model_dtype "$type" >changed
    ! cmp -s baseline changed || holds err "-model_dtype $type: this device"
done

ok "${run[@]}" "${lstm[@]}" -optim adam -learning_rate 0.01 -save_model start
refused 1 -overwrite "${run[@]}" "${lstm[@]}" -save_model start
cp start_step_4.pt replaced_step_4.pt
ok "${run[@]}" "${lstm[@]}" -save_model replaced -overwrite
! cmp -s start_step_4.pt replaced_step_4.pt || die "-overwrite changed nothing"
given "${run[@]}" "${lstm[@]}" -train_steps 8
implemented -train_from start_step_4.pt
given "${base[@]}" -train_from start_step_4.pt -optim adam -learning_rate 0.02 -dropout 0
each implemented "-reset_optim "{all,states,keep_states} -override_opts

make_corpus other 600 3
ok preprocess -train_src train.src other.src -train_tgt train.tgt other.tgt -train_ids a b -save_data two
given "${run[@]}" "${lstm[@]}" -data two
implemented -data_ids b
given "${base[@]}" -data_ids a b
implemented -data_weights 1 9

# What only a 3.x data block uses.
cat >v3.yaml <<'YAML'
data:
  toy: {path_src: train.src, path_tgt: train.tgt}
  valid: {path_src: valid.src, path_tgt: valid.tgt}
src_vocab: toy.src.vocab
tgt_vocab: toy.tgt.vocab
save_data: result/shards
YAML
ok build_vocab -config v3.yaml -save_data unused
ok build_vocab -config v3.yaml -save_data unused -share_vocab -src_vocab both.vocab
given train -config v3.yaml "${short[@]}" "${transformer[@]}"
each implemented -{src,tgt}"_vocab both.vocab" -{src,tgt}"_vocab_size 10" -{src,tgt}"_words_min_frequency 5" \
    "-vocab_size_multiple 1" -add_qkvbias -add_ffnbias "-save_data result/other"
implemented -share_vocab -skip_corpus_checks # the source's file has none of the target's words
each no_effect -{src,tgt}"_subword_type bpe" -{src,tgt}"_seq_length_trunc 3" \
    "-bucket_size_init 9 -bucket_size_increment 9" "-skip_empty_level silent"
cat v3.yaml - >idle.yaml <<'YAML'
src_onmttok_kwargs: "{'mode': 'aggressive'}"
tgt_onmttok_kwargs: {mode: aggressive}
mask_ratio: 0.3
subword_nbest: 1
subword_alpha: 0.0
n_src_feats: 0
scoring_debug: false
YAML
no_effect -config idle.yaml
given "${base[@]}" -transforms filtertoolong
each implemented -{src,tgt}"_seq_length 5"

# With no vocabulary files train counts for itself, so the pieces and prefixes get ids. The model keeps them, and that
# shows in its translations.
observe() {
    "$FERRY" translate -model result/m_step_4.pt -src valid.src -output - -with_score -max_length 4 -threads 1 2>err
}
make_pieces pieces S1 t1
make_pieces other-pieces S2 t2
given train -config v3.yaml "${short[@]}" "${lstm[@]}" -{src,tgt}_vocab=
implemented -transforms sentencepiece -{src,tgt}_subword_model=pieces
given "${base[@]}" -transforms sentencepiece prefix -{src,tgt}_subword_model=pieces
each implemented -{src,tgt}"_subword_model other-pieces" "-src_prefix S1" "-tgt_prefix t1"
