#!/usr/bin/env bash
# Whatever stops or takes one rank, the job ends with one sound checkpoint, from which one process goes on.
# The argument "all" adds cases that mostly wait for mpirun.
# shellcheck source=tests/core/distributed/ranks.sh
source tests/core/distributed/ranks.sh
need_mpi

toy_data data 37 1
run=(train "${plain[@]}" "${transformer[@]}" -train_steps 5)
ok "${run[@]}" -accum_count 2 -save_model whole/m

# start FOLDER OPTION...: two ranks, of which the second gets the options, that stay in step 3.
start() {
    local both=("${run[@]}" "${endless[@]}" -save_model "$1/m" -timeout "${patience:-60}")
    mpi_launch "${pair[@]}" "$FERRY" "${both[@]}" + "$FERRY" "${both[@]}" "${@:2}"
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
ends_with 143
said_once "stopped by SIGTERM after step 2"
resumes signalled

# The notice reaches rank 1 alone, from a mock on loopback.
mkdir service
"$tools/metadata_mock" service >port &
await has_text port ""
start spot -spot_notice gce -spot_url "http://127.0.0.1:$(<port)"
printf TRUE >reply
mv reply service/preempted
ends_with 75
said_once "stopped by a spot notice after step 2"
resumes spot

patience=2 start frozen
kill -STOP "$(child_of "$pid" 1)"
ends_with 1
said_once "rank 1 on $(hostname) has been silent for 2 s: stopped after step 2"
resumes frozen

# Once it ends a job, mpirun gives the ranks a second by default, which a busy test machine may miss.
export {OMPI,PRTE}_MCA_odls_base_sigkill_timeout=3
start killed
kill -KILL "$(child_of "$pid" 1)"
ends_with 137
resumes killed

[[ ${1-} == all ]] || exit 0

start terminated
kill -TERM "$pid"
ends_with 1
resumes terminated

start forwarded
kill -USR1 "$pid"
ends_with $((128 + $(kill -l USR1)))
resumes forwarded

# A warning of raised risk at rank 1 is worth one save, however long it stands.
printf '{"noticeTime": "2026-01-31T12:00:00Z"}' >service/rebalance
long=("${run[@]}" -train_steps 0 -save_checkpoint_steps 0 -valid_steps 1000000 -report_every 1000 -save_model risk/m)
mpi_launch "${pair[@]}" "$FERRY" "${long[@]}" + "$FERRY" "${long[@]}" -spot_notice aws -spot_url "http://127.0.0.1:$(<port)"
await has_text err "Saving checkpoint"
await has_text service/log "GET rebalance 200" 3
kill -TERM "$(child_of "$pid" 1)"
ends_with 143
equal "$(grep -c 'Saving checkpoint' err)" 2

# Rank 1's time limit ends the job.
mpi_ends 75 "${pair[@]}" "$FERRY" "${long[@]}" + "$FERRY" "${long[@]}" -max_time 1s
said_once "stopped by -max_time"

# Without rank 0 nothing can be saved, and rank 1 says why it ends.
patience=2 start headless
kill -STOP "$(child_of "$pid" 0)"
ends_with 1
holds err "ferry: rank 0 on $(hostname) has been silent for 2 s"
