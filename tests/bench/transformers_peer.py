"""Trains a T5 in `transformers` on one batch, as ferry's recipe does, and prints a line after each step.

The batch is the pairs of middling length, so it has almost no padding. They are written out for ferry to train on.
"""

import math
import sys
from pathlib import Path
from statistics import median_low

import torch
from transformers import Adafactor

from tests.interop.t5_models import WORDS, load


def main(name: str, source: str, target: str, batch_prefix: str, batch_tokens: str, steps: str) -> None:
    model, tokenizer = load(name)
    sources, targets = (Path(path).read_text("utf-8").splitlines() for path in (source, target))
    source_ids = tokenizer([WORDS["de"] + line for line in sources])["input_ids"]
    target_ids = tokenizer(targets)["input_ids"]
    lengths = [(len(a), len(b)) for a, b in zip(source_ids, target_ids, strict=True)]
    middle = [median_low(side) for side in zip(*lengths, strict=True)]
    order = sorted(range(len(lengths)), key=lambda line: math.dist(lengths[line], middle))
    chosen = order[: int(batch_tokens) // max(middle)]
    for ending, lines in (("en", sources), ("de", targets)):
        Path(f"{batch_prefix}.{ending}").write_text("".join(lines[i] + "\n" for i in chosen), "utf-8")
    batch, labels = (
        tokenizer.pad({"input_ids": [ids[i] for i in chosen]}, return_tensors="pt") for ids in (source_ids, target_ids)
    )
    wanted = labels["input_ids"].masked_fill(labels["attention_mask"] == 0, -100)
    print(f"{len(chosen)} pairs, {int(labels['attention_mask'].sum())} target tokens", flush=True)

    model.train()
    optimizer = Adafactor(model.parameters(), lr=0.001, relative_step=False)
    for step in range(1, int(steps) + 1):
        model(**batch, labels=wanted).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        print(f"Step {step}/{steps}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
