"""Small Marian models that `transformers` makes and briefly trains, on two made-up languages.

Run as a script, this writes the one that the ordinary tests use, and its answers, to the folder that it is given.
"""

import json
import random
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")

# A line is a colour, an animal, a verb and perhaps a place. Each language has its own words for them.
SLOTS = (
    ("Red Green Small Old", "Roter Grüner Kleiner Alter", "Röd Grön Liten Gammal"),
    ("dog bird bear fox", "Hund Vogel Bär Fuchs", "hund fågel björn räv"),
    ("runs sleeps eats sings", "läuft schläft frisst singt", "springer sover äter sjunger"),
    ("outside today there", "draußen heute dort", "ute idag där"),
)
TAGS = (">>deu<<", ">>swe<<")
SHAPE = {"attention_heads": 4, "ffn_dim": 48}
LONGEST = 40

Pairs = list[tuple[str, str]]


def draw_pairs(count: int, seed: int, tagged: bool) -> Pairs:
    draw = random.Random(seed)
    pairs = []
    for _ in range(count):
        language = draw.randrange(len(TAGS)) if tagged else 0
        slots = SLOTS[: draw.choice((3, 4))]
        words = [draw.choice(list(zip(s[0].split(), s[1 + language].split(), strict=True))) for s in slots]
        source, target = (" ".join(side) + "." for side in zip(*words, strict=True))
        pairs.append((f"{TAGS[language]} {source}" if tagged else source, target))
    return pairs


def learn_pieces(path: Path, lines: list[str], normalization: str) -> list[str]:
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(line.split("<< ")[-1] for line in lines),
            model_writer=file,
            vocab_size=50,
            hard_vocab_limit=False,
            normalization_rule_name=normalization,
            character_coverage=1,
            num_threads=1,
            minloglevel=2,
        )
    model = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return [model.id_to_piece(index) for index in range(3, len(model))]


def write_vocab(path: Path, pieces: set[str], count: int, scattered: bool = False) -> None:
    """As in the published models, the ids are not SentencePiece's, and <pad> is the last.

    The tc-big models have <s> too, and their special tokens lie among the others.
    """
    tokens = ["</s>", "<unk>", *sorted(pieces), *(f"spare{i}" for i in range(count - len(pieces)))]
    if scattered:
        tokens = random.Random(1).sample([*tokens, "<s>"], len(tokens) + 1)
    path.write_text(json.dumps({token: index for index, token in enumerate([*tokens, "<pad>"])}))


def make_tokenizer(folder: Path, pairs: Pairs, separate: bool, normalization: str, scattered: bool) -> Any:
    source = learn_pieces(folder / "source.spm", [pair[0] for pair in pairs], normalization)
    target = learn_pieces(folder / "target.spm", [pair[1] for pair in pairs], normalization)
    source += [tag for tag in TAGS if pairs[0][0].startswith(">>")]
    # Separate vocabularies have one size, since there is one id for <pad>.
    count = len({*source, *target})
    write_vocab(folder / "vocab.json", {*source} if separate else {*source, *target}, count, scattered)
    if separate:
        write_vocab(folder / "target_vocab.json", {*target}, count)
    files = [str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")]
    target_file = str(folder / "target_vocab.json") if separate else None
    return MarianTokenizer(*files, target_vocab_file=target_file, separate_vocabs=separate)


def encode(tokenizer: Any, pair: tuple[str, str]) -> dict[str, torch.Tensor]:
    return dict(tokenizer([pair[0]], text_target=[pair[1]], return_tensors="pt"))


def train(model: Any, tokenizer: Any, pairs: Pairs, steps: int, zero_start: bool) -> None:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    size = len(pairs) // steps
    for step in range(steps):
        sources, targets = map(list, zip(*pairs[step * size : (step + 1) * size], strict=True))
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        optimizer.zero_grad()
        model(**batch).loss.backward()
        if zero_start:  # as in Marian; in transformers the output layer's gradient moves that row
            model.get_decoder().embed_tokens.weight.grad[tokenizer.pad_token_id] = 0
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()


def make(
    folder: Path, steps: int, tagged: bool = False, normalization: str = "nmt_nfkc", pad_bias: float = 0, **changes: Any
) -> None:
    """`changes` are to a configuration that is opus-mt-en-de's but for its size, or set the two flags below."""
    folder.mkdir(parents=True)
    torch.manual_seed(1)
    torch.set_num_threads(1)
    pairs = draw_pairs(24 * steps, 1, tagged)
    separate = not changes.get("share_encoder_decoder_embeddings", True)
    scattered, zero_start = changes.pop("scattered", False), changes.pop("zero_start", False)
    tokenizer = make_tokenizer(folder, pairs, separate, normalization, scattered)
    pad = tokenizer.pad_token_id
    settings = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 2, "max_position_embeddings": 512}
    settings |= {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in SHAPE.items()}
    settings |= {"vocab_size": pad + 1, "decoder_vocab_size": pad + 1, "pad_token_id": pad}
    settings |= {"eos_token_id": tokenizer.eos_token_id, "forced_eos_token_id": tokenizer.eos_token_id}
    config = {**settings, "activation_function": "swish", "scale_embedding": True, "init_std": 0.1, **changes}
    model = MarianMTModel(MarianConfig(decoder_start_token_id=pad, **config))
    model.final_logits_bias.normal_(0, 0.5)
    train(model, tokenizer, pairs, steps, zero_start)
    model.final_logits_bias[0, pad] += pad_bias
    model.generation_config.bad_words_ids = [[pad]]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def load(folder: Path | str) -> tuple[Any, Any]:
    model, report = MarianMTModel.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if any(report.values()):
        raise ValueError(f"transformers does not load all of {folder}: {report}")
    return model.eval(), MarianTokenizer.from_pretrained(folder)


def repack(folder: Path, half: bool, zipped: bool) -> None:
    """Replaces the safetensors with a pytorch_model.bin that has every alias, as early uploads do."""
    model, _ = load(folder)
    weights = (model.half() if half else model).state_dict()
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    (folder / "model.safetensors").unlink()


def copy_as_converted(folder: Path, copy: Path) -> None:
    """As the converter from Marian left the tc-big models: one configuration, and an output layer never filled in."""
    shutil.copytree(folder, copy)
    weights = torch.load(copy / "pytorch_model.bin")
    weights["lm_head.weight"] = torch.randn_like(weights["lm_head.weight"])
    torch.save(weights, copy / "pytorch_model.bin")
    config = json.loads((copy / "config.json").read_text())
    config |= {"bad_words_ids": [[config["pad_token_id"]]], "bos_token_id": 0, "static_position_embeddings": True}
    del config["tie_word_embeddings"]
    (copy / "config.json").write_text(json.dumps(config))
    (copy / "generation_config.json").unlink()


def translate(model: Any, tokenizer: Any, lines: list[str], beams: int = 1, longest: int = LONGEST) -> list[str]:
    batch = tokenizer(lines, padding=True, return_tensors="pt")
    ids = model.generate(**batch, num_beams=beams, max_length=longest + 1, min_length=2, forced_eos_token_id=None)
    return [" ".join(line.split()) for line in tokenizer.batch_decode(ids, skip_special_tokens=True)]


def write_fixture(folder: Path) -> None:
    # Without a character map, a SentencePiece model takes a kilobyte rather than 240.
    make(folder / "stand-in", 700, True, "identity", d_model=16, encoder_layers=1, max_position_embeddings=64)
    model, tokenizer = load(folder / "stand-in")
    torch.save(model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    pairs = draw_pairs(40, 2, tagged=True)
    with torch.no_grad():
        batches = [encode(tokenizer, pair) for pair in pairs]
        scores = [-model(**batch).loss.item() * batch["labels"].numel() for batch in batches]
    greedy = translate(model, tokenizer, [pair[0] for pair in pairs])
    rows = zip(pairs, greedy, scores, strict=True)
    (folder / "answers.tsv").write_text("".join(f"{a}\t{b}\t{line}\t{score:.4f}\n" for (a, b), line, score in rows))


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
