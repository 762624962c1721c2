"""ferry on all cores beside ferry on one, and beside a separate process on each, in alternating runs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.bench.against_opennmt import Speed, alternate, tiny_training, training_speed
from tests.bench.measure import Argument, BenchError, run
from tests.bench.setting import Model, Setting, Table
from tests.bench.t5_translation import Work
from tests.peers import ROOT

WARM_STEPS, TIMED_STEPS = 4, 12


@dataclass(frozen=True)
class ScaledTraining:
    ferry: Path
    model: Model
    data: Path
    scratch: Path

    def threads(self, count: int, process: int = 0) -> Speed:
        files: list[Argument] = ["-data", self.data, "-save_model", self.scratch / f"model-{process}"]
        options: list[Argument] = ["-threads", count, "-report_every", WARM_STEPS, "-seed", 1]
        command = [self.ferry, "train", *self.model.arguments(), *files, *options]
        return training_speed(run(command, until=rf"Step +{WARM_STEPS + TIMED_STEPS}/"), self.model)

    def processes(self, count: int) -> Speed:
        """What the machine gives when nothing is shared or waited for."""
        with ThreadPoolExecutor(count) as pool:
            speeds = list(pool.map(partial(self.threads, 1), range(count)))
        return Speed(
            sum(speed.tokens for speed in speeds),
            sum(speed.flops for speed in speeds),
            sum(speed.peak_bytes for speed in speeds),
            speeds[0].data_type,
        )

    def programs(self, cores: int) -> dict[str, Callable[[], Speed]]:
        return {
            "1 thread": partial(self.threads, 1),
            f"{cores} threads": partial(self.threads, cores),
            f"{cores} processes": partial(self.processes, cores),
        }


def several_cores(setting: Setting) -> int:
    if setting.machine.cores < 2:
        raise BenchError("this machine has only one core")
    return setting.machine.cores


def training(setting: Setting) -> Table:
    cores, tiny = several_cores(setting), tiny_training(setting)
    programs = ScaledTraining(ROOT / "build/ferry", tiny.model, tiny.our_data(), setting.scratch).programs(cores)
    one, threads, processes = speeds = alternate(setting, "train-threads", programs)
    cells = (
        "train-threads",
        *(f"{speed.tokens:,.0f}" for speed in speeds),
        f"{threads.tokens / one.tokens:.2f}",
        f"{threads.tokens / processes.tokens:.0%}",
        setting.machine.share(threads.flops, threads.data_type),
    )
    header = (
        *("Row", *(f"{name}, tokens/s" for name in programs)),
        *("Threads against one", "Against processes", "Threads, share of peak"),
    )
    return Table(header, [cells])


def translation(setting: Setting) -> Table:
    cores = several_cores(setting)
    work = Work(setting, every=max(4 // cores, 1)).on_threads
    one, every = alternate(setting, "threads", {"1 thread": partial(work, 1), f"{cores} threads": partial(work, cores)})
    cells = (
        "threads",
        *(f"{speed.tokens:,.0f}" for speed in (one, every)),
        f"{every.tokens / one.tokens:.2f}",
        *(setting.machine.share(flops, one.data_type) for flops in (one.flops * cores, every.flops)),
    )
    header = (
        *("Row", "1 thread, tokens/s", f"{cores} threads, tokens/s", "Ratio"),
        *("1 thread, share of a core's peak", f"{cores} threads, share of peak"),
    )
    return Table(header, [cells])
