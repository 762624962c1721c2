"""Two programs resume from one checkpoint. A misplaced Adam moment or step count makes their weights differ."""

import math
import shutil
from collections.abc import Iterator
from typing import Any

from tests.interop.corpus import BATCH_PAIRS, data_options
from tests.interop.models import (
    LSTM_1,
    LSTM_3,
    RELATIVE_3,
    SAFETENSORS_3,
    SGD_1,
    STEPS,
    TIED_1,
    TRANSFORMER_1,
    TRANSFORMER_3,
    Variant,
    machine_options,
    preprocessed,
    trained,
)
from tests.interop.programs import FERRY, NEW, OLD, Mismatch, Peer, Program

MORE_STEPS = 5
TOLERANCE = 1e-3
BATCH = "-train_src batch.src -train_tgt batch.tgt"


def train_on(program: Program, model: str, variant: Variant) -> str:
    """Every step sees the same batch, so the order of the data cannot matter."""
    name = f"{program.name}.from.{model.removesuffix('.pt')}"
    if program is NEW:
        for side in ("src", "tgt"):  # they must exist, though the checkpoint's vocabularies are used
            shutil.copy(f"batch.{side}", f"{name}.vocab.{side}")
        data = f"{data_options(name, 'batch')} -bucket_size {BATCH_PAIRS}"
    else:
        vocabulary = (
            f"-vocab_from {model}"
            if program is FERRY
            else f"-src_vocab {preprocessed(OLD, variant.shares_vocabulary)}.vocab.pt"
        )
        program(f"preprocess {BATCH} {vocabulary} -save_data {name}")
        if program is OLD:
            shutil.copy(f"{preprocessed(OLD, variant.shares_vocabulary)}.vocab.pt", f"{name}.vocab.pt")
        data = f"-data {name}"
    program(
        f"train {data} {machine_options(program)} -train_from {model} -save_model {name} -batch_size {BATCH_PAIRS} "
        f"-dropout 0 -attention_dropout 0 -train_steps {STEPS + MORE_STEPS}"
    )
    return f"{name}_step_{STEPS + MORE_STEPS}.pt"


def gap(a: Any, b: Any) -> float:
    """Leaves out the keys' biases: softmax cancels them, so their gradient is rounding noise that Adam scales up."""
    names = [name for name in a if not name.endswith(("linear_keys.bias", ".pe"))]
    return math.sqrt(sum(float((a[name] - b[name]).square().sum()) for name in names))


def compare_training(peer: Peer, model: str, variant: Variant) -> str:
    start = peer.contents(model)["weights"]
    theirs = peer.contents(train_on(peer, model, variant))["weights"]
    ours = peer.contents(train_on(FERRY, model, variant))["weights"]
    share = gap(ours, theirs) / gap(start, theirs)
    result = f"after {MORE_STEPS} steps the weights differ by {share:.0e} of the way that they moved"
    if not share < TOLERANCE:
        raise Mismatch(f"{model}: {result}")
    return result


def check_resume() -> Iterator[str]:
    for variant in (TRANSFORMER_1, TIED_1, LSTM_1, SGD_1, TRANSFORMER_3, LSTM_3, RELATIVE_3):
        yield f"{NEW.name} from ferry's {variant.name}: {compare_training(NEW, trained(FERRY, variant), variant)}"
    for variant in (TIED_1, LSTM_1, TRANSFORMER_3, SAFETENSORS_3, LSTM_3, RELATIVE_3):
        peer = variant.release
        yield f"ferry from {peer.name}'s {variant.name}: {compare_training(peer, trained(peer, variant), variant)}"
