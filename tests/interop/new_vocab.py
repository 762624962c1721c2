"""Small models of each family gain a script and a language and are trimmed, and `transformers` runs their exports."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from tests.interop import fairseq_models, t5_models
from tests.interop.comparison import TOLERANCE
from tests.interop.corpus import write_lines
from tests.interop.programs import FERRY, Mismatch, read_logits
from tests.peers import ROOT

CYRILLIC = str.maketrans("abdefghiklmnoprstuv", "абдефгхиклмнопрстув")
STEPS = 5


@dataclass(frozen=True)
class Change:
    languages: tuple[str, str]
    related: str = ""
    prompt: str = ""  # as text, where the tokenizer of `transformers` reads it so
    tokens: tuple[str, ...] = ()  # otherwise each side's language token


CHANGES = {
    "t5-1.0": Change(("en", "ru"), prompt="translate English to Russian: "),
    "madlad": Change(("en", "kbd"), "de", "<2kbd> "),
    "marian": Change(("en", "kbd"), "de", ">>kbd<< "),
    "m2m100": Change(("kbd", "ady"), "en de", tokens=("__kbd__", "__ady__")),
    "nllb": Change(("kbd_Cyrl", "ady_Cyrl"), "en de", tokens=("kbd_Cyrl", "ady_Cyrl")),
    "mbart": Change(("kbd_RU", "ady_RU"), "en de", tokens=("kbd_RU", "ady_RU")),
}


def make_model(name: str) -> Path:
    if name == "marian":
        return ROOT / "tests/models/formats/marian/stand-in"
    folder = Path(f"whole-{name}")
    if name in t5_models.LAYOUTS:
        t5_models.make(folder, t5_models.LAYOUTS[name], STEPS)
    else:
        fairseq_models.make(folder, fairseq_models.LAYOUTS[name], STEPS, fairseq_models.shape(16, 32, 2, 1))
    return folder


def compare(name: str, checkpoint: str, change: Change, pairs: list[tuple[str, str]]) -> str:
    model, tokenizer = t5_models.load(f"changed-{name}")
    languages = [[tokenizer.convert_tokens_to_ids(token)] for token in change.tokens] or [[], []]
    prompted = [(change.prompt + source, target) for source, target in pairs]
    found = read_logits(checkpoint, prompted, change.languages if change.tokens else ())
    gap = 0.0
    for pair, (source, target, logits) in zip(prompted, found, strict=True):
        as_target = "text_target" if name == "marian" else "text"  # only Marian has a tokenizer for each side
        texts = [
            tokenizer(**{key: text}, add_special_tokens=False)
            for key, text in zip(("text", as_target), pair, strict=True)
        ]
        theirs = [
            [*first, *text["input_ids"], tokenizer.eos_token_id] for first, text in zip(languages, texts, strict=True)
        ]
        if [source, target] != theirs or tokenizer.unk_token_id in source + target:
            raise Mismatch(f"{name}: {pair} is {[source, target]}, and in transformers {theirs}")
        with torch.no_grad():
            expected = model(input_ids=torch.tensor([source]), labels=torch.tensor([target])).logits
        gap = max(gap, (expected.flatten() - logits).abs().max().item())
        if not gap <= TOLERANCE:
            raise Mismatch(f"{name}: the logits of {pair} differ by {gap}")
    return f"{name}: equal ids on {2 * len(pairs)} lines, none unknown; logits within {gap:.1e}"


def check_new_vocab() -> Iterator[str]:
    # The German is in the new script, and only some of the English is trained on, so the rest has smaller pieces.
    pairs = [(source, target.lower().translate(CYRILLIC)) for source, target in t5_models.draw_pairs(300, 2, "de")]
    write_lines("new.src", [pairs[index % 3][0] for index in range(len(pairs))])
    write_lines("new.tgt", [target for _, target in pairs])
    for name, change in CHANGES.items():
        model, related = make_model(name), f"-related_lang {change.related}" if change.related else ""
        FERRY(
            f"preprocess -vocab_from {model} -train_src new.src -train_tgt new.tgt -save_data new-{name} -trim_vocab "
            f"-update_vocab -src_lang {change.languages[0]} -tgt_lang {change.languages[1]} {related}"
        )
        FERRY(f"train -data new-{name} -train_from {model} -save_model new-{name} -train_steps {STEPS} -threads 1")
        checkpoint = f"new-{name}_step_{STEPS}.pt"
        FERRY(f"export {checkpoint} -output changed-{name}")
        yield compare(name, checkpoint, change, pairs[:20])
