"""Small T5 models that `transformers` makes and briefly trains, in the layouts of the published ones.

Run as a script, this writes the one that the ordinary tests use, and its answers, to the folder that it is given.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import sentencepiece
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from tests.interop import marian_models
from tests.interop.marian_models import TAGS, Pairs

LANGUAGES = ("de", "sv")  # in the order of TAGS
WORDS = {"de": "translate English to German: ", "sv": "translate English to Swedish: "}
TOKENS = {language: f"<2{language}> " for language in LANGUAGES}
T5_IDS = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
GATED = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
TASKS = {f"translation_en_to_{code}": {"prefix": prompt, "num_beams": 4} for code, prompt in WORDS.items()}
# The heads are together narrower than the model, and the longest sentences reach the last bucket.
SHAPE = {"d_model": 32, "d_kv": 8, "num_heads": 3, "d_ff": 48, "num_layers": 2}
BUCKETS = {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}


@dataclass
class Layout:
    config: dict[str, Any]
    prompts: dict[str, str]  # by target language
    pieces: dict[str, Any] = field(default_factory=T5_IDS.copy)  # options for SentencePiece's trainer
    tokenizer: dict[str, Any] = field(default_factory=lambda: {"extra_ids": 4})
    spare_rows: int = 7  # for the sentinels, and beyond them
    embeddings: str = "shared.weight"
    weights: str = "model.safetensors"
    shards: int = 1


LAYOUTS = {
    "t5-1.0": Layout({"task_specific_params": TASKS}, WORDS, weights="pytorch_model.bin"),
    "flan": Layout({**GATED, "task_specific_params": TASKS, "num_decoder_layers": 1}, WORDS),
    "mt5": Layout(
        {**GATED, "model_type": "mt5", "architectures": ["MT5ForConditionalGeneration"]},
        {"de": ""},
        tokenizer={"extra_ids": 0},
        weights="pytorch_model.bin",
        shards=2,
    ),
    "madlad": Layout(
        {**GATED, "pad_token_id": 1, "eos_token_id": 2},
        TOKENS,
        pieces={"user_defined_symbols": [*map(str.strip, TOKENS.values()), "<2translate>"]},
        tokenizer={"extra_ids": 0, "pad_token": "<s>"},
        spare_rows=0,
        embeddings="decoder.embed_tokens.weight",
        shards=3,
    ),
}


def draw_pairs(count: int, seed: int, language: str) -> Pairs:
    tag = TAGS[LANGUAGES.index(language)] + " "
    pairs = marian_models.draw_pairs(4 * count, seed, tagged=True)
    return [(source.removeprefix(tag), target) for source, target in pairs if source.startswith(tag)][:count]


def write_tokenizer(folder: Path, layout: Layout, pairs: Pairs) -> int:
    """Returns the number of pieces."""
    with (folder / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(line for pair in pairs for line in pair),
            model_writer=file,
            vocab_size=110,
            hard_vocab_limit=False,
            normalization_rule_name="identity",  # a character map would take 240 kB
            character_coverage=1,
            num_threads=1,
            minloglevel=2,
            **layout.pieces,
        )
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "T5Tokenizer", **layout.tokenizer}))
    return len(sentencepiece.SentencePieceProcessor(model_file=str(folder / "spiece.model")))


def write_weights(folder: Path, layout: Layout, model: Any) -> None:
    """A pickle has a tied tensor under all its names, and a safetensors file under one."""
    weights = model.state_dict()
    pickled = layout.weights.endswith(".bin")
    if not pickled:
        table = weights.pop("shared.weight")
        weights = {name: value for name, value in weights.items() if value.data_ptr() != table.data_ptr()}
        weights[layout.embeddings] = table
    stem, ending = layout.weights.split(".")
    files = [f"{stem}-{i + 1:05}-of-{layout.shards:05}.{ending}" for i in range(layout.shards)]
    places = {name: files[i % layout.shards] if layout.shards > 1 else layout.weights for i, name in enumerate(weights)}
    for file in set(places.values()):
        part = {name: value for name, value in weights.items() if places[name] == file}
        if pickled:
            torch.save(part, folder / file)
        else:
            safetensors.torch.save_file(part, folder / file, {"format": "pt"})
    if layout.shards > 1:
        (folder / f"{layout.weights}.index.json").write_text(json.dumps({"metadata": {}, "weight_map": places}))


def make(folder: Path, layout: Layout, steps: int, **changes: Any) -> None:
    folder.mkdir(parents=True)
    torch.manual_seed(1)
    torch.set_num_threads(1)
    each = [[(prompt + a, b) for a, b in draw_pairs(12 * steps, 1, code)] for code, prompt in layout.prompts.items()]
    pairs = [pair for group in zip(*each, strict=True) for pair in group]
    config = {"model_type": "t5", "architectures": ["T5ForConditionalGeneration"], **SHAPE, **BUCKETS}
    config |= {"vocab_size": write_tokenizer(folder, layout, pairs) + layout.spare_rows, "dropout_rate": 0.05}
    config |= {"decoder_start_token_id": 0, "pad_token_id": 0, "eos_token_id": 1, **layout.config, **changes}
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.from_pretrained(folder))
    if config.get("tie_word_embeddings") is False:
        model.lm_head.weight = torch.nn.Parameter(0.1 * torch.randn_like(model.shared.weight))
    marian_models.train(model, AutoTokenizer.from_pretrained(folder), pairs, steps, zero_start=False)
    write_weights(folder, layout, model)


def load(name: Path | str) -> tuple[Any, Any]:
    model, report = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
    if any(report.values()):
        raise ValueError(f"transformers does not load all of {name}: {report}")
    return model.eval(), AutoTokenizer.from_pretrained(name)


def write_fixture(folder: Path) -> None:
    make(folder / "stand-in", LAYOUTS["flan"], 700, d_model=16, d_kv=4, d_ff=32, num_layers=1, num_decoder_layers=2)
    model, tokenizer = load(folder / "stand-in")
    model.generation_config.use_cache = False  # its cache fails for a decoder that is deeper than the encoder
    pairs = draw_pairs(40, 2, "de")
    with torch.no_grad():
        batches = [marian_models.encode(tokenizer, (WORDS["de"] + source, target)) for source, target in pairs]
        scores = [-model(**batch).loss.item() * batch["labels"].numel() for batch in batches]
    greedy = marian_models.translate(model, tokenizer, [WORDS["de"] + pair[0] for pair in pairs])
    rows = zip(pairs, greedy, scores, strict=True)
    (folder / "answers.tsv").write_text("".join(f"{a}\t{b}\t{line}\t{score:.4f}\n" for (a, b), line, score in rows))


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
