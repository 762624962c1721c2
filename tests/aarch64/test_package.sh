#!/usr/bin/env bash
# The cross-compiled tarball is whole, and learns to translate with nothing but the C and C++ runtimes beside it.
source tests/aarch64/qemu.sh

"$root/run" package --aarch64 packed >log 2>&1 || die "$(tail -n 30 log)"
tarball=ferry-linux-aarch64.tar.gz
unpack packed
emulate "$PWD/ferry/bin/ferry" /usr/aarch64-linux-gnu
learns_to_translate
