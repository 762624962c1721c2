"""ferry and the two releases of OpenNMT-py, behind one interface. They work in the current folder."""

import json
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import torch

from tests.interop.corpus import write_lines
from tests.peers import OPENNMT_1, OPENNMT_3, PYTHON, ROOT, OpenNMT

LOG = Path("last.log")


class Mismatch(Exception):
    """A program failed, or two programs disagree."""


class Program(ABC):
    name: str

    def __call__(self, command_line: str) -> str:
        """Runs a command such as "train -data x", and returns all that it printed."""
        status = self.run(shlex.split(command_line))
        log = LOG.read_text()
        if status:
            raise Mismatch(f"{self.name} {command_line}\nexited with {status}:\n" + "\n".join(log.splitlines()[-15:]))
        return log

    @abstractmethod
    def run(self, words: list[str]) -> int: ...


class Ferry(Program):
    name = "ferry"

    def run(self, words: list[str]) -> int:
        with LOG.open("w") as log:
            return subprocess.run([ROOT / "build" / "ferry", *words], stdout=log, stderr=log).returncode


class Peer(Program):
    def __init__(self, release: OpenNMT) -> None:
        self.name = release.version
        self.release = release
        self.worker: subprocess.Popen[str] | None = None

    def run(self, words: list[str]) -> int:
        if not self.worker:
            self.worker = subprocess.Popen(
                [PYTHON, Path(__file__).with_name("worker.py")],
                env={**self.release.environment(), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        assert self.worker.stdin and self.worker.stdout
        print(json.dumps([str(LOG), *words]), file=self.worker.stdin, flush=True)
        status = self.worker.stdout.readline()
        if not status:
            raise SystemExit(f"OpenNMT-py {self.name} does not start; the cause is above.")
        return int(status)

    def contents(self, model: str) -> Any:
        """A dict of "src" and "tgt", the tokens by id, and "weights"."""
        self(f"flatten {model} flat.pt")
        return torch.load("flat.pt", weights_only=True)

    def stop(self) -> None:
        if self.worker:
            self.worker.communicate()


def read_array(stream: IO[bytes], dtype: torch.dtype) -> torch.Tensor:
    count = int.from_bytes(stream.read(4), "little")
    if not count:
        raise Mismatch("the program `logits` failed; the cause is above")
    return torch.frombuffer(bytearray(stream.read(4 * count)), dtype=dtype)


def read_logits(
    model: str, pairs: list[tuple[str, str]], languages: tuple[str, ...] = ()
) -> Iterator[tuple[list[int], list[int], torch.Tensor]]:
    """For each pair, ferry's source ids, its target ids, and the logits of all steps, end to end."""
    write_lines("logits.src", [pair[0] for pair in pairs])
    write_lines("logits.tgt", [pair[1] for pair in pairs])
    command = [str(ROOT / "build/tests/models/formats/marian/logits"), model, "logits.src", "logits.tgt", *languages]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        assert program.stdout
        for _ in pairs:
            source, target = (read_array(program.stdout, torch.int32).tolist() for _ in range(2))
            yield source, target, read_array(program.stdout, torch.float32)


FERRY = Ferry()
OLD = Peer(OPENNMT_1)
NEW = Peer(OPENNMT_3)
