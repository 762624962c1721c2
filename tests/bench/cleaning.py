"""What `ferry clean` removes from corpora with planted faults, what that does for a model, and how fast it is."""

import gettext
import random
import re
import sys
import zlib
from collections import Counter
from pathlib import Path

from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, BenchError, ferry, run
from tests.bench.planted_noise import GOOD, KINDS, Pair, plant, tidy
from tests.bench.setting import Setting, Table, megabytes
from tests.peers import CACHE, ROOT

LOCALES = Path("/usr/share/locale")
THIRD_LANGUAGES = ("fr", "es", "it", "nl", "sv", "pl", "cs", "tr", "uk", "ko", "zh_CN")
OPUSFILTER = ("opusfilter==3.3.1", "py3langid==0.3.0")  # it calls a function that later releases lack
PEER_PAIRS = 3000
# So short a run needs little of the preset's regularisation.
BRIEFLY = ("-preset", "tiny", "-batch_size", "2048", "-dropout", "0.1", "-muon_weight_decay", "0.1")
SCHEDULE = ("-warmup_steps", "50", "-both_directions", "0", "-consistency_weight", "0")
STEPS = 450


def distinct(pairs: list[Pair]) -> list[Pair]:
    """Without what a good corpus would not have: empty sides, copies and repeats, whatever their case and spacing."""
    found: dict[Pair, Pair] = {}
    for pair in map(tidy, pairs):
        source, target = ("".join(text.lower().split()) for text in pair)
        if source and target and source != target:
            found.setdefault((source, target), pair)
    return list(found.values())


def tatoeba(data: Path, tuning: bool = False) -> list[Pair]:
    """A quarter of the English sentences served to tune the cleaner, and another quarter is for measuring it."""
    rows = [line.split("\t") for line in read_lines(data, "tatoeba/en-de.tsv")]
    return distinct([(row[0], row[1]) for row in rows if zlib.crc32(row[0].encode()) % 4 == (0 if tuning else 1)])


def multi30k(data: Path, part: str = "train") -> list[Pair]:
    return distinct(list(zip(*(read_lines(data, f"multi30k/raw/{part}.{code}") for code in ("en", "de")), strict=True)))


def messages(language: str) -> dict[str, str]:
    """The installed catalogues' messages of three words or more, without the lists of countries and the like."""
    found: dict[str, str] = {}
    for path in sorted((LOCALES / language / "LC_MESSAGES").glob("*.mo")):
        if path.name.startswith("iso"):
            continue
        try:
            with path.open("rb") as file:
                catalog = vars(gettext.GNUTranslations(file))["_catalog"]
        except (UnicodeDecodeError, IndexError, ValueError):
            continue
        for message, text in catalog.items():
            is_sentence = isinstance(message, str) and len(message.split()) >= 3 and len(message) <= 300
            if is_sentence and text != message and not re.search(r"[\0-\b]", message + text):
                found[message] = text
    if not found:
        raise BenchError(f"{LOCALES / language} has no catalogues")
    return found


def catalogues(source: str, target: str) -> list[Pair]:
    sources, targets = messages(source), messages(target)
    return distinct([(text, targets[message]) for message, text in sources.items() if message in targets])


def foreign_sentences() -> list[str]:
    texts = [text for language in THIRD_LANGUAGES for text in messages(language).values()]
    return [text for text in texts if not re.search(r"[%<>_=\n]|--", text)]


def write_pairs(path: Path, pairs: list[Pair]) -> Path:
    return write_lines(path, (f"{source}\t{target}" for source, target in pairs))


def dropped_by_ferry(corpus: Path) -> set[int]:
    output, rejected = corpus.with_suffix(".clean.tsv"), corpus.with_suffix(".rejected.tsv")
    ferry("clean", "-train_tsv", corpus, "-tsv_quotes", "text", "-output", output, "-rejected", rejected, "-threads", 1)
    return {int(row.rpartition("\t")[2]) for row in rejected.read_text().split("\n")[1:-1]}


def dropped_by_opusfilter(corpus: Path, languages: Pair) -> set[int]:
    folder = CACHE / "opusfilter"
    if not (folder / "bin/opusfilter").exists():
        run([sys.executable, "-m", "venv", folder])
        run([folder / "bin/pip", "install", "--quiet", *OPUSFILTER])
    result = run([folder / "bin/python", ROOT / "tests/bench/opusfilter_peer.py", corpus, *languages])
    return {int(line) for _, line in result.log if line.isdigit()}


def shares(kinds: list[str], dropped: set[int]) -> dict[str, float]:
    totals: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    for number, kind in enumerate(kinds, 1):
        for name in {kind, kind.partition(":")[0], GOOD if kind == GOOD else "all bad"}:
            totals[name] += 1
            removed[name] += number in dropped
    return {name: removed[name] / total for name, total in totals.items()}


def compare(pairs: list[Pair], foreign: list[str], languages: Pair, folder: Path) -> list[dict[str, float]]:
    """OpusFilter judges each pair by itself, so it gets a sample, which keeps duplicates with their originals."""
    rows = plant(pairs, foreign, 0.15)
    ours = shares([kind for _, kind in rows], dropped_by_ferry(write_pairs(folder / "all.tsv", [p for p, _ in rows])))
    chosen = {pair for pair, _ in random.Random(1).sample(rows, min(PEER_PAIRS, len(rows)))}
    rows = [row for row in rows if row[0] in chosen]
    sample = write_pairs(folder / "sample.tsv", [pair for pair, _ in rows])
    return [ours, shares([kind for _, kind in rows], dropped_by_opusfilter(sample, languages))]


def removal(setting: Setting) -> Table:
    corpora = {
        "Tatoeba": (tatoeba(setting.data), ("en", "de")),
        "Multi30k": (multi30k(setting.data), ("en", "de")),
        "Catalogues, ru-ja": (catalogues("ru", "ja"), ("ru", "ja")),
    }
    foreign, size = foreign_sentences(), 1000 if setting.quick else None
    results = [compare(pairs[:size], foreign, languages, setting.scratch) for pairs, languages in corpora.values()]
    names = ("all bad", "misaligned", *KINDS, GOOD)
    return Table(
        ("clean: % removed by ferry (OpusFilter)", *(f"{name}, {len(c[0][:size]):,}" for name, c in corpora.items())),
        [(name, *(f"{100 * ours[name]:.1f} ({100 * theirs[name]:.0f})" for ours, theirs in results)) for name in names],
    )


def unspoilt(setting: Setting) -> Table:
    captions = multi30k(setting.data)
    corpora = {
        "Multi30k": captions,
        "its first 2,000 pairs": captions[:2000],
        "600 pairs of Tatoeba": random.Random(1).sample(tatoeba(setting.data), 600),
        "catalogues, pt-pt_BR": catalogues("pt", "pt_BR"),
        "catalogues, da-nb": catalogues("da", "nb"),
    }
    rows: list[tuple[str, ...]] = []
    for name, pairs in corpora.items():
        dropped = dropped_by_ferry(write_pairs(setting.scratch / "good.tsv", pairs))
        rows.append((name, f"{len(pairs):,}", f"{len(dropped) / len(pairs):.1%}"))
    return Table(("clean-good: nothing planted", "Pairs", "Removed"), rows)


def train_and_score(name: str, pairs: list[Pair], options: tuple[str, ...], setting: Setting) -> tuple[str, ...]:
    prefix, steps, valid = setting.scratch / name, 10 if setting.quick else STEPS, setting.data / "multi30k/raw/val"
    path = write_pairs(prefix.with_suffix(".tsv"), pairs)
    corpus: tuple[Argument, ...] = ("-train_tsv", path, "-tsv_quotes", "text", *options)
    made = ferry("preprocess", *corpus, "-subword_size", 4000, "-share_vocab", "-save_data", prefix, "-threads", 1)
    recipe = (*BRIEFLY, *SCHEDULE, "-train_steps", steps)
    ferry("train", "-data", prefix, "-save_model", prefix, *recipe, "-seed", 1, "-threads", 1)
    model, output = f"{prefix}_step_{steps}.pt", prefix.with_suffix(".de")
    ferry("translate", "-model", model, "-src", f"{valid}.en.gz", "-output", output, "-threads", 1)
    bleu = ferry("score", "-pred", output, "-ref", f"{valid}.de.gz").number(r"BLEU = ([\d.]+)")
    return name, f"{made.number(r'kept ([0-9]+) of'):,.0f}", f"{bleu:.1f}"


def recovery(setting: Setting) -> Table:
    pairs = multi30k(setting.data)
    noisy = [pair for pair, _ in plant(pairs, foreign_sentences(), 0.3)]
    rows = [
        train_and_score("original", pairs, (), setting),
        train_and_score("noisy", noisy, (), setting),
        train_and_score("cleaned", noisy, ("-clean",), setting),
    ]
    return Table(("clean-bleu", "Pairs", "BLEU on val"), rows)


def speed(setting: Setting) -> Table:
    """Each pair joins a caption and a sentence of Tatoeba, so that it is as long as news and hardly any repeats."""
    captions, sentences, chance = multi30k(setting.data), tatoeba(setting.data), random.Random(1)
    corpus, written = setting.scratch / "large.tsv", 0
    rows: list[tuple[str, ...]] = []
    for count in (2000, 20000) if setting.quick else (1_000_000, 10_000_000):
        with corpus.open("a") as file:
            parts = zip(*(chance.choices(pairs, k=count - written) for pairs in (captions, sentences)), strict=True)
            file.writelines(f"{a[0]} {b[0]}\t{a[1]} {b[1]}\n" for a, b in parts)
        written = count
        result = ferry("clean", "-train_corpus", corpus, "-output", "/dev/null", "-threads", 2)
        rows.append((f"{count:,}", f"{result.seconds:.0f}", f"{result.cpu_seconds:.0f}", megabytes(result.peak_bytes)))
    return Table(("clean-speed: pairs", "Seconds", "CPU seconds", "Memory"), rows)
