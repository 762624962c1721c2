"""Prints the numbers of the lines that OpusFilter drops. Runs in its own environment: CORPUS.tsv LANGUAGE LANGUAGE"""

import sys
from pathlib import Path

from opusfilter import filters, lid

SCRIPTS = {"en": "Latin", "de": "Latin", "ru": "Cyrillic"}
UNSPACED = ("ja", "zh")


def main() -> None:
    path, *languages = sys.argv[1:]
    pairs = [tuple(line.split("\t")) for line in Path(path).read_text().split("\n")[:-1]]
    # The filters of its documentation that need no trained model, at their default thresholds.
    chosen = [
        filters.HtmlTagFilter(),
        filters.TerminalPunctuationFilter(),
        filters.NonZeroNumeralsFilter(),
        filters.SimilarityFilter(),
        filters.RepetitionFilter(),
        filters.AlphabetRatioFilter(exclude_whitespace=True),
    ]
    if set(languages).isdisjoint(UNSPACED):
        chosen += [
            filters.LengthFilter(),
            filters.LengthRatioFilter(threshold=3),
            filters.LongWordFilter(),
            filters.AverageWordLengthFilter(),
            filters.CharacterScoreFilter(scripts=[SCRIPTS[language] for language in languages]),
        ]
    chosen.append(lid.LangidFilter(languages=languages))
    kept = list(dict.fromkeys(pairs))  # as its remove_duplicates step does
    for one in chosen:
        kept = list(one.filter(kept))
    unseen = {tuple(pair) for pair in kept}
    for number, pair in enumerate(pairs, 1):
        if pair not in unseen:
            print(number)
        unseen.discard(pair)


if __name__ == "__main__":
    main()
