#!/usr/bin/env bash
# `pip install` of the last commit, by its git address, with this machine's compiler and libraries.
source tests/install/python_package.sh

python3 -m venv venv
venv/bin/python -m pip install --config-settings setup-args=-Dcuda=disabled "git+file://$root" >log 2>&1 ||
    die "$(tail -n 30 log)"
FERRY=$PWD/venv/bin/ferry
package_works venv/bin/python
