#!/usr/bin/env bash
# The server's tests again, and so the thread pool too, in a build with ThreadSanitizer. The build is kept.
set -euo pipefail
folder=$(dirname "${FERRY:-$PWD/build/ferry}")/thread-sanitizer
[[ -f $folder/build.ninja ]] || meson setup "$folder" -Db_sanitize=thread -Dcuda=disabled
ninja -j "$(nproc)" -C "$folder" ferry
for name in replies limits models metrics libre; do
    # Older releases of the sanitizer cannot cope with the address randomisation of newer kernels.
    plain_addresses=()
    ! setarch -R true 2>/dev/null || plain_addresses=(setarch -R)
    FERRY=$folder/ferry "${plain_addresses[@]}" "tests/cmd/serve/test_$name.sh"
done
