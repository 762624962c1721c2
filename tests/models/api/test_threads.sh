#!/usr/bin/env bash
# test_api.c again, in the build with ThreadSanitizer that the server's test keeps too.
set -euo pipefail
folder=$(dirname "${FERRY:-$PWD/build/ferry}")/thread-sanitizer
[[ -f $folder/build.ninja ]] || meson setup "$folder" -Db_sanitize=thread -Dcuda=disabled
ninja -j "$(nproc)" -C "$folder" ferry tests/models/api/test_api
# Older releases of the sanitizer cannot cope with the address randomisation of newer kernels.
plain_addresses=()
! setarch -R true 2>/dev/null || plain_addresses=(setarch -R)
"${plain_addresses[@]}" "$folder/tests/models/api/test_api"
