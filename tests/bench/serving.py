"""The server: its speed beside translate and OpenNMT-py's server, overload, memory, and a sweep of the load."""

import asyncio
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from tests.bench import plot
from tests.bench.against_opennmt import BEAM, LENGTH, LINES, RUNS, untrained_checkpoint
from tests.bench.measure import Argument, BenchError, ferry, note
from tests.bench.setting import SMALL, Model, Setting, Table, corpus_arguments
from tests.bench.traffic import HEALTH_REQUEST, Answer, closed_loop, open_loop, translation_request
from tests.peers import OPENNMT_1, ROOT
from tests.servers import Server, ferry_server, opennmt_server

CLIENTS = 32
# A fixed length makes the work independent of the weights.
SEARCH = {"beam_size": BEAM, "min_length": LENGTH, "max_length": LENGTH}
LOADS = (0.1, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)


def base_arguments(setting: Setting) -> list[Argument]:
    checkpoint, _ = untrained_checkpoint(setting, setting.model("base"))
    return [
        "-model",
        checkpoint,
        "-split",
        "never",
        "-protect",
        "none",
        *(f"-{name}={value}" for name, value in SEARCH.items()),
    ]


def source_lines(setting: Setting) -> list[str]:
    return (setting.data / "toy-ende/src-test.txt").read_text().split("\n")[: 2 * CLIENTS if setting.quick else LINES]


def endless(lines: list[str]) -> Iterator[bytes]:
    return itertools.cycle(map(translation_request, lines))


def requests_per_second(server: Server, lines: list[str], clients: int) -> float:
    start = time.monotonic()
    answers = asyncio.run(closed_loop(server, map(translation_request, lines), clients))
    seconds = time.monotonic() - start
    if [answer.tokens for answer in answers] != [LENGTH] * len(lines):
        raise BenchError(f"not every answer has {LENGTH} tokens")
    return len(lines) / seconds


def speed(setting: Setting) -> Table:
    arguments, lines = base_arguments(setting), source_lines(setting)
    source, config = setting.scratch / "source.txt", setting.scratch / "conf.json"
    source.write_text("".join(f"{line}\n" for line in lines))
    config.write_text(json.dumps({"models": [{"model": str(arguments[1]), "load": True, "opt": SEARCH}]}))
    runs = []
    with ferry_server(*arguments) as ours, opennmt_server(OPENNMT_1, config) as theirs:
        for server in (ours, theirs):
            requests_per_second(server, lines[:2], 2)
        for number in range(1, 2 if setting.quick else RUNS + 1):
            batch = ferry("translate", *arguments, "-src", source, "-output", setting.scratch / "out", "-report_time")
            rates = (
                len(lines) / batch.number(r"Total translation time \(s\): ([\d.]+)"),
                requests_per_second(ours, lines, CLIENTS),
                # It takes one request at a time, so a line for each client shows its speed as well as all would.
                requests_per_second(theirs, lines[:: len(lines) // CLIENTS], CLIENTS),
            )
            runs.append([rate * LENGTH for rate in rates])
            note(f"serve-base, run {number}: {', '.join(f'{rate:,.0f}' for rate in runs[-1])} tokens/s")
    batched, served, peer = map(median, zip(*runs, strict=True))
    header = ("Row", "serve, tokens/s", "translate, tokens/s", "Share", "OpenNMT-py's server, tokens/s", "Ratio")
    cells = (f"{served:,.0f}", f"{batched:,.0f}", f"{served / batched:.0%}", f"{peer:,.0f}", f"{served / peer:.1f}")
    return Table(header, [("serve-base", *cells)])


def measure_capacity(setting: Setting) -> float:
    """On a server of its own, so that the one under test has not learnt from it."""
    with ferry_server(*base_arguments(setting), "-max_wait", "1h") as server:
        capacity = requests_per_second(server, source_lines(setting), LINES)
    note(f"The capacity is {capacity:.1f} requests a second")
    return capacity


async def flood(server: Server, lines: list[str], rate: float, seconds: float) -> tuple[list[Answer], list[Answer]]:
    translations, checks = await asyncio.gather(
        open_loop(server, endless(lines), rate, seconds),
        open_loop(server, itertools.repeat(HEALTH_REQUEST), 10, seconds),
    )
    return await asyncio.gather(*translations), await asyncio.gather(*checks)


def overload(setting: Setting) -> Table:
    rate, seconds = 5 * measure_capacity(setting), 3 if setting.quick else 60
    with ferry_server(*base_arguments(setting)) as server:
        answers, checks = asyncio.run(flood(server, source_lines(setting), rate, seconds))
    translated = [answer.seconds for answer in answers if answer.status == 200 and answer.tokens == LENGTH]
    refused = [answer.seconds for answer in answers if answer.status == 503 and answer.says_when_to_retry]
    healthy = [check.seconds for check in checks if check.status == 200]
    rows = [
        (name, f"{len(times):,}", *(f"{1000 * pick(times):,.0f}" if times else "" for pick in (median, max)))
        for name, times in (("translated", translated), ("refused with 503", refused), ("health answered", healthy))
    ]
    others = len(answers) + len(checks) - len(translated) - len(refused) - len(healthy)
    header = (f"{rate:,.0f} requests a second for {seconds} s", "Requests", "Median, ms", "Slowest, ms")
    return Table(header, [*rows, ("anything else", f"{others:,}", "", "")])


def small_checkpoint(setting: Setting) -> Path:
    corpus, data, prefix = setting.data / "multi30k/tok", setting.scratch / "data", setting.scratch / "small"
    ferry("preprocess", *corpus_arguments(corpus / "val.en", corpus / "val.de", data))
    ferry("train", *Model("tiny", SMALL).arguments(), "-data", data, "-save_model", prefix, "-train_steps", 1)
    return setting.scratch / "small_step_1.pt"


def memory(setting: Setting) -> Table:
    requests = endless((setting.data / "multi30k/tok/train.en").read_text().splitlines())
    rows: list[tuple[str, ...]] = []
    done = 0
    with ferry_server("-model", small_checkpoint(setting), "-beam_size", 2, "-max_length", 8) as server:
        for total in (100, 1000, 2500, 5000) if setting.quick else (1000, 25_000, 50_000, 100_000):
            answers = asyncio.run(closed_loop(server, itertools.islice(requests, total - done), CLIENTS))
            if any(answer.status != 200 for answer in answers):
                raise BenchError("a request was not translated")
            done = total
            rows.append((f"{total:,}", f"{server.resident_bytes() / 1e6:.1f} MB"))
    return Table(("Requests so far", "Resident memory"), rows)


async def climb(server: Server, setting: Setting, capacity: float, seconds: float) -> list[tuple[float, ...]]:
    """For each load: the gauge and the queue at its end, the share of the cores, and the median time to an answer."""
    requests, levels = endless(source_lines(setting)), []
    for load in LOADS:
        used, start = server.cpu_seconds(), time.monotonic()
        tasks = await open_loop(server, requests, load * capacity, seconds)
        cpu = (server.cpu_seconds() - used) / (time.monotonic() - start) / setting.machine.cores
        metrics = server.metrics()
        levels.append((metrics["ferry_load"], cpu, metrics["ferry_queued_sentences"], tasks))
        note(f"At {load:.0%} of capacity: the gauge is {metrics['ferry_load']:.2f}, and CPU use {cpu:.0%}")
    return [
        (gauge, cpu, queue, median(answer.seconds for answer in await asyncio.gather(*tasks) if answer.status == 200))
        for gauge, cpu, queue, tasks in levels
    ]


def sweep(setting: Setting) -> Table:
    capacity, seconds = measure_capacity(setting), 1 if setting.quick else 8
    with ferry_server(*base_arguments(setting), "-load_window", f"{seconds * 0.9}s") as server:
        levels = asyncio.run(climb(server, setting, capacity, seconds))
    gauges, cpus, _, latencies = zip(*levels, strict=True)
    picture = (setting.cache if setting.quick else ROOT / "docs/images") / "load.svg"
    signals = [plot.Curve("ferry_load", plot.BLUE, gauges), plot.Curve("CPU use", plot.ORANGE, cpus)]
    panels = (
        plot.Panel("What to scale on", [*signals, plot.Curve("ideal", plot.GREY, LOADS, dashed=True)]),
        plot.Panel("Seconds to an answer", [plot.Curve("median", plot.BLUE, latencies)]),
    )
    picture.write_text(plot.draw(plot.Axis("requests, of capacity", LOADS, ".0%"), *panels))
    note(f"Drew {picture}")
    rows: list[tuple[str, ...]] = [
        (f"{load:.0%}", f"{gauge:.2f}", f"{cpu:.0%}", f"{queue:.0f}", f"{latency:.2f}")
        for load, (gauge, cpu, queue, latency) in zip(LOADS, levels, strict=True)
    ]
    return Table((f"Of {capacity:.1f} requests a second", "`ferry_load`", "CPU use", "Queue", "Median, seconds"), rows)
