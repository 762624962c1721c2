"""What the timed parts share: peers that stay warm, runs that alternate, and the GPU's memory."""

import ctypes
import json
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any

from tests.bench.against_opennmt import RUNS
from tests.bench.measure import BenchError
from tests.gpu.context import Context
from tests.peers import ROOT


class PeerError(Exception):
    """The peer is absent or has failed. ferry is still timed, but no ratio is given."""


class Peer:
    """A script beside this one, which answers each line of JSON with another."""

    def __init__(self, context: Context, script: str, settings: dict[str, Any]) -> None:
        self.log = context.scratch / f"{script}.log"
        try:
            with self.log.open("w") as log:
                self.process = subprocess.Popen(
                    [context.python, ROOT / "tests/gpu" / script, json.dumps(settings, default=str)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    bufsize=0,
                )
        except OSError as error:
            raise PeerError(f"is absent: {context.python}: {error.strerror}") from error

    def ask(self, **request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            return json.loads(self.process.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            self.close()
        last = self.log.read_text(errors="replace").splitlines()[-8:]
        if last and last[-1].startswith("ModuleNotFoundError"):
            raise PeerError(f"is absent: {last[-1]}")
        raise PeerError(f"failed with status {self.process.returncode}:\n" + "\n".join(last))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def alternate(
    context: Context, ours: Callable[[], float], theirs: Callable[[], float], peer: str
) -> tuple[float, float]:
    """The median tokens per second of each side. The peer's is 0 if it could not run."""
    our_rates: list[float] = []
    their_rates: list[float] | None = []
    for number in range(1, 2 if context.quick else RUNS + 1):
        our_rates.append(ours())
        print(f"  run {number}: ferry {our_rates[-1]:,.0f} tokens/s")
        if their_rates is not None:
            try:
                their_rates.append(theirs())
                print(f"  run {number}: {peer} {their_rates[-1]:,.0f} tokens/s")
            except PeerError as error:
                print(f"  {peer} {error}")
                their_rates = None
    if not all(our_rates):
        raise BenchError("ferry reported a speed of 0")
    return median(our_rates), median(their_rates or [0])


def speed_summary(context: Context, ours: float, theirs: float, peer: str, target: float | None) -> str:
    if not theirs:
        return f"ferry {ours:,.0f} tokens/s; no ratio, since {peer} did not run"
    against = ""
    if target and not (context.cpu or context.quick):
        against = f" (target {target}: {'met' if ours / theirs >= target else 'MISSED'})"
    return f"ferry {ours:,.0f} tokens/s, {peer} {theirs:,.0f}; ratio {ours / theirs:.2f}{against}"


def gpu_bytes() -> int:
    """In use on all GPUs together, by any process; 0 without NVML."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return 0
    gpu, memory, used, index = ctypes.c_void_p(), (ctypes.c_ulonglong * 3)(), 0, 0
    nvml.nvmlInit_v2()
    while nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(gpu)) == 0:
        used += memory[2] if nvml.nvmlDeviceGetMemoryInfo(gpu, memory) == 0 else 0
        index += 1
    return used


@dataclass
class Memory:
    """The most that the GPU's use rose by, while any of the watched blocks ran."""

    most: int = 0

    @contextmanager
    def watch(self) -> Iterator[None]:
        before, done = gpu_bytes(), threading.Event()

        def sample() -> None:
            while True:
                finished = done.wait(0.2)
                self.most = max(self.most, gpu_bytes() - before)
                if finished:
                    return

        thread = threading.Thread(target=sample)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def __str__(self) -> str:
        return f"{self.most / 1e6:,.0f} MB of the GPU" if self.most else "an unknown amount of the GPU's memory"
