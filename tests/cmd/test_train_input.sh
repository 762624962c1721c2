#!/usr/bin/env bash
# train's bad input, and what it says when a checkpoint overrules an option.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

# Options are checked before any file is opened: this data set does not exist.
early=(train -data missing -save_model models/m)
refused 2 "-heads 3 does not divide" "${early[@]}" "${transformer[@]}" -heads 3
refused 2 "-word_vec_size (8) to equal -rnn_size (16)" "${early[@]}" "${transformer[@]}" -word_vec_size 8
refused 2 "give both" "${early[@]}" -encoder_type transformer
refused 2 "-enc_rnn_size (8) must equal -dec_rnn_size (500)" "${early[@]}" -enc_rnn_size 8
refused 2 "-dropout has 2 values, but -dropout_steps has 1" "${early[@]}" -dropout 0.1 0.2
refused 2 "-dropout 1 would drop everything" "${early[@]}" -dropout 1
refused 2 "-accum_count has 2 values, but -accum_steps has 3" "${early[@]}" -accum_count 1 2 -accum_steps 0 5 9
refused 2 "-accum_steps must start at 0 and rise" "${early[@]}" -accum_count 1 2 -accum_steps 0 0
refused 2 "-accum_count takes from 1 to 16 values" "${early[@]}" -accum_count {1..17} -accum_steps {0..16}
refused 2 "-warmup_steps" "${early[@]}" -decay_method noam -warmup_steps 0
refused 2 "-batch_size is 0" "${early[@]}" -batch_size 0
refused 2 "-save_model is empty" "${early[@]}" -save_model ""
refused 1 "missing.pt" "${early[@]}" -train_from missing.pt
[[ ! -e models ]] || die "a refused run made its folder"
refused 1 "missing.vocab.zst" "${early[@]}"
touch file
refused 1 "file" "${early[@]}" -save_model file/m
touch pickled.vocab.pt pickled.train.0.pt
refused 1 "preprocess" train -data pickled

make_toy_data
run=(train -data toy -batch_size 16 -report_every 1)
ok preprocess -train_src train.src -train_tgt train.tgt -save_data unshared
refused 2 "-early_stopping needs a validation set" "${run[@]}" "${lstm[@]}" -data unshared -early_stopping 2
refused 2 "-share_embeddings" "${run[@]}" "${lstm[@]}" -data unshared -share_embeddings
refused 1 "toy.vocab.zst" "${run[@]}" -train_from toy.vocab.zst

ok "${run[@]}" "${transformer[@]}" -optim adam -decay_method noam -train_steps 2 -save_model deep/er/m -model_dtype fp16
holds err "WARNING] -model_dtype fp16: this device"
first=deep/er/m_step_2.pt
head -c 5000 "$first" >cut.pt
refused 1 "cut.pt" "${run[@]}" -train_from cut.pt

# resume PREFIX OPTION...: leaves the warnings in the file of that name.
resume() {
    ok "${run[@]}" -train_from "$first" -train_steps 3 -save_model "$@"
    sed -n 's/.*WARNING] //p' err >warnings
}

resume same "${transformer[@]}" -optim adam -decay_method noam -dropout 0.3 -warmup_steps 4000 -global_attention dot
equal "$(cat warnings)" ""
holds err "INFO] Loading checkpoint from $first"
holds err "INFO] Loading vocab from checkpoint at $first."

resume other -layers 3 -hidden_size 32 -heads 5 -share_embeddings -dropout 0.1 -warmup_steps 8000 -optim sgd
equal "$(wc -l <warnings)" 7
holds warnings "-layers 3 is not applied: the checkpoint has 1. Only a new model"
holds warnings "-hidden_size 32 is not applied: the checkpoint has 16."
holds warnings "-dropout 0.1 is not applied: the checkpoint has 0.3. Add -override_opts"
holds warnings "-warmup_steps 8000 is not applied: the checkpoint has 4000. Give -reset_optim keep_states"
holds warnings "-optim sgd is not applied: the checkpoint has adam."

resume applied -dropout 0.1 -override_opts -reset_optim keep_states -optim adam -learning_rate 0.125
equal "$(cat warnings)" ""
holds err "lr: 0.12500"

# A released model has no optimiser to overrule the command line.
ok release -model "$first" -output released.pt
first=released.pt
resume tuned -optim adam -learning_rate 0.25
lacks warnings "not applied"
holds err "lr: 0.25000"
refused 2 "-adam_beta1" "${run[@]}" -train_from "$first" -adam_beta1 1

# A data block's options that lose to the checkpoint, or that no transform reads.
block=(-data "{toy: {path_src: train.src, path_tgt: train.tgt}}" -share_vocab -src_vocab toy.txt)
ok build_vocab "${block[@]}"
ok "${run[@]}" "${lstm[@]}" "${block[@]}" -train_steps 2 -save_model block
first=block_step_2.pt
resume kept "${block[@]}" -transforms filtertoolong prefix -src_seq_length 99 -tgt_prefix t1
equal "$(cat warnings)" ""
resume idle "${block[@]}" -src_vocab_size 9 -src_seq_length 99 -tgt_prefix t1 -tgt_subword_model none
equal "$(wc -l <warnings)" 4
holds warnings "-src_vocab and its limits are not applied"
holds warnings "-src_seq_length is not used: no corpus has the filtertoolong transform"
holds warnings "-tgt_prefix is not used: no corpus has the prefix transform"
holds warnings "-tgt_subword_model is not used: no corpus has the sentencepiece, bpe or onmt_tokenize transform"
