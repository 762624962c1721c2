#!/usr/bin/env bash
# Two machines continue one run in different ways.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

need_rclone
mkdir far
synced=("${run[@]}" -save_model m -sync far: -keep_checkpoint 1)
on_machine first
cp ../data.*.zst .
ok "${synced[@]}" -train_steps 2
cp -r ../first ../second

# The second machine is cut off while both make steps 3 and 4, with batches of its own.
ok "${synced[@]}" -train_steps 4
on_machine second
ok "${run[@]}" -save_model m -train_steps 4 -batch_size 5
! same_weights {.,../first}/m_step_4.pt || die "the branches were meant to differ"
ok "${synced[@]}" -train_steps 4 -batch_size 5
holds err "The run has forked: far:m_step_4.pt is on another branch"
same_files ../far/m_step_4.pt ../first/m_step_4.pt
same_files ../far/m_step_4.line-*.pt m_step_4.pt

# Each branch prunes only itself, and the one that has got further continues.
ok "${synced[@]}" -train_steps 6 -batch_size 5
equal "$(cd ../far && echo *.pt)" "m_step_4.pt m_step_6.pt"
on_machine first
ok "${synced[@]}" -train_steps 7
holds err "Loading checkpoint from m_step_6.pt"
holds err "The run has forked: m_step_4.pt is on another branch"
same_files m_step_4.pt ../far/m_step_4.pt
equal "$(steps_in .)/$(steps_in ../far)" "4 7/4 7"
ok checkpoints far:m
holds out "unchecked   m_step_4.pt  (another branch)"
ok checkpoints far:m -verify all
holds out "ok          m_step_7.pt  (continues)"

# The other branch can be resumed under a prefix of its own, and not by mistake under this one.
refused 1 "m_step_7.pt does not descend from the -train_from file" "${run[@]}" -save_model m -train_from m_step_4.pt
ok "${run[@]}" -save_model kept -train_from m_step_4.pt -train_steps 5
