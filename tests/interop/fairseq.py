"""M2M-100, NLLB and mBART-50 against `transformers`, on small models; and the memory that a full-sized one takes."""

import json
import random
import shlex
import string
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from sentencepiece import sentencepiece_model_pb2
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from tests.interop import fairseq_models
from tests.interop.comparison import LANGUAGES, compare, compare_gradients, train
from tests.interop.corpus import read_lines, write_lines
from tests.interop.fairseq_models import LAYOUTS, PIECES, load_case, shape
from tests.interop.programs import LOG, Mismatch
from tests.interop.t5_models import draw_pairs
from tests.peers import ROOT

STEPS = 100
NLLB_CONFIG = ROOT.parent / "shared/data/model-configs/nllb-200-1.3B.config.json"
NLLB_PIECES, NLLB_ROWS = 256000, 256206


def nllb_config() -> Any:
    return json.loads(NLLB_CONFIG.read_text()) if NLLB_CONFIG.exists() else LAYOUTS["nllb"].config


def check_fairseq() -> Iterator[str]:
    pairs = draw_pairs(40, 2, "de")
    # These need the tokenizer's character map.
    wide = [
        (source.replace(".", "\N{FULLWIDTH FULL STOP}").replace("d", "\N{FULLWIDTH LATIN SMALL LETTER D}"), target)
        for source, target in pairs[:10]
    ]
    for name, layout in LAYOUTS.items():
        made = replace(layout, config=nllb_config()) if name.startswith("nllb") else layout
        fairseq_models.make(Path(name), made, STEPS, shape(32, 48, 4, 2))
        case = load_case(name, name, layout)
        yield f"{name}: {compare(case, pairs + wide)}"
        yield f"  {compare_gradients(case, pairs)}"
        tuned = train(case, [(a, b.replace(".", "...")) for a, b in pairs], "-learning_rate 0.003", 10)
        yield f"  fine-tuned and exported: {compare(load_case(tuned, 'tuned', layout), pairs)}"
        saved = f"{name}-saved"
        case.model.save_pretrained(saved)
        case.tokenizer.save_pretrained(saved)
        yield f"  saved by transformers: {compare(load_case(saved, saved, layout), wide)}"


def write_full_tokenizer(folder: Path) -> None:
    """A small model's pieces, and random ones up to NLLB's number."""
    fairseq_models.write_tokenizer(folder, LAYOUTS["nllb"], draw_pairs(100, 1, "de"), "nmt_nfkc")
    model: Any = sentencepiece_model_pb2.ModelProto.FromString((folder / PIECES).read_bytes())
    known, draw = {piece.piece for piece in model.pieces}, random.Random(1)
    while len(known) < NLLB_PIECES:
        piece = "".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 12)))
        if piece not in known:
            known.add(piece)
            model.pieces.add(piece=piece, score=-len(known))
    (folder / PIECES).write_bytes(model.SerializeToString())
    (folder / "special_tokens_map.json").unlink()
    fairseq_models.write_settings(folder, LAYOUTS["nllb"], NLLB_PIECES + 1)


def write_full_model(folder: Path) -> int:
    """As on the hub, a pickle with the embeddings under each of their names. Returns the number of parameters."""
    folder.mkdir()
    write_full_tokenizer(folder)
    config = nllb_config() | shape(1024, 4096, 16, 12) | {"vocab_size": NLLB_ROWS}
    (folder / "config.json").write_text(json.dumps(config))
    with torch.device("meta"):
        model = AutoModelForSeq2SeqLM.from_config(AutoConfig.from_pretrained(folder))
    values = {id(weights): torch.empty(weights.shape).uniform_(-0.05, 0.05) for weights in model.parameters()}
    names = model.named_parameters(remove_duplicate=False)
    torch.save({name: values[id(weights)] for name, weights in names}, folder / "pytorch_model.bin")
    return sum(weights.numel() for weights in values.values())


def peak_memory(command_line: str) -> tuple[float, float]:
    """Runs ferry, and returns its most resident and anonymous memory in MB. The latter is sampled."""
    peaks = {"VmHWM": 0.0, "RssAnon": 0.0}
    command = [str(ROOT / "build/ferry"), *shlex.split(command_line)]
    with LOG.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as ferry:
        while ferry.poll() is None:
            with suppress(OSError):
                for key, _, value in (line.partition(":") for line in read_lines(f"/proc/{ferry.pid}/status")):
                    if key in peaks:
                        peaks[key] = max(peaks[key], int(value.split()[0]) * 1024 / 1e6)
            time.sleep(0.02)
    if ferry.returncode:
        raise Mismatch(f"ferry {command_line} failed:\n{LOG.read_text()}")
    return peaks["VmHWM"], peaks["RssAnon"]


def check_memory(task: str, command_line: str, limit: float) -> str:
    resident, anonymous = peak_memory(command_line)
    report = f"{task}: at most {resident:.0f} MB resident and {anonymous:.0f} MB anonymous"
    if not 0 < resident < limit:
        raise Mismatch(f"{report}, and the limit is {limit:.0f} MB")
    return report


def check_large_pickle() -> str:
    """A small model whose tensors lie behind 4 GB of a tensor that it does not use, which needs ZIP64."""
    fairseq_models.make(Path("large"), LAYOUTS["nllb"], STEPS, shape(32, 48, 4, 2))
    case, path = load_case("large", "large", LAYOUTS["nllb"]), Path("large/pytorch_model.bin")
    weights = {name: value.clone() for name, value in case.model.state_dict().items()}
    torch.save({"model.encoder.embed_positions.weights": torch.empty(2**30 + 1), **weights}, "large.bin")
    Path("large.bin").replace(path)
    report = f"a pickle of {path.stat().st_size / 1e9:.1f} GB: {compare(case, draw_pairs(10, 2, 'de'))}"
    path.unlink()
    return report


def check_full_size() -> Iterator[str]:
    yield f"a random NLLB of {write_full_model(Path('full')) / 1e6:.0f}M parameters"
    one_tensor = 1.25 * 4 * NLLB_ROWS * 1024 / 1e6  # the embeddings, and a quarter more for the tokenizers
    yield check_memory("import", "import full -output full.pt", one_tensor)
    Path("full.pt").unlink()
    yield check_memory("release", "release -model full -output full.ferry -quantization int8", one_tensor)
    Path("full/pytorch_model.bin").unlink()
    write_lines("full.src", [source for source, _ in draw_pairs(8, 2, "de")])
    options = f"-src full.src -output full.out {LANGUAGES} -max_length 20 -threads 1"
    yield check_memory("translating 8 lines in int8", f"translate -model full.ferry {options}", 1000)
    if not all(read_lines("full.out")):
        raise Mismatch("a translation is empty")
    yield check_large_pickle()
