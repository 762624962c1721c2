#!/usr/bin/env bash
# Two commands under one prefix, on one machine.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

make_mount drive fuse.rclone
read -ra stalling < <(stall_after 2)
for folder in disk drive; do
    mkdir -p "$folder"
    launch "${run[@]}" -save_model "$folder/m" -train_steps 4 "${stalling[@]}"
    await has_text err "Saving checkpoint"
    if [[ $folder == drive ]]; then await has_text err "reached the mount"; else await has_text disk/m_step_2.pt data.pkl; fi
    mv err first.err
    refused 1 "process $pid is still training there" "${run[@]}" -save_model "./$folder/../$folder/m" -train_steps 4
    equal "$(steps_in "$folder")" 2
    ok "${run[@]}" -save_model "$folder/other" -train_steps 1

    # The lock is released when its process ends, in whatever way.
    kill -KILL "$pid"
    ok "${run[@]}" -save_model "$folder/m" -train_steps 4
    holds err "m_step_2.pt"
    exits_with 137
done
