"""ferry score against sacreBLEU."""

import random
import re
from collections.abc import Iterator

from sacrebleu.metrics import BLEU, CHRF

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
