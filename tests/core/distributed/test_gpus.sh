#!/usr/bin/env bash
# Two emulated GPUs do what one does with -accum_count 2, and lose nothing when one of them stops or dies.
# shellcheck source=tests/core/distributed/ranks.sh
source tests/core/distributed/ranks.sh

export FERRY_MODULES=${FERRY_EMULATION:-$root/build/tests/core/cuda} FERRY_EMU_GPUS=2 FERRY_SKIP_CHECK=1
unset CUDA_VISIBLE_DEVICES
one=(-gpu_ranks 0 -accum_count 2)
two=(-world_size 2 -gpu_ranks 0 1)

toy_data data 37 1
run=(train "${with_sgd[@]}" "${transformer[@]}" -valid_steps 4 -train_steps 4)
ok "${run[@]}" "${one[@]}" -save_model one/m
logged_figures err >expected
FERRY_EMU_COUNTS=counts ok "${run[@]}" "${two[@]}" -save_model two/m
same_files <(logged_figures err) expected
equal_to_rounding {one,two}/m_step_4.pt
# Each of a rank's updates has its collectives ahead of one wait, which is the one that fetches the totals.
equal "$(awk '$5 > 0 && $1 != "wait" { print $5, $8 }' counts | tail -n 4 | sort -u | cut -d ' ' -f 2)" 24

# Batches that are split, a tied table, and a last step in which rank 1 has no batch.
uneven=(train "${with_sgd[@]}" "${lstm[@]}" -word_vec_size 16 -share_decoder_embeddings -single_pass -max_memory 0.4)
ok "${uneven[@]}" "${one[@]}" -save_model uneven-one/m
holds err "Those will be split"
ok "${uneven[@]}" "${two[@]}" -save_model uneven-two/m
equal_to_rounding uneven-{one,two}/m_step_3.pt

# In fp16 the ranks lower the scale together, and a checkpoint keeps it. Large weights make sure of an overflow.
half=(train "${with_sgd[@]}" "${lstm[@]}" -model_dtype fp16 -param_init 1.5 -learning_rate 0.03 -train_steps 3)
ok "${half[@]}" "${one[@]}" -save_model half-one/m
holds err "Step 1 overflowed"
grep -o 'Step [0-9]* overflowed.*' err >overflows
ok "${half[@]}" "${two[@]}" -save_model half-two/m
same_files <(grep -o 'Step [0-9]* overflowed.*' err) overflows
weights_within 1e-3 half-{one,two}/m_step_3.pt || die "in fp16, two GPUs and one differ by $distance"
ok "${half[@]}" "${two[@]}" -save_model half-again/m -train_steps 1
ok "${half[@]}" "${two[@]}" -save_model half-again/m
same_files half-{two,again}/m_step_3.pt

refused 1 "training has diverged" "${half[@]}" "${two[@]}" -save_model diverged/m -train_steps 40 -learning_rate 1e30 \
    -max_grad_norm 0

# The run goes on from two GPUs on the CPU, and then on one GPU.
for signal in TERM KILL; do
    launch "${run[@]}" "${two[@]}" "${endless[@]}" -save_model $signal/m
    await has_text err "Step  2/"
    kill -s $signal "$(child_of "$pid")"
    if [[ $signal == TERM ]]; then
        exits_with 143
    else
        exits_with 1
        only_error_holds "rank 1 on $(hostname) was killed by signal 9: stopped after step 2"
    fi
    equal "$(steps_in $signal)" 2
    ok "${run[@]}" -accum_count 2 -save_model $signal/m -train_steps 3
    ok "${run[@]}" "${one[@]}" -save_model $signal/m
    holds err "Loading checkpoint from $signal/m_step_3.pt"
    equal_to_rounding {one,$signal}/m_step_4.pt
done

# With short steps, a rank dies while the other waits for the sums. That wait ends too.
launch "${run[@]}" "${two[@]}" -train_steps 0 -save_model busy/m
await has_text err "Step  2;"
kill -KILL "$(child_of "$pid")"
exits_with 1
only_error_holds "rank 1 on $(hostname) was killed by signal 9: "

launch "${run[@]}" "${two[@]}" "${endless[@]}" -save_model orphan/m
await has_text err "Step  2/"
child=$(child_of "$pid")
kill -KILL "$pid"
exits_with 137
# An orphan may stay a zombie.
rank_1_is_dead() {
    ! grep -qs '^State:.[^Z]' "/proc/$child/status"
}
await rank_1_is_dead

FERRY_EMU_GPUS=1 refused 1 "rank 1 on $(hostname): " "${run[@]}" "${two[@]}" -save_model never/m
absent never

# In a SageMaker job, rank 0 alone goes on to release the model.
mkdir -p ml/input/config ml/input/data/train ml/{output,model,checkpoints}
cp data.{src,tgt} ml/input/data/train
echo '{"train": {}}' >ml/input/config/inputdataconfig.json
echo '{"current_host": "algo-1", "hosts": ["algo-1"]}' >ml/input/config/resourceconfig.json
echo '{"layers": "1", "rnn_size": "16", "word_vec_size": "16", "batch_size": "8", "train_steps": "1",
    "world_size": "2", "gpu_ranks": "[0, 1]"}' >ml/input/config/hyperparameters.json
FERRY_SAGEMAKER_ROOT=ml ok train
equal "$(grep -c 'rank 0 of 2' ml/output/data/train.log)" 1
equal "$(ls ml/model)" model.pt

# Under mpirun, each rank of a host takes the next GPU.
need_mpi
mkdir modules
ln -s "$FERRY_MODULES/libferry_cuda.so" "$FERRY_MODULES/libnccl.so.2" "$(dirname "$FERRY")/libferry_mpi.so" modules
FERRY_MODULES=$here/modules mpi_exits_with 0 -np 2 "$FERRY" "${run[@]}" -gpu_ranks 0 -save_model launched/m
same_weights {two,launched}/m_step_4.pt || die "mpirun's ranks differ from forked ones"
