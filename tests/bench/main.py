"""Measures ferry and prints the figures of docs/performance.md. Run it on a machine that has nothing else to do."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.bench import (
    against_opennmt,
    arm,
    cleaning,
    copying,
    decoding,
    dictionary,
    documents,
    glossary,
    libre,
    marian,
    new_script,
    openblas,
    preset,
    pretrained,
    protection,
    review,
    robustness,
    saving,
    scale,
    serving,
    t5,
    t5_translation,
    tags,
    tatoeba,
    threads,
)
from tests.bench.measure import BenchError, note
from tests.bench.setting import Machine, Setting, Table
from tests.peers import CACHE, ROOT
from tests.servers import ServerError

ROWS = {
    "translate-int8": t5_translation.int8,
    "translate-single": t5_translation.single,
    "translate-float32": t5_translation.float32,
    "translate-threads": t5_translation.threads,
    "train-base": against_opennmt.train_base,
    "train-tiny": against_opennmt.train_tiny,
    "train-lstm": against_opennmt.train_lstm,
    "train-marian": marian.train_tiny,
    "train-openblas": openblas.products_only,
    "train-generic": openblas.with_generic_kernels,
    "train-threads": threads.training,
    "preprocess": against_opennmt.preprocess,
    "translate-base": against_opennmt.translate_base,
    "int8-avx2": decoding.int8_avx2,
    "int8-tiny": decoding.int8_tiny,
    "int8-start": decoding.int8_start,
    "int8-bleu": decoding.int8_bleu,
    "threads": threads.translation,
    "arm-loops": arm.loops,
    "serve-base": serving.speed,
    "serve-overload": serving.overload,
    "serve-mixed": libre.overload,
    "serve-detect": libre.detection,
    "serve-memory": serving.memory,
    "serve-sweep": serving.sweep,
    "scale": scale.scale,
    "saving": saving.saving,
    "clean": cleaning.removal,
    "clean-good": cleaning.unspoilt,
    "clean-bleu": cleaning.recovery,
    "clean-speed": cleaning.speed,
    "copying": copying.copying,
    "dictionary": dictionary.speed,
    "dictionary-bleu": dictionary.gain,
    "review": review.ranking,
    "preset": preset.tiny,
    "preset-russian": tatoeba.russian,
    "preset-small": tatoeba.german,
    "robustness": robustness.robustness,
    "t5-messages": protection.messages,
    "t5-protection": protection.news,
    "t5-tags": tags.placement,
    "glossary-size": glossary.size,
    "t5-dictionary": glossary.subword_gain,
    "t5-glossary": glossary.terminology,
    "t5-documents": documents.speed,
    "t5-subtitles": documents.subtitles,
    "opus-bleu": pretrained.quality,
    "opus-tuning": pretrained.fine_tuning,
    "opus-int8": pretrained.speed,
    "t5-tuning": t5.fine_tuning,
    "t5-training": t5.training_speed,
    "t5-russian": new_script.russian,
}
ONLY_WHEN_NAMED = ("arm-", "opus-", "t5-", "preset", "robustness", "serve-mixed", "serve-detect")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help=f"{', '.join(ROWS)}; by default all but those that begin with {', '.join(ONLY_WHEN_NAMED)}. "
        "The first four and threads download t5-small",
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=ROOT.parent / "shared/data",
        help="holds multi30k/tok, newstest, and as toy-ende the data folder of OpenNMT-py 1.2.0; "
        "relative to the checkout (default: ../shared/data)",
    )
    parser.add_argument("--quick", action="store_true", help="try the rows once, at sizes too small to mean anything")
    parser.add_argument(
        "--minutes", type=float, default=6, help="of CPU time for each model of t5-russian (default: 6)"
    )
    parser.add_argument(
        "--models",
        nargs=2,
        type=Path,
        default=(),
        metavar=("CLEAN", "NOISY"),
        help="for robustness, which otherwise trains the preset tiny with -no_text_noise and without",
    )
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="the first four rows and threads take every Nth line"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the runs that the preset rows make (default: 1)")
    arguments = parser.parse_args()
    if arguments.every < 1:
        parser.error("--every must be at least 1")
    for row in arguments.rows:
        if row not in ROWS:
            parser.error(f"there is no row {row}; the rows are {', '.join(ROWS)}")
    for corpus in ("multi30k/tok", "toy-ende"):
        if not (arguments.data / corpus).is_dir():
            parser.error(f"there is no {arguments.data / corpus}; name the corpora's folder with --data")
    return arguments


def print_tables(tables: list[Table]) -> None:
    """Rows that share a header share a table."""
    for header in dict.fromkeys(table.header for table in tables):
        rule = ("---", *["---:"] * (len(header) - 1))
        rows = [row for table in tables if table.header == header for row in table.rows]
        print("\n" + "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)))


def main() -> int:
    arguments = parse_arguments()
    cache = CACHE / "bench"
    cache.mkdir(parents=True, exist_ok=True)
    machine = Machine.measure()
    tables, status = [], 0
    options = (arguments.quick, arguments.minutes, arguments.every, arguments.seed, tuple(arguments.models))
    for row in arguments.rows or [row for row in ROWS if not row.startswith(ONLY_WHEN_NAMED)]:
        # In the cache, since the usual temporary folder may be memory and a corpus takes gigabytes.
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=cache) as scratch:
            try:
                setting = Setting(machine, arguments.data, cache, Path(scratch), *options)
                tables.append(ROWS[row](setting))
            except (BenchError, ServerError) as error:
                note(f"{row} failed: {error}")
                status = 1
    print(f"{machine}{' Reduced sizes: not a measurement.' if arguments.quick else ''}")
    print_tables(tables)
    return status


if __name__ == "__main__":
    sys.exit(main())
