#!/usr/bin/env bash
# as_cpp.sh SOURCE.cu OUTPUT.cc [SED_SCRIPT]: a copy, perhaps with a mistake put in, that meson will take for C++.
set -euo pipefail
{
    echo "#line 1 \"$1\""
    sed -e "${3-}" "$1"
} >"$2"
