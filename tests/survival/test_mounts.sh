#!/usr/bin/env bash
# Mounts that drop out, cannot rename, or upload late and then lose their cache.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

toy_data data 37 1
run=(train "${brief[@]}" "${lstm[@]}" -save_checkpoint_steps 2 -keep_checkpoint 1 -train_steps 8)
ok "${run[@]}" -save_model whole/m

# Shards outlive an error at any read, even one that leaves every open file dead.
faulty data. FAULT_CALLS="open pread" -- "${run[@]}" -keep_checkpoint 0
calls=$(wc -l <calls)
((calls > 5)) || die "only $calls reads were made"
kinds=(EIO ENOTCONN)
for ((call = 1; call <= calls; call += 3)); do
    rm -rf read
    faulty data. FAULT_CALLS="open pread" FAULT_FIRST=$call FAULT_COUNT=3 FAULT_KIND="${kinds[call % 2]}" -- \
        "${run[@]}" -save_model read/m
    exited 0
    holds calls FAULT
    same_files {read,whole}/m_step_8.pt
done
holds err "trying again"

# An error that lasts does not hold up a stop. A slow machine may need more time to reach the first read.
for seconds in 0.5 3 15; do
    faulty data.train FAULT_CALLS=pread FAULT_FIRST=1 FAULT_COUNT=1000000 FAULT_KIND=EIO -- "${run[@]}" \
        -save_model lost/m -max_time ${seconds}s
    [[ ! -s calls ]] || break
done
((status != 0 && $(wc -l <calls) < 30)) || die "status $status after $(wc -l <calls) reads"
holds err "data.train.0.zst"

# Without rename, a file is copied to its name. If that fails over an older file, the new one is not lost as well.
mkdir bucket
release=(release -model whole/m_step_8.pt -output bucket/model.pt)
ok "${release[@]}" -output released.pt
faulty bucket/ FAULT_BUCKET=1 FAULT_CALLS=close -- "${release[@]}"
exited 0
holds err "cannot rename"
same_files bucket/model.pt released.pt
no_leftovers bucket
copy=$(wc -l <calls)
echo older | tee older >bucket/model.pt
faulty bucket/ FAULT_BUCKET=1 FAULT_CALLS=close FAULT_FIRST=$((copy - 1)) FAULT_KIND=EIO -- "${release[@]}"
exited 1
same_files bucket/model.pt older
no_leftovers bucket
faulty bucket/ FAULT_BUCKET=1 FAULT_CALLS=close FAULT_FIRST="$copy" FAULT_KIND=EIO -- "${release[@]}"
exited 1
absent bucket/model.pt
same_files "$(grep -o 'bucket/model.pt[^:]*.tmp' err)" released.pt

# A run on such a mount is killed at one write after another, which leaves parts of checkpoints under their names.
make_mount bucket fuse.mountpoint-s3
for ((call = 1; ; call += 2)); do
    rm -rf bucket/*
    faulty bucket/ FAULT_BUCKET=1 FAULT_CALLS=write FAULT_FIRST=$call FAULT_KIND=KILL -- "${run[@]}" -save_model bucket/m
    ((status != 0)) || break
    exited 137
    rm -rf ferry-* # the spool went with the machine
    faulty bucket/ FAULT_BUCKET=1 -- "${run[@]}" -save_model bucket/m
    exited 0
    same_files {bucket,whole}/m_step_8.pt
done
same_files {bucket,whole}/m_step_8.pt

# A drive that drops out for a while loses nothing. One that stays away makes the run fail, and its return repairs that.
make_mount drive fuse.drive
outage=(FAULT_CALLS="write fsync close rename" FAULT_FIRST=1 FAULT_KIND=ENOTCONN)
faulty drive/a/m_step_8 "${outage[@]}" -- "${run[@]}" -save_model drive/a/m
exited 0
holds calls FAULT
same_files {drive/a,whole}/m_step_8.pt
faulty drive/b/m_step_8 "${outage[@]}" FAULT_COUNT=1000000 -- "${run[@]}" -save_model drive/b/m -store_timeout 1s
exited 1
absent drive/b/m_step_8.pt
ok "${run[@]}" -save_model drive/b/m
holds err "Loading checkpoint"
same_files {drive/b,whole}/m_step_8.pt

# Drive uploads a file up to an hour after it was written, but deletes at once. When the machine goes, a younger file
# is missing, empty or cut short, though it read back well.
for loss in rm "truncate -s 0" "truncate -s 5000"; do
    rm -rf drive/late
    ok "${run[@]}" -save_model drive/late/m -train_steps 2
    touch -d '2 hours ago' drive/late/*
    ok "${run[@]}" -save_model drive/late/m -train_steps 6
    rm -rf ferry-*
    # shellcheck disable=SC2086 # a command and its options
    find drive/late -type f -mmin -60 -exec $loss {} +
    ok "${run[@]}" -save_model drive/late/m
    holds err "Loading checkpoint from drive/late/m_step_2.pt"
    same_files {drive/late,whole}/m_step_8.pt
done
