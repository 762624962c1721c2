# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this file use its variables
# Sourced by the tests of distributed training, on MPI ranks or on several GPUs.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

# Dropout is on. Under Adam, rounding would decide the steps of weights that have no gradient.
with_sgd=("${brief[@]}" -optim sgd -learning_rate 0.3 -dropout 0.2 -model_dtype fp32 -valid_batch_size 6)
# Step 3 would take hours.
endless=(-accum_count 1 100000000 -accum_steps 0 2)

# For mpirun, before COMMAND + COMMAND: one for each of two ranks. Debian 13's mpirun crashes on its own syntax for that.
command_per_rank=(-np 2 "$root/tests/core/distributed/by_rank.sh")

need_mpi() {
    if ! command -v mpirun >/dev/null || [[ ! -f $(dirname "$FERRY")/libferry_mpi.so ]]; then
        echo "skipped: there is no Open MPI"
        exit 77
    fi
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
    export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe # Open MPI 5
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 # Open MPI leaks
}

# mpi_launch ARGUMENT...: starts mpirun in the background as $pid.
mpi_launch() {
    : >err
    env --default-signal mpirun "$@" </dev/null >out 2>err &
    pid=$!
}

# mpi_exits_with STATUS ARGUMENT...
mpi_exits_with() {
    mpi_launch "${@:2}"
    exits_with "$1"
}

# child_of PID [RANK]: the process of that rank of mpirun's, or else the first child.
child_of() {
    local child children
    children=$(cat /proc/"$1"/task/*/children 2>/dev/null || true) # a thread may have just ended
    for child in $children; do
        if [[ -z ${2-} ]] || grep -qzx "OMPI_COMM_WORLD_RANK=$2" "/proc/$child/environ"; then
            echo "$child"
            return
        fi
    done
    die "process $1 has no such child"
}

# weights_within BOUND A B: whether no weight of two checkpoints differs by more.
weights_within() {
    distance=$("$(dirname "$FERRY")/tests/core/distributed/distance" "$2" "$3") || die "$2 and $3 cannot be compared"
    awk -v distance="$distance" -v bound="$1" 'BEGIN { exit !(distance <= bound) }'
}

equal_to_rounding() {
    weights_within 1e-5 "$1" "$2" || die "$1 and $2 differ by $distance"
}

# What a log says of the steps and validations, to two decimals.
logged_figures() {
    reports "$1"
    awk '/Validation/ { printf "%s %.2f\n", $(NF - 1), $NF }' "$1"
}

# only_error_holds TEXT: only one rank prints an error, and it holds the text.
only_error_holds() {
    equal "$(grep -a '^ferry: ' err | grep -avc 'stopping once')" 1
    holds <(grep -a '^ferry: ' err) "$1"
}
