#!/usr/bin/env bash
# The module builds with CUDA 12 too, without a warning, and ferry loads it. `./run test --long` fetches that toolkit.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
toolkit=${FERRY_CACHE:-$root/.cache}/cuda12
[[ -x $toolkit/bin/nvcc ]] || { echo "skipped: there is no $toolkit/bin/nvcc"; exit 77; }
"$toolkit/bin/nvcc" --version | tee version
holds version "release 12."

# nvcc passes its paths through a shell, so this folder's name can have no space.
folder=$(mktemp -d)
trap 'rm -rf "$scratch" "$folder"' EXIT
meson setup "$folder" "$root" -Dwerror=true -Dcuda=enabled -Dnvcc="$toolkit/bin/nvcc" >log 2>&1 || die "$(tail -n 20 log)"
ninja -C "$folder" libferry_cuda.so >log 2>&1 || die "$(tail -n 40 log)"

FERRY_MODULES=$folder LD_LIBRARY_PATH=$toolkit/lib CUDA_VISIBLE_DEVICES='' ok doctor
cat out
grep -qE '^CUDA .*\b12\.[0-9]' out || die "ferry did not load a module for CUDA 12: $(cat out)"
