"""What text noise gives the preset tiny on Multi30k's raw text. docs/development/benchmarks.md describes the method."""

import random
import re
from pathlib import Path

from tests.bench.against_opennmt import cached
from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, ferry
from tests.bench.setting import Setting, Table

HEADER = (
    "`val`, with `-protect none`",
    "BLEU",
    "Lost without stops",
    "In title case",
    "With typos",
    "In capitals",
    "In capitals, protected",
    "Numbers copied",
)


def train(setting: Setting, name: str, *options: Argument) -> Path:
    def make(folder: Path) -> None:
        raw, data = setting.data / "multi30k/raw", setting.scratch / name
        text: list[Argument] = ["-train_src", raw / "train.en.gz", "-train_tgt", raw / "train.de.gz"]
        text += ["-valid_src", raw / "val.en.gz", "-valid_tgt", raw / "val.de.gz"]
        ferry("preprocess", *text, "-subword_size", 8000, "-share_vocab", "-save_data", data)
        brief: list[Argument] = ["-train_steps", 4, "-batch_size", 500] if setting.quick else []
        log = ferry("train", "-preset", "tiny", "-data", data, "-save_model", data, "-seed", 1, *options, *brief)
        ferry("release", "-model", log.matches(r"Translate with .* -model (.*)")[-1][1][1], "-output", folder / "m.pt")

    return cached(setting, f"tiny-{name}{'-quick' if setting.quick else ''}", make) / "m.pt"


def without_stop(line: str) -> str:
    return line.rstrip(".!? ")


def in_title_case(line: str) -> str:
    return " ".join(word[0].upper() + word[1:] for word in line.split())


def with_typo(line: str, generator: random.Random) -> str:
    """Swaps two letters inside a word."""
    places = [match.start() for match in re.finditer(r"(?<=[A-Za-z])(?=[a-z]{3})", line)]
    at = generator.choice(places) if places else len(line)
    return line[:at] + line[at : at + 2][::-1] + line[at + 2 :]


def with_number(line: str, number: str, generator: random.Random) -> str:
    words = line.split()
    words.insert(generator.randrange(len(words)), number)
    return " ".join(words)


def measure(model: Path, sources: list[str], references: list[str], scratch: Path, *options: Argument) -> list[str]:
    def translate(lines: list[str], *own: Argument) -> list[str]:
        files = ("-src", write_lines(scratch / "src", lines), "-output", scratch / "out", "-overwrite")
        ferry("translate", "-model", model, *files, *options, *own)
        return (scratch / "out").read_text("utf-8").split("\n")[:-1]

    def bleu(lines: list[str], wanted: list[str]) -> float:
        files = ("-pred", write_lines(scratch / "pred", lines), "-ref", write_lines(scratch / "ref", wanted))
        return ferry("score", *files).number(r"BLEU = ([\d.]+)")

    def caseless_bleu(lines: list[str]) -> float:
        return bleu([line.casefold() for line in lines], [line.casefold() for line in references])

    generator = random.Random(21)
    numbers = [str(generator.randrange(10 ** (1 + i % 5), 10 ** (2 + i % 5))) for i in range(len(sources))]
    capitals = [line.upper() for line in sources]
    sets = [
        sources,
        [without_stop(line) for line in sources],
        [in_title_case(line) for line in sources],
        [with_typo(line, generator) for line in sources],
        capitals,
        [with_number(line, number, generator) for line, number in zip(sources, numbers, strict=True)],
    ]
    lines = translate([line for own in sets for line in own], "-protect", "none", "-on_unreadable", "translate")
    plain, unstopped, titled, mistyped, raised, numbered = (
        lines[start : start + len(sources)] for start in range(0, len(lines), len(sources))
    )
    score, caseless, bare = bleu(plain, references), caseless_bleu(plain), [without_stop(line) for line in references]
    losses = (
        bleu([without_stop(line) for line in plain], bare) - bleu(unstopped, bare),
        score - bleu(titled, references),
        score - bleu(mistyped, references),
        caseless - caseless_bleu(raised),
        caseless - caseless_bleu(translate(capitals)),
    )
    copied = sum(number in re.findall(r"\d+", line) for number, line in zip(numbers, numbered, strict=True))
    return [f"{score:.2f}", *(f"{loss:.2f}" for loss in losses), f"{copied / len(numbers):.1%}"]


def robustness(setting: Setting) -> Table:
    count = 10 if setting.quick else None
    sources, references = (read_lines(setting.data, f"multi30k/raw/val.{side}")[:count] for side in ("en", "de"))
    models = setting.models or (train(setting, "clean", "-no_text_noise"), train(setting, "noisy"))
    rows = [
        (name, *measure(model, sources, references, setting.scratch))
        for name, model in zip(("`-no_text_noise`", "`-preset tiny`"), models, strict=True)
    ]
    return Table(HEADER, rows)
