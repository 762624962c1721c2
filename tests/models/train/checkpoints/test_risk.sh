#!/usr/bin/env bash
# What ferry says about where the checkpoints go, and about the room there.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

run+=(-train_steps 4)
warnings() {
    rm -rf m_step_* ml/*/m_step_* drive/*
    ok "${run[@]}" -save_model m "$@"
    grep -c "checkpoints are at risk" err || true
}
equal "$(warnings)" 0

# At the start and at each of two saves. A folder's name counts for nothing.
export COLAB_RELEASE_TAG=release
equal "$(warnings)" 3
holds err "Colab erases this disk"
equal "$(warnings -save_model content/drive/MyDrive/m)" 3
make_mount drive fuse.drive
equal "$(warnings -save_model drive/m)" 0
ln -s drive shortcut
equal "$(warnings -save_model shortcut/new/m)" 0
equal "$(warnings -save_model drive/../m)" 3
equal "$(warnings -save_model drive2/m)" 3
unset COLAB_RELEASE_TAG

# The made-up table has nothing at /content/drive, whatever this machine has.
refused 1 "nothing is mounted at /content/drive" "${run[@]}" -save_model /content/drive/MyDrive/ferry-test/m
lacks err "Building model"
absent /content/drive/MyDrive/ferry-test

mkdir service
"$tools/metadata_mock" service >port &
await has_text port ""
spot=(-spot_notice aws -spot_url "http://127.0.0.1:$(<port)")
equal "$(warnings "${spot[@]}")" 3
holds err "disk of a spot machine"
equal "$(warnings "${spot[@]}" -save_model drive/m)" 0

mkdir -p ml/input/config
equal "$(warnings -save_model ml/checkpoints/m)" 3
holds err "has no checkpoint configuration"
printf '{"LocalPath": "%s/ml/kept"}' "$here" >ml/input/config/checkpointconfig.json
equal "$(warnings -save_model ml/kept/m "${spot[@]}")" 0
equal "$(warnings -save_model ml/checkpoints/m)" 3
holds err "-save_model is outside it"
rm -r ml

# The size is that of a real checkpoint, to within its vocabulary and the zip file's own records. The count has
# two saves by the clock and the best in it.
wide=("${run[@]}" -rnn_size 128)
ok "${wide[@]}" -save_model sized/m
holds err "INFO] A checkpoint takes $(awk "BEGIN { printf \"%.1f\", $(stat -c %s sized/m_step_2.pt) / 1e6 }") MB. At sized/m"
holds err "for 5 more, and"
ok "${wide[@]}" -save_model drive/sized
holds err "for 7 more, and" # with the two that outlast a late upload
# -keep_best may save at every validation, and alone it removes none of those.
ok "${wide[@]}" -save_model scored/m -train_steps 6 -save_checkpoint_steps 0 -valid_steps 1 -keep_best 1
holds err "for 9 more, and"
endless=("${wide[@]}" -train_steps 2000000000000 -max_time 0.001s)
refused 75 "-max_time" "${endless[@]}" -save_model endless/m
grep -qE "WARNING.* needs up to [0-9.]+ EB .* only .* is free.*-keep_checkpoint N" err || die "no warning: $(cat err)"
refused 75 "-max_time" "${endless[@]}" -save_model bounded/m -keep_checkpoint 5
holds err "for 7 more, and"
