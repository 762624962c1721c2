#!/usr/bin/env bash
# Starts the check, in a checkout or in an unpacked bundle.
set -euo pipefail
root=$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")/../..
python3 -c 'import sys, yaml; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
    { echo "gpu-check: this needs python3, 3.10 or later, with PyYAML" >&2 && exit 1; }
# Run by its path, so that a checkout in the current folder cannot take this one's place.
PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} exec python3 "$root/tests/gpu/main.py" "$@"
