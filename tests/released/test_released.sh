#!/usr/bin/env bash
# What a user stored with release 0.1.0 opens, and that release's commands go on from where they stopped.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh
# shellcheck source=tests/released/commands.sh
source "$root/tests/released/commands.sh"
frozen=$root/tests/released/0.1.0
cp -r "$frozen/." .

# The last digit of a loss may differ between processors.
same_losses() {
    paste -d ' ' <(reports err | sed -n 1,10p) "$1.losses" >both
    awk 'function far(a, b, most) { return a - b > most || b - a > most }
        NF != 8 || $1 != $5 || far($2, $6, 1) || far($3, $7, 0.0101) || $4 != $8 { wrong = 1 }
        END { exit wrong || NR != 10 }' both || die "the run $1 went on differently: $(cat both err)"
}

ok "${preprocess[@]}"
ok "${train[@]}"
same_losses model

ok "${preprocess_new[@]}"
launch "${train_new[@]}"
await has_text err "Step 50/100000"
kill -TERM $pid
exits_with 143
same_losses tuned

ok "${train_block[@]}"
same_losses block

ok "${train_frozen[@]}"
holds err frozen_step_20.pt
same_losses frozen

# A preset's run needs the changelog's flags, of which -batch_size and the steps are divided as its log said.
refused 2 "under \"A preset's run of 0.1.0\" in CHANGELOG.md" "${train_preset[@]}"
refused 2 CHANGELOG.md "${train_preset[@]}" -train_from preset_step_20.pt -save_model branch
# shellcheck disable=SC2016 # the backticks are Markdown's
read -ra flags < <(sed -nE 's/^\| (each|`tiny`) \| `(.*)` \|$/\2/p' "$root/CHANGELOG.md" | xargs |
    awk '{ for (i = 2; i <= NF; i++) if ($(i - 1) ~ /_size|_steps/) $i = int($i / 8); print }')
refused 2 "add -average_decay and" "${train_preset[@]}" "${flags[@]::${#flags[@]}-2}"
ok "${train_preset[@]}" "${flags[@]}" -train_steps 30
same_losses preset
# What that saved still lacks them.
refused 2 CHANGELOG.md "${train_preset[@]}"

for shard in *.zst; do
    same_files "$shard" "$frozen/$shard"
done

ok dict lookup owls -dict words.db -src_lang en -tgt_lang de
holds out Eulen
holds out Käuze

ok "${translate[@]}" -src valid.en -resume
holds err "Resuming after the 8 lines"
same_files <(head -n 8 valid.pred) <(head -n 8 valid.translated)
equal "$(wc -l <valid.pred)" 20

ok translate -model model_step_20.pt -src valid.en -max_length 8 -output checkpoint.pred
equal "$(grep -c . checkpoint.pred)" 20

# A repair keeps that release's pieces, so the run still takes the data for its own.
rm data.train.0.zst
ok "${preprocess[@]}"
same_files data.train.0.zst "$frozen/data.train.0.zst"
ok "${train[@]}" -train_steps 31
holds err model_step_30.pt
