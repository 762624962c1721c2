"""Sentence pairs with unknown words whose right place is known, found without any model."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

Pair = tuple[list[str], list[str]]
Link = tuple[int, int]  # a source word's place, and a target word's

FUNCTION_WORDS = 50  # so many of each side's commonest words are never replaced
LEAST_DICE = 0.4
MIN_COOCCURRENCES = 3


@dataclass(frozen=True)
class AlignedPair:
    source: list[str]
    target: list[str]
    links: list[Link]

    def is_crossed(self, link: Link) -> bool:
        return any(cross(link, other) for other in self.links)


def cross(a: Link, b: Link) -> bool:
    return (a[0] - b[0]) * (a[1] - b[1]) < 0


def read_pairs(stem: Path) -> list[Pair]:
    source, target = (Path(f"{stem}.{language}").read_text().splitlines() for language in ("en", "de"))
    return [(s.split(), t.split()) for s, t in zip(source, target, strict=True)]


class Cooccurrences:
    """How often a source word and a target word occur in the same training pair."""

    def __init__(self, pairs: list[Pair]) -> None:
        self.counts = [Counter(word for pair in pairs for word in dict.fromkeys(pair[side])) for side in (0, 1)]
        self.common = [{word for word, _ in counts.most_common(FUNCTION_WORDS)} for counts in self.counts]
        self.cooccurrences = Counter(
            words for pair in pairs for words in product(set(pair[0]) - self.common[0], set(pair[1]) - self.common[1])
        )

    def dice(self, source: str, target: str) -> float:
        if source in self.common[0] or target in self.common[1] or not source.isalnum():
            return 0
        if source == target:
            return 1
        cooccurrences = self.cooccurrences[source, target]
        return (
            2 * cooccurrences / (self.counts[0][source] + self.counts[1][target])
            if cooccurrences >= MIN_COOCCURRENCES
            else 0
        )

    def sure_links(self, source: list[str], target: list[str]) -> list[Link]:
        """Pairs of words of which neither has another strong partner in the line."""
        strong = [
            (i, j) for (i, s), (j, t) in product(enumerate(source), enumerate(target)) if self.dice(s, t) >= LEAST_DICE
        ]
        return [a for a in strong if not any(a != b and (a[0] == b[0] or a[1] == b[1]) for b in strong)]


def insert_unknown_words(pairs: list[Pair], counts: Cooccurrences) -> list[AlignedPair]:
    """Writes a made-up word over both ends of two or three links in each pair that has two. Where the languages differ
    in the order of two links, those are among them."""
    draw = random.Random(1)
    aligned = []
    for source, target in pairs:
        links = counts.sure_links(source, target)
        if len(links) < 2:
            continue
        crossing = [two for two in combinations(links, 2) if cross(*two)]
        chosen = list(draw.choice(crossing)) if crossing else []
        draw.shuffle(links)
        chosen += [link for link in links if link not in chosen][: draw.choice((2, 3)) - len(chosen)]
        line = AlignedPair(source.copy(), target.copy(), sorted(chosen))
        for i, j in line.links:
            line.source[i] = line.target[j] = f"ж{i}"
        aligned.append(line)
    return aligned
