#!/usr/bin/env bash
# bundle.sh FOLDER PROGRAM...: copies the libraries that the programs need into FOLDER, unchanged, and strips the
# programs and points them there. Prints where each library came from.
set -euo pipefail
folder=$1
shift

# The C and C++ runtimes, CUDA and the driver have to be the machine's own. So does OpenSSL, which its libcurl uses too,
# and Expat, which has one soname everywhere and in Debian 12 needs a later glibc than the rest.
theirs='^(.*ld-linux.*|lib(c|m|crypto|expat|dl|rt|pthread|resolv|stdc\+\+|gcc_s|cuda|cudart|cublas[A-Za-z]*|nccl|nv.*))\.so'

sysroot=${FERRY_SYSROOT-} strip=strip ldd=(ldd --)
if [[ $sysroot ]]; then
    strip=aarch64-linux-gnu-strip
    # Through the loader, as ldd does, since a shared library cannot be run.
    ldd=(qemu-aarch64 -L "$sysroot" -E LD_TRACE_LOADED_OBJECTS=1 "$sysroot/lib/ld-linux-aarch64.so.1")
fi

needs=$(printf '%s\n' "$@" | xargs -d '\n' -n 1 "${ldd[@]}" |
    awk '$2 == "=>" { sub(/ \(0x[0-9a-f]*\)$/, ""); print }' | sort -u)
mkdir -p -- "$folder"
while read -r name _ path; do
    [[ ! $name =~ $theirs ]] || continue
    [[ $path == /* ]] || { echo "run: $name is needed, and is not on this machine" >&2; exit 1; }
    install -m 644 -- "$sysroot$path" "$folder/$name"
    echo "$sysroot$path"
done <<<"$needs"

for program; do
    "$strip" -- "$program"
    # RPATH, unlike RUNPATH, also serves the libraries' own needs; and unlike a variable, it spares child processes.
    way=$(realpath --relative-to="$(dirname -- "$program")" -- "$folder")
    patchelf --force-rpath --set-rpath "\$ORIGIN/$way" "$program"
done
