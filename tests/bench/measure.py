"""Runs a program and notes its time, its peak memory and its log."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.peers import OPENNMT_1, ROOT

Argument = str | int | Path


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    log: list[tuple[float, str]]  # each line, with the seconds from the start to its arrival

    def matches(self, pattern: str) -> list[tuple[float, re.Match[str]]]:
        found = [(seconds, match) for seconds, line in self.log if (match := re.search(pattern, line))]
        if not found:
            raise BenchError(f"no line of the log matches {pattern}")
        return found

    def number(self, pattern: str) -> float:
        """The pattern's group, in the last line that matches."""
        return float(self.matches(pattern)[-1][1][1])


def run(
    command: Sequence[Argument],
    environment: dict[str, str] | None = None,
    until: str | None = None,
    statuses: Sequence[int] = (0,),
) -> Run:
    """With `until`, kills the program at the first line that matches, which spares it a last checkpoint."""
    words = [str(word) for word in command]
    log: list[tuple[float, str]] = []
    stopped = False
    start = time.monotonic()
    with subprocess.Popen(
        words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        assert process.stdout is not None
        for line in process.stdout:
            log.append((time.monotonic() - start, line.rstrip()))
            if until and re.search(until, line):
                os.kill(process.pid, signal.SIGKILL)  # Popen.kill might reap the process, and its usage with it
                stopped = True
                break
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if not (stopped if until else process.returncode in statuses):
        tail = "\n".join(line for _, line in log[-10:])
        raise BenchError(f"{shlex.join(words)} ended with status {process.returncode}:\n{tail}")
    return Run(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, log)


def ferry(program: str, *arguments: Argument, until: str | None = None) -> Run:
    return run([ROOT / "build/ferry", program, *arguments], until=until)


def opennmt(program: str, *arguments: Argument, until: str | None = None) -> Run:
    return run([*OPENNMT_1.command(program), *arguments], OPENNMT_1.environment(), until)


def note(message: str) -> None:
    """Progress goes to stderr, which leaves stdout to the tables."""
    print(message, file=sys.stderr, flush=True)
