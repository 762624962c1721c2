"""ferry and the two releases of OpenNMT-py, behind one interface. They work in the current folder."""

import json
import shlex
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import torch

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


FERRY = Ferry()
OLD = Peer(OPENNMT_1)
NEW = Peer(OPENNMT_3)
