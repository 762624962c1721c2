#!/usr/bin/env bash
# The best validated checkpoint is saved, and survives every way of losing one.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

# best_in LOG perplexity|accuracy: the step of the best validation, where every step has one.
best_in() {
    local keys=(-k "2,2g")
    [[ $2 == perplexity ]] || keys=(-k "3,3gr" "${keys[@]}")
    sed -nE 's/.*Validation (perplexity|accuracy): //p' "$1" | paste - - | nl | sort -s "${keys[@]}" | awk 'NR == 1 { print $1 }'
}

# Training makes the validation's one word ever less likely, but learns where sentences end.
cat data.src - <<<s0 >rare.src
cat data.tgt - <<<rare >rare.tgt
sed 's/t[0-7]/rare/g' valid.tgt >odd.tgt
ok preprocess -train_src rare.src -train_tgt rare.tgt -valid_src valid.src -valid_tgt odd.tgt -save_data rare
overfit=("${run[@]}" -data rare -valid_steps 1 -save_checkpoint_steps 10)

# The best step falls between saves, and takes no place of -keep_checkpoint's.
ok "${overfit[@]}" -save_model kept/m -keep_checkpoint 2 -train_steps 40
best=$(best_in err perplexity)
((best % 10 && best < 30)) || die "the best was meant to be early, and between saves: $best"
equal "$(steps_in kept)" "$best 30 40"

# Early stopping names the checkpoint that stays, by the score that it watches.
for criterion in ppl accuracy; do
    ok "${overfit[@]}" -save_model $criterion/m -keep_checkpoint 1 -early_stopping 4 -early_stopping_criteria $criterion
    named=$(sed -n 's/.*Best model found at step //p' err)
    equal "$named" "$(best_in err "${criterion/ppl/perplexity}")"
    equal "$(steps_in $criterion)" "$named $((named + 4))"
done

# `checkpoints -prune` spares the best by each score, whichever threshold it is given.
ok "${overfit[@]}" -save_model pruned/m -save_checkpoint_steps 1 -train_steps 40
accurate=$(best_in err accuracy)
[[ $accurate != "$best" ]] || die "the two scores were meant to disagree"
ok checkpoints pruned/m -prune -min_accuracy 99 -yes
equal "$(steps_in pruned)" "$(printf '%s\n' "$best" "$accurate" 40 | sort -nu | xargs)"

# No pruning removes a read-only checkpoint, and -overwrite saves beside it.
ok "${run[@]}" -save_model locked/m -train_steps 4
chmod a-w locked/m_step_2.pt
cp locked/m_step_2.pt original.pt
ok "${run[@]}" -save_model locked/m -train_steps 8 -keep_checkpoint 1 -valid_steps 8
equal "$(steps_in locked)" "2 8"
ok checkpoints locked/m -prune -min_accuracy 99 -yes
ok "${run[@]}" -save_model locked/m -train_steps 2 -seed 2 -overwrite
same_files locked/m_step_2.pt original.pt
holds err "Saving checkpoint locked/m_step_2.line-"

# A mount that is too full for the best checkpoint does not cost it: it stays in the spool, and the command fails.
make_mount nfs nfs4
mounted=("${overfit[@]}" -save_model nfs/m -spool_dir spool -store_timeout 0.2s -train_steps 40)
faulty nfs/m_step FAULT_CALLS=write FAULT_FIRST=1 FAULT_COUNT=1000000 FAULT_KIND=ENOTCONN -- "${mounted[@]}"
exited 1
faulty "nfs/m_step_$best.pt" FAULT_CALLS=write FAULT_FIRST=1 FAULT_COUNT=1000000 FAULT_KIND=ENOSPC -- "${mounted[@]}"
exited 1
holds err "the best checkpoint is safe at spool/"
ok "${mounted[@]}"
same_files {nfs,kept}/m_step_"$best".pt

# A target without spaces gets a BLEU that tells its steps apart.
sed -i 's/t0/零/g; s/t1/一/g; s/t2/二/g; s/t3/三/g; s/t4/四/g; s/t5/五/g; s/t6/六/g; s/t7/七/g; s/ //g' data.tgt
cp data.src same.src
cp data.tgt same.tgt
ok preprocess -train_src data.src -train_tgt data.tgt -valid_src same.src -valid_tgt same.tgt -save_data han
ok "${run[@]}" -data han -save_model han/m -dropout 0 -learning_rate 0.05 -valid_metrics BLEU -valid_steps 50 \
    -train_steps 300 -save_checkpoint_steps 0 -report_every 50
holds err "BLEU uses -tokenize zh"
sed -n 's/.*Validation BLEU: //p' err | awk 'END { exit !($1 > 50) }' || die "BLEU stayed low: $(cat err)"

# No sentence here has four words, so every BLEU is 0, and accuracy decides.
cut -d ' ' -f 1,2 valid.src >short.src
tr s t <short.src >short.tgt
ok preprocess -train_src short.src -train_tgt short.tgt -valid_src short.src -valid_tgt short.tgt -save_data short
ok "${run[@]}" -data short -save_model short/m -valid_metrics BLEU -valid_steps 1 -train_steps 20 -keep_checkpoint 1
equal "$(grep -c 'Validation BLEU: 0$' err)" 20
accurate=$(best_in err accuracy)
((accurate > 1)) || die "accuracy was meant to rise"
ok checkpoints short/m -best BLEU
equal "$(cat out)" "short/m_step_$accurate.pt"
