# shellcheck shell=bash
# Sourced by the tests of an installed or unpacked ferry.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"
tarball=ferry-linux-$(uname -m).tar.gz

# $FERRY learns subwords and the toy language, and translates most unseen lines exactly.
learns_to_translate() {
    make_corpus train 2000 1
    make_corpus valid 30 2
    ok preprocess -train_src train.src -train_tgt train.tgt -valid_src valid.src -valid_tgt valid.tgt \
        -subword_size 70 -share_vocab -save_data toy
    ok train -data toy "${transformer[@]}" -rnn_size 32 -word_vec_size 32 -transformer_ff 64 -dropout 0 \
        -attention_dropout 0 -optim adam -learning_rate 0.005 -batch_size 32 -train_steps 400 -save_model toy
    ok translate -model toy_step_400.pt -src valid.src -output valid.out
    local right
    right=$(paste valid.tgt valid.out | awk -F '\t' '$1 == $2' | wc -l)
    ((right >= 15)) || die "only $right of 30 lines are right: $(paste valid.tgt valid.out)"
}

# needs_at_most PREFIX VERSION FILE...: of the symbol versions named PREFIX_*, the files need none after VERSION.
needs_at_most() {
    local file newest
    for file in "${@:3}"; do
        newest=$({ echo "$2" && objdump -p "$file" | sed -n "/^Version References:/,\$s/.* $1_//p"; } | sort -V | tail -n 1)
        [[ $newest == "$2" ]] || die "$file needs $1_$newest, which is after $2"
    done
}

# A later system than Debian 12, which has glibc 2.36, links to symbols that the oldest supported one lacks.
is_old_enough_to_package() {
    [[ $({ getconf GNU_LIBC_VERSION && echo "glibc 2.36"; } | sort -V | tail -n 1) == "glibc 2.36" ]]
}

# unpack FOLDER: unpacks FOLDER's tarball as ./ferry, and checks it without running it.
unpack() {
    (cd "$1" && sha256sum --quiet -c "$tarball.sha256") || die "the tarball's checksum is wrong"
    equal "$(tar -tf "$1/$tarball" | cut -d / -f 1 | sort -u)" ferry
    tar -xf "$1/$tarball"
    (cd ferry && sha256sum --quiet -c SHA256SUMS) || die "a file's checksum is wrong"
    equal "$(find ferry ! -type d ! -name SHA256SUMS | wc -l)" "$(wc -l <ferry/SHA256SUMS)"

    local binaries=(ferry/bin/ferry ferry/lib/libferry.so.0 ferry/lib/ferry/*) licenses=ferry/share/doc/ferry/licenses file package
    if is_old_enough_to_package; then
        # Amazon Linux 2023 began with glibc 2.34 and the runtime of GCC 11.
        needs_at_most GLIBC 2.34 "${binaries[@]}"
        needs_at_most GLIBCXX 3.4.29 "${binaries[@]}"
        needs_at_most CXXABI 1.3.13 "${binaries[@]}"
        needs_at_most GCC 7.0.0 "${binaries[@]}"
    fi
    objdump -p "${binaries[@]}" | awk '$1 == "NEEDED" { print $2 }' | sort -u >needed
    while read -r file; do
        [[ -f ferry/lib/ferry/$file || $file =~ ^(ld-linux.*|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|mpi|cublasLt|crypto))\.so ]] ||
            die "$file is needed, and is not packed"
    done <needed
    objdump -p "${binaries[@]}" | awk '$1 ~ /^R(UN)?PATH$/ { print $2 }' | tr : '\n' >paths
    ! grep -vE '^([$]ORIGIN|/usr/local/cuda)' paths || die "a path of the building machine is left"

    for file in ferry/lib/ferry/*.so.*; do
        package=$(awk -v name="${file##*/}" '$1 == name { print $2 }' "$licenses/README")
        [[ -s $licenses/$package.txt ]] || die "$file has no licence"
    done
    holds "$licenses/LGPL-2.1" "GNU LESSER GENERAL PUBLIC LICENSE"
}

# example_translates PREFIX: builds the manual's C example against that library, and compares it with the command.
example_translates() {
    local flags lines model=$root/tests/models/formats/marian/stand-in
    awk '/^```/ { inside = $0 == "```c"; next } inside' "$root/docs/library.md" >example.c
    (($(lines_in example.c) < 30)) || die "the example has grown to $(lines_in example.c) lines"
    # shellcheck disable=SC2162 # pkg-config puts a backslash before each space of a path
    read -a flags < <(PKG_CONFIG_PATH=$PWD/$1/lib/pkgconfig pkg-config --cflags --libs ferry)
    cc -std=c99 -Wall -Wextra -pedantic -Werror example.c "${flags[@]}" -o example
    lines=("Red bear sleeps. Old dog runs outside." "" "GREEN DOG SLEEPS." "Red dog runs 12 km at https://example.org/a.")
    printf '%s\n' "${lines[@]}" | ok translate -model "$model" -src_lang en -tgt_lang de
    holds out "Roter Bär schläft."
    env -u LD_LIBRARY_PATH ./example "$model" "${lines[@]}" >example.out
    same_files example.out out
}
