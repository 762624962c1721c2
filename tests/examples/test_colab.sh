#!/usr/bin/env bash
# The notebook, with a folder for Drive, loses its runtime midway and is run again.
# shellcheck source=tests/examples/examples.sh
source tests/examples/examples.sh

make_mount Drive fuse.drive
mv Drive "My Drive"
sed -i 's|/Drive |/My\\040Drive |' mounts
export HOME="$here/run time" TMPDIR="$here/run time" COLAB_RELEASE_TAG=test
stub nvidia-smi <<<'exit 1'

# A repository whose build is only a copy.
make_tarball repository
cat >repository/run <<'END'
#!/bin/bash
[[ $1 == package ]] && cp "${0%/*}"/*.tar.gz* "$2" && echo "packaged"
END
chmod +x repository/run
git -C repository init -q
git -C repository add .
git -C repository -c user.name=test -c user.email=test commit -q -m test

lose_runtime() {
    rm -rf "$HOME"
    mkdir "$HOME"
}

# use_folder NAME: on Drive, with a corpus. Sets $folder and $notebook.
use_folder() {
    folder="My Drive/MyDrive/$1"
    notebook=(python3 "$root/tests/examples/colab.py" "$examples/colab.ipynb" "$here/My Drive"
        "FOLDER=$HOME/drive/MyDrive/$1" "REPOSITORY=$here/repository" "${start[@]}")
    mkdir -p "$folder"
    head -n 30 answers.tsv | cut -f 1 >"$folder/train.en"
    head -n 30 answers.tsv | cut -f 2 >"$folder/train.de"
    tail -n 4 answers.tsv | cut -f 1 | tee "$folder/input.en" >"$folder/valid.en"
    tail -n 4 answers.tsv | cut -f 2 >"$folder/valid.de"
    lose_runtime
}

# The step after the second checkpoint takes hours, so the runtime is always lost at the same place.
lose_midway() {
    : >err
    "${notebook[@]}" "$options $(stall_after 4)" >err 2>&1 &
    pid=$!
    await_log "$pid" "$folder/checkpoints/model_step_4.pt" data.pkl
    kill -KILL "$(<"$HOME/cell.pid")"
    exits_with 1
    absent "$folder/output.de"
    lose_runtime
}

continues_as_if_unbroken() {
    use_folder "$1 whole"
    succeeds "${notebook[@]}" "$options"
    local whole=$folder
    use_folder "$1"
    ok dict import words.csv -dict "$folder/dictionary.db" -src_lang en -tgt_lang de
    lose_midway
    holds err packaged
    # Drive may have only the names of some files.
    : >"$folder/$2"
    : >"$folder/corpus.$3.zst"
    : >"$folder/checkpoints/model_step_6.pt"
    succeeds "${notebook[@]}" "$options"
    lacks err packaged
    holds err "Loading checkpoint from checkpoints/model_step_4.pt"
    lacks err "Step  4/"
    holds err "Lines: 4; words replaced"
    holds err "filled.de begins:"
    holds err "}svg"
    local named
    named=$(grep -i 'the best' err | grep -o 'checkpoints/model_step_[0-9]*.pt')
    "$FERRY" release -model "$folder/$named" -output named.pt 2>/dev/null
    same_files named.pt "$folder/model.pt"
    same_files {"$whole","$folder"}/model.pt
    same_files {"$whole","$folder"}/output.de
    equal "$(wc -l <"$folder/filled.de")" 4
}

# The translations end in three dots, which the pretrained model has never seen.
sed 's/\.\t/...\t/2' "$root/tests/models/formats/marian/answers.tsv" >answers.tsv
printf 'en,de\nbear,Bär\n' >words.csv
common="-seed 1 -threads 1 -train_steps 6 -valid_steps 2 -save_checkpoint_steps 2 -report_every 1 -batch_size 200"

start=("PRETRAINED=$root/tests/models/formats/marian/stand-in")
options="OPTIONS=$common -batch_type tokens"
continues_as_if_unbroken tuning pretrained.pt train.0
holds err "Fine-tuning took"

# Fine-tuning that only does harm leaves the original, also when the finished run is repeated.
use_folder harmed
for _ in first again; do
    succeeds "${notebook[@]}" "$options -learning_rate 0.5 -train_steps 2"
    "$FERRY" release -model "$folder/pretrained.pt" -output original.pt 2>/dev/null
    same_files original.pt "$folder/model.pt"
    lose_runtime
done

start=(PRETRAINED= PIECES=100)
options="OPTIONS=$common -layers 1 -rnn_size 16 -word_vec_size 16 -transformer_ff 16"
continues_as_if_unbroken training model.pt vocab

# A tarball without a module for the runtime's GPU is built again, once. The new one is a stand-in that passes.
stub nvidia-smi <<<'echo "GPU 0: Tesla T4"'
rm ferry/bin/ferry
cat >ferry/bin/ferry <<END
#!/bin/bash
[[ \$* == "doctor -gpu 0" ]] || { echo "stopped at \$1" && exit 1; }
END
chmod +x ferry/bin/ferry
cp -r repository gpu-repository
tar -czf "gpu-repository/$tarball" ferry
(cd gpu-repository && sha256sum "$tarball" >"$tarball.sha256")
git -C gpu-repository -c user.name=test -c user.email=test commit -q -a -m test
for check in holds lacks; do
    lose_runtime
    fails "${notebook[@]}" "$options" "REPOSITORY=$here/gpu-repository"
    "$check" err packaged
    holds err "stopped at preprocess"
done
stub nvidia-smi <<<'exit 1'

# Half a tarball is not unpacked. A cell that fails ends the run.
truncate -s 50 "$folder/$tarball"
lose_runtime
fails "${notebook[@]}" "$options" REPOSITORY=
holds err "REPOSITORY: fill it in"
absent "$HOME/ferry"
echo extra >>"$folder/train.en"
fails "${notebook[@]}" "$options"
holds err packaged
holds <(tail -n 1 err) "ferry: "
lacks err "checkpoints/model"
