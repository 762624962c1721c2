"""The T5 family against `transformers`: small models in each published layout, and two real ones on news text."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from tests.interop import t5_models
from tests.interop.corpus import read_lines, write_lines
from tests.interop.marian_models import Pairs
from tests.interop.programs import FERRY, Mismatch, read_logits
from tests.interop.t5_models import LAYOUTS, WORDS, draw_pairs
from tests.peers import ROOT

STEPS = 200
REAL_MODELS = ("google-t5/t5-small", "google/flan-t5-small")
NEWS = ROOT.parent / "shared/data/newstest"
NEWS_LINES = 200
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
    prompt: str

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text)["input_ids"])

    def pad(self, rows: list[list[int]]) -> Any:
        return self.tokenizer.pad({"input_ids": rows}, return_tensors="pt")

    def text(self, ids: list[int]) -> str:
        ends = (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id)
        pieces = self.tokenizer.convert_ids_to_tokens([token for token in ids if token not in ends])
        return " ".join("".join(pieces).replace("▁", " ").split())


def load_case(name: str, folder: str, prompt: str) -> Case:
    model, tokenizer = t5_models.load(folder)
    return Case(name, model.requires_grad_(False), tokenizer, prompt)


def compare_logits(case: Case, pairs: Pairs) -> tuple[list[list[int]], str]:
    """Returns ferry's source ids. They may differ only where `transformers` has <unk>, as ferry tries plain forms."""
    prompted = [(case.prompt + source, target) for source, target in pairs]
    sources, gap, respelled = [], 0.0, 0
    for pair, (source, target, logits) in zip(prompted, read_logits(case.name, prompted), strict=True):
        for text, ours in zip(pair, (source, target), strict=True):
            theirs = case.ids(text)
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
        ids = case.model.generate(**batch, num_beams=1, max_length=LONGEST + 1, min_length=2, forced_eos_token_id=None)
        found |= zip(lines, ids[:, 1:].tolist(), strict=True)
    return [found[line] for line in range(len(sources))]


def closest_tie(case: Case, source: list[int], theirs: list[int], ours: str) -> float:
    """The least lead of the best token over the next, up to the step at which the two texts part."""
    steps = next((n for n in range(1, len(theirs)) if not ours.startswith(case.text(theirs[:n]))), len(theirs))
    best = case.model(input_ids=torch.tensor([source]), labels=torch.tensor([theirs[:steps]])).logits[0].topk(2).values
    return float((best[:, 0] - best[:, 1]).min())


def compare(case: Case, pairs: Pairs) -> str:
    sources, report = compare_logits(case, pairs)
    write_lines("t5.src", [pair[0] for pair in pairs])
    options = (
        f"{LANGUAGES} -beam_size 1 -max_length {LONGEST} -split never -on_unreadable translate -protect none -threads 1"
    )
    FERRY(f"translate -model {case.name} -src t5.src -output t5.out {options}")
    ties = []
    for source, ours, theirs in zip(sources, read_lines("t5.out"), search_greedily(case, sources), strict=True):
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
    write_lines("t5.src", [pair[0] for pair in pairs])
    write_lines("t5.tgt", [pair[1] for pair in pairs])
    FERRY(
        f"preprocess -vocab_from {case.name} -train_src t5.src -train_tgt t5.tgt -save_data t5 -overwrite {LANGUAGES}"
    )
    FERRY(f"train -data t5 -train_from {case.name} -save_model tuned -train_steps {steps} -threads 1 {options}")
    FERRY(f"export tuned_step_{steps}.pt -output tuned -overwrite")
    return f"tuned_step_{steps}.pt"


def is_smooth(case: Case, pair: tuple[str, str]) -> bool:
    """Where the input of a ReLU is almost 0, rounding decides whether its derivative is 0 or 1."""
    inputs: list[float] = []
    units = [module for module in case.model.modules() if isinstance(module, torch.nn.ReLU)]
    hooks = [unit.register_forward_pre_hook(lambda _, x: inputs.append(x[0].abs().min().item())) for unit in units]
    case.model(input_ids=torch.tensor([case.ids(case.prompt + pair[0])]), labels=torch.tensor([case.ids(pair[1])]))
    for hook in hooks:
        hook.remove()
    return all(value > 1e-4 for value in inputs)


def compare_gradients(case: Case, candidates: Pairs) -> str:
    """Through one step of SGD, on a batch of the first pairs that are distinct and smooth."""
    pairs = list(islice((pair for pair in dict.fromkeys(candidates) if is_smooth(case, pair)), 8))
    train(case, pairs, PLAIN_SGD, 1)
    labels = case.pad([case.ids(target) for _, target in pairs])
    batch = case.pad([case.ids(case.prompt + source) for source, _ in pairs])
    case.model.requires_grad_(True)
    case.model(**batch, labels=labels["input_ids"].masked_fill(labels["attention_mask"] == 0, -100)).loss.backward()
    stepped = safetensors.torch.load_file("tuned/model.safetensors")
    worst = 0.0
    for name, weights in case.model.named_parameters():
        ours = (weights.detach() - stepped.pop(name)) / RATE
        error = float((ours - weights.grad).norm() / weights.grad.norm())
        if not error <= 1e-3:
            raise Mismatch(f"{case.name}: the gradient of {name} differs by {error:.1e} of its norm")
        worst = max(worst, error)
    if stepped:
        raise Mismatch(f"{case.name}: ferry trains {', '.join(stepped)} too")
    return f"each tensor's gradient for {len(pairs)} pairs within {worst:.1e} of its norm"


def check_layouts() -> Iterator[str]:
    for name, layout in LAYOUTS.items():
        t5_models.make(Path(name), layout, STEPS)
        case, pairs = load_case(name, name, layout.prompts["de"]), draw_pairs(40, 2, "de")
        yield f"{name}: {compare(case, pairs)}"
        yield f"  {compare_gradients(case, pairs)}"
        tuned = train(case, [(a, b.replace(".", "...")) for a, b in pairs], "-learning_rate 0.003", 10)
        yield f"  fine-tuned and exported: {compare(load_case(tuned, 'tuned', case.prompt), pairs)}"


def check_real(name: str, pairs: Pairs) -> Iterator[str]:
    case = load_case(f"hf:{name}", name, WORDS["de"])
    yield f"{name}: {compare(case, pairs)}"
    known = [pair for pair in pairs if case.tokenizer.unk_token_id not in case.ids(" ".join(pair))]
    yield f"  {compare_gradients(case, [pair for pair in known if len(pair[0]) < 120])}"
    FERRY(f"export {case.name} -output exported -overwrite")
    yield f"  exported: {compare(load_case(case.name, 'exported', case.prompt), pairs[:10])}"


def read_news(language: str) -> list[str]:
    with gzip.open(NEWS / f"newstest2013.{language}.gz", "rt", encoding="utf-8", newline="\n") as file:
        return [next(file).strip() for _ in range(NEWS_LINES)]


def check_t5() -> Iterator[str]:
    yield from check_layouts()
    if not NEWS.is_dir():
        yield "skipped the real models: there is no ../shared"
        return
    for name in REAL_MODELS:
        yield from check_real(name, list(zip(read_news("en"), read_news("de"), strict=True)))
