"""Translation speed beside CTranslate2. Both stay loaded, and are timed from outside on lines that they have met."""

import subprocess
import threading
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tests.bench.measure import Argument, BenchError, run
from tests.bench.versus import BEAM, LENGTH, LINES
from tests.gpu import training
from tests.gpu.racing import Memory, Peer, PeerError, alternate, verdict
from tests.gpu.venue import Venue

TARGET = 1.0
PEER = "CTranslate2"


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


def checkpoint(venue: Venue) -> Path:
    return venue.scratch / "model_step_1.pt"


def start_peer(venue: Venue) -> Peer:
    settings = {"source": venue.scratch / "source.txt", "folder": venue.scratch / "converted"}
    device = {"device": "cpu", "precision": "float32"} if venue.cpu else {"device": "cuda", "precision": "float16"}
    return Peer(venue, "ctranslate2_peer.py", {**settings, **device, "beam": BEAM, "length": LENGTH})


def prepare_base(venue: Venue) -> None:
    lines = venue.shared("data/toy-ende/src-test.txt").read_bytes().splitlines(True)[:LINES]
    (venue.scratch / "source.txt").write_bytes(b"".join(lines) * REPEATS)
    training.preprocess(venue, training.base_corpus(venue), training.BASE_LENGTH)
    # On the CPU, and without Adam's moments, which would triple the file.
    one_small_step: list[Argument] = ["-train_steps", 1, "--batch_size=64", "-optim", "sgd", "-seed", 1]
    files: list[Argument] = ["-data", venue.scratch / "data", "-save_model", venue.scratch / "model"]
    run([venue.ferry, "train", *venue.model("base").arguments(), *one_small_step, *files])
    try:
        peer = start_peer(venue)
        version = peer.ask(work="convert", checkpoint=str(checkpoint(venue)))["version"]
        peer.ask(work="time", lines=2, batch=2, workers=1)  # the driver may have to compile its kernels
        (venue.scratch / "peer-works").touch()
        print(f"{PEER} {version}; both in {'float32' if venue.cpu else 'float16'}")
    except PeerError as error:
        print(f"{PEER} {error}")


class Translator:
    """`ferry translate` between two pipes."""

    def __init__(self, venue: Venue, batch: int) -> None:
        self.batch, self.log = batch, venue.scratch / f"translate-{batch}.log"
        self.lines = (venue.scratch / "source.txt").read_bytes().splitlines(True)
        search: list[Argument] = ["-beam_size", BEAM, "-min_length", LENGTH, "-max_length", LENGTH, "-split", "never"]
        options: list[Argument] = ["-batch_size", batch, "-precision", "fp32" if venue.cpu else "fp16"]
        words = [str(word) for word in venue.translate("-model", checkpoint(venue), *search, *options)]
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

    def rate(self, lines: int) -> float:
        assert self.process.stdout
        writer = threading.Thread(target=self.send, args=(b"".join(self.lines[:lines]),), daemon=True)
        start = time.perf_counter()
        writer.start()
        output = list(islice(self.process.stdout, lines))
        seconds = time.perf_counter() - start
        tokens = len(b"".join(output).split())
        if tokens != lines * LENGTH:
            self.close()
            raise BenchError(f"ferry gave {tokens} tokens, not {lines * LENGTH}:\n{self.log.read_text()[-1000:]}")
        return tokens / seconds

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def fastest_translator(venue: Venue, row: Row) -> tuple[Translator, Memory]:
    """Leaves it running."""
    trials: list[tuple[float, Translator, Memory]] = []
    for batch in row.batches:
        memory = Memory()
        with memory.watch():
            translator = Translator(venue, batch)
            translator.rate(row.trial_lines(batch))
        trials.append((translator.rate(row.trial_lines(batch)), translator, memory))
        print(f"  trial: ferry, batch {batch}: {trials[-1][0]:,.0f} tokens/s")
        trials.sort(key=lambda trial: -trial[0])
        if len(trials) > 1:
            trials.pop()[1].close()
    return trials[0][1:]


class Rival:
    def __init__(self, venue: Venue) -> None:
        self.venue = venue
        self.peer: Peer | None = None

    def rate(self, lines: int, batch: int, workers: int) -> float:
        if not (self.venue.scratch / "peer-works").exists():
            raise PeerError("did not start; see above")
        if not self.peer or self.peer.process.poll() is not None:
            self.peer = start_peer(self.venue)
        answer = self.peer.ask(work="time", lines=lines, batch=batch, workers=workers)
        if answer["tokens"] != lines * LENGTH:
            raise PeerError(f"gave {answer['tokens']} tokens, not {lines * LENGTH}")
        return float(answer["tokens"] / answer["seconds"])

    def fastest_settings(self, row: Row) -> tuple[int, int]:
        """Its batch size and its workers. A setting that fails, as for lack of memory, is passed over."""
        rates = {(batch, workers): 0.0 for batch in row.batches for workers in row.workers}
        for batch, workers in rates if (self.venue.scratch / "peer-works").exists() else ():
            try:
                rates[batch, workers] = max(self.rate(row.trial_lines(batch), batch, workers) for _ in range(2))
                print(f"  trial: {PEER}, batch {batch}, workers {workers}: {rates[batch, workers]:,.0f} tokens/s")
            except PeerError as error:
                print(f"  trial: {PEER}, batch {batch}, workers {workers}: {error}")
        return max(rates, key=lambda settings: rates[settings])


def time_row(venue: Venue, row: Row, rival: Rival) -> None:
    print(f"{row.name.capitalize()}: {row.lines} lines, {row.lines * LENGTH} tokens from each side")
    translator, memory = fastest_translator(venue, row)
    batch, workers = rival.fastest_settings(row)
    ours, theirs = alternate(
        venue, lambda: translator.rate(row.lines), lambda: rival.rate(row.lines, batch, workers), PEER
    )
    translator.close()
    settings = f"; {PEER}: batch {batch}, workers {workers}" if theirs else ""
    print(f"ferry: batch {translator.batch}, {memory}{settings}")
    print(verdict(venue, ours, theirs, PEER, row.target))


def time_base(venue: Venue) -> None:
    rival = Rival(venue)
    for row in QUICK_ROWS if venue.quick else ROWS:
        time_row(venue, row, rival)
