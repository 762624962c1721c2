"""The table of parts. As a program, it runs one stage of one part, and what it prints goes into the report."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.bench.measure import BenchError
from tests.gpu import checks, cores, t5, training, translation
from tests.gpu.context import Absent, Context

ABSENT = 77


@dataclass(frozen=True)
class Part:
    summary: str
    run: Callable[[Context], None]
    prepare: Callable[[Context], None] | None = None  # what a timed part does before it needs a quiet machine


PARTS = {
    "doctor": Part("ferry doctor, with its self-check", checks.doctor),
    "kernels": Part("every kernel against plain C, in each type", checks.kernels),
    "nccl": Part("a gradient all-reduce through NCCL, on one GPU", checks.nccl),
    "fixtures": Part("OpenNMT-py's translations, scores and continued steps", checks.fixtures),
    "learning": Part("a short run of tiny on Multi30k", checks.learning),
    "repeating": Part("a seed gives the same weights, also through a stop", checks.repeating),
    "train-base": Part("speed beside PyTorch", training.time_base, training.prepare_base),
    "train-tiny": Part("the same for tiny", training.time_tiny, training.prepare_tiny),
    "translate-base": Part("speed beside CTranslate2", translation.time_base, translation.prepare_base),
    "translate-t5": Part("the same for t5-small on newstest2014, with BLEU", t5.time_t5, t5.prepare),
    "cores": Part("training on all of the CPU's cores beside one", cores.time_tiny, cores.prepare),
    "train-base-compiled": Part(
        "speed beside torch.compile, which takes minutes to start",
        partial(training.time_base, compiled=True),
        training.prepare_base,
    ),
}


def main(name: str, stage: str, context_json: str) -> int:
    context = Context.from_json(context_json)
    os.environ["TMPDIR"] = str(context.scratch)
    try:
        getattr(PARTS[name], stage)(context)
    except (Absent, BenchError) as error:
        print(error)
        return ABSENT if isinstance(error, Absent) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
