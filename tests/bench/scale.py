"""How time, memory and disk grow with the input. ferry runs alone here, once for each figure."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from tests.bench.measure import Argument, Run, ferry, note
from tests.bench.setting import Setting, Table, corpus_arguments, megabytes
from tests.peers import ROOT

Cells = tuple[str, ...]
HEADER = ("Work", "Seconds", "Memory", "Shards")


def cells(work: str, result: Run, prefix: Path | None = None) -> Cells:
    size = f"{sum(p.stat().st_size for p in prefix.parent.glob(f'{prefix.name}.*')) / 1e6:,.2f} MB" if prefix else ""
    row = (work, f"{result.seconds:.1f}", megabytes(result.peak_bytes), size)
    note("  ".join(row))
    return row


def generate(folder: Path, pairs: int) -> list[Path]:
    paths = [folder / "zipf.src", folder / "zipf.tgt"]
    for seed, path in enumerate(paths):
        with path.open("wb") as file:
            subprocess.run([ROOT / "build/tests/bench/zipf", str(pairs), str(seed)], stdout=file, check=True)
    return paths


def generated_corpus(setting: Setting, pairs: int) -> Iterator[Cells]:
    source, target = generate(setting.scratch, pairs)
    kinds: dict[str, list[Argument]] = {"words": [], "pieces": ["-subword_size", 8000]}
    for kind, options in kinds.items():
        prefix = setting.scratch / f"{kind}-{pairs}"
        result = ferry("preprocess", *corpus_arguments(source, target, prefix), *options)
        yield cells(f"preprocess {pairs:,} generated pairs as {kind}", result, prefix)


def first_step(setting: Setting, pairs: int) -> Cells:
    paths: list[Argument] = ["-data", setting.scratch / f"pieces-{pairs}", "-save_model", setting.scratch / "first"]
    result = ferry("train", *setting.model("tiny").arguments(), *paths, "-report_every", 1, until=r"Step +1/")
    return cells("start *tiny* on those pieces and finish its first step", result)


def multi30k(setting: Setting) -> Iterator[Cells]:
    folder, prefix = setting.data / "multi30k/tok", setting.scratch / "multi30k"
    result = ferry(
        "preprocess",
        *("-train_src", folder / "train.en", "-train_tgt", folder / "train.de"),
        *("-valid_src", folder / "val.en", "-valid_tgt", folder / "val.de", "-save_data", prefix),
    )
    yield cells("preprocess Multi30k as words", result, prefix)

    model, source = setting.scratch / "small", setting.scratch / "source.txt"
    ferry(
        "train", "-config", ROOT / "docs/examples/demo.yaml", "-data", prefix, "-save_model", model, "-train_steps", 1
    )
    sentences = (folder / "val.en").read_bytes()
    for copies in (1, 2 if setting.quick else 100):
        with source.open("wb") as file:
            file.writelines([sentences] * copies)
        result = ferry(
            "translate",
            *("-model", f"{model}_step_1.pt", "-src", source, "-output", setting.scratch / "output.txt"),
            *("-beam_size", 1, "-max_length", 2),
        )
        yield cells(f"translate {len(sentences.splitlines()) * copies:,} lines with a small model", result)


def scale(setting: Setting) -> Table:
    most = 20_000 if setting.quick else 9_000_000
    rows = [*generated_corpus(setting, most // 10), *generated_corpus(setting, most)]
    return Table(HEADER, [*rows, first_step(setting, most), *multi30k(setting)])
