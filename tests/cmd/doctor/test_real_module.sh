#!/usr/bin/env bash
# With the real CUDA module beside it, ferry still works where no CUDA library can be loaded, and says what a GPU needs.
source tests/cmd/doctor/machine.sh

[[ -f $built/libferry_cuda.so ]] || die "the module was not built"
# The loader stops at the first file of a name, even an empty one, so these hide the machine's own.
mkdir hidden
touch hidden/{libcuda.so.1,libnvidia-ml.so.1,libnccl.so.2,lib{cudart,cublas,cublasLt}.so.{12,13}}
export LD_LIBRARY_PATH=hidden:$LD_LIBRARY_PATH

ok "${training[@]}" -save_model again
holds err "Starting training on CPU"
ok "${translating[@]}" -model again_step_1.pt
equal "$(wc -l <pred.txt)" 1
no_gpu "libferry_cuda.so needs hidden/libcublasLt.so."
holds err "install the CUDA toolkit with cuBLAS"
ok doctor
holds out "libferry_cuda.so does not load"
holds out "NCCL     not found"

# The toolkit, and no driver. NVIDIA's libraries keep memory that they never free.
rm hidden/libcublas*
export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0
no_gpu "there is no NVIDIA driver"
"$built/onmt/onmt_translate" "${translating[@]:1}" -gpu 0 2>err && die "it translated without a driver"
holds err "there is no NVIDIA driver"
ok doctor
grep -qE '^cuBLAS +1[0-9]\.[0-9]+\.[0-9]+$' out || die "no version of cuBLAS: $(cat out)"
holds out "Driver   none found"
