#!/usr/bin/env bash
# A run on a real rclone mount, with and without its cache.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

need_rclone
ok "${run[@]}" -save_model whole/m -train_steps 8
mkdir far mount
trap 'fusermount3 -uz "$here/mount" 2>/dev/null || true; clean_up' EXIT

# attach CACHE_MODE
attach() {
    rclone mount far: mount --vfs-cache-mode "$1" --vfs-write-back 1h --cache-dir cache 2>mount.log &
    mounted=$!
    await_mount $mounted
}

crash() {
    kill -KILL $mounted
    await_exit $mounted 2>/dev/null || true
}

detach() {
    fusermount3 -uz mount
    rm -rf cache
}

attach off
cp data.*.zst mount/
run+=(-save_model mount/run/m -keep_checkpoint 1)
ok "${run[@]}" -data mount/data -train_steps 4
holds err "has reached the mount, which uploads it later"
same_files {far/run,whole}/m_step_4.pt

# A mount that hangs holds up no step and no save.
launch "${run[@]}" -save_model mount/hung/m -train_steps 1000000 -save_checkpoint_steps 20
await has_text err "has reached the mount"
kill -STOP $mounted
await has_text err "Saving checkpoint" $(($(grep -c "Saving checkpoint" err) + 5))
kill -TERM "$pid"
kill -CONT $mounted
exits_with 143
holds err "after step $(newest_step far/hung);"
rm -r far/hung

# The mount's program dies under a run that has its working folder there, and is started again.
: >err
# shellcheck disable=SC2046
env -C mount "$FERRY" "${run[@]}" -data "$here/data" -save_model run/m -train_steps 8 $(stall_after 5) 2>err &
pid=$!
await has_text err "Step  5/"
crash
kill -TERM "$pid"
await has_text err "step 5 is safe at"
detach
attach off
exits_with 143
[[ -s far/run/m_step_5.pt ]] || die "step 5 did not arrive: $(tail err)"
rm far/run/m_step_5.pt
crash
detach

# With a cache, files read back well and are never uploaded. The one that was there before has to outlast them.
touch -d '2 hours ago' far/run/*
attach writes
ok "${run[@]}" -train_steps 8
crash
detach
equal "$(steps_in far)" 2
attach off
ok "${run[@]}" -train_steps 8
holds err "Loading checkpoint from mount/run/m_step_2.pt"
same_files {far/run,whole}/m_step_8.pt
