#!/usr/bin/env bash
# No option of any command destroys an input or stored work. The options come from the tables, through `ferry help`.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

toy_data data 20 1
ok train "${brief[@]}" "${lstm[@]}" -train_steps 1 -save_model m -log_file train.log
ok release -model m_step_1.pt -output released.pt
cp -r "$root/tests/models/formats/marian/stand-in" published
ok import published -output imported.pt
printf 's1\tt1\n' >words.tsv
languages=(-src_lang en -tgt_lang de)
ok dict import words.tsv -dict words.db "${languages[@]}"
head -n 2 data.src >two.src
head -n 2 data.tgt >two.tgt
cp m_step_1.pt best.pt
echo precious >read-only
chmod a-w read-only
block='{a: {path_src: data.src, path_tgt: data.tgt}}'

# use COMMAND: sets $base to a run of it that succeeds, and $input to a file that this reads.
use() {
    case $1 in
    preprocess) input=data.src base=(-train_src data.src -train_tgt data.tgt -save_data new/data) ;;
    clean) input=data.src base=(-train_src data.src -train_tgt data.tgt -threads 1 -output new/clean.tsv) ;;
    build_vocab) input=data.src base=(-data "$block" -src_vocab new/src -tgt_vocab new/tgt -overwrite) ;;
    train) input=data.src base=(-data "$block" "${lstm[@]}" -threads 1 -train_steps 1 -save_model new/m -tensorboard
        -tensorboard_log_dir new/board) ;;
    translate) input=two.src base=(-model released.pt -src two.src -max_length 2 -threads 1 -output new/pred -dict words.db
        "${languages[@]}") ;;
    serve) input=released.pt base=(-model released.pt -threads 1 -port 0 -metrics_format emf) ;;
    replace-unk) input=two.src base=(-model released.pt -src two.src -pred two.tgt -threads 1 -dict words.db
        "${languages[@]}") ;;
    'dict import') input=words.tsv base=(-input words.tsv -dict new/db "${languages[@]}") ;;
    'dict learn') input=data.src base=(-src data.src -tgt data.tgt -dict new/db "${languages[@]}") ;;
    'dict lookup') input=words.db base=(-words s1 -dict words.db "${languages[@]}") ;;
    'dict export') input=words.db base=(-dict words.db "${languages[@]}" -output_src new/src -output_tgt new/tgt) ;;
    score) input=two.tgt base=(-pred two.src -ref two.tgt) ;;
    average) input=released.pt base=(-models released.pt -output new/mean.pt) ;;
    release) input=released.pt base=(-model released.pt -output new/released.pt) ;;
    import) input=published/config.json base=(-model published -output new/imported.pt -overwrite) ;;
    export) input=imported.pt base=(-model imported.pt -output new/exported) ;;
    checkpoints) input=m_step_1.pt base=(-prefix m) ;;
    plot) input=train.log base=(-input train.log -output new/curves.svg) ;;
    metrics | doctor) input=empty.yaml base=(-config empty.yaml) ;;
    *) die "this test needs a run of the command $1" ;;
    esac
    read -ra command <<<"$1"
}
echo '{}' >empty.yaml

# attempt ARGUMENT...: runs the command with these too, and sets $status. A server is stopped once it listens.
attempt() {
    rm -rf new
    mkdir new
    status=0
    if [[ ${command[0]} != serve ]]; then
        "$FERRY" "${command[@]}" "${base[@]}" "$@" >out 2>err </dev/null || status=$?
        return
    fi
    launch serve "${base[@]}" "$@"
    await has_text_or_exited $pid err http://
    kill -TERM $pid 2>/dev/null || true
    await_exit $pid || status=$?
}

fingerprint() {
    stat -c '%n %i %s %y' best.pt m_step_1.pt released.pt imported.pt data.* two.* words.* train.log empty.yaml read-only \
        published/*
}
fingerprint >before

# changes_nothing OPTION VALUE
changes_nothing() {
    attempt "$@"
    fingerprint | cmp -s - before || die "${command[*]} $* changed a file: $(fingerprint | diff before -)"
}

# guarded TEXT OPTION VALUE
guarded() {
    changes_nothing "${@:2}"
    if ((status == 0)) || ! grep -qF -- "$1" err; then
        die "${command[*]} ${*:2} should be refused with '$1': $(cat err)"
    fi
}

# These name machines, which the test must not call.
addresses=' -sync -s3_bucket -spot_url -ip -metrics_agent '
outputs=0
mapfile -t commands < <("$FERRY" help -markdown | sed -n 's/^## ferry //p')
for name in "${commands[@]}"; do
    use "$name"
    attempt
    [[ $status == 0 || $name:$status == serve:143 ]] || die "the plain run of $name failed: $(cat err)"
    ln -sf "$input" link
    ln -f "$input" hard-link
    while read -r option kind; do
        [[ $addresses != *" $option "* ]] || continue
        changes_nothing "$option" best.pt
        [[ $kind == OUTPUT ]] || continue
        outputs=$((outputs + 1))
        guarded 'is a training checkpoint' "$option" best.pt
        guarded 'is read-only' "$option" read-only
        # Every command checks the last two in the same place, so one command tries all their cases.
        [[ $name == translate || ! $option =~ ^-(log_file|save_config)$ ]] || continue
        guarded 'is part of a data set' "$option" data.train.0.zst
        for spelling in "new/../$input" link hard-link; do
            guarded 'name the same file' "$option" "$spelling"
        done
    done < <("$FERRY" help "${command[@]}" | sed -nE 's/^  (-\w+) (TEXT|INPUT|OUTPUT|PATH)\b.*/\1 \2/p')
done
((outputs >= 2 * ${#commands[@]} + 18)) || die "only $outputs output options were found"

use translate
guarded 'is a model' -output imported.pt
guarded 'name the same file' -report new/./pred
use score
guarded 'is a SQLite database' -log_file words.db
# shellcheck disable=SC2094 # that is the mistake under test
{
    refused 2 '-output and -src name the same file' translate -model released.pt -output two.src <two.src
    "$FERRY" translate -model released.pt -src two.src -output - >>two.src 2>err && die "it appended to its input"
}
cp two.src pred.txt
refused 2 '-output and -src name the same file' translate -model released.pt -src pred.txt
fingerprint | same_files - before

# No output may take the name of a file that the command has yet to create.
use preprocess
for name in data.train.0.zst data.train_a.12.zst data.valid.0.zst ./data.vocab.zst data.align.zst; do
    guarded 'a file that preprocess writes itself' -log_file "new/$name"
    equal "$(ls new)" ''
done
ln -s new/data.vocab.zst dangling
guarded 'a file that preprocess writes itself' -log_file dangling
attempt -log_file new/data.vocab.zst.log
equal "$status" 0
use train
for name in m_step_1.pt m_step_1.line-0123abcd.pt m.data.train_a.0.zst; do
    guarded 'a file that train writes itself' -log_file "new/$name"
    guarded 'a file that train writes itself' -metrics_file "new/$name"
done
attempt -log_file new/m_step_1.log -metrics_file new/m.json
equal "$status" 0
use export
guarded 'a file that export writes itself' -log_file new/exported/vocab.json
mkdir links
ln -s ../new/exported/vocab.json links/log
guarded 'a file that export writes itself' -log_file links/log

# A model replaces a model, and replace-unk its own input.
cp released.pt again.pt
ok average -models m_step_1.pt -output again.pt
cp two.tgt in-place
ok replace-unk -pred in-place -output ./in-place -src two.src -model released.pt

# The files under a prefix stay too, if they are read-only.
ok preprocess -train_src two.src -train_tgt two.tgt -save_data kept
ok export imported.pt -output kept.folder
cp m_step_1.pt kept_step_1.pt
chmod a-w kept.*.zst kept_step_1.pt kept.folder/*
cksum kept.*.zst kept_step_1.pt kept.folder/* >before
ok preprocess -train_src two.src -train_tgt two.tgt -save_data kept
refused 1 'is read-only' preprocess -train_src data.src -train_tgt data.tgt -save_data kept -overwrite
refused 1 'is read-only' export imported.pt -output kept.folder -overwrite
ok train "${brief[@]}" "${lstm[@]}" -seed 2 -train_steps 1 -save_model kept -overwrite # saves under another name
cksum kept.*.zst kept_step_1.pt kept.folder/* | same_files - before

# start_on_pipe ARGUMENT...: starts a command that reads the pipe `lines`, and returns once it has opened that.
mkfifo lines
start_on_pipe() {
    "$FERRY" "$@" >first.out 2>first.err &
    pid=$!
    exec 3<>lines
    await has_open $pid lines
}

has_open() {
    [[ -n $(find -L "/proc/$1/fd" -maxdepth 1 -samefile "$2" 2>/dev/null) ]]
}

finish() {
    cat "$input" >&3
    exec 3>&-
    exits_with 0
}

input=two.src
start_on_pipe translate -model released.pt -max_length 2 -src lines -output shared.pred
refused 1 "process $pid is writing this too" score -pred two.src -ref two.tgt -save_config new/../shared.pred
refused 1 "process $pid is writing this too" translate -model released.pt -src two.src -output shared.pred
finish

start_on_pipe preprocess -train_src lines -train_tgt two.tgt -save_data shared
refused 1 "process $pid is writing this too" preprocess -train_src data.src -train_tgt data.tgt -save_data ./shared
finish

input=words.tsv
printf 's2\tt2\n' >more.tsv
start_on_pipe dict import lines -dict shared.db "${languages[@]}"
"$FERRY" dict import more.tsv -dict shared.db "${languages[@]}" 2>second.err 3>&- &
second=$!
await has_text second.err "Waiting for process $pid"
finish
pid=$second
exits_with 0
equal "$(sqlite3 shared.db 'SELECT en FROM words' | xargs)" 's1 s2'
