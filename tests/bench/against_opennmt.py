"""Preprocessing, training and translation beside OpenNMT-py 1.2: the same work and cores, in alternating runs."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.bench.measure import Argument, BenchError, Run, ferry, note, opennmt, run
from tests.bench.scale import generate
from tests.bench.setting import DefaultLstm, Model, Setting, Table, corpus_arguments, megabytes
from tests.peers import PYTHON

RUNS = 3
BEAM, LENGTH, LINES = 4, 25, 256
# The peer's own options, at their fastest.
PEER_GENERATOR_BATCHES = 2
PEER_TRANSLATION = ("-batch_size", 32)
# Of these, a row tries each.
PEER_LSTM_GENERATOR_BATCHES = (2, 6, 16)
PEER_SHARD_SIZES = (20_000, 50_000, 125_000)

VOCABULARY = r"tgt vocab size = (\d+)"
REPORT = r"Step +\d+/.* (\d+)/ *(\d+) tok/s"

# Runs in a process of its own, because a child's peak memory starts at its parent's.
MAKE_PIECES = """
import sys, sentencepiece
from pathlib import Path
folder, *files = map(Path, sys.argv[1:])
sentencepiece.SentencePieceTrainer.train(
    input=files, model_prefix=folder / "pieces", vocab_size=8000, model_type="bpe", character_coverage=1)
model = sentencepiece.SentencePieceProcessor(model_file=str(folder / "pieces.model"))
for file in files:
    lines = model.encode(file.read_text(encoding="utf-8").splitlines(), out_type=str)
    (folder / file.name).write_text("".join(" ".join(line) + "\\n" for line in lines), encoding="utf-8")
"""


@dataclass(frozen=True)
class Speed:
    tokens: float  # on the target side, per second
    flops: float  # per second
    peak_bytes: int
    data_type: str = "float32"  # of the multiplications


def cached(setting: Setting, name: str, make: Callable[[Path], object]) -> Path:
    folder = setting.cache / name
    if not folder.exists():
        note(f"Making {folder}, once")
        partial = setting.cache / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        make(partial)
        partial.rename(folder)
    return folder


def pieces(setting: Setting) -> Path:
    """A folder with Multi30k in subwords. OpenNMT-py has none of its own, so every program reads them as words."""
    files = [setting.data / "multi30k/tok" / name for name in ("train.en", "train.de")]
    return cached(setting, "multi30k-pieces", lambda folder: run([PYTHON, "-c", MAKE_PIECES, folder, *files]))


def preprocess_arguments(setting: Setting, model: Model, prefix: Path) -> list[Argument]:
    if model.name != "tiny":
        source, target = (setting.data / "toy-ende" / name for name in ("src-train.txt", "tgt-train.txt"))
        return corpus_arguments(source, target, prefix, share_vocab=model.name == "base")
    folder = pieces(setting)
    lengths: list[Argument] = ["-src_seq_length", 192, "-tgt_seq_length", 192]
    return corpus_arguments(folder / "train.en", folder / "train.de", prefix) + lengths


def peer_data(setting: Setting, model: Model) -> Path:
    def make(folder: Path) -> None:
        opennmt("preprocess", *preprocess_arguments(setting, model, folder / "data"))

    return cached(setting, f"{model.name}-data", make) / "data"


def alternate(setting: Setting, row: str, programs: dict[str, Callable[[], Speed]]) -> list[Speed]:
    return medians(setting.quick, row, programs)


def medians(quick: bool, row: str, programs: dict[str, Callable[[], Speed]]) -> list[Speed]:
    """Of each program's runs, which take turns."""
    runs: dict[str, list[Speed]] = {name: [] for name in programs}
    for number in range(1, 2 if quick else RUNS + 1):
        for name, measure in programs.items():
            runs[name].append(speed := measure())
            note(f"{row}, run {number}: {name} {speed.tokens:,.0f} tokens/s, {megabytes(speed.peak_bytes)}")
    return [
        Speed(
            median(speed.tokens for speed in speeds),
            median(speed.flops for speed in speeds),
            round(median(speed.peak_bytes for speed in speeds)),
            speeds[0].data_type,
        )
        for speeds in runs.values()
    ]


def compare(
    setting: Setting, row: str, ours: Callable[[], Speed], theirs: Callable[[], Speed], peer: str = "OpenNMT-py"
) -> Table:
    speeds = alternate(setting, row, {"ferry": ours, peer: theirs})
    cells = (
        row,
        *(f"{speed.tokens:,.0f}" for speed in speeds),
        f"{speeds[0].tokens / speeds[1].tokens:.2f}",
        *(megabytes(speed.peak_bytes) for speed in speeds),
        *(setting.machine.share(speed.flops, speed.data_type) for speed in speeds),
    )
    header = (
        *("Row", "ferry, tokens/s", f"{peer}, tokens/s", "Ratio"),
        *("ferry, memory", f"{peer}, memory", "ferry, share of peak", f"{peer}, share of peak"),
    )
    return Table(header, [cells])


def training_speed(training: Run, model: Model) -> Speed:
    """Each report gives the real tokens per second since the one before. The first covers the warm-up."""
    reports = training.matches(REPORT)
    intervals = [(end - start, report) for (start, _), (end, report) in pairwise(reports)]
    total = sum(seconds for seconds, _ in intervals)
    source, target = (sum(seconds * int(report[side]) for seconds, report in intervals) / total for side in (1, 2))
    # The backward pass makes two products for each of the forward pass.
    flops = 3 * model.forward_flops(source, target, training.number(VOCABULARY))
    in_bf16 = any("multiplying in bf16" in line for _, line in training.log)
    return Speed(target, flops, training.peak_bytes, "bf16" if in_bf16 else "float32")


@dataclass(frozen=True)
class Training:
    setting: Setting
    model: Model
    warm_steps: int
    timed_steps: int
    generator_batches: int = PEER_GENERATOR_BATCHES

    def speed(self, program: Callable[..., Run], *options: Argument) -> Speed:
        common = [*self.model.arguments(), "-save_model", self.setting.scratch / self.model.name, "-seed", 1]
        last = rf"Step +{self.warm_steps + self.timed_steps}/"
        result = program("train", *common, "-report_every", self.warm_steps, *options, until=last)
        return training_speed(result, self.model)

    def our_data(self) -> Path:
        data = self.setting.scratch / f"{self.model.name}-data"
        # Uses the peer's tokens. A second preprocess finds its data set and does nothing.
        ferry("preprocess", *preprocess_arguments(self.setting, self.model, data), "-keep_characters")
        return data

    def ours(self, *options: Argument) -> Speed:
        return self.speed(ferry, "-data", self.our_data(), *options)

    def theirs(self) -> Speed:
        data = peer_data(self.setting, self.model)
        return self.speed(opennmt, "-data", data, "-max_generator_batches", self.generator_batches)

    def table(self) -> Table:
        return compare(self.setting, f"train-{self.model.name}", self.ours, self.theirs)


def tiny_training(setting: Setting) -> Training:
    return Training(setting, setting.model("tiny"), warm_steps=5, timed_steps=50)


def train_base(setting: Setting) -> Table:
    return Training(setting, setting.model("base"), warm_steps=1, timed_steps=2).table()


def train_tiny(setting: Setting) -> Table:
    return tiny_training(setting).table()


def train_lstm(setting: Setting) -> Table:
    small = {"rnn_size": 16, "word_vec_size": 16, "batch_size": 2}
    model = DefaultLstm("lstm", small if setting.quick else {})
    # The seed gives every trial the same batches.
    trials = [Training(setting, model, 1, 2, batches) for batches in PEER_LSTM_GENERATOR_BATCHES]
    fastest = max(trials[:1] if setting.quick else trials, key=lambda trial: trial.theirs().tokens)
    note(f"OpenNMT-py is fastest with -max_generator_batches {fastest.generator_batches}")
    return replace(fastest, warm_steps=2, timed_steps=2 if setting.quick else 20).table()


def untrained_checkpoint(setting: Setting, model: Model) -> tuple[Path, float]:
    """The peer writes it, since it cannot read ferry's. Also returns the size of its vocabulary."""

    def make(folder: Path) -> None:
        one_small_step: list[Argument] = ["-train_steps", 1, "--batch_size=64", "-optim", "sgd", "-seed", 1]
        paths: list[Argument] = ["-data", peer_data(setting, model), "-save_model", folder / "model"]
        training = opennmt("train", *model.arguments(), *one_small_step, *paths)
        (folder / "vocabulary-size").write_text(str(training.number(VOCABULARY)))

    folder = cached(setting, f"{model.name}-model{'-quick' if setting.quick else ''}", make)
    return folder / "model_step_1.pt", float((folder / "vocabulary-size").read_text())


def translate_base(setting: Setting) -> Table:
    model = setting.model("base")
    checkpoint, vocabulary = untrained_checkpoint(setting, model)
    lines = (setting.data / "toy-ende/src-test.txt").read_bytes().splitlines(True)[: 8 if setting.quick else LINES]
    source, output = setting.scratch / "source.txt", setting.scratch / "output.txt"
    source.write_bytes(b"".join(lines))
    # A fixed length makes the work independent of the weights.
    search: list[Argument] = ["-beam_size", BEAM, "-min_length", LENGTH, "-max_length", LENGTH]
    common: list[Argument] = ["-model", checkpoint, "-src", source, "-output", output, "-report_time", *search]
    tokens = len(lines) * LENGTH
    flops = model.forward_flops(sum(len(line.split()) for line in lines), tokens * BEAM, vocabulary)

    def speed(translation: Run) -> Speed:
        emitted = len(output.read_bytes().split())
        output.unlink()
        if emitted != tokens:
            raise BenchError(f"a translation has {emitted} tokens, not {tokens}")
        seconds = translation.number(r"Total translation time \(s\): ([\d.]+)")
        note(f"  {seconds:.1f} s of translation in a command of {translation.seconds:.1f} s")
        return Speed(tokens / seconds, flops / seconds, translation.peak_bytes)

    return compare(
        setting,
        "translate-base",
        lambda: speed(ferry("translate", *common, "-split", "never", "-protect", "none")),
        lambda: speed(opennmt("translate", *common, *PEER_TRANSLATION)),
    )


def preprocess(setting: Setting) -> Table:
    """ferry's whole process, against the peer's time from its first log line on: Python and the imports are free."""
    pairs = 2_000 if setting.quick else 1_000_000
    source, target = generate(setting.scratch, pairs)
    folder, vocabularies = setting.scratch / "shards", set()

    def afresh(program: Callable[..., Run], *options: Argument) -> Run:
        folder.mkdir()
        result = program("preprocess", *corpus_arguments(source, target, folder / "data"), *options)
        shutil.rmtree(folder)
        vocabularies.add(result.number(r"merged vocab size: (\d+)"))
        return result

    def theirs(shard_size: int) -> float:
        result = afresh(opennmt, "-num_threads", setting.machine.cores, "-shard_size", shard_size)
        seconds = result.seconds - result.matches("Extracting features")[0][0]
        note(f"  OpenNMT-py with shards of {shard_size:,}: {seconds:.1f} s")
        return seconds

    # On many cores, larger shards would leave some idle.
    sizes = sorted({min(size, pairs // setting.machine.cores) for size in PEER_SHARD_SIZES})
    shard_size = min(sizes, key=theirs)
    runs: tuple[list[float], list[float]] = ([], [])
    for number in range(1, 2 if setting.quick else RUNS + 1):
        runs[0].append(afresh(ferry).seconds)
        note(f"preprocess, run {number}: ferry {runs[0][-1]:.2f} s")
        runs[1].append(theirs(shard_size))
    if len(vocabularies) > 1:
        raise BenchError(f"the vocabularies differ in size: {sorted(vocabularies)}")
    our_seconds, their_seconds = map(median, runs)
    return Table(
        ("Row", "ferry, seconds", "OpenNMT-py, seconds", "Ratio"),
        [("preprocess", f"{our_seconds:.2f}", f"{their_seconds:.1f}", f"{their_seconds / our_seconds:.1f}")],
    )
