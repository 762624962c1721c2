"""Translation speed beside CTranslate2. Both stay loaded, and are timed from outside on lines already seen."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from tests.bench.against_opennmt import BEAM, LENGTH, LINES
from tests.bench.measure import Argument, BenchError, run
from tests.gpu import training
from tests.gpu.context import Context
from tests.gpu.peer_timing import Memory, Peer, PeerError, alternate, speed_summary

TARGET = 1.0
PEER = "CTranslate2"
FORCED_LENGTH = {"beam_size": BEAM, "min_decoding_length": LENGTH, "max_decoding_length": LENGTH, "length_penalty": 0}


@dataclass(frozen=True)
class Row:
    name: str
    lines: int
    batches: tuple[int, ...]
    workers: tuple[int, ...]  # of the peer, each of which takes a batch
    target: float | None

    def trial_lines(self, batch: int) -> int:
        """Fewer will do to see that a small batch is slow."""
        return min(self.lines, 8 * batch)


# The lines are repeated, since a fast GPU takes only a tenth of a second over them.
REPEATS = 16
ROWS = (
    Row("in batches", REPEATS * LINES, (32, 256, 1024), (1, 2), TARGET),
    Row("one sentence at a time", 32, (1,), (1,), None),
)
QUICK_ROWS = (Row("in batches", 4, (2, 4), (1, 2), TARGET), Row("one sentence at a time", 2, (1,), (1,), None))


def checkpoint(context: Context) -> Path:
    return context.scratch / "model_step_1.pt"


def start_peer(context: Context, settings: dict[str, object]) -> Peer:
    files = {"source": context.scratch / "source.txt", "folder": context.scratch / "converted"}
    device = {"device": "cpu", "precision": "float32"} if context.cpu else {"device": "cuda", "precision": "float16"}
    return Peer(context, "ctranslate2_peer.py", {**files, **device, **settings})


def convert(context: Context, model: Path, settings: dict[str, object]) -> None:
    try:
        peer = start_peer(context, settings)
        version = peer.ask(work="convert", model=str(model))["version"]
        peer.ask(work="time", lines=2, batch=2, workers=1)  # the driver may have to compile its kernels
        (context.scratch / "peer-works").touch()
        print(f"{PEER} {version}, in {'float32' if context.cpu else 'float16'}")
    except PeerError as error:
        print(f"{PEER} {error}")


def prepare_base(context: Context) -> None:
    lines = context.shared("data/toy-ende/src-test.txt").read_bytes().splitlines(True)[:LINES]
    (context.scratch / "source.txt").write_bytes(b"".join(lines) * REPEATS)
    training.preprocess(context, training.base_corpus(context), training.BASE_LENGTH)
    # On the CPU, and without Adam's moments, which would triple the file.
    one_small_step: list[Argument] = ["-train_steps", 1, "--batch_size=64", "-optim", "sgd", "-seed", 1]
    files: list[Argument] = ["-data", context.scratch / "data", "-save_model", context.scratch / "model"]
    run([context.ferry, "train", *context.model("base").arguments(), *one_small_step, *files])
    convert(context, checkpoint(context), {"search": FORCED_LENGTH})


class Pipes:
    """`ferry translate` between two pipes."""

    def __init__(self, context: Context, options: list[Argument]) -> None:
        self.log = context.scratch / f"translate-{id(self)}.log"
        self.lines = (context.scratch / "source.txt").read_bytes().splitlines(True)
        words = [str(word) for word in context.translate(*options)]
        with self.log.open("w") as log:
            # The pipe holds all the lines, so that it is never idle before the last.
            self.process = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, pipesize=1 << 20
            )

    def send(self, text: bytes) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(text)
            self.process.stdin.flush()
        except BrokenPipeError:
            return  # the reader finds lines missing, and gives the cause

    def translate(self, lines: int) -> tuple[float, list[bytes]]:
        """The seconds that the first lines take, and their translations."""
        assert self.process.stdout
        writer = threading.Thread(target=self.send, args=(b"".join(self.lines[:lines]),), daemon=True)
        start = time.perf_counter()
        writer.start()
        output = list(islice(self.process.stdout, lines))
        if len(output) < lines:
            raise BenchError(f"ferry gave {len(output)} lines, not {lines}:\n{self.log.read_text()[-1000:]}")
        return time.perf_counter() - start, output

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class Translator(Pipes):
    """Gives base's translations a fixed length."""

    def __init__(self, context: Context, batch: int) -> None:
        search: list[Argument] = ["-beam_size", BEAM, "-min_length", LENGTH, "-max_length", LENGTH]
        options: list[Argument] = ["-batch_size", batch, "-precision", "fp32" if context.cpu else "fp16"]
        raw = ["-split", "never", "-protect", "none"]
        super().__init__(context, ["-model", checkpoint(context), *search, *raw, *options])
        self.batch = batch

    def rate(self, lines: int) -> float:
        seconds, output = self.translate(lines)
        tokens = len(b"".join(output).split())
        if tokens != lines * LENGTH:
            self.close()
            raise BenchError(f"ferry gave {tokens} tokens, not {lines * LENGTH}")
        return tokens / seconds


def fastest_translator(context: Context, row: Row) -> tuple[Translator, Memory]:
    """Leaves it running."""
    trials: list[tuple[float, Translator, Memory]] = []
    for batch in row.batches:
        memory = Memory()
        with memory.watch():
            translator = Translator(context, batch)
            translator.rate(row.trial_lines(batch))
        trials.append((translator.rate(row.trial_lines(batch)), translator, memory))
        print(f"  trial: ferry, batch {batch}: {trials[-1][0]:,.0f} tokens/s")
        trials.sort(key=lambda trial: -trial[0])
        if len(trials) > 1:
            trials.pop()[1].close()
    return trials[0][1:]


class PeerTranslator:
    def __init__(self, context: Context, settings: dict[str, object], length: int | None = None) -> None:
        self.context, self.settings, self.length = context, settings, length
        self.peer: Peer | None = None

    def rate(self, lines: int, batch: int, workers: int) -> float:
        if not (self.context.scratch / "peer-works").exists():
            raise PeerError("did not start; see above")
        if not self.peer or self.peer.process.poll() is not None:
            self.peer = start_peer(self.context, self.settings)
        answer = self.peer.ask(work="time", lines=lines, batch=batch, workers=workers)
        if self.length and answer["tokens"] != lines * self.length:
            raise PeerError(f"gave {answer['tokens']} tokens, not {lines * self.length}")
        return float(answer["tokens"] / answer["seconds"])

    def fastest_settings(self, settings: Iterable[tuple[int, int]], lines_for: Callable[[int], int]) -> tuple[int, int]:
        """Its batch size and its workers. A setting that fails, as for lack of memory, is passed over."""
        rates = dict.fromkeys(settings, 0.0)
        for batch, workers in rates if (self.context.scratch / "peer-works").exists() else ():
            try:
                rates[batch, workers] = max(self.rate(lines_for(batch), batch, workers) for _ in range(2))
                print(f"  trial: {PEER}, batch {batch}, workers {workers}: {rates[batch, workers]:,.0f} tokens/s")
            except PeerError as error:
                print(f"  trial: {PEER}, batch {batch}, workers {workers}: {error}")
        return max(rates, key=lambda each: rates[each])

    def close(self) -> None:
        if self.peer:
            self.peer.close()


def time_row(context: Context, row: Row, peer: PeerTranslator) -> None:
    print(f"{row.name.capitalize()}: {row.lines} lines, {row.lines * LENGTH} tokens from each side")
    translator, memory = fastest_translator(context, row)
    batch, workers = peer.fastest_settings(product(row.batches, row.workers), row.trial_lines)
    ours, theirs = alternate(
        context, lambda: translator.rate(row.lines), lambda: peer.rate(row.lines, batch, workers), PEER
    )
    translator.close()
    settings = f"; {PEER}: batch {batch}, workers {workers}" if theirs else ""
    print(f"ferry: batch {translator.batch}, {memory}{settings}")
    print(speed_summary(context, ours, theirs, PEER, row.target))


def time_base(context: Context) -> None:
    peer = PeerTranslator(context, {"search": FORCED_LENGTH}, LENGTH)
    for row in QUICK_ROWS if context.quick else ROWS:
        time_row(context, row, peer)
