"""Checks ferry on a GPU and measures it there, then writes one report. See docs/development/gpu-check.md."""

import argparse
import contextlib
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from tests.bench.measure import note
from tests.gpu.context import Context
from tests.gpu.parts import ABSENT, PARTS
from tests.peers import PYTHON, ROOT


@dataclass(frozen=True)
class Outcome:
    verdict: str  # passed, absent or FAILED
    seconds: float
    text: str


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<22}{part.summary}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="gpu-check",
        description=__doc__,
        epilog=f"parts:\n{listing}\n\nIn a checkout, --bundle [FILE] packs all this for another machine.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
    parser.add_argument("--report", type=Path, default=Path("gpu-check.txt"), help="default: %(default)s")
    parser.add_argument("--limit", type=float, default=600, help="seconds for each part (default: %(default)s)")
    parser.add_argument(
        "--python",
        default=str(PYTHON) if PYTHON.exists() else sys.executable,
        help="the one that has torch, ctranslate2 and sentencepiece (default: %(default)s)",
    )
    parser.add_argument(
        "--t5", type=os.path.abspath, metavar="FOLDER", help="of t5-small (default: the download cache)"
    )
    parser.add_argument("--cpu", action="store_true", help="try the check itself, with the CPU in place of the GPU")
    parser.add_argument("--quick", action="store_true", help="at sizes too small to learn or to measure")
    arguments = parser.parse_args()
    for name in arguments.parts:
        if name not in PARTS:
            parser.error(f"there is no part {name}; the parts are {', '.join(PARTS)}")
    return arguments


class Runner:
    """Gives each stage of a part a process group, which can be ended with all that it started."""

    def __init__(self, context: Context, limit: float) -> None:
        self.context, self.limit = context, limit
        self.groups: set[int] = set()
        self.stopped = False

    def run(self, name: str, stage: str) -> Outcome:
        if self.stopped:
            return Outcome("FAILED", 0, "Not started, since the check was stopped.")
        context = replace(self.context, scratch=self.context.scratch / name)
        context.scratch.mkdir(exist_ok=True)
        start, log = time.monotonic(), context.scratch / f"{stage}.log"
        command = [sys.executable, "-u", str(ROOT / "tests/gpu/parts.py"), name, stage, context.to_json()]
        with log.open("w") as output:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        self.groups.add(process.pid)
        ending = ""
        try:
            process.wait(self.limit)
        except subprocess.TimeoutExpired:
            ending = f"Ended at the limit of {self.limit:g} s; --limit raises it."
        self.end(process.pid)
        verdict = {0: "passed", ABSENT: "absent"}.get(process.wait(), "FAILED")
        return Outcome(verdict, time.monotonic() - start, (log.read_text(errors="replace") + ending).rstrip())

    def end(self, group: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
        self.groups.discard(group)

    def stop(self, *_: object) -> None:
        self.stopped = True
        for group in list(self.groups):
            self.end(group)


class Report:
    """The file is whole after each part, in case the machine goes away."""

    def __init__(self, path: Path, context: Context, names: list[str]) -> None:
        self.path = path
        self.outcomes: dict[str, Outcome | None] = dict.fromkeys(names)
        self.heading = (
            f"ferry gpu-check, {time.strftime('%Y-%m-%d %H:%M UTC', time.gmtime())}, "
            f"on {'the CPU, in place of a GPU' if context.cpu else 'GPU 0'}\n"
            f"{platform.platform()}, {len(os.sched_getaffinity(0))} cores\n"
            + ("Reduced sizes: not a measurement.\n" if context.quick else "")
        )
        self.write()

    def summary(self) -> str:
        return "".join(
            f"{name:<22}" + (f"{outcome.verdict:<8}{outcome.seconds:4.0f} s\n" if outcome else "not finished\n")
            for name, outcome in self.outcomes.items()
        )

    def write(self) -> None:
        sections = [f"\n== {name}\n{outcome.text}\n" for name, outcome in self.outcomes.items() if outcome]
        self.path.write_text(f"{self.heading}\n{self.summary()}{''.join(sections)}", encoding="utf-8")

    def add(self, name: str, outcome: Outcome) -> None:
        self.outcomes[name] = outcome
        print(f"== {name}: {outcome.verdict}\n{outcome.text}\n", flush=True)
        self.write()


def run_parts(runner: Runner, report: Report, names: list[str]) -> None:
    """The checks and the preparations run concurrently. Each timing then has the machine to itself."""
    timed = [name for name in names if PARTS[name].prepare]
    with ThreadPoolExecutor(len(names)) as pool:
        preparations = {name: pool.submit(runner.run, name, "prepare") for name in timed}
        # Alone on the GPU, since it runs the self-check, which every other command would start too.
        if "doctor" in names:
            report.add("doctor", runner.run("doctor", "run"))
        checks = {name: pool.submit(runner.run, name, "run") for name in names if name not in ("doctor", *timed)}
        for name, check in checks.items():
            report.add(name, check.result())
    for name, preparation in preparations.items():
        outcome = preparation.result()
        if outcome.verdict == "passed":
            note(f"Timing {name}, which took {outcome.seconds:.0f} s to prepare")
            timing = runner.run(name, "run")
            outcome = replace(timing, text=f"{outcome.text}\n{timing.text}".strip("\n"))
        report.add(name, outcome)


def main() -> int:
    arguments = parse_arguments()
    names = [name for name in PARTS if name in arguments.parts or not arguments.parts]
    ferry = Path(os.environ.get("FERRY") or ROOT / "build/ferry").absolute()
    with tempfile.TemporaryDirectory(prefix="ferry-gpu-check-") as scratch:
        context = Context(ferry, Path(scratch), arguments.python, arguments.cpu, arguments.quick, arguments.t5)
        try:
            report = Report(arguments.report, context, names)
        except OSError as error:
            sys.exit(f"gpu-check: {arguments.report}: {error.strerror}; name another file with --report")
        runner = Runner(context, arguments.limit)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, runner.stop)
        note(f"Running {', '.join(names)}")
        run_parts(runner, report, names)
    print(f"{report.summary()}The report is {arguments.report}.")
    return int(any(not outcome or outcome.verdict == "FAILED" for outcome in report.outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
