"""t5-small on newstest2014 beside CTranslate2, at natural lengths: with both loaded, and as whole processes."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from tests.bench.against_opennmt import BEAM
from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, BenchError, run
from tests.bench.t5 import LANGUAGES, MODEL, NAME
from tests.gpu.context import Absent, Context
from tests.gpu.peer_timing import Memory, PeerError, alternate, speed_summary
from tests.gpu.translation import PEER, PeerTranslator, Pipes, convert, start_peer

TARGET = 2.5
PROMPT = "translate English to German: "
# The peer's batch sizes and workers that are tried.
SETTINGS = ((256, 1), (256, 2), (512, 2), (256, 4), (512, 4))


def model_folder(context: Context) -> Path:
    if context.t5:
        return Path(context.t5)
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface")
    cache = Path(os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or Path(home, "hub"))
    for weights in sorted(cache.glob(f"models--{NAME.replace('/', '--')}/snapshots/*/model.safetensors")):
        return weights.parent
    raise Absent(f"{cache} has no {NAME}; translate a line with -model {MODEL}, or name its folder with --t5.")


def peer_settings(context: Context) -> dict[str, object]:
    files = {"pieces": model_folder(context) / "spiece.model", "output": context.scratch / PEER}
    return {**files, "prompt": PROMPT, "search": {"beam_size": BEAM, "length_penalty": 1}}


def our_options(context: Context) -> list[Argument]:
    """The peer neither splits lines nor protects anything in them."""
    search: list[Argument] = ["-beam_size", BEAM, "-length_penalty", "avg", "-split", "never", "-protect", "none"]
    return ["-model", model_folder(context), *LANGUAGES, *search]


def prepare(context: Context) -> None:
    folder = model_folder(context)
    for language, name in (("en", "source.txt"), ("de", "reference.txt")):
        lines = read_lines(
            context.shared(f"data/newstest/newstest2014.{language}.gz").parent, f"newstest2014.{language}"
        )
        write_lines(context.scratch / name, lines[:2] if context.quick else lines)
    convert(context, folder, peer_settings(context))


def bleu(context: Context, program: str) -> str:
    files: list[Argument] = ["-pred", context.scratch / program, "-ref", context.scratch / "reference.txt"]
    return f"{program} {run([context.ferry, 'score', *files]).number(r'BLEU = ([0-9.]+)'):.2f}"


@dataclass
class Processes:
    """Times each side from its start to its exit."""

    context: Context
    lines: int
    tokens: float = 0  # that ferry wrote

    def ours(self) -> float:
        scratch = self.context.scratch
        files: list[Argument] = ["-src", scratch / "source.txt", "-output", scratch / "ferry", "-report_time"]
        process = run(self.context.translate(*our_options(self.context), *files))
        self.tokens = process.number(r"Tokens per second: (\S+)") * process.number(r"Total translation time .s.: (\S+)")
        return self.tokens / process.seconds

    def theirs(self, batch: int, workers: int) -> float:
        start = time.monotonic()
        peer = start_peer(self.context, peer_settings(self.context))
        tokens = peer.ask(work="time", lines=self.lines, batch=batch, workers=workers)["tokens"]
        peer.process.communicate()
        if abs(tokens - self.tokens) > 0.03 * tokens and not self.context.quick:
            raise BenchError(f"ferry wrote {self.tokens:.0f} tokens and {PEER} {tokens}, which is not the same work")
        return float(tokens / (time.monotonic() - start))


def time_t5(context: Context) -> None:
    memory, peer = Memory(), PeerTranslator(context, peer_settings(context))
    with memory.watch():
        pipes = Pipes(context, our_options(context))
        lines = len(pipes.lines)
        pipes.translate(lines)
    processes = Processes(context, lines)
    processes.ours()
    batch, workers = peer.fastest_settings(SETTINGS, lambda _: lines)
    print(f"Both loaded: {lines} lines, {processes.tokens:,.0f} tokens from ferry")
    ours, theirs = alternate(
        context, lambda: processes.tokens / pipes.translate(lines)[0], lambda: peer.rate(lines, batch, workers), PEER
    )
    pipes.close()
    peer.close()
    print(f"ferry: its default batch, {memory}" + (f"; {PEER}: batch {batch}, workers {workers}" if theirs else ""))
    print(speed_summary(context, ours, theirs, PEER, TARGET))
    print("BLEU: " + ", ".join(bleu(context, program) for program in (("ferry", PEER) if theirs else ("ferry",))))

    def their_process() -> float:
        if not theirs:
            raise PeerError("did not start; see above")
        return processes.theirs(batch, workers)

    print("Whole processes")
    print(speed_summary(context, *alternate(context, processes.ours, their_process, PEER), PEER, TARGET))
