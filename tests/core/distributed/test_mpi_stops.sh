#!/usr/bin/env bash
# However one rank is stopped or killed, the job ends with one valid checkpoint, which a single process resumes.
# The argument "all" adds cases that mostly wait for mpirun.
# shellcheck source=tests/core/distributed/ranks.sh
source tests/core/distributed/ranks.sh
need_mpi

toy_data data 37 1
run=(train "${with_sgd[@]}" "${transformer[@]}" -train_steps 5)
ok "${run[@]}" -accum_count 2 -save_model whole/m

# start FOLDER OPTION...: two ranks, of which the second gets the options, that stay in step 3.
start() {
    local both=("${run[@]}" "${endless[@]}" -save_model "$1/m" -timeout "${peer_timeout:-60}")
    mpi_launch "${command_per_rank[@]}" "$FERRY" "${both[@]}" + "$FERRY" "${both[@]}" "${@:2}"
    await has_text err "Step  2/"
}

resumes() {
    equal "$(steps_in "$1")" 2
    ok "${run[@]}" -accum_count 2 -save_model "$1/m"
    holds err "Loading checkpoint from $1/m_step_2.pt"
    equal_to_rounding {"$1",whole}/m_step_5.pt
}

start signalled
kill -TERM "$(child_of "$pid" 1)"
exits_with 143
only_error_holds "stopped by SIGTERM after step 2"
resumes signalled

# The notice reaches rank 1 alone, from a mock on loopback.
mkdir service
"$tools/metadata_mock" service >port &
await has_text port ""
start spot -spot_notice gce -spot_url "http://127.0.0.1:$(<port)"
printf TRUE >reply
mv reply service/preempted
exits_with 75
only_error_holds "stopped by a spot notice after step 2"
resumes spot

peer_timeout=2 start frozen
kill -STOP "$(child_of "$pid" 1)"
exits_with 1
only_error_holds "rank 1 on $(hostname) has been silent for 2 s: stopped after step 2"
resumes frozen

# Once it ends a job, mpirun soon kills the ranks, which a busy test machine may not have saved by then. Open MPI 4's
# wait can be lengthened. Open MPI 5's is fixed at a quarter of a second, so there the run may have to start again.
export OMPI_MCA_odls_base_sigkill_timeout=3
resumes_after_mpirun_ends_it() {
    if [[ $(mpirun --version) == *"Open MPI) 4."* || -n $(steps_in "$1") ]]; then
        resumes "$1"
        return
    fi
    ok "${run[@]}" -accum_count 2 -save_model "$1/m"
    equal_to_rounding {"$1",whole}/m_step_5.pt
}
start killed
kill -KILL "$(child_of "$pid" 1)"
exits_with 137
resumes_after_mpirun_ends_it killed

[[ ${1-} == all ]] || exit 0

start terminated
kill -TERM "$pid"
exits_with 1
resumes_after_mpirun_ends_it terminated

start forwarded
kill -USR1 "$pid"
exits_with $((128 + $(kill -l USR1)))
resumes forwarded

# A warning of raised risk at rank 1 is worth one save, however long it stands.
printf '{"noticeTime": "2026-01-31T12:00:00Z"}' >service/rebalance
long=("${run[@]}" -train_steps 0 -save_checkpoint_steps 0 -valid_steps 1000000 -report_every 1000 -save_model risk/m)
mpi_launch "${command_per_rank[@]}" "$FERRY" "${long[@]}" + "$FERRY" "${long[@]}" -spot_notice aws -spot_url "http://127.0.0.1:$(<port)"
await has_text err "Saving checkpoint"
await has_text service/log "GET rebalance 200" 3
kill -TERM "$(child_of "$pid" 1)"
exits_with 143
equal "$(grep -c 'Saving checkpoint' err)" 2

# Rank 1's time limit ends the job.
mpi_exits_with 75 "${command_per_rank[@]}" "$FERRY" "${long[@]}" + "$FERRY" "${long[@]}" -max_time 1s
only_error_holds "stopped by -max_time"

# Without rank 0 nothing can be saved, and rank 1 says why it ends.
peer_timeout=2 start no_root
kill -STOP "$(child_of "$pid" 0)"
exits_with 1
holds err "ferry: rank 0 on $(hostname) has been silent for 2 s"
