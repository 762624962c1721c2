#!/usr/bin/env bash
# Lays the Python package out as its wheel does, around this build, and runs test_python.py.
source tests/support/cli.sh

mkdir package locales
cp -r "$root/packaging/python/ferry" package
cp -L "$(dirname "$FERRY")/libferry.so" package/ferry
ln -s "$FERRY" package/ferry/ferry
# Turkish has a decimal comma, and a small I that is not i.
localedef -i tr_TR -f ISO-8859-9 locales/tr_TR
export FERRY
LOCPATH=$PWD/locales PYTHONPATH=$PWD/package python3 -B "$root/tests/models/api/test_python.py"
