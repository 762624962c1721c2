#!/usr/bin/env bash
# An OpenNMT-py 1.x notebook, scaled down: preprocess, train, resume and translate, by OpenNMT-py's program names.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

PATH=$(dirname "$FERRY")/onmt:$PATH
drive="$PWD/My Drive"
mkdir "$drive" data
make_corpus data/train 2000 1
make_corpus data/val 50 2
make_corpus data/test 20 3

succeeds() {
    "$@" >out 2>err || die "$1 exited with $?: $(tail -n 20 err)"
}

# logged PATTERN: a log line's whole message matches.
logged() {
    grep -qE "^\[[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2},[0-9]{3} INFO\] $1\$" err ||
        die "no log line matches '$1': $(tail -n 40 err)"
}

FERRY=onmt_preprocess refused 2 "valid_src lacks its dash" -train_src data/train.src -train_tgt data/train.tgt \
    valid_src data/val.src -valid_tgt data/val.tgt -save_data data/data --share_vocab

succeeds onmt_preprocess -train_src data/train.src -train_tgt data/train.tgt -valid_src data/val.src \
    -valid_tgt data/val.tgt -save_data "$drive/my_train_data" --lower --share_vocab
holds err "-fold_case"
logged ' \* merged vocab size: [0-9]+\.'

options=(-data "$drive/my_train_data" -layers 1 -rnn_size 32 -word_vec_size 32 -transformer_ff 64 -heads 4
    -encoder_type transformer -decoder_type transformer -position_encoding -max_generator_batches 2 -dropout 0.1
    -batch_size 256 -batch_type tokens -normalization tokens -accum_count 2 -optim adam -adam_beta2 0.998
    -decay_method noam -learning_rate 2 -max_grad_norm 0 -param_init 0 -param_init_glorot -label_smoothing 0.1
    -valid_steps 200 -save_checkpoint_steps 200 -report_every 5 -world_size 1 -seed 1)

FERRY=onmt_train CUDA_VISIBLE_DEVICES="" refused 1 "leave out -gpu_ranks" "${options[@]}" -gpu_ranks 0
succeeds onmt_train "${options[@]}" -save_model "$drive/my-model" -train_steps 400 -warmup_steps 400 -log_file train.log
logged ' \* src vocab size = [0-9]+'
logged ' \* tgt vocab size = [0-9]+'
logged 'Building model\.\.\.'
logged 'encoder: [0-9]+'
logged 'decoder: [0-9]+'
logged '\* number of parameters: [0-9]+'
logged 'Starting training on CPU.*'
logged 'Start training loop and validate every 200 steps\.\.\.'
figure='[0-9]+\.[0-9]{2}'
logged "Step 10/  400; acc: [ 0-9]{3}\.[0-9]{2}; ppl: +$figure; xent: $figure; lr: 0\.00049; +[0-9]+/ *[0-9]+ tok/s; [ 0-9]{6} sec"
logged 'Validation perplexity: [0-9.]+'
logged 'Validation accuracy: [0-9.]+'
logged 'Saving checkpoint .*/My Drive/my-model_step_200\.pt'
equal "$(cut -d ' ' -f 3- train.log)" "$(cut -d ' ' -f 3- err)"

# People pick their checkpoints with this grep, which relies on the width of the field.
grep "acc:  5" train.log >by-grep || die "accuracy never was in the fifties: $(grep -o 'acc: *[0-9.]*' train.log)"
awk -F 'acc:' '/Step/ && $2 + 0 >= 50 && $2 + 0 < 60' train.log >by-value
same_files by-grep by-value
(($(wc -l <by-grep) < $(grep -c Step train.log))) || die "the grep selects every report"

succeeds onmt_train "${options[@]}" -save_model "$drive/my-2nd-model" -train_from "$drive/my-model_step_400.pt" \
    -train_steps 450 -warmup_steps 8000
logged 'Loading checkpoint from .*/my-model_step_400\.pt'
logged 'Loading vocab from checkpoint at .*/my-model_step_400\.pt\.'
logged 'Step 410/  450; .*; lr: 0\.01744; .*'
holds err "-warmup_steps 8000 is not applied: the checkpoint has 400."

succeeds onmt_translate --model "$drive/my-2nd-model_step_450.pt" --src data/test.src \
    --output "$drive/translation-output.txt" --replace_unk -verbose
logged 'Translating shard 0\.'
holds out "SENT 1: ['$(head -n 1 data/test.src | sed "s/ /', '/g")']"
holds out "PRED 20: $(tail -n 1 "$drive/translation-output.txt")"
grep -qE '^PRED SCORE: -[0-9]+\.[0-9]{4}$' out || die "no PRED SCORE"
grep -qE '^PRED AVG SCORE: -[0-9]+\.[0-9]{4}, PRED PPL: [0-9]+\.[0-9]{4}$' out || die "no PRED AVG SCORE"
equal "$(wc -l <"$drive/translation-output.txt")" 20
right=$(paste "$drive/translation-output.txt" data/test.tgt | awk -F '\t' '$1 == $2' | wc -l)
((right >= 10)) || die "only $right of 20 lines are translated correctly"

succeeds onmt_average_models -m "$drive"/my-model_step_{200,400}.pt -o "$drive/mean.pt"
succeeds onmt_release_model --model "$drive/mean.pt" --output "$drive/released.pt"
succeeds onmt_translate -model "$drive/released.pt" -src data/test.src
equal "$(wc -l <pred.txt)" 20
