"""Training base in float32 through OpenBLAS, beside ferry's own tile, on the same batches."""

import os
from dataclasses import replace

from tests.bench.against_opennmt import Speed, Training, compare
from tests.bench.measure import Argument, BenchError, Run, run
from tests.bench.setting import Setting, Table
from tests.peers import ROOT

# These can halve its speed.
OPENBLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def train(setting: Setting, variables: dict[str, str]) -> Speed:
    environment = {name: value for name, value in os.environ.items() if name not in OPENBLAS_OVERRIDES} | variables

    def ferry(*arguments: Argument, until: str) -> Run:
        result = run([ROOT / "build/ferry", *arguments], environment, until)
        if any("with OpenBLAS" in line for _, line in result.log) != (variables["FERRY_OPENBLAS"] == "1"):
            raise BenchError(f"ferry did not follow {variables}")
        return result

    model = setting.model("base")
    training = Training(setting, replace(model, overrides=model.overrides | {"accum_count": 1}), 1, 1)
    return training.speed(ferry, "-data", training.our_data(), "-model_dtype", "fp32")


def beside_tile(setting: Setting, row: str, **variables: str) -> Table:
    return compare(
        setting,
        row,
        lambda: train(setting, {"FERRY_OPENBLAS": "1", **variables}),
        lambda: train(setting, {"FERRY_OPENBLAS": "0"}),
        "its own tile",
    )


def products_only(setting: Setting) -> Table:
    return beside_tile(setting, "train-openblas")


def with_generic_kernels(setting: Setting) -> Table:
    return beside_tile(setting, "train-generic", FERRY_ISA="generic")
