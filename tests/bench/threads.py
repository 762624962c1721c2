"""ferry on all cores beside ferry on one, in alternating runs."""

from collections.abc import Callable
from functools import partial

from tests.bench.against_opennmt import Speed, alternate, tiny_training
from tests.bench.measure import BenchError
from tests.bench.setting import Setting, Table
from tests.bench.t5_translation import Work


def scaling(setting: Setting) -> Table:
    cores = setting.machine.cores
    if cores < 2:
        raise BenchError("this machine has only one core")
    works: dict[str, Callable[[int], Speed]] = {
        "train-tiny": partial(tiny_training(setting).ours, "-threads"),
        "translate-int8": Work(setting, every=max(4 // cores, 1)).on_threads,
    }
    rows: list[tuple[str, ...]] = []
    for name, work in works.items():
        one, every = alternate(setting, name, {"1 thread": partial(work, 1), f"{cores} threads": partial(work, cores)})
        shares = (setting.machine.share(flops, one.data_type) for flops in (one.flops * cores, every.flops))
        rows.append((name, f"{one.tokens:,.0f}", f"{every.tokens:,.0f}", f"{every.tokens / one.tokens:.2f}", *shares))
    header = (
        *("Work", "1 thread, tokens/s", f"{cores} threads, tokens/s", "Ratio"),
        *("1 thread, share of a core's peak", f"{cores} threads, share of peak"),
    )
    return Table(header, rows)
