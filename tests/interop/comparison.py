"""Compares a published model, or a small one like it, in ferry and in `transformers`, from English into German."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from tests.interop.corpus import read_lines, write_lines
from tests.interop.marian_models import Pairs
from tests.interop.programs import FERRY, Mismatch, read_logits

TOLERANCE = 1e-3  # of a logit
LONGEST = 128
LANGUAGES = "-src_lang en -tgt_lang de"
# So large that a weight's change shows its gradient with all the digits of a float.
RATE = 1e4
PLAIN_SGD = (
    f"-optim sgd -learning_rate {RATE} -max_grad_norm 0 -label_smoothing 0 -normalization tokens -model_dtype fp32 "
    "-override_opts -dropout 0 -attention_dropout 0 -batch_type sents -batch_size 64 -accum_count 1"
)


@dataclass
class Case:
    """One model as ferry names it, and as `transformers` has loaded it."""

    name: str
    model: Any
    tokenizer: Any
    prompt: str = ""
    forced: int | None = None  # the target's language token

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text)["input_ids"])

    def labels(self, text: str) -> list[int]:
        if self.forced is None:
            return self.ids(text)
        return [self.forced, *self.tokenizer(text, add_special_tokens=False)["input_ids"], self.tokenizer.eos_token_id]

    def pad(self, rows: list[list[int]]) -> Any:
        return self.tokenizer.pad({"input_ids": rows}, return_tensors="pt")

    def text(self, ids: list[int]) -> str:
        ends = (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, self.forced)
        pieces = self.tokenizer.convert_ids_to_tokens([token for token in ids if token not in ends])
        return " ".join("".join(pieces).replace("▁", " ").split())


def compare_logits(case: Case, pairs: Pairs) -> tuple[list[list[int]], str]:
    """Returns ferry's source ids. They may differ only where `transformers` has <unk>, as ferry tries plain forms."""
    prompted = [(case.prompt + source, target) for source, target in pairs]
    found = read_logits(case.name, prompted, () if case.forced is None else ("en", "de"))
    sources, gap, respelled = [], 0.0, 0
    for pair, (source, target, logits) in zip(prompted, found, strict=True):
        for text, ours, theirs in (pair[0], source, case.ids(pair[0])), (pair[1], target, case.labels(pair[1])):
            if ours != theirs and theirs.count(case.tokenizer.unk_token_id) <= ours.count(case.tokenizer.unk_token_id):
                raise Mismatch(f"{case.name}: {text!r} is {ours}, but in transformers {theirs}")
            respelled += ours != theirs
        expected = case.model(input_ids=torch.tensor([source]), labels=torch.tensor([target])).logits
        difference = (expected.flatten() - logits).abs().max().item()
        if not difference <= TOLERANCE:
            raise Mismatch(f"{case.name}: the logits of {pair} differ by {difference}")
        gap = max(gap, difference)
        sources.append(source)
    but = f", but for {respelled} where ferry avoids an <unk>" if respelled else ""
    return sources, f"equal ids on {2 * len(pairs)} lines{but}; logits within {gap:.1e}"


def search_greedily(case: Case, sources: list[list[int]], size: int = 25) -> list[list[int]]:
    order = sorted(range(len(sources)), key=lambda line: len(sources[line]))
    found: dict[int, list[int]] = {}
    for first in range(0, len(order), size):
        lines = order[first : first + size]
        batch = case.pad([sources[line] for line in lines])
        given = 1 if case.forced is None else 2
        limits = {"max_length": given + LONGEST, "min_length": given + 1, "forced_eos_token_id": None}
        ids = case.model.generate(**batch, num_beams=1, forced_bos_token_id=case.forced, **limits)
        found |= zip(lines, ids[:, 1:].tolist(), strict=True)
    return [found[line] for line in range(len(sources))]


def closest_tie(case: Case, source: list[int], theirs: list[int], ours: str) -> float:
    """The least lead of the best token over the next, up to the step at which the two texts part."""
    steps = next((n for n in range(1, len(theirs)) if not ours.startswith(case.text(theirs[:n]))), len(theirs))
    best = case.model(input_ids=torch.tensor([source]), labels=torch.tensor([theirs[:steps]])).logits[0].topk(2).values
    return float((best[:, 0] - best[:, 1]).min())


def compare(case: Case, pairs: Pairs) -> str:
    sources, report = compare_logits(case, pairs)
    write_lines("pairs.src", [pair[0] for pair in pairs])
    options = (
        f"{LANGUAGES} -beam_size 1 -max_length {LONGEST} -split never -on_unreadable translate -protect none -threads 1"
    )
    FERRY(f"translate -model {case.name} -src pairs.src -output pairs.out {options}")
    ties = []
    for source, ours, theirs in zip(sources, read_lines("pairs.out"), search_greedily(case, sources), strict=True):
        if ours != case.text(theirs):
            ties.append(closest_tie(case, source, theirs, ours))
            if not ties[-1] <= 2 * TOLERANCE:
                raise Mismatch(f"{case.name}: ferry has {ours!r}, and transformers {case.text(theirs)!r}, with no tie")
    if len(ties) > len(pairs) / 100:
        raise Mismatch(f"{case.name}: {len(ties)} of {len(pairs)} greedy translations differ")
    rest = f", and the rest part at ties within {max(ties):.1e}" if ties else ""
    return f"{report}; {len(pairs) - len(ties)} of {len(pairs)} greedy translations equal{rest}"


def train(case: Case, pairs: Pairs, options: str, steps: int) -> str:
    """Returns the checkpoint, which is also exported to the folder `tuned`."""
    for old in Path().glob("tuned_step_*"):
        old.unlink()
    write_lines("pairs.src", [pair[0] for pair in pairs])
    write_lines("pairs.tgt", [pair[1] for pair in pairs])
    files = "-train_src pairs.src -train_tgt pairs.tgt -save_data pairs -overwrite"
    FERRY(f"preprocess -vocab_from {case.name} {files} {LANGUAGES}")
    FERRY(f"train -data pairs -train_from {case.name} -save_model tuned -train_steps {steps} -threads 1 {options}")
    FERRY(f"export tuned_step_{steps}.pt -output tuned -overwrite")
    return f"tuned_step_{steps}.pt"


def is_smooth(case: Case, pair: tuple[str, str]) -> bool:
    """Where the input of a ReLU is almost 0, rounding decides whether its derivative is 0 or 1."""
    inputs: list[float] = []
    units = [module for module in case.model.modules() if isinstance(module, torch.nn.ReLU)]
    hooks = [unit.register_forward_pre_hook(lambda _, x: inputs.append(x[0].abs().min().item())) for unit in units]
    case.model(input_ids=torch.tensor([case.ids(case.prompt + pair[0])]), labels=torch.tensor([case.labels(pair[1])]))
    for hook in hooks:
        hook.remove()
    return all(value > 1e-4 for value in inputs)


def batch_loss(case: Case, pairs: Pairs) -> Any:
    labels = case.pad([case.labels(target) for _, target in pairs])
    batch = case.pad([case.ids(case.prompt + source) for source, _ in pairs])
    return case.model(**batch, labels=labels["input_ids"].masked_fill(labels["attention_mask"] == 0, -100)).loss


def compare_gradients(case: Case, candidates: Pairs) -> str:
    """Through one step of SGD, on a batch of the first pairs that are distinct and smooth."""
    pairs = list(islice((pair for pair in dict.fromkeys(candidates) if is_smooth(case, pair)), 8))
    train(case, pairs, PLAIN_SGD, 1)
    case.model.requires_grad_(True)
    batch_loss(case, pairs).backward()
    stepped = safetensors.torch.load_file("tuned/model.safetensors")
    worst = 0.0
    for name, weights in case.model.named_parameters():
        ours = (weights.detach() - stepped.pop(name)) / RATE
        # A softmax ignores the keys' bias, so its gradient is only rounding. The queries' bias gives the scale.
        scale = case.model.get_parameter(name.replace("k_proj.bias", "q_proj.bias")).grad.norm()
        error = float((ours - weights.grad).norm() / scale)
        if not error <= 1e-3:
            raise Mismatch(f"{case.name}: the gradient of {name} differs by {error:.1e} of its norm")
        worst = max(worst, error)
    stepped.pop("final_logits_bias", None)  # which transformers does not train
    if stepped:
        raise Mismatch(f"{case.name}: ferry trains {', '.join(stepped)} too")
    return f"each tensor's gradient for {len(pairs)} pairs within {worst:.1e} of its norm"
