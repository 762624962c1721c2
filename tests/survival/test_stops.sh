#!/usr/bin/env bash
# Signals and the clock make `train` save, and the same command then goes on as if nothing had happened.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

toy_data data 37 1
run=(train "${brief[@]}" "${lstm[@]}" -train_steps 6 -valid_steps 4 -valid_metrics BLEU)
ok "${run[@]}" -save_model whole/m
grep -o 'Validation.*' err >validation

# resumes FOLDER STEP
resumes() {
    equal "$(steps_in "$1")" "$2"
    ok "${run[@]}" -save_model "$1/m"
    holds err "Loading checkpoint from $1/m_step_$2.pt"
    same_files <(grep -o 'Validation.*' err) validation
    same_weights {"$1",whole}/m_step_6.pt || die "$1: the weights are not those of an unbroken run"
}

# Step 3 would take hours, so a stop that waited for it would never come.
endless=(-accum_count 1 100000000 -accum_steps 0 2)
for signal in INT TERM HUP; do
    launch "${run[@]}" "${endless[@]}" -save_model $signal/m
    await has_text err "Step  2/"
    kill -s $signal $pid
    exits_with $((128 + $(kill -l $signal)))
    holds err "stopping once the work so far is saved"
    holds err "stopped by SIG$signal after step 2"
    resumes $signal 2
done

# The validation shard is read last for BLEU, and before that for the loss. Either way, the resumed run must validate first.
faulty data.valid FAULT_CALLS=pread -- "${run[@]}" -save_model counted/m
reads=$(wc -l <calls)
for fault in "INT $reads" "TERM $((reads - 1))" "HUP $reads"; do
    signal=${fault% *}
    faulty data.valid FAULT_CALLS=pread FAULT_FIRST="${fault#* }" FAULT_KIND="$signal" -- "${run[@]}" -save_model "pending$signal/m"
    exited $((128 + $(kill -l "$signal")))
    lacks err "Validation perplexity"
    resumes "pending$signal" 4
done

# A save is finished whatever a service manager repeats, but a second Ctrl-C gives it up and leaves no part of it.
during_save=(FAULT_CALLS=write FAULT_FIRST=1 FAULT_COUNT=2)
faulty patient/m_step_2 "${during_save[@]}" FAULT_KIND=TERM -- "${run[@]}" -save_model patient/m -save_checkpoint_steps 2
exited 143
resumes patient 2
faulty hasty/m_step_2 "${during_save[@]}" FAULT_KIND=INT -- "${run[@]}" -save_model hasty/m -save_checkpoint_steps 2
exited 130
equal "$(find hasty -name 'm_step*')" ""

# Under nohup, SIGHUP is no reason to stop.
: >err
nohup "$FERRY" "${run[@]}" "${endless[@]}" -save_model nohup/m >out 2>err &
pid=$!
await has_text err "Step  2/"
kill -HUP $pid
kill -TERM $pid
exits_with 143

# -max_time covers loading too, so a slow machine may need more of it to reach step 2.
for seconds in 1 5 25; do
    refused 75 "stopped by -max_time" "${run[@]}" "${endless[@]}" -save_model timed/m -max_time ${seconds}s
    [[ $(newest_step timed) != 2 ]] || break
done
rm -f timed/m_step_1.pt
resumes timed 2
refused 2 "-max_time takes a time with its units" "${run[@]}" -save_model timed/m -max_time 90

# Saves by the clock come between those by step, and do not pile up. Step 4 stays as the best.
ok "${run[@]}" -save_model clock/m -save_every 0.000001s
equal "$(grep -c 'Saving checkpoint' err)" 6
equal "$(steps_in clock)" "4 5 6"
same_files {clock,whole}/m_step_6.pt

# A finished run stays finished, whatever time is left.
ok "${run[@]}" -save_model clock/m -max_time 0.001s
holds err "Nothing is left to do"
same_files {clock,whole}/m_step_6.pt
