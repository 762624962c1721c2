"""Plants known faults in a corpus, as crawls, aligners and exports make them. It shares no code with the cleaner."""

import html
import random
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

Pair = tuple[str, str]
GOOD = "good"

WRAPPERS = (
    "<p>{}</p>",
    "<i>{}</i>",
    '<span class="text">{}</span>',
    '<a href="/index.html">{}</a>',
    "{}<br />",
    "<td>{}",
    "{}</div></li>",
    "&nbsp;{}",
    "{} &raquo;",
    "[[{}]]",
    "{}{{{{citation needed}}}}",
    "[b]{}[/b]",
    "{{\\an8}}{}",
    "== {} ==",
    "**{}**",
)


@dataclass
class Planter:
    pairs: list[Pair]  # good ones, in the corpus's order
    foreign: list[str]  # sentences of other languages
    random: random.Random

    def change_side(self, index: int, change: Callable[[str, int], str]) -> Pair:
        source, target = self.pairs[index]
        return (change(source, 0), target) if self.random.random() < 0.5 else (source, change(target, 1))

    def neighbour(self, index: int, side: int) -> str:
        return self.pairs[(index + self.random.randint(1, 3)) % len(self.pairs)][side]

    def shuffled(self, index: int) -> Pair:
        return self.pairs[index][0], self.random.choice(self.pairs)[1]

    def shifted(self, index: int) -> Pair:
        return self.pairs[index][0], self.neighbour(index, 1)

    def copy(self, index: int) -> Pair:
        source = self.pairs[index][0]
        return source, self.random.choice((source, source, source.lower(), source.rstrip(".?!")))

    def swapped(self, index: int) -> Pair:
        return self.pairs[index][1], self.pairs[index][0]

    def language(self, index: int) -> Pair:
        """Of several foreign sentences the one nearest in length, so that length does not give it away."""

        def replace(text: str, _: int) -> str:
            return min(self.random.sample(self.foreign, 10), key=lambda other: abs(len(other) - len(text)))

        return self.change_side(index, replace)

    def encoding(self, index: int) -> Pair:
        written, read = self.random.choice(
            (("utf-8", "cp1252"), ("utf-8", "latin-1"), ("utf-8", "cp1251"), ("cp1252", "utf-8"), ("ascii", "ascii"))
        )
        return self.change_side(index, lambda text, _: text.encode(written, "replace").decode(read, "replace"))

    def markup(self, index: int) -> Pair:
        wrapper = self.random.choice(WRAPPERS)
        source, target = self.pairs[index]
        how = self.random.random()
        if how < 0.2:
            return wrapper.format(source), wrapper.format(target)
        if how < 0.3:
            return self.change_side(index, lambda text, _: html.escape(text))
        return self.change_side(index, lambda text, _: wrapper.format(text))

    def truncated(self, index: int) -> Pair:
        def cut(text: str, _: int) -> str:
            kept = text[: max(1, round(len(text) * self.random.uniform(0.3, 0.7)))]
            return (kept.rpartition(" ")[0] or kept) if self.random.random() < 0.5 else kept

        return self.change_side(index, cut)

    def merged(self, index: int) -> Pair:
        return self.change_side(index, lambda text, side: f"{text} {self.neighbour(index, side)}")


SPOILERS: dict[str, Callable[[Planter, int], Pair]] = {
    "misaligned: shuffled": Planter.shuffled,
    "misaligned: shifted": Planter.shifted,
    "copy": Planter.copy,
    "swapped": Planter.swapped,
    "third language": Planter.language,
    "encoding": Planter.encoding,
    "markup": Planter.markup,
    "truncated": Planter.truncated,
    "merged": Planter.merged,
}
KINDS = (*SPOILERS, "duplicate")


def tidy(pair: Pair) -> Pair:
    source, target = (re.sub(r"[ \t-\r]+", " ", text).strip(" ") for text in pair)
    return source, target


def plant(pairs: list[Pair], foreign: list[str], share: float, seed: int = 1) -> list[tuple[Pair, str]]:
    """Returns as many rows, each with its kind. `share` of them are bad, in equal parts, and replace good ones."""
    planter = Planter(pairs, foreign, random.Random(seed))
    good = set(pairs)
    rows = [(pair, GOOD) for pair in pairs]
    each = round(share * len(pairs) / len(KINDS))
    places = deque(planter.random.sample(range(len(pairs) // 100, len(pairs)), len(pairs) - len(pairs) // 100))
    for kind in [kind for kind in SPOILERS for _ in range(each)]:
        # A change that leaves a good pair, such as another encoding for ASCII, is tried elsewhere.
        while (pair := tidy(SPOILERS[kind](planter, places[-1]))) in good:
            places.rotate()
        rows[places.pop()] = pair, kind
    for index in sorted(places.pop() for _ in range(each)):
        while (original := rows[planter.random.randrange(index)])[1] != GOOD:
            pass
        rows[index] = original[0], "duplicate"
    return rows
