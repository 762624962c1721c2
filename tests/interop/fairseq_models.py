"""Small M2M-100, NLLB and mBART-50 models that `transformers` makes and briefly trains, in the published layouts.

Run as a script, this writes those that the ordinary tests use, and their answers, to the folder that it is given.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import sentencepiece
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M_CODES
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

from tests.interop import marian_models, t5_models
from tests.interop.comparison import Case, search_greedily
from tests.interop.marian_models import TAGS, Pairs
from tests.interop.programs import Mismatch

PIECES = "sentencepiece.bpe.model"
FIXTURES = ("m2m100", "nllb-legacy", "mbart")
IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
M2M = {"model_type": "m2m_100", "architectures": ["M2M100ForConditionalGeneration"], **IDS}
MBART = {"model_type": "mbart", "architectures": ["MBartForConditionalGeneration"], "scale_embedding": True, **IDS}
MBART |= {"tokenizer_class": "MBart50Tokenizer", "max_position_embeddings": 160}


@dataclass
class Layout:
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    tokens: list[str]  # of all its languages, in their order
    codes: tuple[str, ...]  # of English, and of the languages of TAGS
    spare_rows: int  # after the languages, for <mask> and beyond it
    algorithm: str = "bpe"
    one_target: bool = False


NLLB_LANGUAGES = (NLLB_CODES, ("eng_Latn", "deu_Latn", "swe_Latn"), 3)
MBART_LANGUAGES = (MBART_CODES, ("en_XX", "de_DE", "sv_SE"), 1, "unigram")
LAYOUTS = {
    "m2m100": Layout(
        M2M,
        {"tokenizer_class": "M2M100Tokenizer"},
        [f"__{code}__" for code in M2M_CODES["m2m100"]],
        ("en", "de", "sv"),
        8,
    ),
    "nllb": Layout(M2M, {"tokenizer_class": "NllbTokenizer"}, *NLLB_LANGUAGES),
    "nllb-legacy": Layout(M2M, {"tokenizer_class": "NllbTokenizer", "legacy_behaviour": True}, *NLLB_LANGUAGES),
    "mbart": Layout({**MBART, "activation_function": "relu"}, {}, *MBART_LANGUAGES),
    "mbart-many-to-one": Layout({**MBART, "activation_function": "gelu"}, {}, *MBART_LANGUAGES, one_target=True),
}


def shape(width: int, inner: int, heads: int, layers: int) -> dict[str, int]:
    each = {"ffn_dim": inner, "attention_heads": heads, "layers": layers}
    sides = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in each.items()}
    return {"d_model": width, "num_hidden_layers": layers, **sides}


def write_settings(folder: Path, layout: Layout, first_language: int) -> None:
    """As on the hub, NLLB gets a tokenizer.json too. Without one, `transformers` 5 would not find its languages."""
    if layout.tokenizer.get("tokenizer_class") == "NllbTokenizer":
        added = enumerate([*layout.tokens, "<mask>"], first_language)
        decoder = {index: {"content": token, "special": True} for index, token in added}
        (folder / "tokenizer_config.json").write_text(json.dumps({**layout.tokenizer, "added_tokens_decoder": decoder}))
        (folder / "tokenizer.json").unlink(missing_ok=True)
        AutoTokenizer.from_pretrained(folder).backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "tokenizer_config.json").write_text(json.dumps(layout.tokenizer))


def write_tokenizer(folder: Path, layout: Layout, pairs: Pairs, normalization: str) -> int:
    """Returns the first id after the pieces."""
    with (folder / PIECES).open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(line.split("<< ")[-1] for pair in pairs for line in pair),
            model_writer=file,
            model_type=layout.algorithm,
            vocab_size=130,
            hard_vocab_limit=False,
            normalization_rule_name=normalization,
            character_coverage=1,
            num_threads=1,
            minloglevel=2,
        )
    model = sentencepiece.SentencePieceProcessor(model_file=str(folder / PIECES))
    if layout.tokenizer.get("tokenizer_class") == "M2M100Tokenizer":
        tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(map(model.id_to_piece, range(3, len(model))))]
        (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    write_settings(folder, layout, len(model) + 1)
    (folder / "special_tokens_map.json").write_text(json.dumps({"additional_special_tokens": layout.tokens}))
    return len(model) + 1


def language_id(tokenizer: Any, code: str) -> int:
    found = tokenizer.get_lang_id(code) if hasattr(tokenizer, "get_lang_id") else tokenizer.convert_tokens_to_ids(code)
    if found == tokenizer.unk_token_id:
        raise Mismatch(f"transformers does not find {code} in {tokenizer.name_or_path}")
    return int(found)


def train(model: Any, tokenizer: Any, layout: Layout, pairs: Pairs, steps: int) -> None:
    targets = {
        tag: Case("", model, tokenizer, forced=language_id(tokenizer, code))
        for tag, code in zip(TAGS, layout.codes[1:], strict=True)
    }
    case = targets[TAGS[0]]
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for step in range(steps):
        part = [(*source.split(" ", 1), target) for source, target in pairs[step::steps]]
        labels = case.pad([targets[tag].labels(target) for tag, _, target in part])
        batch = case.pad([case.ids(source) for _, source, _ in part])
        optimizer.zero_grad()
        model(**batch, labels=labels["input_ids"].masked_fill(labels["attention_mask"] == 0, -100)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()


def make(folder: Path, layout: Layout, steps: int, changes: dict[str, Any], normalization: str = "nmt_nfkc") -> None:
    folder.mkdir(parents=True)
    torch.manual_seed(1)
    torch.set_num_threads(1)
    pairs = marian_models.draw_pairs(16 * steps, 1, tagged=True)
    first_language = write_tokenizer(folder, layout, pairs, normalization)
    config = {**layout.config, **changes, "vocab_size": first_language + len(layout.tokens) + layout.spare_rows}
    config |= {"encoder_layerdrop": 0, "decoder_layerdrop": 0, "dropout": 0.02, "init_std": 0.1}
    if layout.one_target:
        config["forced_bos_token_id"] = first_language + layout.tokens.index(layout.codes[1])
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.from_pretrained(folder))
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_(0, 0.5)
    train(model, AutoTokenizer.from_pretrained(folder, src_lang=layout.codes[0]), layout, pairs, steps)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")


def load_case(name: str, folder: Path | str, layout: Layout) -> Case:
    model, tokenizer = t5_models.load(folder)
    tokenizer.src_lang = layout.codes[0]
    return Case(name, model.requires_grad_(False), tokenizer, forced=language_id(tokenizer, layout.codes[1]))


def score(case: Case, pair: tuple[str, str]) -> float:
    """The log-probability of the target after its language token."""
    labels = torch.tensor([case.labels(pair[1])])
    logits = case.model(input_ids=torch.tensor([case.ids(pair[0])]), labels=labels).logits
    return -float(torch.nn.functional.cross_entropy(logits[0, 1:], labels[0, 1:], reduction="sum"))


def write_fixture(folder: Path) -> None:
    pairs = t5_models.draw_pairs(12, 2, "de")
    for name in FIXTURES:
        make(folder / name, LAYOUTS[name], 600, shape(16, 32, 2, 1), "identity")
        case = load_case(name, folder / name, LAYOUTS[name])
        (folder / name / "pytorch_model.bin").unlink()
        safetensors.torch.save_model(case.model, str(folder / name / "model.safetensors"))
        greedy = search_greedily(case, [case.ids(source) for source, _ in pairs])
        rows = [(*pair, case.text(ids), f"{score(case, pair):.4f}") for pair, ids in zip(pairs, greedy, strict=True)]
        (folder / f"{name}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
        (folder / name / "tokenizer.json").unlink(missing_ok=True)  # the tests use the two kinds of file apart
        if name != "m2m100":  # which has no tokenizer.json
            case.tokenizer.backend_tokenizer.save(str(folder / f"{name}.tokenizer.json"), pretty=False)


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
