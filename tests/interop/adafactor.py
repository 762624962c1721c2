"""ferry's Adafactor against that of `transformers`, on small T5 models."""

from collections.abc import Iterator
from pathlib import Path

import safetensors.torch
import torch
from transformers import Adafactor

from tests.interop import t5_models
from tests.interop.comparison import PLAIN_SGD, Case, batch_loss, train
from tests.interop.marian_models import Pairs
from tests.interop.programs import Mismatch
from tests.interop.t5 import load_case

STEPS, RATE = 5, 0.01


def compare_steps(case: Case, pairs: Pairs) -> str:
    """Each step is on all the pairs."""
    train(case, pairs, f"{PLAIN_SGD} -optim adafactor -learning_rate {RATE} -max_grad_norm 1", STEPS)
    before = {name: weights.clone() for name, weights in case.model.named_parameters()}
    optimizer = Adafactor(case.model.requires_grad_(True).parameters(), lr=RATE, relative_step=False)
    for _ in range(STEPS):
        batch_loss(case, pairs).backward()
        torch.nn.utils.clip_grad_norm_(case.model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
    ours, worst = safetensors.torch.load_file("tuned/model.safetensors"), 0.0
    for name, weights in case.model.requires_grad_(False).named_parameters():
        error = float((ours[name] - weights).norm() / (weights - before[name]).norm())
        if not error <= 1e-3:
            raise Mismatch(f"{case.name}: the change in {name} differs by {error:.1e} of its norm")
        worst = max(worst, error)
    return f"each tensor's change in {STEPS} steps within {worst:.1e} of its norm"


def check_adafactor() -> Iterator[str]:
    """With tied embeddings, and with separate ones, most of whose rows have no gradient."""
    for name in ("t5-1.0", "flan"):
        folder, layout = f"adafactor-{name}", t5_models.LAYOUTS[name]
        t5_models.make(Path(folder), layout, 20)
        pairs = list(dict.fromkeys(t5_models.draw_pairs(8, 2, "de")))
        yield f"{name}: {compare_steps(load_case(folder, folder, layout.prompts['de']), pairs)}"
