# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this file use its variables
# For the tests of docs/examples.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

examples=$root/docs/examples
mkdir stubs
export PATH=$here/stubs:$PATH CUDA_VISIBLE_DEVICES=

# stub NAME: its standard input becomes a script that stands for that program.
stub() {
    { echo '#!/bin/bash' && cat; } >"$here/stubs/$1"
    chmod +x "$here/stubs/$1"
}

# make_tarball FOLDER: as `./run package` leaves it, but with only a link to the program inside. Sets $tarball.
make_tarball() {
    tarball=ferry-linux-$(uname -m).tar.gz
    mkdir -p ferry/bin "$1"
    ln -sf "$FERRY" ferry/bin/ferry
    tar -czf "$1/$tarball" ferry
    (cd "$1" && sha256sum "$tarball" >"$tarball.sha256")
}

# fails COMMAND...: its output is left in err.
fails() {
    ! "$@" >err 2>&1 || die "$* should have failed: $(tail -n 20 err)"
}

succeeds() {
    "$@" >err 2>&1 || die "$* exited with $?: $(tail -n 20 err)"
}
