#!/usr/bin/env bash
# What `train` writes, keeps, removes and leaves alone under -save_model.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 37 1
toy_data other 37 2
run=(train "${brief[@]}" "${lstm[@]}" -save_checkpoint_steps 2)

ok "${run[@]}" -save_model all/m -train_steps 5
equal "$(steps_in all)" "2 4 5"
ok "${run[@]}" -save_model last/m -train_steps 5 -save_checkpoint_steps 0
equal "$(steps_in last)" "5"
mkdir none
ok "${run[@]}" -save_model none/m -train_steps 5 -keep_checkpoint 0
equal "$(ls none)" ""

# -keep_checkpoint counts the whole run, across commands, and removes nothing else.
mkdir kept
cp all/m_step_2.pt kept/m2_step_1.pt
ok "${run[@]}" -save_model kept/m -train_steps 7 -keep_checkpoint 2
equal "$(steps_in kept)" "1 6 7"
ok "${run[@]}" -seed 2 -save_model foreign/m -train_steps 3
cp foreign/m_step_3.pt kept/
ok "${run[@]}" -save_model kept/m -train_steps 10 -keep_checkpoint 2
equal "$(steps_in kept)" "1 3 8 10"
ok "${run[@]}" -save_model kept/m -train_steps 14 -keep_checkpoint 1 -train_from kept/m_step_10.pt
equal "$(steps_in kept)" "1 3 10 14"

# Another run's files are refused, by what differs.
cp -r all before
more=("${run[@]}" -save_model all/m -train_steps 6)
refused 1 "all/m_step_5.pt was trained on other data" "${more[@]}" -data other
refused 1 "another -seed" "${more[@]}" -seed 2
refused 1 "another -rnn_size" "${more[@]}" -rnn_size 18
refused 1 "another -learning_rate" "${more[@]}" -learning_rate 0.02
refused 1 "does not descend from the -train_from file" "${more[@]}" -train_from foreign/m_step_3.pt
diff -r all before || die "a refused run changed the files"
mkdir alien
ok release -model all/m_step_5.pt -output alien/m_step_2.pt
refused 1 "was not saved by \`ferry train\`" "${run[@]}" -save_model alien/m -train_steps 2
echo "some text" >alien/m_step_2.pt
refused 1 "alien/m_step_2.pt cannot be read" "${run[@]}" -save_model alien/m -train_steps 2
ok "${run[@]}" -save_model alien/m -train_steps 2 -overwrite
same_files {alien,all}/m_step_2.pt

# So are those of a run that began from the same file in another way.
tuning=("${run[@]}" -train_from all/m_step_5.pt -reset_optim all -save_model tuned/m -train_steps 2)
ok "${tuning[@]}"
refused 1 "tuned/m_step_2.pt was trained with another -learning_rate" "${tuning[@]}" -learning_rate 0.02
refused 1 "tuned/m_step_2.pt was trained with another -seed" "${tuning[@]}" -seed 2
ok "${tuning[@]}" -learning_rate 0.02 -overwrite -train_steps 1 -save_checkpoint_steps 1
ok "${tuning[@]}" -learning_rate 0.02 -overwrite
equal "$(reports err | cut -d ' ' -f 1,4)" "2 0.02000"

# -overwrite spares the -train_from file, which the same command needs again.
cp -r all inplace
tuning=("${run[@]}" -train_from inplace/m_step_2.pt -reset_optim all -save_model inplace/m -overwrite)
ok "${tuning[@]}" -train_steps 2
same_files {inplace,all}/m_step_2.pt
ok "${tuning[@]}" -train_steps 4
equal "$(reports err | cut -d ' ' -f 1 | xargs)" "3 4"

# Resuming from its own checkpoint does not let a run overwrite a later file of another run.
mkdir mixed
cp all/m_step_2.pt mixed/
ok "${run[@]}" -seed 2 -save_model foreign/m -train_steps 4
cp foreign/m_step_4.pt mixed/
refused 1 "mixed/m_step_4.pt was trained with another -seed" "${run[@]}" -save_model mixed/m -train_steps 4
same_files {mixed,foreign}/m_step_4.pt

# A run that writes over another keeps its own newest checkpoint, though the other got further.
cp -r all replaced
ok "${run[@]}" -save_model replaced/m -rnn_size 18 -train_steps 3 -keep_checkpoint 1 -overwrite
[[ -f replaced/m_step_3.pt ]] || die "the new run's only checkpoint is gone: $(steps_in replaced)"

# A damaged newest checkpoint is passed over, and does not count as one to keep.
flip() {
    printf XXXXXXXX | dd of="$1" bs=1 seek=$(($(stat -c %s "$1") / 2)) conv=notrunc status=none
}
for harm in flip "truncate -s 1000"; do
    rm -rf damaged
    cp -r all damaged
    rm damaged/m_step_4.pt
    $harm damaged/m_step_5.pt
    ok "${run[@]}" -save_model damaged/m -train_steps 4 -keep_checkpoint 1
    holds err "Skipping a checkpoint: damaged/m_step_5.pt"
    holds err "Loading checkpoint from damaged/m_step_2.pt"
    same_files {damaged,all}/m_step_4.pt
done

# A save that fails harms no older checkpoint, and the run goes on from those.
(
    ulimit -f 16
    refused 1 "all/m_step_6.pt: cannot write" "${more[@]}" -keep_checkpoint 1
)
diff -r all before || die "a failed save changed the files"
ok "${more[@]}"
equal "$(steps_in all)" "2 4 5 6"
