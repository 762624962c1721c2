#!/usr/bin/env bash
# -sync, through the real rclone to a folder.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

need_rclone
ok "${run[@]}" -save_model whole/m -train_steps 12
ok "${run[@]}" -save_model base/m -train_steps 2 -seed 2
far="$here/far/a run"
mkdir far
synced=("${run[@]}" -save_model saved/m -sync "far:a run" -keep_checkpoint 2 -store_timeout 1s)

refused 2 "-sync bucket is no remote" "${run[@]}" -sync bucket
refused 2 "names no bucket" "${run[@]}" -sync s3://
refused 2 "give the remote folder as -sync" "${run[@]}" -save_model s3://bucket/m
refused 2 "-keep_checkpoint 0 saves nothing" "${synced[@]}" -keep_checkpoint 0
PATH=/nowhere "$FERRY" "${synced[@]}" 2>err && die "it ran without rclone"
holds err "the rclone program is needed"

# A bare machine needs only the command. Pruning at the remote spans both machines, and the log is whole.
on_machine first
cp ../data.*.zst .
ok "${synced[@]}" -train_steps 4
equal "$(steps_in "$far")" "2 4"
on_machine second
ok "${synced[@]}" -train_steps 6
holds err "Loading checkpoint from saved/m_step_4.pt"
equal "$(steps_in "$far")" "4 6"
same_files "$far/m_step_6.pt" ../whole/m_step_6.pt
equal "$(reports saved/m.log | cut -d ' ' -f 1 | xargs)" "1 2 3 4 5 6"
equal "$(cat "$far"/m.logs/* | grep -c ' Step ')" 6

# The first machine goes on from the remote's newer checkpoint, unless that is damaged; then it repairs it.
on_machine first
flip_byte "$far/m_step_6.pt"
ok "${synced[@]}" -train_steps 6
holds err "Skipping a checkpoint: far:a run/m_step_6.pt"
same_files "$far/m_step_6.pt" ../whole/m_step_6.pt

# Another run's command is refused, and changes nothing there.
on_machine third
cp -r "$far" before
refused 1 "far:a run/m_step_6.pt was trained with another -seed" "${synced[@]}" -seed 2
toy_data other 37 2
ok "${run[@]}" -data other -save_model saved/m -train_steps 8
refused 1 "far:a run/m_step_6.pt was trained on other data" "${synced[@]}" -data other -train_steps 8
rm -r saved
diff -r "$far" before || die "a refused run changed the remote"

# A folder on a mount is treated as one.
on_machine .
make_mount drive fuse.drive
mounted=("${run[@]}" -save_model near/m -sync ./drive -keep_checkpoint 1)
cp whole/m_step_{2,4}.pt drive/
touch -d '2 hours ago' drive/*
ln drive/m_step_2.pt trash
ok "${mounted[@]}" -train_steps 6
holds err "flush_and_unmount"
equal "$(steps_in drive) $(stat -c %s trash)" "4 6 0"
# shellcheck disable=SC2046
launch "${mounted[@]}" -train_steps 12 -store_timeout 1s $(stall_after 7)
await has_text err "Step  7/"
make_mount elsewhere nfs4
kill -TERM "$pid"
exits_with 1
holds err "drive/: is no longer mounted"
equal "$(steps_in drive)" "4 6"
on_machine third

# From here on rclone fails while the file `down` exists, and hangs over an upload that the file `slow` names.
mkdir "$here/bin"
cat >"$here/bin/rclone" <<END
#!/usr/bin/env bash
[[ -e '$here/down' && \$* != *version ]] && echo "no route to host" >&2 && exit 1
[[ -e '$here/slow' && \$* == *copyto*"\$(<'$here/slow')" ]] && echo hangs >'$here/hanging' && exec sleep 100
exec '$(command -v rclone)' "\$@"
END
chmod +x "$here/bin/rclone"
PATH=$here/bin:$PATH

# A failed listing is not "no checkpoint". A machine that has one of its own trains on, and says that it did not arrive.
touch "$here/down"
refused 1 "far:a run/: cannot list: rclone failed with status 1: no route to host" "${synced[@]}" -train_steps 8
lacks err "Building model"
on_machine first
refused 1 "step 8 is safe at saved/m_step_8.pt, but not yet at far:a run/m" "${synced[@]}" -train_steps 8
holds err "It may hold a newer checkpoint"
rm "$here/down"

# Training does not wait for an upload, and on a stop the newest checkpoint takes its place.
echo m_step_8.pt >"$here/slow"
# shellcheck disable=SC2046
launch "${synced[@]}" -train_steps 12 -store_timeout 30s $(stall_after 9)
await has_text "$here/hanging" hangs
await has_text err "Step  9/"
kill -TERM "$pid"
exits_with 143
equal "$(steps_in "$far")" "6 9"
holds err "The older saved/m_step_8.pt has not been copied"
no_leftovers .

# A data block's shards and the -train_from file travel too, so the text need not.
on_machine text
cp ../data.{src,tgt} ../base/m_step_2.pt .
tuning=("${run[@]}" -data "{toy: {path_src: data.src, path_tgt: data.tgt}}" -train_from m_step_2.pt -reset_optim all
    -save_model tuned -sync far:tuning)
ok "${tuning[@]}" -train_steps 1
on_machine bare
ok "${tuning[@]}" -train_steps 2
holds err "Using the shards tuned.data.* as they are"
holds err "Loading checkpoint from tuned_step_1.pt"
