#!/usr/bin/env bash
# An interrupted `preprocess` is never mistaken for a finished one, by `train` or by itself.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

toy_text old 20 1
toy_text new 20 2
toy_text valid 5 3
make=(preprocess -valid_src valid.src -valid_tgt valid.tgt -shard_size 10 -threads 1)
old=("${make[@]}" -train_src old.src -train_tgt old.tgt)
new=("${make[@]}" -train_src new.src -train_tgt new.tgt)

# One step over all the pairs, so that the checkpoint tells which they were.
learn=(train "${brief[@]}" "${lstm[@]}" -batch_size 20 -train_steps 1)
mkdir older newer
ok "${old[@]}" -save_data older/data
ok "${new[@]}" -save_data newer/data
for name in older newer; do
    ok "${learn[@]}" -data $name/data -save_model $name
done

# interrupt BEFORE FAULT_SETTING...: at each call in turn, with the folder BEFORE as what was there.
interrupt() {
    local before=$1 call again=()
    [[ $before == empty ]] || again=(-overwrite)
    for ((call = 1; ; call++)); do
        rm -rf work m_step_1.pt
        cp -r "$before" work
        faulty work/ "${@:2}" FAULT_FIRST=$call -- "${new[@]}" -save_data work/data "${again[@]}"
        grep -q FAULT calls || break
        ((status > 128)) || die "call $call: preprocess exited with $status"
        ((status == 137)) || no_leftovers work
        if "$FERRY" "${learn[@]}" -data work/data -save_model m 2>err; then
            cmp -s {m,"$before"}_step_1.pt || same_files {m,newer}_step_1.pt
        else
            equal "$? $before" "1 empty"
        fi
        # Where there is no rename, the list of shards may itself be cut short, and then -overwrite is asked for.
        if ! "$FERRY" "${new[@]}" -save_data work/data "${again[@]}" 2>err; then
            equal "$2" FAULT_BUCKET=1
            holds err -overwrite
            ok "${new[@]}" -save_data work/data -overwrite
        fi
        diff -r -x '*.tmp' work newer || die "call $call: running it again did not make the data set"
    done
    exited 0
    ((call > 4)) || die "only $call calls were made"
}

mkdir empty
interrupt empty FAULT_CALLS="write rename" FAULT_KIND=KILL
interrupt older FAULT_CALLS=rename FAULT_KIND=KILL
interrupt empty FAULT_CALLS=rename FAULT_KIND=TERM
interrupt empty FAULT_BUCKET=1 FAULT_CALLS=write FAULT_KIND=KILL
