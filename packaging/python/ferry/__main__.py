"""The `ferry` command, and `python -m ferry`: the process becomes the program that the package holds."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores this signal, and the program would keep it ignored.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("ferry"), ["ferry", *sys.argv[1:]])


if __name__ == "__main__":
    main()
