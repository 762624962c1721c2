"""ferry import and export against `transformers`."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from ctranslate2.converters import TransformersConverter

from tests.interop import marian_models
from tests.interop.corpus import write_lines
from tests.interop.marian_models import LONGEST, Pairs, draw_pairs
from tests.interop.programs import FERRY, NEW, Mismatch, read_logits
from tests.peers import PYTHON

STEPS = 150
VARIANTS: dict[str, dict[str, Any]] = {
    "opus": {"zero_start": True},
    "tagged": {"tagged": True},
    "eager-pad": {"pad_bias": 30},  # <pad> is always the likeliest token, so a search must ban it
    "relu-half-zip": {"activation_function": "relu", "decoder_layers": 1, "scattered": True},
    "gelu-unscaled-legacy": {"activation_function": "gelu", "scale_embedding": False},
    "two-vocabularies": {"share_encoder_decoder_embeddings": False},
    "untied": {"tie_word_embeddings": False},
}
# Unknown characters, compatibility forms, a decomposed letter, odd spaces and a long line.
AWKWARD = ["Red ☃☃ dog 日本", "Ｏld ﬁne ½ fox…", "Gre\u0301en  bear\u00a0eats ", "Small bird sings. " * 15]


def compare(checkpoint: str, folder: str, pairs: Pairs) -> str:
    model, tokenizer = marian_models.load(folder)
    model.requires_grad_(False)
    gap = 0.0
    for pair, (source, target, logits) in zip(pairs, read_logits(checkpoint, pairs), strict=True):
        batch = marian_models.encode(tokenizer, pair)
        if [source, target] != [batch[key][0].tolist() for key in ("input_ids", "labels")]:
            raise Mismatch(f"{checkpoint}: {pair} is {source} and {target}, but in transformers {batch}")
        difference = (model(**batch).logits.flatten() - logits).abs().max().item()
        if not difference <= 1e-3:
            raise Mismatch(f"{checkpoint}: the logits of {pair} differ by {difference}")
        gap = max(gap, difference)
    write_lines("marian.src", [pair[0] for pair in pairs])
    options = f"-beam_size 1 -max_length {LONGEST} -split never -on_unreadable translate -protect none"
    FERRY(f"translate -model {checkpoint} -src marian.src -output marian.out {options}")
    theirs = marian_models.translate(model, tokenizer, [pair[0] for pair in pairs])
    for ours, line in zip(Path("marian.out").read_text().splitlines(), theirs, strict=True):
        if ours != line:
            raise Mismatch(f"{checkpoint}: ferry has {ours!r}, and transformers {line!r}")
    return f"equal ids and greedy output on {len(pairs)} lines ({len(set(theirs))} distinct); logits within {gap:.1e}"


def fine_tune(name: str, tagged: bool) -> tuple[str, str]:
    """On a new domain, whose sentences end in dots. Returns the best checkpoint, and what ferry said of it."""
    for part, count in (("train", 600), ("valid", 60)):
        pairs = draw_pairs(count, count, tagged)
        write_lines(f"new.{part}.src", [source for source, _ in pairs])
        write_lines(f"new.{part}.tgt", [target.replace(".", "...") for _, target in pairs])
    files = " ".join(f"-{part}_{side} new.{part}.{side}" for part in ("train", "valid") for side in ("src", "tgt"))
    FERRY(f"preprocess -vocab_from {name}.pt {files} -save_data {name}-data")
    log = FERRY(f"train -data {name}-data -train_from {name}.pt -save_model {name}-tuned -train_steps 30 -threads 1")
    best, gain = re.search(r"The best model is (\S+)", log), re.search(r"perplexity from \S+ to [^,]+", log)
    if not best or not gain:
        raise Mismatch(f"fine-tuning {name} did not lower its validation loss:\n{log}")
    return best[1], gain[0]


def check_refusals(checkpoint: str) -> str:
    converter = [
        str(PYTHON),
        "-m",
        "ctranslate2.converters.opennmt_py",
        "--model_path",
        checkpoint,
        "--output_dir",
        "x",
    ]
    converted = subprocess.run(converter, env=NEW.release.environment(), capture_output=True, text=True, check=False)
    if not converted.returncode or "--encoder_type" not in converted.stderr:
        raise Mismatch(f"CTranslate2 should refuse the type of {checkpoint}:\n{converted.stderr}")
    if not NEW.run(["translate", "-model", checkpoint, "-src", "marian.src"]):
        raise Mismatch(f"OpenNMT-py runs {checkpoint}, which it cannot do correctly")
    return "OpenNMT-py 3.5 and CTranslate2's converter refuse an imported checkpoint"


def check_ctranslate2(checkpoint: str, folder: str) -> str:
    """Its converter drops the embedding of <pad>, so scores agree only if fine-tuning has left that at zero."""
    TransformersConverter(folder).convert(f"{folder}-converted")
    tokenizer, pairs = marian_models.load(folder)[1], draw_pairs(40, 2, tagged=False)
    rows = list(read_logits(checkpoint, pairs))
    sources, targets = ([tokenizer.convert_ids_to_tokens(row[side]) for row in rows] for side in (0, 1))
    theirs = ctranslate2.Translator(f"{folder}-converted").score_batch(sources, [target[:-1] for target in targets])
    gap = 0.0
    for (_, target, logits), result in zip(rows, theirs, strict=True):
        ours = logits.view(len(target), -1)[:, :-1].log_softmax(1)[range(len(target)), target]
        gap = max(gap, (ours - torch.tensor(result.log_probs)).abs().max().item())
    if not gap <= 1e-3:
        raise Mismatch(f"{folder}: CTranslate2's log-probabilities differ by {gap}")
    return f"  converted for CTranslate2: log-probabilities within {gap:.1e}"


def check_marian() -> Iterator[str]:
    for name, changes in VARIANTS.items():
        marian_models.make(Path(name), STEPS, **changes)
        if name.endswith(("zip", "legacy")):
            marian_models.repack(Path(name), half="half" in name, zipped=name.endswith("zip"))
        tagged = "tagged" in changes
        pairs = draw_pairs(40, 2, tagged) + [((">>swe<<" if tagged else "") + line, line) for line in AWKWARD]
        FERRY(f"import {name}")
        yield f"{name}: {compare(f'{name}.pt', name, pairs)}"
        if "half" in name:
            marian_models.copy_as_converted(Path(name), Path("tc-big"))
            FERRY("import tc-big")
            yield f"  with an untrained lm_head.weight: {compare('tc-big.pt', name, pairs)}"
        best, gain = fine_tune(name, tagged)
        FERRY(f"export {best} -output {name}-exported")
        yield f"  fine-tuned ({gain}) and exported: {compare(best, f'{name}-exported', pairs)}"
        if name == "opus":
            yield check_ctranslate2(best, "opus-exported")
    yield check_refusals("opus.pt")
