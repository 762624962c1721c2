#!/usr/bin/env bash
# N ranks of mpirun's do what one process does with -accum_count N.
# shellcheck source=tests/core/distributed/ranks.sh
source tests/core/distributed/ranks.sh
need_mpi

# Five batches to an epoch.
toy_data data 37 1

# matches NAME RANKS COUNT STEPS OPTION...: each rank accumulates COUNT batches.
matches() {
    local name=$1 ranks=$2 count=$3 steps=$4 run=(train "${with_sgd[@]}" -valid_steps 2 "${@:5}")
    ok "${run[@]}" -save_model "$name/alone/m" -accum_count $((ranks * count))
    logged_figures err >expected
    mpi_exits_with 0 -np "$ranks" "$FERRY" "${run[@]}" -save_model "$name/ranks/m" -accum_count "$count"
    same_files <(logged_figures err) expected
    equal "$(steps_in "$name/ranks")" "$steps"
    equal_to_rounding "$name"/{alone,ranks}/m_step_"$steps".pt
}

matches transformer 2 1 6 "${transformer[@]}" -train_steps 6 -valid_metrics BLEU -log_file transformer.log
equal "$(grep -c 'Starting training' err)" 1
equal "$(grep -c 'Starting training' transformer.log)" 2
holds err "rank 0 of 2, on 1 host"
ok train "${with_sgd[@]}" "${transformer[@]}" -train_steps 6 -save_model single/m
! weights_within 1e-2 {single,transformer/ranks}/m_step_6.pt || die "the second rank makes no difference"

matches lstm 2 2 4 "${lstm[@]}" -train_steps 4 -normalization tokens -average_decay 0.1 -max_grad_norm 0.5
matches consistency 2 1 2 "${lstm[@]}" -train_steps 2 -consistency_weight 2
# Rank 0 sends the frozen weights too, and the decoder's start token.
matches frozen 2 1 4 "${transformer[@]}" -train_steps 4 -keep_best 0 -freeze_encoder -fix_word_vecs_dec \
    -decoder_start_token "</s>"
# And which frozen parameters keep a moving average.
matches averaged 2 1 6 -train_from lstm/alone/m_step_4.pt -train_steps 6 -keep_best 0 -average_decay 0.1 -freeze_encoder
# What a preset takes from the data reaches every rank.
matches preset 2 1 3 -preset tiny -layers 1 -rnn_size 16 -batch_type sents -train_steps 3 -keep_best 0
# The last step has two batches for three ranks.
matches short 3 1 2 "${transformer[@]}" -single_pass -share_decoder_embeddings

# Adam's moments, the average, the validations and the vocabulary all reach rank 1, which sees no checkpoint.
mkdir away
cp data.* away
run=(train "${with_sgd[@]}" "${lstm[@]}" -optim adam -learning_rate 0.01 -average_decay 0.1 -valid_steps 2)
ok "${run[@]}" -accum_count 2 -train_steps 3 -save_model first/m
toy_text other 50 5
sed -i 's/s3/s9/g' other.src
ok preprocess -train_src other.src -train_tgt other.tgt -valid_src valid.src -valid_tgt valid.tgt -save_data other
cp other.* away
for data in data other; do
    more=("${run[@]}" -data "$data" -train_from first/m_step_3.pt -train_steps 6)
    ok "${more[@]}" -accum_count 2 -save_model "$data-alone/m"
    logged_figures err >expected
    more+=(-save_model "$data-ranks/m")
    mpi_exits_with 0 "${command_per_rank[@]}" "$FERRY" "${more[@]}" + env -C "$here/away" "$FERRY" "${more[@]}"
    same_files <(logged_figures err) expected
    equal_to_rounding "$data"-{alone,ranks}/m_step_6.pt
    absent "away/$data-ranks"
done

mpi_exits_with 0 -np 2 "$FERRY" "${more[@]}"
equal "$(grep -c 'Nothing is left to do' err)" 1

# So do Adafactor's moments.
ok train "${with_sgd[@]}" "${lstm[@]}" -optim adafactor -learning_rate 0.1 -train_steps 2 -save_model factored/m
matches adafactor 2 1 4 -train_from factored/m_step_2.pt -train_steps 4 -keep_best 0

# Every rank makes the same step of Muon, under the same final decay. A key's bias has only rounding errors for a
# gradient, which Adam would magnify.
matches muon 2 1 4 "${transformer[@]}" -optim muon -learning_rate 0.01 -warmup_steps 2 -train_steps 4 -keep_best 0 \
    -add_qkvbias=false

# Rank 0's clock ends the run at every rank.
mpi_exits_with 0 -np 2 "$FERRY" train "${with_sgd[@]}" "${lstm[@]}" -time_budget 0.3s -save_model timed/m
equal "$(grep -c 'The plan for -time_budget' err)" 1

# One failing rank ends the job, and its message is the only one.
run=(train "${with_sgd[@]}" "${lstm[@]}" -train_steps 2 -save_model never/m)
mpi_exits_with 1 "${command_per_rank[@]}" "$FERRY" "${run[@]}" + "$FERRY" "${run[@]}" -data other
only_error_holds "rank 1 on $(hostname): -data is not the data set that rank 0 has"
mpi_exits_with 2 -np 2 "$FERRY" "${run[@]}" -world_size 4
only_error_holds "-world_size is 4, but mpirun started 2"
equal "$(steps_in never)" ""

refused 2 "mpirun -np 2 ferry train" "${run[@]}" -world_size 2
refused 2 "hosts do not connect through -master_ip" "${run[@]}" -world_size 4 -gpu_ranks 2 3 -master_ip elsewhere
PMI_SIZE=2 refused 2 "not started by Open MPI" "${run[@]}"
OMPI_COMM_WORLD_SIZE=2 FERRY_MODULES=$here refused 1 "libferry_mpi.so is not in" "${run[@]}"
mkdir bare
cp "$FERRY" bare
OMPI_COMM_WORLD_SIZE=2 FERRY=$here/bare/ferry refused 1 "(libopenmpi-dev), then \`./run build\`" "${run[@]}"
