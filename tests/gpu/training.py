"""Training speed beside an equal model in PyTorch, on batches that are cut by the same rule."""

import subprocess
from pathlib import Path
from typing import Any

from tests.bench.against_opennmt import MAKE_PIECES, REPORT, VOCABULARY, training_speed
from tests.bench.measure import Argument, BenchError, Run, run
from tests.bench.setting import Model, corpus_arguments
from tests.gpu.checks import TRAINING_TYPE
from tests.gpu.context import Absent, Context
from tests.gpu.peer_timing import Memory, Peer, PeerError, alternate, speed_summary

TARGET, COMPILED_TARGET, PEAK_TARGET = 1.5, 2, 0.35
# Timed updates. As many run first as a warm-up, which is over an epoch, so that every batch shape has occurred.
BASE_UPDATES, TINY_UPDATES = 60, 150
BASE_LENGTH, TINY_LENGTH = 50, 192


def base_corpus(context: Context) -> tuple[Path, Path]:
    return context.shared("data/toy-ende/src-train.txt"), context.shared("data/toy-ende/tgt-train.txt")


def preprocess(context: Context, corpus: tuple[Path, Path], length: int) -> None:
    sizes: list[Argument] = ["-src_seq_length", length, "-tgt_seq_length", length]
    sizes += ["-src_vocab_size", 500] if context.quick else []
    run([context.ferry, "preprocess", *corpus_arguments(*corpus, context.scratch / "data"), *sizes])


def peer_imports(context: Context, module: str) -> bool:
    try:
        return subprocess.run([context.python, "-c", f"import {module}"], capture_output=True).returncode == 0
    except OSError:
        return False


def prepare_base(context: Context) -> None:
    preprocess(context, base_corpus(context), BASE_LENGTH)
    peer_imports(context, "torch._dynamo")  # the first import reads gigabytes from the disk


def prepare_tiny(context: Context) -> None:
    """Both sides read pieces as words."""
    files = [context.shared(f"data/multi30k/tok/train.{side}") for side in ("en", "de")]
    if not peer_imports(context, "sentencepiece"):
        raise Absent(f"{context.python} has no sentencepiece, which cuts the text for both sides.")
    run([context.python, "-c", MAKE_PIECES, context.scratch, *files])
    preprocess(context, (context.scratch / "train.en", context.scratch / "train.de"), TINY_LENGTH)


class Comparison:
    def __init__(self, context: Context, model: Model, updates: int, peer_settings: dict[str, Any]) -> None:
        self.context, self.model, self.peer_settings = context, model, peer_settings
        self.updates = 2 if context.quick else updates
        self.our_memory, self.their_memory = Memory(), Memory()
        self.training: Run
        self.peer: Peer | None = None
        self.about_peer: dict[str, Any] = {}

    def precision(self) -> str:
        return self.training.matches(TRAINING_TYPE)[0][1][1]

    def ours(self) -> float:
        files: list[Argument] = ["-data", self.context.scratch / "data", "-save_model", self.context.scratch / "model"]
        options: list[Argument] = ["-report_every", self.updates, "-keep_checkpoint", 0, "-seed", 1]
        with self.our_memory.watch():
            command = self.context.train(*self.model.arguments(), *files, *options)
            self.training = run(command, until=rf"Step +{2 * self.updates}/")
        return training_speed(self.training, self.model).tokens

    def start_peer(self) -> Peer:
        settings = {
            "options": self.model.options(),
            "vocabulary": int(self.training.number(VOCABULARY)),
            "precision": self.precision(),
            "device": "cpu" if self.context.cpu else "cuda",
            "updates": self.updates,
        }
        with self.their_memory.watch():
            peer = Peer(self.context, "torch_peer.py", settings | self.peer_settings)
            self.about_peer = peer.ask(work="warm")
        ours, theirs = int(self.training.number(r"number of parameters: (\d+)")), self.about_peer["parameters"]
        if ours != theirs:
            raise PeerError(f"has {theirs} parameters, and ferry {ours}")
        self.about_peer |= peer.ask(work="peak", size=256 if self.context.quick else 8192)
        return peer

    def theirs(self) -> float:
        self.peer = self.peer or self.start_peer()
        self.about_peer |= self.peer.ask(work="time")
        return float(self.about_peer["tokens"] / self.about_peer["seconds"])

    def run(self, name: str, target: float | None, peak_target: float | None = None) -> None:
        ours, theirs = alternate(self.context, self.ours, self.theirs, name)
        speed, about = training_speed(self.training, self.model), self.about_peer
        (start, _), (end, _) = self.training.matches(REPORT)
        flops_per_token = speed.flops / speed.tokens
        if any("xent: nan" in line or "xent: inf" in line for _, line in self.training.log):
            raise BenchError("ferry's loss is not finite")

        def describe(side: str, rate: float, tokens: float, memory: Memory) -> None:
            flops, each = rate * flops_per_token, tokens / self.updates
            share = f", {flops / about['peak']:.1%} of the peak" if "peak" in about else ""
            print(
                f"{side}: {each:,.0f} target tokens and {1e3 * each / rate:.1f} ms for an update; "
                f"{flops / 1e12:,.1f} TFLOP/s{share}; {memory}"
            )

        print(f"Over {self.updates} warm updates in {self.precision()}:")
        describe("ferry", ours, speed.tokens * (end - start), self.our_memory)
        if theirs:
            describe(f"{name} {about['version']}", theirs, about["tokens"], self.their_memory)
            print(f"The peak, a large product in PyTorch on {about['device']}: {about['peak'] / 1e12:,.1f} TFLOP/s")
            if peak_target and not (self.context.cpu or self.context.quick):
                met = ours * flops_per_token >= peak_target * about["peak"]
                print(f"ferry's target is {peak_target:.0%} of it: {'met' if met else 'MISSED'}")
        print(speed_summary(self.context, ours, theirs, name, target))


def time_base(context: Context, compiled: bool = False) -> None:
    settings = {"corpus": base_corpus(context), "length": BASE_LENGTH, "compiled": compiled}
    comparison = Comparison(context, context.model("base"), BASE_UPDATES, settings)
    comparison.run("compiled PyTorch" if compiled else "PyTorch", COMPILED_TARGET if compiled else TARGET, PEAK_TARGET)


def time_tiny(context: Context) -> None:
    corpus = context.scratch / "train.en", context.scratch / "train.de"
    comparison = Comparison(
        context, context.model("tiny"), TINY_UPDATES, {"corpus": corpus, "length": TINY_LENGTH, "compiled": False}
    )
    comparison.run("PyTorch", None)
