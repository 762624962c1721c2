#!/usr/bin/env bash
# Checkpoints on their way to a mount that fails.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

ok "${run[@]}" -save_model whole/m -train_steps 12
make_mount nfs nfs4
run+=(-save_model nfs/m -train_steps 12 -spool_dir spool -store_timeout 0.3s)
down=(nfs/m_step FAULT_CALLS=write FAULT_FIRST=1 FAULT_COUNT=1000000 FAULT_KIND=ENOTCONN)

# Training goes on to its end, the exit status tells the truth, and the same command uploads all, the newest first.
faulty "${down[@]}" -- "${run[@]}"
exited 1
holds err "Step 12/"
holds err "ferry: step 12 is safe at spool/ferry-spool-"
holds err "not yet at nfs/m"
equal "$(steps_in spool)/$(ls nfs)" "2 4 6 8 10 12/"
left=$(echo spool/*)
ok "${run[@]}"
holds err "Nothing is left to do"
equal "$(sed -n 's/.*Checkpoint nfs.m_step_\(.*\).pt has arrived.*/\1/p' err | xargs)" "12 10 8 6 4 2"
diff -r nfs whole || die "the mount has other files than a disk would"
equal "$(ls spool)" ""

# The newest has arrived, and only an older one is left to copy.
mkdir "$left"
mv nfs/m_step_2.pt "$left"
ok "${run[@]}"
diff -r nfs whole || die "the older checkpoint was not uploaded"

# The spool is bounded: here to three checkpoints.
rm nfs/*
faulty "${down[@]}" -- "${run[@]}" -spool_size "$(($(stat -c %s whole/m_step_2.pt) * 7 / 2))e-6"
exited 1
equal "$(steps_in spool | wc -w) $(newest_step spool)" "3 12"
equal "$(grep -c 'the spool is full' err)" 3
rm -r spool

# A copy that reads back wrong is made again.
faulty "${down[@]}" -- "${run[@]}" -save_checkpoint_steps 0
cp spool/*/m_step_12.pt nfs/
flip_byte nfs/m_step_12.pt
ok "${run[@]}"
same_files {nfs,whole}/m_step_12.pt

# A full mount is pruned too.
rm nfs/*
cp whole/m_step_{2,4,6,8}.pt nfs/
ok "${run[@]}" -train_steps 8
faulty nfs/m_step_12 FAULT_CALLS=write FAULT_FIRST=1 FAULT_KIND=ENOSPC -- "${run[@]}" -save_checkpoint_steps 0
exited 0
holds err "Removing nfs/m_step_2.pt: the storage is full"
equal "$(steps_in nfs)" "4 6 8 12"

# Once the mount is gone, its folder is an ordinary one, and nothing may land there.
rm nfs/*
# shellcheck disable=SC2046
launch "${run[@]}" $(stall_after 1)
await has_text err "Step  1/"
make_mount elsewhere nfs4
kill -TERM "$pid"
exits_with 1
holds err "nfs/: is no longer mounted"
equal "$(steps_in spool)/$(ls nfs)" "1/"
