"""A page beside the same paragraphs as plain text, with t5-small in int8, which this row downloads."""

import html
from pathlib import Path
from statistics import median

from tests.bench.against_opennmt import RUNS
from tests.bench.measure import ferry
from tests.bench.pretrained import text
from tests.bench.setting import Setting, Table

SENTENCES, PER_PARAGRAPH = 600, 3


def marked(number: int, paragraph: str) -> str:
    """Every third paragraph has two words in italics, which is more than most books have."""
    words = html.escape(paragraph, quote=False).split()
    if number % 3 == 0:
        words[1:3] = [f"<i>{' '.join(words[1:3])}</i>"]
    return f"<p>{' '.join(words)}</p>\n"


def speed(setting: Setting) -> Table:
    folder = setting.scratch
    lines = text(setting, "val.en", SENTENCES).read_text("utf-8").splitlines()
    paragraphs = [" ".join(lines[i : i + PER_PARAGRAPH]) for i in range(0, len(lines), PER_PARAGRAPH)]
    page = [marked(number, paragraph) for number, paragraph in enumerate(paragraphs)]
    inputs = {"plain.txt": [f"{line}\n" for line in paragraphs], "page.html": page, "tenth.html": page[::10]}
    for name, parts in inputs.items():
        (folder / name).write_text("".join(parts), "utf-8")
    ferry("release", "-model", "hf:google-t5/t5-small", "-quantization", "int8", "-output", folder / "t5.int8")

    def seconds(source: Path) -> float:
        options = ("-src_lang", "en", "-tgt_lang", "de", "-threads", "1", "-output", folder / f"de{source.suffix}")
        return ferry("translate", "-model", folder / "t5.int8", "-src", source, *options).cpu_seconds

    times = [[seconds(folder / name) for name in inputs] for _ in range(1 if setting.quick else RUNS)]
    plain, whole, tenth = (median(column) for column in zip(*times, strict=True))
    return Table(
        ("Row", "Plain text, CPU seconds", "As a page", "Ratio of speeds", "A tenth of the page"),
        [("t5-documents", f"{plain:.1f}", f"{whole:.1f}", f"{plain / whole:.2f}", f"{tenth:.1f}")],
    )
