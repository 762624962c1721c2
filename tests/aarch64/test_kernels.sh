#!/usr/bin/env bash
# test_kernels.sh CPU TEST_INT8: the processor gets its fastest kernels, the tests of every set that it runs pass, and
# its int8 weights and products are those of this machine, bit for bit.
source tests/aarch64/qemu.sh

declare -A fastest=([cortex-a72]=neon [neoverse-n1]="neon with dotprod" [max]="neon with i8mm")
ok doctor
holds out "CPU      ${fastest[$1]};"
FERRY_ISA=neon ok doctor
holds out "CPU      neon;"
FERRY_ISA=avx2 refused 2 "must be generic, neon, dotprod or i8mm" doctor

meson test -C "$cross" --suite compute --timeout-multiplier 10 --print-errorlogs || die "a kernel test failed"
digest=$(cd "$root" && "$2" 2>&1 | grep '^digest of ')
holds "$cross/meson-logs/testlog.txt" "$digest"
