#!/usr/bin/env bash
# ferry checkpoints.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

ok "${run[@]}" -save_model run/m -train_steps 14 -valid_steps 4 -valid_metrics BLEU -log_file log
ok "${run[@]}" -save_model other/m -train_steps 1 -seed 2 -valid_steps 1
ok release -model run/m_step_2.pt -output run/m_step_3.pt
cp other/m_step_1.pt run/
cp -r run before
mapfile -t perplexities < <(sed -n 's/.*Validation perplexity: //p' log)

# column STEP NUMBER
column() {
    awk -v step="$1" -v number="$2" '$1 == step { print $number }' out
}

flip_byte run/m_step_14.pt
ok checkpoints run/m
equal "$(awk 'NR > 1 { print $1, $8 }' out | xargs)" "1 ok 2 ok 3 foreign 4 ok 6 ok 8 ok 10 ok 12 ok 14 damaged"
equal "$(column 4 2) $(column 4 3)" "$((($(stat -c %s run/m_step_4.pt) + 500) / 1000)) kB"
equal "$(column 8 4) $(column 8 7) $(column 6 4)" "$(printf %.2f "${perplexities[1]}") step -"
equal "$(column 8 5)" "$(printf %.2f "$(sed -n 's/.*Validation accuracy: //p' log | sed -n 2p)")"
holds out "m_step_1.pt  (another run)"
holds out "m_step_12.pt  (continues)"
ok checkpoints -verify none run/m
equal "$(column 14 8)" unchecked
cp before/m_step_14.pt run/

# The best is that of the last validation, while it is intact.
ok checkpoints run/m -best ppl
equal "$(<out)" run/m_step_12.pt
flip_byte run/m_step_12.pt
ok checkpoints run/m -best ppl
equal "$(<out)" run/m_step_14.pt
holds err "The best checkpoint, of step 12, is missing here or damaged"
cp before/m_step_12.pt run/
refused 1 "without -valid_metrics BLEU" checkpoints other/m -best BLEU
refused 2 "without -prune" checkpoints run/m -best ppl -prune -max_ppl 1

# The threshold lies between the validations of steps 8 and 12. Step 10 may have reached it, so it stays.
threshold=$(awk "BEGIN { print (${perplexities[1]} + ${perplexities[2]}) / 2 }")
ok checkpoints run/m -prune -max_ppl "$threshold"
equal "$(awk '/\(prune\)/ { print $1 }' out | xargs)" "2 4 6 8"
holds err "Would remove 4 checkpoints"
diff -r run before || die "a dry run changed the files"
ok checkpoints run/m -prune -max_ppl "$threshold" -yes
equal "$(steps_in run)" "1 3 10 12 14"

# Even a threshold that all miss leaves the best, and the newest that verifies.
cp before/* run/
flip_byte run/m_step_14.pt
truncate -s -1 run/m_step_12.pt
ok checkpoints run/m -prune -max_ppl 1 -yes -verify none
equal "$(steps_in run)" "1 3 8 10 12 14"
cp before/* run/
ok checkpoints run/m -prune -min_accuracy 60 -yes
equal "$(steps_in run | wc -w) $(newest_step run)" "4 14"

refused 1 "run/n_step_N.pt: there are none" checkpoints run/n
refused 2 "-prefix is required" checkpoints
refused 2 "-prune needs a threshold" checkpoints run/m -prune -yes
refused 2 "need -prune" checkpoints run/m -min_accuracy 60
refused 2 other/m checkpoints run/m other/m

# A checkpoint that is not there is answered with one that is.
newest="the newest checkpoint there is run/m_step_14.pt, and \`ferry checkpoints run/m\`"
for guess in run/m run/m.pt run/m_step_10000.pt run/m_step_14; do
    refused 1 "$guess: No such file or directory; $newest" translate -model "$guess" </dev/null
done
refused 1 "$newest" serve -model run/m -port 0
refused 1 "$newest" release -model run/m -output released.pt
refused 1 "$newest" average -models run/m_step_14.pt run/m_step_15.pt -output mean.pt
refused 1 "$newest" export run/m -output exported
refused 1 "$newest" "${run[@]}" -save_model tuned -train_from run/m
refused 1 "$newest" preprocess -train_src log -train_tgt log -save_data again -vocab_from run/m
refused 1 "run/n_step_2.pt: No such file" translate -model run/n_step_2.pt </dev/null
lacks err newest
