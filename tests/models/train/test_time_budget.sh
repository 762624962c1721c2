#!/usr/bin/env bash
# -time_budget ends a run, which its plan then reproduces. test_plan.c checks the timing, on a simulated clock.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 200 1
run=(train "${brief[@]}" "${transformer[@]}" -report_every 1000)

ok "${run[@]}" -save_model timed/m -time_budget 0.4s
holds err "Translate with the best checkpoint"
last=$(steps_in timed | awk '{ print $NF }')
read -ra plan < <(sed -n 's/.* is that of \(.*\)\.$/\1/p' err)
# A busy machine may have cut the plan short, so the checkpoint is chosen by its step.
ok "${run[@]}" -save_model replayed/m "${plan[@]}" -save_checkpoint_steps "$last"
same_weights {timed,replayed}/m_step_"$last".pt || die "the plan gives other weights"
ok "${run[@]}" -save_model timed/m -time_budget 0.4s
holds err "To go on, raise -time_budget"
refused 2 "is from a run with -time_budget 0.4s; give that again" "${run[@]}" -save_model timed/m
ok "${run[@]}" -save_model timed/m -time_budget 1h -train_steps $((last + 5))
equal "$(steps_in timed | awk '{ print $NF }')" $((last + 5))

# The plan is saved as soon as it is made, and a run resumes with it.
limited=("${run[@]}" -time_budget 1h -train_steps 10)
ok "${limited[@]}" -save_model straight/m
holds err "is that of -train_steps 10 -decay_fraction 0.6."
mkdir resumed
cp straight/m_step_4.pt resumed
ok "${limited[@]}" -save_model resumed/m
lacks err "The plan for"
same_weights {straight,resumed}/m_step_10.pt || die "the resumed run differs"

# With BLEU, a validation is timed before the plan is made, although none is due.
: >err
"$FERRY" "${run[@]}" -keep_checkpoint 0 -time_budget 10s -valid_steps 100000000 -valid_metrics BLEU 2>err &
await_log $! err "Validation BLEU"
kill -KILL $!
await_exit $! 2>/dev/null || true
holds <(grep -m 1 -E "Validation BLEU|The plan for" err) "Validation BLEU"

# The budget takes the place of a preset's steps, and of fine-tuning's.
for preset in tiny small base; do
    ok train -data data -preset $preset -layers 1 -rnn_size 16 -transformer_ff 16 -batch_size 8 -threads 1 \
        -save_model $preset/m -time_budget 0.001s
    holds err "lifts the limit on steps, with -train_steps 0"
    equal "$(steps_in $preset)" 1
done
toy_data other 100 2
ok train -data other -train_from straight/m_step_10.pt -save_model tuned/m -threads 1 -time_budget 0.001s
holds err "Fine-tuning with"
equal "$(steps_in tuned)" 1
refused 2 "-time_budget takes a time with its units" "${run[@]}" -save_model never/m -time_budget 30
