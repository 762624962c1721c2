#!/usr/bin/env bash
# test_fixtures.sh CPU: OpenNMT-py's models translate and train there as they did in OpenNMT-py.
source tests/aarch64/qemu.sh
need_shared

cd "$root"
tests/models/translate/test_fixtures.sh transformer
tests/models/translate/test_fixtures.sh lstm
tests/models/train/test_continued_fixtures.sh
