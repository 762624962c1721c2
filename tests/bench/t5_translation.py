"""The real t5-small on newstest2014 beside CTranslate2: whole processes, raw text, and the model's own search."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tests.bench.against_opennmt import BEAM, Speed, alternate, cached, compare
from tests.bench.decoding import ENCODE, PEER, PEER_LIBRARIES, SECONDS, Tuning
from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, BenchError, Run, ferry, note, run
from tests.bench.models import t5_small
from tests.bench.setting import Model, Setting, Table
from tests.bench.t5 import LANGUAGES, MODEL, NAME
from tests.peers import PYTHON, ROOT

PROMPT = "translate English to German: "
VOCABULARY = 32128
SHAPE = Model("base", {})  # t5-small has the same layers
# The peer's fastest of 8, 16, 32 and 64 sentences.
PEER_BATCH = 32


@dataclass(frozen=True)
class Work:
    setting: Setting
    precision: str = "int8"
    one_at_a_time: bool = False
    every: int = 1  # takes every so many lines, to keep a row under 15 minutes
    name: str = "news"

    def text(self, language: str) -> Path:
        lines = read_lines(self.setting.data, f"newstest/newstest2014.{language}")
        chosen = lines[:2] if self.setting.quick else lines[:: self.every * self.setting.every]
        return write_lines(self.setting.scratch / f"{self.name}.{language}", chosen)

    def output(self, program: str) -> Path:
        return self.setting.scratch / f"{self.name}.{program}"

    def our_model(self) -> Path:
        if self.precision == "int8":
            return t5_small(self.setting)
        folder = cached(self.setting, "t5-small", lambda folder: ferry("import", MODEL, "-output", folder / "model.pt"))
        return folder / "model.pt"

    def their_model(self) -> Path:
        def convert(folder: Path) -> None:
            self.peer({"checkpoint": NAME, "model": folder / "model", "copy_files": ["spiece.model"]}, {})

        return cached(self.setting, f"t5-small-ctranslate2-{self.precision}", convert) / "model"

    def peer(self, job: dict[str, object], library: dict[str, str]) -> Run:
        argument = json.dumps({**job, "precision": self.precision}, default=str)
        return run([PYTHON, ROOT / "tests/bench/ctranslate2_peer.py", argument], {**os.environ, **library})

    def ours(self, *options: Argument) -> Run:
        self.output("ferry").unlink(missing_ok=True)
        files: list[Argument] = ["-model", self.our_model(), "-src", self.text("en"), "-output", self.output("ferry")]
        search: list[Argument] = ["-beam_size", BEAM, "-length_penalty", "avg", "-split", "never", "-protect", "none"]
        search += ["-batch_size", 1] if self.one_at_a_time else []
        return ferry("translate", *files, *LANGUAGES, *search, *options)

    def theirs(self, tuning: Tuning) -> Run:
        model = self.their_model()
        files = {"model": model, "source": self.text("en"), "output": self.output(PEER)}
        raw_text = {"pieces": model / "spiece.model", "prompt": PROMPT}
        search = {"beam_size": BEAM, "length_penalty": 1}
        return self.peer({**files, **raw_text, **vars(tuning), "search": search}, tuning.library)

    def fastest_tuning(self) -> Tuning:
        """By a few lines. For batches, a worker on each core beats one worker on them all."""
        cores = self.setting.machine.cores
        # MKL in int8 is eight times slower on a Zen 4, so that sample is small.
        every = 1500 if self.one_at_a_time else 400 if self.precision == "int8" else 100
        sample = replace(self, setting=replace(self.setting, every=1), every=every, name="sample")
        shapes = [(1, cores, 1), (1, 1, 1)] if self.one_at_a_time else [(cores, 1, PEER_BATCH)]
        tunings = [Tuning(*shape, library) for shape in shapes for library in PEER_LIBRARIES]
        replace(sample, every=3000).theirs(tunings[0])  # or the first would be timed reading its files from disk
        best = min(tunings, key=lambda tuning: sample.theirs(tuning).number(SECONDS))
        note(f"{PEER} is fastest with {best}")
        return best

    def count_pieces(self, text: Path) -> int:
        pieces = self.setting.scratch / f"{self.name}.pieces"
        run([PYTHON, "-c", ENCODE, self.their_model() / "spiece.model", text, pieces])
        return len(pieces.read_bytes().split())

    def speed(self, program: str, seconds: float, peak_bytes: int) -> Speed:
        """Both programs' tokens are counted in the text that they wrote."""
        lines = self.text("en").read_text("utf-8").split("\n")[:-1]
        prompted = write_lines(self.setting.scratch / "prompted", (PROMPT + line for line in lines))
        source, target = self.count_pieces(prompted), self.count_pieces(self.output(program))
        # Each line also has an end token on both sides, and its first step has one hypothesis.
        flops = SHAPE.forward_flops(source + len(lines), target * BEAM + len(lines), VOCABULARY)
        return Speed(target / seconds, flops / seconds, peak_bytes, self.precision)

    def on_threads(self, threads: int) -> Speed:
        translation = self.ours("-threads", threads)
        return self.speed("ferry", translation.seconds, translation.peak_bytes)

    def bleu(self, program: str) -> str:
        scoring = ferry("score", "-pred", self.output(program), "-ref", self.text("de"))
        return f"{scoring.number(r'BLEU = ([0-9.]+)'):.2f}"

    def against_peer(self, row: str) -> Table:
        self.our_model()
        tuning = self.fastest_tuning()

        def timed(program: str) -> Speed:
            translation = self.ours() if program == "ferry" else self.theirs(tuning)
            return self.speed(program, translation.seconds, translation.peak_bytes)

        table = compare(self.setting, row, partial(timed, "ferry"), partial(timed, PEER), PEER)
        ours, theirs = (self.count_pieces(self.output(program)) for program in ("ferry", PEER))
        if abs(ours - theirs) > 0.03 * theirs and not self.setting.quick:
            raise BenchError(f"ferry wrote {ours} tokens and {PEER} {theirs}, which is not the same work")
        lines = self.text("en").read_bytes().count(b"\n")
        cells = (*table.rows[0], self.bleu("ferry"), self.bleu(PEER), f"{lines:,}")
        return Table((*table.header, "ferry, BLEU", f"{PEER}, BLEU", "Lines"), [cells])


def int8(setting: Setting) -> Table:
    return Work(setting).against_peer("translate-int8")


def single(setting: Setting) -> Table:
    return Work(setting, one_at_a_time=True, every=10).against_peer("translate-single")


def float32(setting: Setting) -> Table:
    return Work(setting, "float32", every=3).against_peer("translate-float32")


def threads(setting: Setting) -> Table:
    """One process with all cores, beside a one-thread process on each core. Each of those translates the same lines,
    which are an equal share of the first one's."""
    cores = setting.machine.cores
    whole = Work(setting, every=max(4 // cores, 1))
    shares = [replace(whole, every=whole.every * cores, name=f"share{core}") for core in range(cores)]
    whole.our_model()

    def apart() -> Speed:
        with ThreadPoolExecutor(cores) as pool:
            runs = list(pool.map(lambda share: share.ours("-threads", 1), shares))
        one = shares[0].speed("ferry", max(each.seconds for each in runs), runs[0].peak_bytes)
        return Speed(one.tokens * cores, one.flops * cores, one.peak_bytes * cores, one.data_type)

    speeds = alternate(setting, "translate-threads", {"threads": partial(whole.on_threads, cores), "processes": apart})
    cells = (
        *(f"{speed.tokens:,.0f}" for speed in speeds),
        f"{speeds[0].tokens / speeds[1].tokens:.0%}",
        setting.machine.share(speeds[0].flops, "int8"),
    )
    header = ("Row", f"{cores} threads, tokens/s", f"{cores} processes, tokens/s", "Ratio", "Threads' share of peak")
    return Table(header, [("translate-threads", *cells)])
