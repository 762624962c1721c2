"""Translation beside CTranslate2: the same weights, input, search and cores, in alternating runs."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

from tests.bench.against_opennmt import (
    BEAM,
    LENGTH,
    LINES,
    RUNS,
    VOCABULARY,
    Speed,
    cached,
    compare,
    preprocess_arguments,
)
from tests.bench.measure import Argument, BenchError, Run, ferry, note, run
from tests.bench.setting import Model, Setting, Table
from tests.peers import PYTHON, ROOT

PEER = "CTranslate2"
SECONDS = r"Total translation time \(s\): ([\d.]+)"
# ferry's own cap, then those of CTranslate2 and of the two libraries that it multiplies with.
AVX2_ONLY = {
    "FERRY_ISA": "avx2",
    **dict.fromkeys(("CT2_FORCE_CPU_ISA", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"), "AVX2"),
}
PEER_LIBRARIES = ({"CT2_USE_MKL": "0"}, {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"})
# A library that takes this many times as long on a sample is tried no further. MKL in int8 takes eight on a Zen 4.
SLOWDOWN_LIMIT = 2

ENCODE = """
import sys, sentencepiece
from pathlib import Path
model, source, output = sys.argv[1:]
lines = sentencepiece.SentencePieceProcessor(model).encode(Path(source).read_text("utf-8").splitlines(), out_type=str)
Path(output).write_text("".join(" ".join(line) + "\\n" for line in lines), "utf-8")
"""


@dataclass(frozen=True)
class Tuning:
    """The peer's own options."""

    workers: int
    threads: int  # for each worker
    batch: int
    library: dict[str, str]


@dataclass(frozen=True)
class Comparison:
    setting: Setting
    model: Model
    folder: Path  # of the checkpoint
    source: Path
    precision: str = "int8"
    beam: int = BEAM
    lengths: tuple[int, int] = (LENGTH, LENGTH)
    one_at_a_time: bool = False
    caps: dict[str, str] = field(default_factory=dict)

    @property
    def output(self) -> Path:
        return self.setting.scratch / "output.txt"

    def our_model(self) -> Path:
        checkpoint, release = self.folder / "model.pt", self.setting.scratch / "model.ferry"
        if self.precision == "int8" and not release.exists():
            ferry("release", "-model", checkpoint, "-output", release, "-quantization", "int8")
        return release if self.precision == "int8" else checkpoint

    def their_model(self) -> Path:
        def convert(folder: Path) -> None:
            self.peer({"checkpoint": self.folder / "model.pt", "model": folder / "model"}, {})

        return cached(self.setting, f"{self.folder.name}-ctranslate2-{self.precision}", convert) / "model"

    def peer(self, job: dict[str, Any], library: dict[str, str]) -> Run:
        argument = json.dumps({**job, "precision": self.precision}, default=str)
        return run([PYTHON, ROOT / "tests/bench/ctranslate2_peer.py", argument], {**os.environ, **self.caps, **library})

    def ours(self, *options: Argument) -> Run:
        files: list[Argument] = ["-model", self.our_model(), "-src", self.source, "-output", self.output]
        search: list[Argument] = ["-beam_size", self.beam, "-split", "never", "-protect", "none", "-report_time"]
        search += ["-min_length", self.lengths[0], "-max_length", self.lengths[1]]
        search += ["-batch_size", 1] if self.one_at_a_time else []
        return run([ROOT / "build/ferry", "translate", *files, *search, *options], {**os.environ, **self.caps})

    def theirs(self, tuning: Tuning) -> Run:
        files = {"model": self.their_model(), "source": self.source, "output": self.output}
        lengths = dict(zip(("min_decoding_length", "max_decoding_length"), self.lengths, strict=True))
        search = {"beam_size": self.beam, "length_penalty": 0, **lengths}
        return self.peer({**files, **vars(tuning), "search": search}, tuning.library)

    def likely_libraries(self, shape: tuple[int, int, int], pattern: str) -> list[dict[str, str]]:
        lines, sample = self.source.read_bytes().splitlines(True), self.setting.scratch / "sample.txt"
        sample.write_bytes(b"".join(lines[: 1 + len(lines) // 16]))
        trial = replace(self, source=sample)
        trial.theirs(Tuning(*shape, PEER_LIBRARIES[0]))  # or the first would be timed reading its files from disk
        trials = [(trial.theirs(Tuning(*shape, library)).number(pattern), library) for library in PEER_LIBRARIES]
        least = min(seconds for seconds, _ in trials)
        return [library for seconds, library in trials if seconds <= SLOWDOWN_LIMIT * least]

    def fastest_tuning(self, pattern: str) -> Tuning:
        cores = self.setting.machine.cores
        shapes = [(cores, 1, 32), (cores, 1, 16), (cores, 1, 64), (1, cores, 64)]
        shapes = [(1, cores, 1), (1, 1, 1)] if self.one_at_a_time else shapes
        libraries = self.likely_libraries(shapes[0], pattern)
        tunings = [Tuning(*shape, library) for shape in shapes for library in libraries]
        best = min(tunings[:1] if self.setting.quick else tunings, key=lambda one: self.theirs(one).number(pattern))
        note(f"{PEER} is fastest with {best}")
        return best

    def take_tokens(self) -> int:
        tokens = len(self.output.read_bytes().split())
        self.output.unlink()
        expected = len(self.source.read_bytes().splitlines()) * self.lengths[0]
        if self.lengths[0] == self.lengths[1] and tokens != expected:
            raise BenchError(f"a translation has {tokens} tokens, not {expected}")
        return tokens

    def speed(self, translation: Run, tokens: int) -> Speed:
        vocabulary = float((self.folder / "vocabulary-size").read_text())
        flops = self.model.forward_flops(len(self.source.read_bytes().split()), tokens * self.beam, vocabulary)
        seconds = translation.number(SECONDS)
        peak = f"{self.precision}-avx2" if self.caps else self.precision
        return Speed(tokens / seconds, flops / seconds, translation.peak_bytes, peak)

    def throughput(self, row: str) -> Table:
        tuning, counts = self.fastest_tuning(SECONDS), []

        def speed(translation: Run) -> Speed:
            counts.append(self.take_tokens())
            return self.speed(translation, counts[-1])

        table = compare(self.setting, row, lambda: speed(self.ours()), lambda: speed(self.theirs(tuning)), PEER)
        # At natural lengths, the two round differently and so choose a few other words. An untrained model chooses any.
        if max(counts) > 1.02 * min(counts) and not self.setting.quick:
            raise BenchError(f"ferry wrote {counts[0]} tokens and {PEER} {counts[1]}, which is not the same work")
        return table


def trained(setting: Setting, model: Model, steps: int, *options: Argument) -> Path:
    """A folder with model.pt."""

    def make(folder: Path) -> None:
        data = setting.scratch / "data"
        ferry("preprocess", *preprocess_arguments(setting, model, data))
        paths: list[Argument] = ["-data", data, "-save_model", setting.scratch / "model"]
        training = ferry("train", *model.arguments(), *paths, f"--train_steps={steps}", *options)
        ferry("release", "-model", setting.scratch / f"model_step_{steps}.pt", "-output", folder / "model.pt")
        (folder / "vocabulary-size").write_text(str(training.number(VOCABULARY)))

    return cached(setting, f"{model.name}-by-ferry{'-quick' if setting.quick else ''}", make)


def base_comparison(setting: Setting, lines: int) -> Comparison:
    """A fixed length makes the work independent of the weights, so one small step of training will do."""
    model, source = setting.model("base"), setting.scratch / "source.txt"
    text = (setting.data / "toy-ende/src-test.txt").read_bytes().splitlines(True)
    source.write_bytes(b"".join(text[: min(lines, 8) if setting.quick else lines]))
    return Comparison(
        setting, model, trained(setting, model, 1, "--batch_size=64", "-optim", "sgd", "-seed", 1), source
    )


def int8_avx2(setting: Setting) -> Table:
    return replace(base_comparison(setting, LINES), caps=AVX2_ONLY).throughput("int8-avx2")


def int8_start(setting: Setting) -> Table:
    """ferry's whole process, against the peer's time from its Translator on: Python and the import are free."""
    comparison, pattern = replace(base_comparison(setting, 1), one_at_a_time=True), r"With loading \(s\): ([\d.]+)"
    tuning = comparison.fastest_tuning(pattern)
    runs: tuple[list[float], list[float]] = ([], [])
    for _ in range(1 if setting.quick else 2 * RUNS + 1):
        runs[0].append(comparison.ours().seconds)
        comparison.take_tokens()
        runs[1].append(comparison.theirs(tuning).number(pattern))
        comparison.take_tokens()
    ours, theirs = map(median, runs)
    vocabulary = float((comparison.folder / "vocabulary-size").read_text())
    flops = comparison.model.forward_flops(len(comparison.source.read_bytes().split()), LENGTH * BEAM, vocabulary)
    shares = (setting.machine.share(flops / seconds, "int8") for seconds in (ours, theirs))
    return Table(
        ("Row", "ferry, seconds", f"{PEER}, seconds", "Ratio", "ferry, share of peak", f"{PEER}, share of peak"),
        [("int8-start", f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}", *shares)],
    )


def tiny_comparison(setting: Setting) -> Comparison:
    """Both read pieces as words, so neither's time includes a tokenizer."""
    model, source = setting.model("tiny"), setting.scratch / "source.txt"
    folder = trained(setting, model, 20 if setting.quick else int(model.options()["train_steps"]))
    pieces = setting.cache / "multi30k-pieces/pieces.model"
    run([PYTHON, "-c", ENCODE, pieces, setting.data / "multi30k/tok/test_2016_flickr.en", source])
    return Comparison(setting, model, folder, source, beam=5, lengths=(1, 3 if setting.quick else 100))


def int8_tiny(setting: Setting) -> Table:
    return tiny_comparison(setting).throughput("int8-tiny")


def int8_bleu(setting: Setting) -> Table:
    comparison, reference = tiny_comparison(setting), setting.data / "multi30k/tok/test_2016_flickr.de"
    scores = []
    for precision in ("float32", "int8"):
        replace(comparison, precision=precision).ours()
        lines = comparison.output.read_text("utf-8").splitlines()
        comparison.output.write_text("".join(line.replace(" ", "").replace("▁", " ") + "\n" for line in lines), "utf-8")
        scoring = ferry("score", "-pred", comparison.output, "-ref", reference, "-tokenize", "none")
        scores.append(f"{scoring.number(r'BLEU = ([0-9.]+)'):.2f}")
    return Table(("Row", "BLEU in float32", "BLEU in int8"), [("int8-bleu", *scores)])
