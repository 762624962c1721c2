"""llvm-mca's estimate of the NEON kernels' inner loops, which needs no Arm processor. It assumes that every load hits
the first-level cache."""

import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.bench.measure import BenchError, run
from tests.bench.setting import Setting, Table
from tests.peers import ROOT

BUILD = ROOT / ("build" if platform.machine() == "aarch64" else "build-aarch64")
SETS = ("neon", "neon_dotprod", "neon_i8mm")
# By LLVM's names, with the instruction sets that each runs.
CORES = {"cortex-a72": SETS[:1], "neoverse-n1": SETS[:2], "neoverse-n2": SETS, "neoverse-v1": SETS, "neoverse-v2": SETS}
ITERATIONS = 1000
BRANCH = re.compile(r"(b|bl|br|blr|b\.\w+|cbn?z|tbn?z|ret)\b")
# The loops over the KV cache: one over values loads a scalar weight for each query, and bfloat16 is widened by shifts.
WEIGHT_LOAD, WIDEN = r"ldr\ts", "shl"
NO_EXP = ("fmax", 0)  # the softmax has a loop with as many multiplications


@dataclass(frozen=True)
class Kernel:
    name: str
    instruction_set: str
    source: str
    multiply: str  # a pattern for the instructions that do the work
    # Where a file has several inner loops: patterns, each with how many instructions of this one match it.
    marks: tuple[tuple[str, int], ...] = ()


def cache_loop(name: str, *marks: tuple[str, int]) -> Kernel:
    return Kernel(f"KV cache: {name}", "neon", "cached_attention.c", "fmla", marks)


KERNELS = (
    Kernel("float32 tile", "neon", "gemm.c", "fmla"),
    Kernel("float32 tile, sparse input", "neon", "sparse.c", "fmla"),
    Kernel("attention", "neon", "attention.c", "fmla"),
    cache_loop("keys, four queries", (WEIGHT_LOAD, 0), ("fmla", 32)),
    cache_loop("values, four queries", (WEIGHT_LOAD, 4)),
    cache_loop("keys, one query, float32", (WEIGHT_LOAD, 0), ("fmla", 8), (WIDEN, 0), NO_EXP),
    cache_loop("values, one query, float32", (WEIGHT_LOAD, 1), (WIDEN, 0)),
    cache_loop("keys, one query, bfloat16", (WEIGHT_LOAD, 0), ("fmla", 8), (WIDEN, 4), NO_EXP),
    cache_loop("values, one query, bfloat16", (WEIGHT_LOAD, 1), (WIDEN, 8)),
    Kernel("int8 tile, NEON alone", "neon", "gemm_int8.c", "smull"),
    Kernel("int8 tile, dot product", "neon_dotprod", "gemm_int8.c", "sdot"),
    Kernel("int8 tile, i8mm", "neon_i8mm", "gemm_i8mm.c", "smmla"),
)


def inner_loops(binary: Path) -> Iterator[list[str]]:
    """Each run of instructions whose only branch is the last, and leads back to the first."""
    block: dict[int, str] = {}
    for _, line in run(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", binary]).log:
        if not (match := re.fullmatch(r"\s*([0-9a-f]+):\t(.*)", line)):
            continue
        text = match[2]
        block[int(match[1], 16)] = re.sub(r"[0-9a-f]+ <.*", ".", text)
        if BRANCH.match(text):
            target = re.search(r"([0-9a-f]+) <", text)
            if target and (start := int(target[1], 16)) in block:
                yield [instruction for address, instruction in block.items() if address >= start]
            block = {}


def multiplications(kernel: Kernel, loop: list[str]) -> list[str]:
    return [instruction for instruction in loop if re.match(kernel.multiply, instruction)]


def has_marks(kernel: Kernel, loop: list[str]) -> bool:
    return all(sum(bool(re.match(pattern, line)) for line in loop) == count for pattern, count in kernel.marks)


def whole_tiles(kernel: Kernel) -> list[list[str]]:
    """The loops with the most multiplications. The others are for the rows that a matrix has left over."""
    binary = BUILD / f"core/cpu/libkernels_{kernel.instruction_set}.a.p/{kernel.source}.o"
    loops = [loop for loop in inner_loops(binary) if has_marks(kernel, loop)]
    most = max((len(multiplications(kernel, loop)) for loop in loops), default=0)
    if not most:
        raise BenchError(f"no loop of {kernel.source} has {kernel.multiply}")
    return [loop for loop in loops if len(multiplications(kernel, loop)) == most]


def share_of_peak(kernel: Kernel, loop: list[str], core: str, listing: Path) -> float:
    """At the peak, the loop would take only as long as the core's multipliers need to issue its multiplications."""

    def estimate(instructions: list[str], figure: str) -> float:
        listing.write_text("\n".join(instructions) + "\n")
        options = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
        return run(["llvm-mca-19", *options, listing]).number(rf"^{figure}: +([\d.]+)")

    at_peak = estimate(multiplications(kernel, loop), "Block RThroughput")
    return at_peak * ITERATIONS / estimate(loop, "Total Cycles")


def loops(setting: Setting) -> Table:
    rows: list[tuple[str, ...]] = []
    listing = setting.scratch / "loop.s"
    for kernel in KERNELS:
        tiles = whole_tiles(kernel)
        cells = (
            f"{min(share_of_peak(kernel, tile, core, listing) for tile in tiles):.0%}"
            if kernel.instruction_set in sets
            else ""
            for core, sets in CORES.items()
        )
        rows.append((kernel.name, *cells))
    return Table(("Inner loop, estimated share of peak", *map(str.title, CORES)), rows)
