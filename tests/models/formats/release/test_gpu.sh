#!/usr/bin/env bash
# A GPU has no int8, and so takes a release's weights in 16 bits.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh

echo "S1 S12 S3" >one.src
on_gpu=(translate -model "$root/tests/models/formats/release/version1.ferry" -src one.src -gpu 0)
ok "${on_gpu[@]}"
equal "$(cat pred.txt)" "t1 t12 t3"
refused 1 "does not multiply in int8; use" "${on_gpu[@]}" -precision int8
