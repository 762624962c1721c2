#!/usr/bin/env bash
# Prints the table of docs/development/gpu-emulation.md: what a training step and a search step ask of a 15 GB GPU.
# Run it from the root of a checkout that is built. It needs 2 GB of memory and as much in $TMPDIR.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh
need_shared
corpus=$shared/data/toy-ende
export FERRY_EMU_DRY=1

ok preprocess -train_src "$corpus/src-train.txt" -train_tgt "$corpus/tgt-train.txt" -share_vocab -save_data data
FERRY_EMU_COUNTS=train.tsv ok train -data data -save_model base -layers 6 -rnn_size 512 -word_vec_size 512 \
    -transformer_ff 2048 -heads 8 -encoder_type transformer -decoder_type transformer -position_encoding -dropout 0.1 \
    -batch_size 4096 -batch_type tokens -normalization tokens -accum_count 2 -optim adam -adam_beta2 0.998 \
    -decay_method noam -learning_rate 2 -max_grad_norm 0 -param_init 0 -param_init_glorot -label_smoothing 0.1 \
    -seed 1 -train_steps 100 "${train_on_gpu[@]}"
head -n 30 "$corpus/src-test.txt" >source
FERRY_EMU_COUNTS=search.tsv ok translate -model base_step_100.pt -src source -beam_size 4 -min_length 25 -max_length 25 -gpu 0

# The first of each also loads the model, and the first search step has one hypothesis to a sentence.
by_step train.tsv | tail -n 99 >updates
by_step search.tsv | tail -n 24 >steps

# spread FILE COLUMN: the median, and the range if there is one.
spread() {
    cut -d ' ' -f "$2" "$1" | sort -n | awk '{ value[NR] = $1 }
        END { printf "%s%s", value[int((NR + 1) / 2)], value[1] == value[NR] ? "" : " (" value[1] " to " value[NR] ")" }'
}

peak() {
    awk 'END { printf "%.2f GB", $8 / 1e9 }' "$1"
}

echo "| | Update | Search step |"
echo "|---|---|---|"
column=0
for label in "Device waits" "Launches of ferry's kernels" "GEMMs" "Copies and fills" "Allocations" "Bytes up" "Bytes down"; do
    column=$((column + 1))
    echo "| $label | $(spread updates $column) | $(spread steps $column) |"
done
echo "| Peak device memory | $(peak updates) | $(peak steps) |"
