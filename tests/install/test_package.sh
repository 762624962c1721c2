#!/usr/bin/env bash
# test_package.sh [NVCC]: the tarball of this build is whole, says which glibc it needs, and works wherever it is put.
source tests/install/installed.sh

built=$(dirname "$FERRY") cuda=()
(($# == 0)) || cuda=("$("$1" --version | sed -n 's/.*release \([0-9]*\)\..*/\1/p')" "$1" "$built/libferry_cuda.so")
"$root/packaging/package.sh" "$built" "new/a folder" "${cuda[@]}" >log 2>&1
glibc=$(grep -oP 'needs glibc \K[0-9.]+' log) || die "no glibc is named: $(cat log)"
if is_old_enough_to_package; then
    equal "$glibc" 2.34
    lacks log "make the package on"
else
    holds log "make the package on Debian 12"
fi
equal "$(find "new/a folder" -type f | wc -l)" 2
unpack "new/a folder"
equal "$(find ferry -name 'libferry_cuda*' -printf %f)" "${cuda:+libferry_cuda${cuda[0]}.so}"
needs_at_most GLIBC "$glibc" ferry/bin/ferry ferry/lib/ferry/*
(needs_at_most GLIBC 2.33 ferry/bin/ferry) 2>err && die "the check of versions cannot fail"
holds err "which is after 2.33"

mv ferry moved
ln -s moved/bin/ferry link
FERRY=$PWD/link
learns_to_translate
example_translates moved
LD_TRACE_LOADED_OBJECTS=1 "$FERRY" >loaded
for format in md po epub; do
    touch "b.$format"
    LD_DEBUG=libs "$FERRY" translate -model toy_step_400.pt -src "b.$format" 2>&1 | grep 'calling init' >>loaded || true
done
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"
LD_DEBUG=libs serve -model toy_step_400.pt -src_lang en -tgt_lang de
answers 200 /detect -d q=Hello
stop
grep 'calling init' server.log >>loaded
for parser in cld2 gettextpo gumbo md4c zip; do
    holds loaded "lib/ferry/lib$parser.so"
done
for library in moved/lib/ferry/*.so.*; do
    holds loaded "moved/bin/../${library#moved/}"
done
