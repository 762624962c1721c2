#!/usr/bin/env bash
# version1.ferry is frozen: a Transformer that turns each Sn into tn, for n up to 15, through subwords.
# version1-lstm.ferry does the same in whole words.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

cp "$root/tests/models/formats/release/version1.ferry" old.ferry
printf '%s\n' "S1 S12 S3" "" "S7 S0 S15 S4 S9" >old.src
tr S t <old.src >expected
printf '%s\n' "t2 t12" "" "t7 t1 t15" >wrong
caps=(generic avx2 avx512)
[[ $(uname -m) != aarch64 ]] || caps=(generic neon dotprod i8mm)
# still_reads SAMPLE SCORE: the score of wrong translations shows a misreading that right ones would survive.
still_reads() {
    for isa in "${caps[@]}"; do
        FERRY_ISA=$isa ok translate -model "$root/tests/models/formats/release/$1" -src old.src -tgt wrong -verbose
        same_files pred.txt expected
        awk -v frozen="$2" '/^GOLD SCORE/ { sum += $3 } END { exit (sum - frozen) ^ 2 > 0.1 ^ 2 }' out ||
            die "in $isa, the scores of $1 do not add up to $2: $(cat out)"
    done
}
still_reads version1.ferry -49.19
still_reads version1-lstm.ferry -83.93
ok translate -model old.ferry -src old.src -fp32
same_files pred.txt expected

# On a mounted drive the file is read, to the same effect.
ok translate -model old.ferry -src old.src -with_score -output mapped
printf '%s\n' "root / ext4 rw 0 0" "remote ${PWD// /\\040} fuse.rclone rw 0 0" >mounts
is_mapped() {
    coproc job { exec "$FERRY" translate -model old.ferry -with_score 2>err; }
    local pid=$! input=${job[1]} line status=0
    head -n 1 old.src >&"$input"
    IFS= read -r -t "$wait_limit" line <&"${job[0]}"
    equal "$line" "$(head -n 1 mapped)"
    grep -q old.ferry "/proc/$pid/maps" || status=1
    exec {input}>&-
    await_exit "$pid" || die "translate failed: $(cat err)"
    return $status
}
head -n 1 mounts >disk
FERRY_MOUNT_TABLE=disk is_mapped || die "a release on a disk should be mapped"
! FERRY_MOUNT_TABLE=mounts is_mapped || die "a release on FUSE should not be mapped"

head -c -64 old.ferry >short.ferry
cat short.ferry <(printf '%064d' 1) >changed.ferry
for table in disk mounts; do
    FERRY_MOUNT_TABLE=$table refused 1 "short.ferry: the release is damaged: it is cut short" translate -model short.ferry -src old.src
    FERRY_MOUNT_TABLE=$table refused 1 "changed.ferry: the release is damaged: its weights" translate -model changed.ferry -src old.src
done

make_toy_data
refused 1 "old.ferry: is an int8 release" train -data toy -train_from old.ferry -save_model again
refused 1 "old.ferry: is an int8 release" average -models old.ferry old.ferry -output mean.pt
refused 1 "old.ferry: is an int8 release" release -model old.ferry -output twice.ferry -quantization int8
refused 2 "int8" train -data toy -save_model m -model_dtype int8

ok train -data toy "${lstm[@]}" -train_steps 1 -save_model m
refused 2 "name the same file" release -model m_step_1.pt -output ./m_step_1.pt -quantization int8
refused 1 "nowhere" release -model m_step_1.pt -output nowhere/m.ferry -quantization int8
ok release -model m_step_1.pt -output m.ferry
holds err "m.ferry is still a float32 checkpoint; add -quantization int8"
ok release -model m_step_1.pt -output m.ferry -quantization int8
FERRY_ISA=generic ok release -model m_step_1.pt -output - -quantization int8
same_files out m.ferry
refused 1 "old.ferry: its source vocabulary is not that of m.ferry" translate -model m.ferry old.ferry -src old.src
