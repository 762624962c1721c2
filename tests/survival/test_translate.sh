#!/usr/bin/env bash
# Long translation jobs: stops, kills, resuming and -part.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

toy_data data 37 1
ok train "${brief[@]}" "${lstm[@]}" -train_steps 20 -save_checkpoint_steps 10 -save_model m
sed -i '5s/.*//' valid.src
echo 's1|||one' >phrases
run=(translate -split never -model m_step_20.pt -threads 1 -batch_size 4 -max_length 6 -random_sampling_topk -1 -beam_size 2 -n_best 2
    -with_score -replace_unk -phrase_table phrases)
ok "${run[@]}" -src valid.src -output whole
grep -o 'PRED AVG.*' err >average
absent whole.unfinished
mkfifo lines

# begin COUNT ARGUMENT...: leaves translate waiting on its pipe after so many lines.
begin() {
    exec 3<>lines
    launch "${run[@]}" -src lines -verbose "${@:2}" 3>&-
    head -n "$1" valid.src >&3
    await has_text out "SENT $1:"
}

# finishes OUTPUT ARGUMENT...
finishes() {
    ok "${run[@]}" -src valid.src -output "$@"
    same_files "$1" whole
    holds err "$(<average)"
    absent "$1.unfinished"
}

# Each stop saves every finished line, and leaves the older output as it was.
echo older | tee older >pred.txt
count=0
for signal in INT TERM HUP; do
    begin $((count += 7))
    kill -s $signal $pid
    exec 3>&- # as when Ctrl-C ends the program before it in the pipe as well
    exits_with $((128 + $(kill -l $signal)))
    holds err "stopped by SIG$signal with $count lines saved in pred.txt.unfinished"
    same_files pred.txt older
done
cp -r pred.txt.unfinished kept

# A change that could show in the output is refused, and costs nothing.
changed() {
    refused 1 "$1" "${run[@]}" -src valid.src "${@:2}"
    diff -r pred.txt.unfinished kept || die "a refusal changed what was saved"
    same_files pred.txt older
}
changed "-beam_size has changed" -beam_size 3
changed "-seed has changed" -seed 5
changed "-random_sampling_temp has changed" -random_sampling_temp 0.5
changed "-ignore_when_blocking has changed" -ignore_when_blocking t1
changed "-ban_unk_token has changed" -ban_unk_token
changed "-on_unreadable has changed" -on_unreadable translate
changed "-model has changed" -model m_step_10.pt
echo 's1|||uno' >other.phrases
changed "-phrase_table has changed" -phrase_table other.phrases
sed '21s/$/ s1/' valid.src >edited.src
changed "the 21 lines of input that are done have changed" -src edited.src
head -n 20 valid.src >short.src
changed "lines of input that are done have changed" -src short.src
changed "lines of input that are done have changed" -tgt valid.tgt
changed "or the bounds of -part" -part 1/1 -output pred.txt

# Starting again costs nothing either, if it is stopped before its first save.
begin 2 -overwrite
kill -TERM $pid
exits_with 143
exec 3>&-
diff -r pred.txt.unfinished kept || die "-overwrite destroyed the saved lines at once"

# An error further on keeps the lines before it. Later lines, names, batches and typed defaults are free to change.
{ head -n 30 valid.src && seq -s ' ' 5001; } >long.src
refused 1 "long.src: line 31" "${run[@]}" -src long.src -output early
lacks err Translating
refused 1 "standard input: line 31" "${run[@]}" -output pred.txt <long.src
holds err "lines are saved in pred.txt.unfinished"
cp m_step_20.pt moved.pt
cp phrases moved.phrases
finishes pred.txt -model moved.pt -phrase_table moved.phrases -batch_size 9 -threads 2 -min_length 1 \
    -on_unreadable copy
holds err "Resuming after the"

# A piece that is damaged or missing loses only what follows it.
for damage in flip_byte "truncate -s 3" rm; do
    cp -r kept damaged.unfinished
    $damage damaged.unfinished/piece.1
    finishes damaged
    holds err "Resuming after the 7 lines"
done

# Only the command line can ask to start again.
cp -r kept configured.unfinished
echo 'overwrite: true' >shared.yaml
finishes configured -config shared.yaml
holds err "Resuming after the 21 lines"

# Starting again replaces the older pieces, and mixes in none of them.
cp -r kept again.unfinished
ok "${run[@]}" -src valid.src -output again -overwrite -seed 5 -save_every 0.000001s
ok "${run[@]}" -src valid.src -output seed5 -seed 5
same_files again seed5
absent again.unfinished

# A seed that was drawn is kept: two continuations of one beginning agree.
begin 7 -seed -1 -output drawn1
kill -TERM $pid
exits_with 143
exec 3>&-
cp -r drawn{1,2}.unfinished
for output in drawn1 drawn2; do
    ok "${run[@]}" -src valid.src -seed -1 -output $output
done
same_files drawn1 drawn2
! cmp -s drawn1 whole || die "-seed -1 drew no seed"

# The time limit holds while a pipe has no writer, while it is idle, and for output that cannot be saved.
refused 75 "stopped by -max_time" "${run[@]}" -src lines -output timed -max_time 0.4s
exec 3<>lines
refused 75 "stopped by -max_time" "${run[@]}" -src lines -output - -max_time 0.4s
exec 3>&-
absent timed
absent timed.unfinished

# A kill at any call leaves the output whole or absent. Without rename, a part of it has the saved lines beside it.
mkdir mount
head -n 6 valid.src >six.src
head -n 12 whole >six
job=("${run[@]}" -src six.src -batch_size 2 -output mount/pred -save_every 0.000001s)
for bucket in "" FAULT_BUCKET=1; do
    for ((call = 1; ; call += 2)); do
        rm -rf mount/*
        faulty mount/ $bucket FAULT_CALLS="write rename" FAULT_FIRST=$call FAULT_KIND=KILL -- "${job[@]}"
        ((status != 0)) || break
        exited 137
        [[ ! -e mount/pred || ($bucket && -d mount/pred.unfinished) ]] || same_files mount/pred six
        faulty mount/ $bucket -- "${job[@]}"
        exited 0
        same_files mount/pred six
        absent mount/pred.unfinished
    done
    ((call > 4)) || die "only $call calls were made"
    same_files mount/pred six
    equal "$(ls mount)" pred
done

# Saves that fail are made up for.
faulty mount/ FAULT_CALLS=write FAULT_FIRST=2 FAULT_COUNT=2 FAULT_KIND=ENOSPC -- "${job[@]}" -src valid.src
exited 0
holds err "No space left on device; only the first"
same_files mount/pred whole

# The parts make up the whole, however many there are, and one of them resumes like any job.
for part in 1 2 3; do
    ok "${run[@]}" -src valid.src -part $part/3 -output part$part -verbose
done
equal "$(grep -m 1 -o 'SENT [0-9]*' out)" "SENT 27"
same_files <(cat part{1,2,3}) whole
ok "${run[@]}" -src six.src -part 1/7 -output none
equal "$(wc -c <none)" 0
second=("${run[@]}" -src valid.src -part 2/3 -output mount/part2 -save_every 0.000001s)
faulty mount/ FAULT_CALLS=rename FAULT_FIRST=2 FAULT_KIND=KILL -- "${second[@]}"
exited 137
rm mount/part2.unfinished/*.tmp
refused 1 "or the bounds of -part" "${second[@]}" -part 3/3
ok "${second[@]}"
holds err "Resuming after the"
same_files mount/part2 part2

for part in 0/3 4/3 3 1/ /3 1/3x 1/0 +1/3 1/99999999999999999999; do
    refused 2 "-part takes I/N" "${run[@]}" -src valid.src -output bad -part $part
done
refused 2 "-part needs -output" "${run[@]}" -src valid.src -part 1/2
refused 2 "must be files" "${run[@]}" -src lines -output bad -part 1/2
