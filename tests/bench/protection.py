"""What protection keeps, and what it costs, with t5-small in int8. These rows need the hub, or a copy in its cache."""

import gettext
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, BenchError, Run, ferry
from tests.bench.models import t5_small
from tests.bench.setting import Setting, Table

CATALOGUES = Path("/usr/share/locale/de/LC_MESSAGES")
# None of these was looked at in tuning.
PACKAGES = ("apt", "bash", "coreutils", "diffutils", "dpkg", "findutils", "git", "grep", "libc", "sed", "tar", "wget")
PRINTF = re.compile(r"%(?:\d+\$)?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLqjzt])?[diouxXeEfgGcsp]")
NUMBER = re.compile(r"(?<!\w)\d+(?:[.,:]\d+)*")
RAW = ("-protect", "none")
MESSAGES, CAPITAL_LINES, TIMED_LINES = 1000, 1000, 500


def model_options(setting: Setting) -> list[Argument]:
    return ["-model", t5_small(setting), "-src_lang", "en", "-tgt_lang", "de", "-threads", "1"]


def translate(scratch: Path, lines: list[str], *options: Argument) -> tuple[list[str], Run]:
    result = ferry("translate", "-src", write_lines(scratch / "src", lines), "-output", scratch / "out", *options)
    return (scratch / "out").read_text("utf-8").split("\n")[:-1], result


def score(scratch: Path, lines: list[str], references: list[str], metric: str, *options: str) -> str:
    files = ("-pred", write_lines(scratch / "pred", lines), "-ref", write_lines(scratch / "ref", references))
    value = ferry("score", *files, *options).number(metric + r" = ([\d.]+)")
    return f"{value:.2f}"


def passes_msgfmt(source: str, translation: str) -> bool:
    quoted = [text.replace("\\", "\\\\").replace('"', '\\"') for text in (source, translation)]
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
    entry = f'{header}\n#, c-format\nmsgid "{quoted[0]}"\nmsgstr "{quoted[1]}"\n'
    command = ["msgfmt", "-c", "-o", "/dev/null", "-"]
    return subprocess.run(command, input=entry.encode(), capture_output=True, check=False).returncode == 0


def read_messages(count: int) -> list[tuple[str, str]]:
    """A seeded sample of the one-line messages that have a printf placeholder."""
    found = {}
    for package in PACKAGES:
        if not (CATALOGUES / f"{package}.mo").exists():
            raise BenchError(f"there is no {CATALOGUES / package}.mo")
        with (CATALOGUES / f"{package}.mo").open("rb") as file:
            for key, value in vars(gettext.GNUTranslations(file))["_catalog"].items():
                if isinstance(key, str) and PRINTF.search(key) and (key.strip() + value.strip()).isprintable():
                    found[key.strip()] = value.strip()
    pairs = sorted(found.items())
    random.Random(18).shuffle(pairs)
    return pairs[:count]


def messages(setting: Setting) -> Table:
    model, pairs = model_options(setting), read_messages(20 if setting.quick else MESSAGES)
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    rows: list[tuple[str, ...]] = []
    for name, options in (("`-protect none`", RAW), ("default", ())):
        lines, _ = translate(setting.scratch, sources, *model, *options)
        passed = sum(map(passes_msgfmt, sources, lines))
        rows.append((name, str(passed), score(setting.scratch, lines, references, "chrF2")))
    return Table((f"{len(pairs)} messages", "Pass `msgfmt -c`", "chrF"), rows)


def numbers_in(line: str) -> Counter[str]:
    """Without separators. Groups with spaces between them count both apart and as one number."""
    found = NUMBER.findall(line) + re.findall(r"(?<![\w.,])\d{1,3}(?:\s\d{3})+(?!\d)", line)
    return Counter(re.sub(r"\D", "", number) for number in found)


def loses_number(source: str, reference: str, translation: str) -> bool:
    """By digits alone, so a number that is correctly spelled out or converted counts as lost."""
    return bool((numbers_in(source) & numbers_in(reference)) - numbers_in(translation))


def news(setting: Setting) -> Table:
    model, scratch = model_options(setting), setting.scratch
    sources, references = (read_lines(setting.data, f"newstest/newstest2014.{side}") for side in ("en", "de"))
    if setting.quick:
        sources, references = sources[:10], references[:10]
    capitals = [line.upper() for line in sources[:CAPITAL_LINES]]
    first_references = [line.casefold() for line in references[:CAPITAL_LINES]]
    rows: list[tuple[str, ...]] = []
    for name, options in (("`-protect none`", RAW), ("default", ())):
        lines, _ = translate(scratch, sources, *model, *options)
        _, timed = translate(scratch, sources[:TIMED_LINES], *model, *options)
        raised, _ = translate(scratch, capitals, *model, *options)
        lost = sum(map(loses_number, sources, references, lines))
        folded = ([line.casefold() for line in own] for own in (lines[:CAPITAL_LINES], raised))  # ß is SS in capitals
        caseless = [score(scratch, own, first_references, "BLEU") for own in folded]
        rows.append((name, score(scratch, lines, references, "BLEU"), str(lost), f"{timed.cpu_seconds:.1f}", *caseless))
    return Table(
        ("newstest2014", "BLEU", "Lines that lose a number", "CPU seconds", "Caseless BLEU", "In capitals"), rows
    )
