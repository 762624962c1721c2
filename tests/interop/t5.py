"""The T5 family against `transformers`: small models in each published layout, and two real ones on news text."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from tests.interop import t5_models
from tests.interop.comparison import Case, compare, compare_gradients, train
from tests.interop.marian_models import Pairs
from tests.interop.programs import FERRY
from tests.interop.t5_models import LAYOUTS, WORDS, draw_pairs
from tests.peers import ROOT

STEPS = 200
REAL_MODELS = ("google-t5/t5-small", "google/flan-t5-small")
NEWS = ROOT.parent / "shared/data/newstest"
NEWS_LINES = 200


def load_case(name: str, folder: str, prompt: str) -> Case:
    model, tokenizer = t5_models.load(folder)
    return Case(name, model.requires_grad_(False), tokenizer, prompt)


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
    case.model.save_pretrained("saved")
    case.tokenizer.save_pretrained("saved")
    yield f"  saved by transformers: {compare(load_case('saved', 'saved', case.prompt), pairs[:10])}"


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
