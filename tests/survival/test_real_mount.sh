#!/usr/bin/env bash
# On a real rclone mount with no cache, which cannot append: a translation resumes, and shards outlive a remount.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

need_rclone
mkdir far mount
trap 'fusermount3 -uz "$here/mount" 2>/dev/null || true; clean_up' EXIT

attach() {
    rclone mount far: mount 2>mount.log &
    daemon=$!
    await_mount $daemon
}

attach
cp data.*.zst mount/
learn=(train "${brief[@]}" "${lstm[@]}" -save_checkpoint_steps 0)
launch "${learn[@]}" -data mount/data -save_model remounted/m -train_steps 100000000
await has_text err "Step  1/"
kill -KILL $daemon
await has_text err "trying again"
steps=$(grep -c ' Step ' err)
fusermount3 -uz mount
attach
await has_text err " Step " $((steps + 20))
kill -TERM $pid
exits_with 143
last=$(newest_step remounted)
ok "${learn[@]}" -save_model whole/m -train_steps "$last"
same_weights {remounted,whole}/m_step_"$last".pt || die "the remount changed the weights"

job=(translate -model whole/m_step_"$last".pt -src valid.src -threads 1 -batch_size 2 -save_every 0.000001s)
ok "${job[@]}"
mkdir mount/job
faulty mount/job/ FAULT_CALLS=rename FAULT_FIRST=3 FAULT_KIND=KILL -- "${job[@]}" -output mount/job/pred.txt
exited 137
ok "${job[@]}" -output mount/job/pred.txt
holds err "Resuming after the"
same_files far/job/pred.txt pred.txt
equal "$(ls far/job)" pred.txt
