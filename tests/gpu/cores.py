"""How training on the CPU scales. A machine with a GPU usually has many cores, too."""

import os

from tests.bench.against_opennmt import medians
from tests.bench.measure import run
from tests.bench.setting import corpus_arguments
from tests.bench.threads import ScaledTraining
from tests.gpu.context import Absent, Context

TARGET = 0.75  # of the cores


def prepare(context: Context) -> None:
    source, target = (context.shared(f"data/multi30k/tok/train.{side}") for side in ("en", "de"))
    corpus = corpus_arguments(source, target, context.scratch / "data")
    run([context.ferry, "preprocess", *corpus, "-subword_size", 200 if context.quick else 8000])


def time_tiny(context: Context) -> None:
    cores = len(os.sched_getaffinity(0))
    if cores < 2:
        raise Absent("This machine has only one core.")
    training = ScaledTraining(context.ferry, context.model("tiny"), context.scratch / "data", context.scratch)
    one, threads, processes = (speed.tokens for speed in medians(context.quick, "tiny", training.programs(cores)))
    missed = not context.quick and threads < TARGET * cores * one
    print(f"One thread trains on {one:,.0f} target tokens/s.")
    print(f"{cores} threads: {threads / one:.1f} times that; the target is {TARGET * cores:g}{', MISSED' * missed}.")
    print(f"{cores} separate processes: {processes / one:.1f} times. The threads reach {threads / processes:.0%}.")
