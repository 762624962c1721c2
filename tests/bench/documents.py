"""The speed of a page and the quality of subtitles, with t5-small in int8, which these rows download."""

import html
import re
import textwrap
from pathlib import Path
from statistics import median

from tests.bench.against_opennmt import RUNS
from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import ferry
from tests.bench.models import t5_small
from tests.bench.pretrained import text
from tests.bench.setting import Setting, Table

SENTENCES, PER_PARAGRAPH = 600, 3
NEWS_LINES, LINE_WIDTH = 300, 42
OPTIONS = ("-src_lang", "en", "-tgt_lang", "de", "-threads", "1")


def marked(number: int, paragraph: str) -> str:
    """Every third paragraph has two words in italics, which is more than most books have."""
    words = html.escape(paragraph, quote=False).split()
    if number % 3 == 0:
        words[1:3] = [f"<i>{' '.join(words[1:3])}</i>"]
    return f"<p>{' '.join(words)}</p>\n"


def speed(setting: Setting) -> Table:
    folder, model = setting.scratch, t5_small(setting)
    lines = text(setting, "val.en", SENTENCES).read_text("utf-8").splitlines()
    paragraphs = [" ".join(lines[i : i + PER_PARAGRAPH]) for i in range(0, len(lines), PER_PARAGRAPH)]
    page = [marked(number, paragraph) for number, paragraph in enumerate(paragraphs)]
    inputs = {"plain.txt": [f"{line}\n" for line in paragraphs], "page.html": page, "tenth.html": page[::10]}
    for name, parts in inputs.items():
        (folder / name).write_text("".join(parts), "utf-8")

    def seconds(source: Path) -> float:
        options = (*OPTIONS, "-output", folder / f"de{source.suffix}")
        return ferry("translate", "-model", model, "-src", source, *options).cpu_seconds

    times = [[seconds(folder / name) for name in inputs] for _ in range(1 if setting.quick else RUNS)]
    plain, whole, tenth = (median(column) for column in zip(*times, strict=True))
    return Table(
        ("Row", "Plain text, CPU seconds", "As a page", "Ratio of speeds", "A tenth of the page"),
        [("t5-documents", f"{plain:.1f}", f"{whole:.1f}", f"{plain / whole:.2f}", f"{tenth:.1f}")],
    )


def cut(sentence: str) -> list[str]:
    """Cues of up to two lines, and at least two of them."""
    lines = textwrap.wrap(
        sentence, min(LINE_WIDTH, len(sentence) // 2 + 1), break_long_words=False, break_on_hyphens=False
    )
    step = 2 if len(lines) > 2 else 1
    return ["\n".join(lines[i : i + step]) for i in range(0, len(lines), step)]


def subtitles(setting: Setting) -> Table:
    folder, model = setting.scratch, t5_small(setting)
    sources, references = (read_lines(setting.data, f"newstest/newstest2013.{language}") for language in ("en", "de"))
    sources = sources[: 10 if setting.quick else NEWS_LINES]
    sentences = [cut(source) for source in sources]
    cues = [cue for sentence in sentences for cue in sentence]
    times = [f"{2 * i // 3600:02}:{2 * i // 60 % 60:02}:{2 * i % 60:02},000" for i in range(len(cues) + 1)]
    inputs = {
        "news.srt": [f"{i + 1}\n{times[i]} --> {times[i + 1]}\n{cue}\n" for i, cue in enumerate(cues)],
        "cues.txt": [cue.replace("\n", " ") for cue in cues],
        "whole.txt": sources,
        "reference.txt": references[: len(sources)],
    }
    for name, lines in inputs.items():
        write_lines(folder / name, lines)

    def bleu(name: str, lengths: list[int]) -> float:
        """Puts each sentence's cues together again, and scores them."""
        output = folder / f"de.{name}"
        ferry("translate", "-model", model, "-src", folder / name, "-output", output, *OPTIONS)
        translation = output.read_text("utf-8")
        is_srt = output.suffix == ".srt"
        parts = iter(re.split(r"(?m)^\d+\n.* --> .*\n", translation)[1:] if is_srt else translation.split("\n"))
        lines = (" ".join(word for _ in range(length) for word in next(parts).split()) for length in lengths)
        joined = write_lines(folder / "joined.txt", lines)
        return ferry("score", "-pred", joined, "-ref", folder / "reference.txt").number(r"BLEU = ([\d.]+)")

    lengths = [len(sentence) for sentence in sentences]
    scores = bleu("news.srt", lengths), bleu("cues.txt", lengths), bleu("whole.txt", [1] * len(sources))
    return Table(
        ("Row", "As subtitles, BLEU", "Cue by cue", "Uncut sentences"),
        [("t5-subtitles", *(f"{score:.1f}" for score in scores))],
    )
