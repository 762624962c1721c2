"""How often -replace_unk copies the right word. docs/development/benchmarks.md describes the method."""

from collections import Counter
from pathlib import Path

import yaml

from tests.bench.against_opennmt import cached
from tests.bench.measure import BenchError, ferry, run
from tests.bench.setting import Setting, Table
from tests.bench.unknown_words import AlignedPair, Cooccurrences, insert_unknown_words, read_pairs
from tests.peers import ROOT

METHODS = ("ferry", "First head", "Left to right")
VOCABULARY = 4000
STEPS = 1500


def word_model(setting: Setting) -> Path:
    text = setting.data / "multi30k/tok"
    steps = 20 if setting.quick else STEPS

    def make(folder: Path) -> None:
        files = ("-train_src", text / "train.en", "-train_tgt", text / "train.de")
        sizes = ("-src_vocab_size", VOCABULARY, "-tgt_vocab_size", VOCABULARY)
        ferry("preprocess", *files, *sizes, "-save_data", folder / "data")
        tiny = setting.model("tiny")
        options = yaml.safe_load(tiny.config.read_text()) | tiny.overrides
        (folder / "words.yaml").write_text(yaml.safe_dump(options | {"share_embeddings": False, "train_steps": steps}))
        ferry("train", "-config", folder / "words.yaml", "-data", folder / "data", "-save_model", folder / "run")
        ferry("release", "-model", folder / f"run_step_{steps}.pt", "-output", folder / "model.pt")

    return cached(setting, f"word-model{'-quick' if setting.quick else ''}", make) / "model.pt"


def write(path: Path, lines: list[list[str]]) -> Path:
    path.write_text("".join(" ".join(words) + "\n" for words in lines))
    return path


def translate(setting: Setting, model: Path, lines: list[AlignedPair], *options: str | Path) -> list[list[str]]:
    source, output = write(setting.scratch / "source", [line.source for line in lines]), setting.scratch / "output"
    ferry(
        "translate", "-model", model, "-src", source, "-output", output, "-split", "never", "-protect", "none", *options
    )
    return [line.split() for line in output.read_text().splitlines()]


def neighbours(words: list[str], place: int) -> tuple[str, str]:
    padded = ["<s>", *words, "</s>"]
    return padded[place], padded[place + 2]


def as_translated(line: AlignedPair, translation: list[str]) -> AlignedPair:
    """Keeps a link if just one <unk> of the translation stands between the same two words as in the reference."""
    links = []
    for i, j in line.links:
        around = neighbours(line.target, j)
        slots = [k for k, word in enumerate(translation) if word == "<unk>" and neighbours(translation, k) == around]
        if len(slots) == 1 and sum(neighbours(line.target, k) == around for k in range(len(line.target))) == 1:
            links.append((i, slots[0]))
    return AlignedPair(line.source, translation, links)


def measure(
    setting: Setting, name: str, model: Path, lines: list[AlignedPair], filled: list[list[str]]
) -> tuple[str, ...]:
    source = write(setting.scratch / "source", [line.source for line in lines])
    target = write(setting.scratch / "target", [line.target for line in lines])
    log = run([ROOT / "build/tests/bench/first_head", model, source, target]).log
    slots: Counter[bool] = Counter()
    right: Counter[tuple[str, bool]] = Counter()
    for line, ours, (_, printed) in zip(lines, filled, log, strict=True):
        fields = (printed + "\t\t").split("\t")[:3]  # the log has lost its trailing white space
        attended, unknown, holes = ([int(number) for number in field.split()] for field in fields)
        for i, j in line.links:
            in_order = unknown[min(holes.index(j), len(unknown) - 1)]
            crossed = line.is_crossed((i, j))
            slots[crossed] += 1
            for method, word in zip(METHODS, (ours[j], line.source[attended[j]], line.source[in_order]), strict=True):
                right[method, crossed] += word == line.source[i]

    def share(count: int, total: int) -> str:
        return f"{count / total:.1%}" if total else "none"

    overall = (share(right[method, False] + right[method, True], slots.total()) for method in METHODS)
    of_crossed = " / ".join(share(right[method, True], slots[True]) for method in METHODS)
    counts = (sum(bool(line.links) for line in lines), slots.total())
    return (name, *(f"{count:,}" for count in counts), *overall, f"{slots[True]}: {of_crossed}")


def copying(setting: Setting) -> Table:
    text, fixtures = setting.data / "multi30k/tok", setting.data.parent / "fixtures"
    if not fixtures.is_dir():
        raise BenchError(f"there is no {fixtures}, with OpenNMT-py's transformer.pt and lstm.pt")
    held_out = read_pairs(text / ("val" if setting.quick else "test_2016_flickr"))
    lines = insert_unknown_words(held_out, Cooccurrences(read_pairs(text / "train")))
    references = write(setting.scratch / "references", [line.target for line in lines])
    forcing = ("-tgt", references, "-tgt_file_prefix", "-min_length", "0", "-beam_size", "1")
    models = {"word model": word_model(setting), **{name: fixtures / name for name in ("transformer.pt", "lstm.pt")}}
    rows = []
    for name, model in models.items():
        filled = translate(setting, model, lines, *forcing, "-replace_unk")
        rows.append(measure(setting, f"{name}, reference", model, lines, filled))
        own = [as_translated(*both) for both in zip(lines, translate(setting, model, lines), strict=True)]
        rows.append(
            measure(setting, f"{name}, own output", model, own, translate(setting, model, lines, "-replace_unk"))
        )
    return Table(("Model and target", "Lines", "Slots", *METHODS, "Crossed slots, in the same order"), rows)
