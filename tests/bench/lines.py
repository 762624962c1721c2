"""Reads the corpora, and writes the text that ferry is given."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from tests.bench.measure import BenchError


def read_lines(data: Path, name: str) -> list[str]:
    """`name` is a file under `data`, without its .gz. Only a line feed ends a line."""
    path = data / f"{name}.gz"
    if not path.exists():
        raise BenchError(f"there is no {path}")
    return gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), "utf-8")
    return path
