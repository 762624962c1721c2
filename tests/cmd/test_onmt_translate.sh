#!/usr/bin/env bash
# Every option of OpenNMT-py's translate, average_models and release_model is implemented, has no effect on results,
# or is refused.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"
source "$root/tests/cmd/onmt_options.sh"

observe() {
    cat out
    sed -nE 's/.*(Total translation time|GOLD AVG SCORE).*/\1/p' err
    (cd result && cksum -- *)
}

# Half trained, so that the search options have something to decide.
make_toy_data
ok train -data toy "${transformer[@]}" -optim adam -learning_rate 0.01 -dropout 0 -batch_size 32 -train_steps 120 \
    -save_checkpoint_steps 60 -model_dtype fp32 -save_model m
printf '%s\n' "S901 S902 S903" "S3 S3 S3 S3 S3 S3" | cat valid.src - >input.src
printf '%s\n' "t901 t902 t903" "t3 t3 t3 t3 t3 t3" | cat valid.tgt - >input.tgt
printf 'S%s|||found\n' 901 902 903 >phrases
run=(translate -model m_step_120.pt -src input.src -output result/pred -threads 1)

given "${run[@]}"
implemented -with_score
given "${run[@]}" -with_score
each implemented "-model m_step_60.pt" "-model m_step_60.pt m_step_120.pt" "-src valid.src" "-output result/other" \
    "-beam_size 1" "-n_best 2" "-min_length 9" "-max_length 3" "-max_length_ratio 0.1" "-length_penalty avg" \
    "-block_ngram_repeat 2" -replace_unk -report_align -ban_unk_token -verbose -report_time "-log_file result/log" \
    "-transforms prefix -src_prefix S1" "-precision int8"
each no_effect "-batch_size 1" "-batch_type tokens" "-shard_size 3" -fp32 "-precision fp32" -dynamic_dict -share_vocab \
    "-beta 1" -stepwise_penalty "-gpu -1" "-threads 2" "-data_type text" "-self_attn_type scaled-dot-flash"
each unsupported "-world_size 2" "-data_type img" "-coverage_penalty "{wu,summary} -attn_debug \
    -align_debug -gold_align "-dump_beam beam.json" "-src_dir images" \
    "-sample_rate 8000" "-window hann" "-window_size 0.1" "-window_stride 0.1" "-image_channel_size 1" \
    "-quant_layers w_1" "-quant_type bnb_NF4" "-w_bit 8" "-group_size 64" "-parallel_mode tensor_parallel" \
    -report_bleu -report_rouge

given "${run[@]}" -with_score -length_penalty wu
implemented -alpha 0.6
given "${run[@]}" -with_score -length_penalty avg -n_best 3
implemented -ratio 0.3
given "${run[@]}" -block_ngram_repeat 2 -min_length 12
implemented -ignore_when_blocking t{0..15}
given "${run[@]}" -replace_unk
implemented -phrase_table phrases
given "${run[@]}" -with_score -model m_step_60.pt m_step_120.pt
implemented -avg_raw_probs
given "${run[@]}" -verbose
implemented -tgt input.tgt
given "${run[@]}" -tgt input.tgt
echo "tgt_prefix: true" >flag.yaml
printf 'tgt_prefix: ""\nsrc_seq_length: 99\n' >empty.yaml
each implemented -tgt_prefix -tgt_file_prefix "-config flag.yaml"
no_effect -config empty.yaml
given "${run[@]}" -transforms prefix
implemented -tgt_prefix "t1 t2"
given "${base[@]}" -tgt_prefix "t1 t2"
no_effect -tgt_file_prefix
refused 2 "needs quotes" "${base[@]}" -tgt_prefix t1 t2
refused 2 "-tgt_prefix needs -transforms prefix" "${run[@]}" -tgt_prefix t1
given "${run[@]}" -beam_size 1
each implemented "-random_sampling_topk 5" "-random_sampling_topp 0.99"
given "${base[@]}" -random_sampling_topk -1
each implemented "-random_sampling_temp 3" "-seed 7"

given average -models m_step_60.pt m_step_120.pt -output result/mean.pt
each implemented -{m,models}" m_step_60.pt m_step_60.pt" -{o,output}" result/other.pt"
each no_effect -f -fp32

given release --model m_step_120.pt --output result/released.pt
each implemented -{m,-model}" m_step_60.pt" -{o,-output}" result/other.pt" -{q,quantization}" int8"
no_effect --format pytorch
each unsupported "-format ctranslate2" -{q,quantization}" "{int16,float16,int8_float16}
