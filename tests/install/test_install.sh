#!/usr/bin/env bash
# Installing this build: over itself, into a prefix made of links, and beside OpenNMT-py.
source tests/support/cli.sh

built=$(dirname "$FERRY")
put() {
    "$root/packaging/install.sh" "$built" "$PWD/my prefix" "$@"
}

mkdir -p "my prefix"/{bin,lib/ferry} elsewhere
ln -s ../elsewhere "my prefix/share"
echo python >"my prefix/bin/onmt_train"
put --onmt 2>err && die "another program was replaced"
holds err "onmt_train is another program"
equal "$(ls "my prefix/bin") $(cat "my prefix/bin/onmt_train")" "onmt_train python"

rm "my prefix/bin/onmt_train"
touch "my prefix/lib/ferry/libferry_old.so"
put
equal "$(ls "my prefix/bin")" ferry
equal "$(find "my prefix/lib/ferry" -type f -printf '%f\n' | sort)" "$(find "$built" -maxdepth 1 -name 'libferry_*.so' -printf '%f\n' | sort)"
holds elsewhere/man/man1/ferry.1 ".TH FERRY 1"
holds elsewhere/bash-completion/completions/ferry "complete -o default"

put --onmt
put --onmt
mv "my prefix" moved
FERRY=moved/bin/onmt_translate ok -help
holds out "ferry translate:"
same_files elsewhere/bash-completion/completions/{ferry,onmt_train}

# Wrong arguments are refused before anything is built.
for words in "install" "install a b" "install a --onmpt" "package a b" "install err/prefix" "package err"; do
    read -ra arguments <<<"$words"
    "$root/run" "${arguments[@]}" >out 2>message && die "run $words was accepted"
    equal "$(wc -l <out) $(grep -c '^run: ' message)" "0 1"
done
