"""Packs gpu-check, with the programs as they are built, for a machine that has CUDA and nothing else of ours."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.gpu.checks import GPU_GROUP, kernel_programs
from tests.peers import ROOT

NAME = "ferry-gpu-check"
MOST_BYTES = 25_000_000
MODULE = "libferry_cuda.so"
SOURCES = (
    "LICENSE",
    "docs/development/gpu-check.md",
    "docs/examples/*.yaml",
    "tests/peers.py",
    "tests/bench/*.py",
    "tests/gpu/*",
    "tests/support/*.sh",
    "tests/models/translate/test_fixtures.sh",
    "tests/models/train/test_continued_fixtures.sh",
    "tests/models/train/toy.sh",
)
DATA = (
    "README.md",  # it credits the corpora
    "fixtures/*",
    "data/multi30k/tok/train.*",
    "data/multi30k/tok/val.*",
    "data/newstest/newstest2014.*",
    "data/toy-ende/*-train.txt",
    "data/toy-ende/src-test.txt",
)


def copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)
    return target


def copy_matches(source: Path, patterns: tuple[str, ...], target: Path) -> None:
    for pattern in patterns:
        paths = [path for path in source.glob(pattern) if path.is_file()]
        if not paths:
            print(f"gpu-check: there is no {source / pattern}, so the bundle goes without", file=sys.stderr)
        for path in paths:
            copy(path, target / path.relative_to(source))


def copy_programs(build: Path, top: Path) -> None:
    programs = (build / "ferry", build / GPU_GROUP, *kernel_programs(build))
    packed = [copy(program, top / "ferry/build" / program.relative_to(build)) for program in programs]
    subprocess.run([ROOT / "packaging/bundle.sh", top / "lib", *packed], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["strip", copy(build / MODULE, top / "ferry/build" / MODULE)], check=True)


def main(build: Path, output: Path) -> None:
    if not output.name.endswith(".tar.xz") or not output.parent.is_dir():
        sys.exit(f"gpu-check: {output}: name a .tar.xz file in a folder that exists")
    if not (build / MODULE).exists():
        sys.exit(f"gpu-check: {build} has no {MODULE}; install CUDA's nvcc and cuBLAS, then run this again")
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        top = Path(scratch) / NAME
        copy_programs(build, top)
        copy_matches(ROOT, SOURCES, top / "ferry")
        copy_matches(ROOT.parent / "shared", DATA, top / "shared")
        (top / "gpu-check").symlink_to("ferry/tests/gpu/gpu-check.sh")
        # Most of the bytes are float32, which packs better when a byte's place in its number is the context.
        tar = ["tar", "--sort=name", "--owner=0", "--group=0", "-I", "xz --lzma2=preset=6,lc=2,lp=2"]
        archive = Path(scratch) / output.name
        subprocess.run([*tar, "--force-local", "-cf", archive, "-C", scratch, NAME], check=True)
        archive.replace(output)
    size = output.stat().st_size
    if size >= MOST_BYTES:
        sys.exit(f"gpu-check: {output} takes {size / 1e6:.1f} MB, and should stay under {MOST_BYTES / 1e6:.0f}")
    print(f"{output}, {size / 1e6:.1f} MB. On the other machine: tar -xf {output.name} && {NAME}/gpu-check")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
