"""Training speed beside an equal model in PyTorch, on batches that are cut by the same rule."""

import subprocess
from pathlib import Path
from typing import Any

from tests.bench.measure import Argument, BenchError, Run, run
from tests.bench.setting import Model, corpus_arguments
from tests.bench.versus import MAKE_PIECES, REPORT, VOCABULARY, training_speed
from tests.gpu.checks import TRAINING_TYPE
from tests.gpu.racing import Memory, Peer, PeerError, alternate, verdict
from tests.gpu.venue import Absent, Venue

TARGET = 1.5
# Updates, of which as many go before as a warm-up. They are more than an epoch, so that every shape has been met.
BASE_UPDATES, TINY_UPDATES = 60, 150
BASE_LENGTH, TINY_LENGTH = 50, 192


def base_corpus(venue: Venue) -> tuple[Path, Path]:
    return venue.shared("data/toy-ende/src-train.txt"), venue.shared("data/toy-ende/tgt-train.txt")


def preprocess(venue: Venue, corpus: tuple[Path, Path], length: int) -> None:
    sizes: list[Argument] = ["-src_seq_length", length, "-tgt_seq_length", length]
    sizes += ["-src_vocab_size", 500] if venue.quick else []
    run([venue.ferry, "preprocess", *corpus_arguments(*corpus, venue.scratch / "data"), *sizes])


def peer_imports(venue: Venue, module: str) -> bool:
    try:
        return subprocess.run([venue.python, "-c", f"import {module}"], capture_output=True).returncode == 0
    except OSError:
        return False


def prepare_base(venue: Venue) -> None:
    preprocess(venue, base_corpus(venue), BASE_LENGTH)
    peer_imports(venue, "torch._dynamo")  # the first import reads gigabytes from the disk


def prepare_tiny(venue: Venue) -> None:
    """Both sides read pieces as words."""
    files = [venue.shared(f"data/multi30k/tok/train.{side}") for side in ("en", "de")]
    if not peer_imports(venue, "sentencepiece"):
        raise Absent(f"{venue.python} has no sentencepiece, which cuts the text for both sides.")
    run([venue.python, "-c", MAKE_PIECES, venue.scratch, *files])
    preprocess(venue, (venue.scratch / "train.en", venue.scratch / "train.de"), TINY_LENGTH)


class Race:
    def __init__(self, venue: Venue, model: Model, updates: int, peer_settings: dict[str, Any]) -> None:
        self.venue, self.model, self.peer_settings = venue, model, peer_settings
        self.updates = 2 if venue.quick else updates
        self.our_memory, self.their_memory = Memory(), Memory()
        self.training: Run
        self.peer: Peer | None = None
        self.about_peer: dict[str, Any] = {}

    def precision(self) -> str:
        return self.training.matches(TRAINING_TYPE)[0][1][1]

    def ours(self) -> float:
        files: list[Argument] = ["-data", self.venue.scratch / "data", "-save_model", self.venue.scratch / "model"]
        options: list[Argument] = ["-report_every", self.updates, "-keep_checkpoint", 0, "-seed", 1]
        with self.our_memory.watch():
            command = self.venue.train(*self.model.arguments(), *files, *options)
            self.training = run(command, until=rf"Step +{2 * self.updates}/")
        return training_speed(self.training, self.model).tokens

    def start_peer(self) -> Peer:
        settings = {
            "options": self.model.options(),
            "vocabulary": int(self.training.number(VOCABULARY)),
            "precision": self.precision(),
            "device": "cpu" if self.venue.cpu else "cuda",
            "updates": self.updates,
        }
        with self.their_memory.watch():
            peer = Peer(self.venue, "torch_peer.py", settings | self.peer_settings)
            self.about_peer = peer.ask(work="warm")
        ours, theirs = int(self.training.number(r"number of parameters: (\d+)")), self.about_peer["parameters"]
        if ours != theirs:
            raise PeerError(f"has {theirs} parameters, and ferry {ours}")
        self.about_peer |= peer.ask(work="peak", size=256 if self.venue.quick else 8192)
        return peer

    def theirs(self) -> float:
        self.peer = self.peer or self.start_peer()
        self.about_peer |= self.peer.ask(work="time")
        return float(self.about_peer["tokens"] / self.about_peer["seconds"])

    def run(self, name: str, target: float | None) -> None:
        ours, theirs = alternate(self.venue, self.ours, self.theirs, name)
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
        print(verdict(self.venue, ours, theirs, name, target))


def time_base(venue: Venue, compiled: bool = False) -> None:
    settings = {"corpus": base_corpus(venue), "length": BASE_LENGTH, "compiled": compiled}
    race = Race(venue, venue.model("base"), BASE_UPDATES, settings)
    race.run("compiled PyTorch" if compiled else "PyTorch", TARGET)


def time_tiny(venue: Venue) -> None:
    corpus = venue.scratch / "train.en", venue.scratch / "train.de"
    race = Race(venue, venue.model("tiny"), TINY_UPDATES, {"corpus": corpus, "length": TINY_LENGTH, "compiled": False})
    race.run("PyTorch", None)
