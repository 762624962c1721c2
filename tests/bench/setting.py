"""What every row is given: the machine, the data, the models, and a place to work."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tests.bench.measure import Argument, run
from tests.peers import ROOT

SMALL = {"layers": 1, "rnn_size": 32, "word_vec_size": 32, "transformer_ff": 64, "batch_size": 128}


@dataclass(frozen=True)
class Machine:
    processor: str
    cores: int
    peaks: dict[str, float]  # FLOP/s by type

    @staticmethod
    def measure() -> "Machine":
        figures = dict(line.split() for _, line in run([ROOT / "build/tests/bench/peak"]).log)
        name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        cores = int(figures.pop("cores"))
        return Machine(name[1] if name else platform.machine(), cores, {k: float(v) * 1e9 for k, v in figures.items()})

    def share(self, flops_per_second: float, data_type: str) -> str:
        if data_type not in self.peaks:
            return "unknown"
        return f"{flops_per_second / self.peaks[data_type]:.0%} of {data_type}"

    def __str__(self) -> str:
        peaks = ", ".join(f"{data_type} {peak * 1e-9:,.0f} GFLOP/s" for data_type, peak in self.peaks.items())
        return f"{self.cores} cores of {self.processor}. Measured peak of multiply-add: {peaks or 'unknown'}."


@dataclass(frozen=True)
class Model:
    """A Transformer from docs/examples, which both ferry and OpenNMT-py read with -config."""

    name: str
    overrides: dict[str, int]

    @property
    def config(self) -> Path:
        return ROOT / "docs/examples" / f"{self.name}.yaml"

    def arguments(self) -> list[Argument]:
        return ["-config", self.config, *(f"--{name}={value}" for name, value in self.overrides.items())]

    def options(self) -> dict[str, Any]:
        return {**yaml.safe_load(self.config.read_text()), **self.overrides}

    def forward_flops(self, source_tokens: float, target_tokens: float, vocabulary: float) -> float:
        """Counts the products with weights only; attention itself adds a few percent at these lengths."""
        options = self.options()
        layers, width, inner = (int(options[name]) for name in ("layers", "rnn_size", "transformer_ff"))
        # On each side: self-attention's four projections, two of cross-attention's, and the feed-forward block.
        per_token = layers * (6 * width * width + 2 * width * inner)
        return 2 * (source_tokens * per_token + target_tokens * (per_token + width * vocabulary))


class DefaultLstm(Model):
    """What both train when they are given no options: two layers of 500, input feeding and general attention."""

    def arguments(self) -> list[Argument]:
        return [f"--{name}={value}" for name, value in self.overrides.items()]

    def forward_flops(self, source_tokens: float, target_tokens: float, vocabulary: float) -> float:
        width = self.overrides.get("rnn_size", 500)
        # In each of two layers, four gates read the input and the state.
        encoder = 2 * 8 * width * width
        # The gates of the first layer read the last output too, and attention has three more squares.
        decoder = encoder + (4 + 3) * width * width
        return 2 * (source_tokens * encoder + target_tokens * (decoder + width * vocabulary))


@dataclass(frozen=True)
class Setting:
    machine: Machine
    data: Path  # holds multi30k/tok and toy-ende
    cache: Path  # for what the peer makes, which does not change
    scratch: Path  # emptied after each row
    quick: bool
    minutes: float  # of CPU time, for a row that trains for a fixed time
    every: int  # the rows that translate newstest2014 take every so many of their lines
    seed: int  # of the row preset
    models: tuple[Path, ...] = ()  # for a row that would otherwise train its own

    def model(self, name: str) -> Model:
        return Model(name, SMALL if self.quick else {})


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]


def corpus_arguments(source: Path, target: Path, prefix: Path, share_vocab: bool = True) -> list[Argument]:
    return ["-train_src", source, "-train_tgt", target, "-save_data", prefix, *(["-share_vocab"] * share_vocab)]


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"
