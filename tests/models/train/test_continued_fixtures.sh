#!/usr/bin/env bash
# Ten more steps on OpenNMT-py's own checkpoints give the reports and the model that they gave there.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh
need_shared
fixtures=$shared/fixtures

head -n 32 "$fixtures/input.en" >batch.en
head -n 32 "$fixtures/input.de" >batch.de
tokens=$(($(wc -w <batch.de) + 32))

# continue_fixture MODEL LAST_STEP OPTION...
continue_fixture() {
    local model=$1 last=$2
    shift 2
    ok preprocess -train_src batch.en -train_tgt batch.de -vocab_from "$fixtures/$model.pt" -save_data "$model"
    ok train -data "$model" -train_from "$fixtures/$model.pt" -save_model "$model" -model_dtype fp32 -batch_size 32 \
        -train_steps "$last" -report_every 1 "$@"
    paste -d ' ' <(reports err) <(reports "$fixtures/$model.continued.log") >both
    awk -v tokens="$tokens" '
        function far(a, b, most) { return a - b > most || b - a > most }
        NF != 8 || $1 != $5 || far($2, $6, 100 / tokens + 0.01) || far($3, $7, 0.0101) || $4 != $8 { wrong = 1 }
        END { exit wrong || NR != 10 }' both || die "the reports of $model differ: $(cat both)"

    ok translate -model "${model}_step_$last.pt" -fp32 -src batch.en -tgt batch.de -verbose -output pred -protect none
    paste <(sed -n 's/.*GOLD SCORE: //p' out err) "$fixtures/$model.continued.gold.txt" >both
    awk 'NF != 2 || $1 !~ /^-[0-9]/ || $1 - $2 > 0.05 || $2 - $1 > 0.05 { wrong = 1 } END { exit wrong || NR != 32 }' both ||
        die "the GOLD scores of $model differ: $(cat both)"
}

continue_fixture transformer 2010 -normalization tokens -label_smoothing 0.1
continue_fixture lstm 2510
