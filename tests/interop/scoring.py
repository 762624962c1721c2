"""ferry score against sacreBLEU."""

import math
import random
import re
from collections.abc import Iterator

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from tests.interop.corpus import write_lines
from tests.interop.programs import FERRY, Mismatch

# Each rule of each tokenizer has something here to act on.
TEXT = """the The cat Straße ÉTÉ été мир Мир 3.5 1,000 7-8 a-b it's U.S. end. (so) "yes", x/y 50% &amp; &quot;a&quot;
&lt;b&gt; <skipped> $9 @me [1] what?! wait... a\u00a0b 日本語 „gut“ 我有3.5个。 他说“好” ひらがな 𠀀𠀁 ภาษาไทย
€5 ½, \u0663.\u0665 2020. .5 1..5 a—b ☀x ⩭⩮a \uff21\uff22\uff11"""


def garble(sentence: list[str], rate: float, draw: random.Random) -> str:
    words = TEXT.replace("\n", " ").split(" ")
    changed = [word if draw.random() > rate else draw.choice([*words, "", "two words"]) for word in sentence]
    return " ".join(changed)


def compare_scores(predictions: list[str], references: list[list[str]], tokenize: str, lowercase: bool) -> float:
    write_lines("scored.txt", predictions)
    paths = [f"reference{index}.txt" for index in range(len(references))]
    for path, lines in zip(paths, references, strict=True):
        write_lines(path, lines)
    command = f"score -pred scored.txt -ref {' '.join(paths)} -tokenize {tokenize} {'-lowercase' if lowercase else ''}"
    ours = [float(score) for score in re.findall(r"^(?:BLEU|chrF2) = (\S+)", FERRY(command), re.MULTILINE)]
    metrics = (BLEU(tokenize=tokenize, lowercase=lowercase, force=True), CHRF(lowercase=lowercase))
    theirs = [float(metric.corpus_score(predictions, references).score) for metric in metrics]
    gap = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    if not gap <= 0.01:
        raise Mismatch(f"{command}: ferry has {ours}, and sacreBLEU {theirs}")
    return gap


def compare_bootstrap(draw: random.Random) -> str:
    """The programs draw different samples, so they may differ by four standard errors of 1,000 samples each."""
    sentences = [garble([""] * draw.randint(5, 15), 1, draw).split(" ") for _ in range(300)]
    references = [" ".join(sentence) for sentence in sentences]
    rates = (0.3, 0.3, 0.31, 0.32, 0.33, 0.4)
    systems = [(f"system{i}.txt", [garble(words, rate, draw) for words in sentences]) for i, rate in enumerate(rates)]
    for path, lines in [*systems, ("reference.txt", references)]:
        write_lines(path, lines)
    table = FERRY(f"score -pred {' '.join(path for path, _ in systems)} -ref reference.txt -tokenize 13a")
    rows = [line.split() for line in table.splitlines() if " +- " in line]
    metrics = {"BLEU": BLEU(force=True), "chrF2": CHRF()}
    _, results = PairedTest(systems, metrics, [references], test_type="bs", n_samples=1000)()
    margin_gap = p_gap = 0.0
    for column, metric in ((0, "BLEU"), (4, "chrF2")):
        for row, theirs in zip(rows, results[metric], strict=True):
            score, _, margin, p = row[column : column + 4]
            margin_gap = max(margin_gap, abs(float(margin) / theirs.ci - 1))
            gap = 0 if theirs.p_value is None else abs(float(p) - theirs.p_value)
            allowed = gap and 0.005 + 4 * math.sqrt(2 * theirs.p_value * (1 - theirs.p_value) / 1000)
            if abs(float(score) - theirs.score) > 0.01 or margin_gap > 0.17 or gap > allowed:
                raise Mismatch(f"{metric}: ferry has {row}, and sacreBLEU {theirs}")
            p_gap = max(p_gap, gap)
    return f"paired bootstrap of {len(systems)} systems: intervals within {margin_gap:.0%}, and p within {p_gap:.3f}"


def check_score() -> Iterator[str]:
    draw = random.Random(1)
    for tokenize in ("13a", "none", "zh", "char", "intl"):
        gaps = []
        for size in (1, 2, 5, 300) * 10:
            sentences = [garble([""] * draw.randint(0, 15), 1, draw).split(" ") for _ in range(size)]
            predictions = [garble(sentence, draw.random(), draw) for sentence in sentences]
            references = [[garble(sentence, 0.2, draw) for sentence in sentences] for _ in range(draw.randint(1, 3))]
            gaps.append(compare_scores(predictions, references, tokenize, lowercase=draw.random() < 0.3))
        yield f"-tokenize {tokenize}: BLEU and chrF of {len(gaps)} corpora within {max(gaps):.4f}"
    yield compare_bootstrap(draw)
