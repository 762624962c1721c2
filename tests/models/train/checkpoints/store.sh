# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this file use its variables
# For the tests of where checkpoints are kept. rclone sees none of the user's settings or credentials.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

unset "${!AWS_@}" "${!RCLONE_@}" COLAB_RELEASE_TAG
export HOME=$here RCLONE_CONFIG=$here/rclone.conf AWS_EC2_METADATA_DISABLED=true FERRY_SAGEMAKER_ROOT=$here/ml
printf '[far]\ntype = alias\nremote = %s/far\n' "$here" >rclone.conf

toy_data data 37 1
run=(train "${brief[@]}" "${lstm[@]}" -save_checkpoint_steps 2)

# stall_after STEP: options that make the next step take hours.
stall_after() {
    echo -accum_count 1 100000000 -accum_steps 0 "$1"
}

need_rclone() {
    command -v rclone >/dev/null || { echo "skipped: there is no rclone"; exit 77; }
}

is_mounted_or_exited() {
    mountpoint -q mount || has_exited "$1"
}

# await_mount PID: waits until that rclone has mounted the folder `mount`, or skips the test.
await_mount() {
    await is_mounted_or_exited "$1"
    mountpoint -q mount || { echo "skipped: FUSE does not work here: $(tail -n 1 mount.log)"; exit 77; }
}

# on_machine MACHINE: moves to a folder that stands for a machine, empty at first.
on_machine() {
    mkdir -p "$here/$1"
    cd "$here/$1" || die "no $1"
}

# set_byte FILE OFFSET VALUE
set_byte() {
    printf '%b' "\\x$(printf %02x "$3")" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
