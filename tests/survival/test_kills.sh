#!/usr/bin/env bash
# Runs that are killed at seeded random moments, and given the same command again, end as unbroken ones do.
# The argument is the number of SIGKILLs that must hit.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

wanted=${1:-12}
toy_data data 37 1
common=(train "${brief[@]}" -dropout 0.2 -valid_steps 4 -save_checkpoint_steps 3 -keep_checkpoint 2)
mkfifo log never
exec 4<>never

state=20261
draw() {
    state=$((state * 16807 % 2147483647))
    drawn=$((state / 1000 % $1))
}

# run_and_signal SIGNAL ARGUMENT...: sends the signal up to 5 ms after a random line of the log, and sets $status.
run_and_signal() {
    local lines line
    draw 36
    lines=$drawn
    draw 5000
    env --default-signal "$FERRY" "${@:2}" 2>log &
    {
        while ((lines-- > 0)) && IFS= read -r -t "$wait_limit" line; do echo "$line"; done
        read -r -u 4 -t "$(printf 0.%06d $((drawn + 1)))" || true
        kill -s "$1" $! || true
        timeout "$wait_limit" cat
        status=0
        await_exit $! || status=$?
    } <log >err 2>/dev/null
}

# interrupt_until_done NAME OPTION...: signals and restarts one run until it has finished.
interrupt_until_done() {
    local name=$1 run=("${common[@]}" "${@:2}") signal last
    [[ -d $name ]] || ok "${run[@]}" -save_model "$name/m"
    last=$(newest_step "$name")
    rm -rf interrupted
    for ((status = 1; status != 0; attempts++)); do
        signal=KILL
        ((attempts % 5 != 4)) || signal=TERM
        run_and_signal $signal "${run[@]}" -save_model interrupted/m
        [[ $status == 0 || $status == $((128 + $(kill -l $signal))) ]] || die "$name: status $status: $(tail err)"
        lacks err "Skipping a checkpoint"
        ((status != 137)) || kills=$((kills + 1))
        ! grep -q "Loading checkpoint" err || resumptions=$((resumptions + 1))
    done
    equal "$(newest_step interrupted)" "$last"
    same_files {interrupted,"$name"}/m_step_"$last".pt
    no_leftovers interrupted
}

early=("${lstm[@]}" -learning_rate 0.2 -early_stopping 3 -train_steps 1000)
kills=0 attempts=0 resumptions=0
for ((round = 0; kills < wanted; round++)); do
    ((round < wanted)) || die "only $kills kills hit in $round rounds"
    interrupt_until_done transformer "${transformer[@]}" -attention_dropout 0.1 -average_decay 0.1 -accum_count 2 -train_steps 40
    interrupt_until_done lstm "${early[@]}"
done
(($(newest_step lstm) < 1000)) || die "the LSTM was meant to stop early"
((resumptions > kills / 3)) || die "only $resumptions of $attempts commands resumed"
echo "$kills kills and $resumptions resumptions in $((2 * round)) runs"

# A damaged checkpoint is passed over for the one before it.
run=("${common[@]}" "${early[@]}")
for damage in flip_byte "truncate -s -100" "truncate -s 0"; do
    rm -rf damaged
    ok "${run[@]}" -save_model damaged/m -train_steps 9
    previous=$(steps_in damaged | awk '{ print $(NF - 1) }')
    $damage damaged/m_step_9.pt
    ok "${run[@]}" -save_model damaged/m
    holds err "Skipping a checkpoint: damaged/m_step_9.pt"
    holds err "Loading checkpoint from damaged/m_step_$previous.pt"
    same_files {damaged,lstm}/m_step_"$(newest_step lstm)".pt
done
