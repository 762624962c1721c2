#!/usr/bin/env bash
# A seed fixes a run, however it is threaded, stopped and continued.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

# Five batches to an epoch, so that the runs stop in the middle of one and go on through others.
toy_data data 37 1

# check_continuation FOLDER OPTION...
check_continuation() {
    local folder=$1
    shift
    local run=(train "${brief[@]}" -valid_steps 2 "$@")
    ok "${run[@]}" -save_model "$folder/whole/m" -train_steps 9
    reports err | tail -n 6 >expected
    equal "$(wc -l <expected)" 6

    ok "${run[@]}" -save_model "$folder/threads/m" -train_steps 9 -threads 2
    same_files "$folder"/{whole,threads}/m_step_9.pt

    ok "${run[@]}" -save_model "$folder/again/m" -train_steps 3
    ok "${run[@]}" -save_model "$folder/again/m" -train_steps 9
    holds err "Loading checkpoint from $folder/again/m_step_3.pt"
    same_files <(reports err) expected
    same_files "$folder"/{whole,again}/m_step_9.pt

    ok "${run[@]}" -save_model "$folder/from/m" -train_steps 9 -train_from "$folder/again/m_step_3.pt"
    same_files <(reports err) expected
    same_weights "$folder"/{whole,from}/m_step_9.pt || die "$folder: -train_from leads to other weights"
}

check_continuation lstm "${lstm[@]}"
check_continuation sgd "${lstm[@]}" -optim sgd -learning_rate 1 -start_decay_steps 2 -decay_steps 3 -model_dtype fp32
check_continuation average "${transformer[@]}" -average_decay 0.1 -average_every 2
check_continuation stages "${transformer[@]}" -decay_method noam -warmup_steps 5 -learning_rate 1 -batch_type tokens \
    -batch_size 40 -accum_count 1 3 -accum_steps 0 2 -dropout 0.3 0.1 -attention_dropout 0.2 0 -dropout_steps 0 5

# Another seed is another run. A seed that was drawn is saved, so such a run continues exactly too.
run=(train "${brief[@]}" "${lstm[@]}")
ok "${run[@]}" -seed 2 -save_model other/m -train_steps 9
! same_weights other/m_step_9.pt lstm/whole/m_step_9.pt || die "the seed makes no difference"
ok "${run[@]}" -seed -1 -save_model drawn/m -train_steps 6 -save_checkpoint_steps 3
mv drawn/m_step_6.pt unbroken.pt
ok "${run[@]}" -seed -1 -save_model drawn/m -train_steps 6 -save_checkpoint_steps 3
same_files drawn/m_step_6.pt unbroken.pt

# A finished run stays as it is.
ok "${run[@]}" -seed -1 -save_model drawn/m -train_steps 6
holds err "Nothing is left to do"
equal "$(reports err)" ""
same_files drawn/m_step_6.pt unbroken.pt

# The average is what is validated and saved, but training goes on from the raw weights.
run=(train "${brief[@]}" "${transformer[@]}" -train_steps 9)
ok "${run[@]}" -save_model raw/m -valid_steps 9
reports err >expected
grep -o "Validation perplexity.*" err >raw.validation
ok "${run[@]}" -save_model averaged/m -valid_steps 3 -average_decay 0.1
same_files <(reports err) expected
lacks err "$(cat raw.validation)"
! same_weights {raw,averaged}/m_step_9.pt || die "the average is not what is saved"

# reset MODE RATE: one step after step 3 of a run at the rate 0.01. Prints that step and the rate that it used.
reset() {
    ok train "${brief[@]}" -train_from lstm/again/m_step_3.pt -reset_optim "$1" -learning_rate "$2" \
        -save_model "$1-$2/m" -train_steps 4 -save_checkpoint_steps 1
    reports err | awk 'NR == 1 { print $1, $4 }'
}
equal "$(reset none 0.5)" "4 0.01000"
equal "$(reset states 0.5)" "4 0.01000"
equal "$(reset keep_states 0.5)" "4 0.50000"
equal "$(reset all 0.5)" "1 0.50000"

# With the options unchanged, a step shows whether Adam's moments were kept. Each of these runs starts the data anew.
toy_data fresh 37 2
moments() {
    ok train "${brief[@]}" -data fresh -train_from "$2" -reset_optim "$1" -save_model "$3/m" -train_steps 4
}
for mode in none states keep_states all; do
    moments $mode lstm/again/m_step_3.pt $mode
done
same_weights {none,keep_states}/m_step_4.pt || die "keep_states loses the moments"
! same_weights {none,states}/m_step_4.pt || die "states keeps the moments"
ok release -model lstm/again/m_step_3.pt -output released.pt
moments none released.pt released
same_weights {all,released}/m_step_4.pt || die "all keeps more than the weights"

# -reset_optim applies once: the same command goes on from its own newest checkpoint.
run=(train "${brief[@]}" -train_from lstm/again/m_step_3.pt -reset_optim all)
ok "${run[@]}" -save_model once/m -train_steps 2
ok "${run[@]}" -save_model once/m -train_steps 4
equal "$(reports err | cut -d ' ' -f 1 | xargs)" "3 4"
ok "${run[@]}" -save_model unbroken/m -train_steps 4
same_files {once,unbroken}/m_step_4.pt
