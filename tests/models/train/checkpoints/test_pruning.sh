#!/usr/bin/env bash
# What a run removes as it goes, and what it never does.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

# Saves by the clock go once two newer checkpoints verify, across commands too. A damaged one is no successor.
ok "${run[@]}" -save_model clock/m -save_every 0.000001s -save_checkpoint_steps 4 -train_steps 7
equal "$(steps_in clock)" "4 6 7"
flip_byte clock/m_step_7.pt
ok "${run[@]}" -save_model clock/m -save_checkpoint_steps 0 -train_steps 8
equal "$(steps_in clock)" "4 6 7 8"
ok "${run[@]}" -save_model clock/m -save_checkpoint_steps 0 -train_steps 9
equal "$(steps_in clock)" "4 7 8 9"

# -keep_best, by either score, in a run whose learning rate is too high for steady progress.
unsteady=("${run[@]}" -valid_steps 1 -learning_rate 0.3 -keep_checkpoint 1 -keep_best 2 -save_checkpoint_steps 0)
for metric in ppl accuracy; do
    ok "${unsteady[@]}" -best_metric $metric -save_model $metric/m -train_steps 6 -log_file $metric.log
    ok "${unsteady[@]}" -best_metric $metric -save_model $metric/m -train_steps 14 -log_file $metric.log
    best=$(sed -n "s/.*Validation ${metric/ppl/perplexity}: /${metric/*y/-}/p" $metric.log | sed s/ppl// | nl |
        sort -s -g -k 2 | head -n 2 | awk '{ print $1 }')
    equal "$(steps_in $metric)" "$(printf '%s\n' "$best" 14 | sort -nu | xargs)"
done
[[ $(steps_in ppl) != "13 14" ]] || die "the best were meant to be early ones"

# A full disk prunes the run's older checkpoints, but not the best, nor another run's, nor when told what to keep.
ok "${run[@]}" -save_model before/m -train_steps 8 -valid_steps 4
ok "${run[@]}" -save_model other/m -train_steps 1 -seed 2
cp other/m_step_1.pt before/
fill() {
    rm -rf full
    cp -r before full
    faulty full/m_step_12 FAULT_CALLS=write FAULT_KIND=ENOSPC FAULT_FIRST=1 FAULT_COUNT="$1" -- \
        "${run[@]}" -save_model full/m -train_steps 12 "${@:2}"
}
fill 1
exited 0
equal "$(steps_in full)" "1 4 6 8 10 12"
holds err "Removing full/m_step_2.pt: the storage is full"
fill 1000
exited 1
equal "$(steps_in full)" "1 4 8 10"
holds err "the newest checkpoint is still that of step 10"
fill 1000 -keep_checkpoint 9
exited 1
equal "$(steps_in full)" "1 2 4 6 8 10"

# SageMaker's uploader is left to finish, and its markers go with the file.
ok "${run[@]}" -save_model marked/m -train_steps 4
touch marked/m_step_{2,4}.pt.sagemaker-uploading marked/m_step_2.pt.sagemaker-uploaded
ok "${run[@]}" -save_model marked/m -train_steps 6 -keep_checkpoint 1
equal "$(cd marked && echo *)" "m_step_4.pt m_step_4.pt.sagemaker-uploading m_step_6.pt"

# On Drive, an hour-old checkpoint stays until another is as old, and a file is emptied before it goes to the trash.
make_mount drive fuse.drive
late=("${run[@]}" -save_model drive/m -keep_checkpoint 1)
ok "${late[@]}" -train_steps 2
ok "${late[@]}" -train_steps 6
equal "$(steps_in drive)" "2 6"
holds err "flush_and_unmount"
touch -d '2 hours ago' drive/m_step_2.pt
ok "${late[@]}" -train_steps 10
equal "$(steps_in drive)" "2 6 10"
touch -d '61 minutes ago' drive/m_step_6.pt
ln drive/m_step_2.pt trash
ok "${late[@]}" -train_steps 14
equal "$(steps_in drive)" "6 10 14"
equal "$(stat -c %s trash)" 0

# Storage that has a file once it is closed needs neither.
make_mount nfs nfs4
ok "${run[@]}" -save_model nfs/m -keep_checkpoint 1 -train_steps 2
ln nfs/m_step_2.pt link
ok "${run[@]}" -save_model nfs/m -keep_checkpoint 1 -train_steps 6
equal "$(steps_in nfs)" 6
[[ -s link ]] || die "a file outside Drive was emptied"
