#!/usr/bin/env bash
# `./run package`, tried in a root that holds only glibc 2.34 and the C++ runtime of GCC 11, as Amazon Linux 2023 has
# them. `./run test --long` fetches those.
source tests/install/installed.sh
old=${FERRY_CACHE:-$root/.cache}/glibc-2.34
sysroot=$old/x86_64-conda-linux-gnu/sysroot
[[ $(uname -m) == x86_64 && -d $sysroot ]] || { echo "skipped: this takes x86-64, and $sysroot"; exit 77; }
is_old_enough_to_package || { echo "skipped: a package made on this system needs a later glibc"; exit 77; }

"$root/run" package packed >log 2>&1 || die "$(tail -n 30 log)"
tail -n 1 log
unpack packed
while read -r major _; do
    [[ -f ferry/lib/ferry/libferry_cuda$major.so ]] || die "there is no module for CUDA $major"
done < <("$root/packaging/toolkits.sh")

mkdir dev lib64 proc tmp
cp -L "$sysroot"/lib64/{ld-linux-x86-64.so.2,lib{c,m}.so.6,libdl.so.2,librt.so.1,libpthread.so.0} \
    "$old"/lib/{libstdc++.so.6,libgcc_s.so.1} lib64
cat >inside <<'END'
#!/bin/sh
exec unshare --map-root-user --mount sh -ec 'mount --rbind /dev dev; mount --rbind /proc proc
    exec env -i "$(command -v chroot || echo /usr/sbin/chroot)" . "$@"' sh "$@"
END
chmod +x inside
./inside /lib64/libc.so.6 >out
holds out "version 2.34"

printf '#!/bin/sh\nexec ./inside /ferry/bin/ferry "$@"\n' >program
chmod +x program
FERRY=./program
learns_to_translate
ok doctor
cat out
holds out "rclone   not on the PATH"
[[ -z $(find ferry -name 'libferry_cuda*') ]] || holds out "cuBLAS   not found"
