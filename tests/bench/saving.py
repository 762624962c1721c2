"""How soon *base* is safe after a signal or a spot notice, and what an ordinary save costs."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from statistics import median

from tests.bench.against_opennmt import RUNS, preprocess_arguments
from tests.bench.measure import Argument, BenchError, Run, ferry, note
from tests.bench.setting import Setting, Table, megabytes
from tests.peers import ROOT

STORE_SPEED = 20_000_000
HEADER = ("Saving *base*", "Seconds", "Checkpoint")


@dataclass(frozen=True)
class Stopped:
    run: Run
    stopped_at: float

    def third_step_seconds(self) -> float:
        return self.run.matches(r"Step +3/")[0][0] - self.run.matches(r"Step +2/")[0][0]


def stop_in_fourth_step(arguments: list[Argument], stop: Callable[[int], None], status: int) -> Stopped:
    environment = os.environ | {"RCLONE_BWLIMIT": f"{STORE_SPEED}B"}
    words = [str(word) for word in (ROOT / "build/ferry", "train", *arguments)]
    log: list[tuple[float, str]] = []
    start, stopped_at = time.monotonic(), 0.0
    with subprocess.Popen(words, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        for line in process.stderr:
            log.append((time.monotonic() - start, line.rstrip()))
            if re.search(r"Step +3/", line):
                stopped_at = log[-1][0]
                stop(process.pid)
    if process.returncode != status:
        raise BenchError(f"train ended with status {process.returncode}, not {status}: {log[-3:]}")
    return Stopped(Run(time.monotonic() - start, 0, 0, log), stopped_at)


@contextmanager
def notice_service(preempted: threading.Event) -> Iterator[str]:
    """Mocks Google Cloud's metadata service on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b"TRUE" if preempted.is_set() else b"FALSE")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def measure(setting: Setting) -> tuple[float, float, float, int]:
    """Both commands make the same steps. In the second, the notice comes while step 2 is still being uploaded."""
    work = setting.scratch / "work"
    common = [*setting.model("base").arguments(), "-data", setting.scratch / "data", "-seed", 1, "-report_every", 1]
    signalled = stop_in_fourth_step(
        [*common, "-save_model", work / "plain/model"], lambda pid: os.kill(pid, signal.SIGTERM), 128 + signal.SIGTERM
    )
    size = next((work / "plain").glob("*.pt")).stat().st_size
    shutil.rmtree(work)

    preempted = threading.Event()
    with notice_service(preempted) as url:
        synced: list[Argument] = ["-save_model", work / "synced/model", "-sync", work / "store"]
        watching: list[Argument] = ["-save_checkpoint_steps", 2, "-spot_notice", "gce", "-spot_url", url]
        noticed = stop_in_fourth_step([*common, *synced, *watching], lambda _: preempted.set(), 75)
    shutil.rmtree(work)
    last = int(noticed.run.number(r"spot notice after step (\d+)"))
    return (
        signalled.run.seconds - signalled.stopped_at,
        noticed.run.matches(rf"_step_{last}\.pt has arrived")[-1][0] - noticed.stopped_at,
        noticed.third_step_seconds() - signalled.third_step_seconds(),
        size,
    )


def saving(setting: Setting) -> Table:
    ferry("preprocess", *preprocess_arguments(setting, setting.model("base"), setting.scratch / "data"))
    runs = []
    for number in range(1, 2 if setting.quick else RUNS + 1):
        runs.append(measure(setting))
        note(f"saving, run {number}: {', '.join(f'{seconds:.1f} s' for seconds in runs[-1][:3])}")
    labels = (
        "from SIGTERM to exit, with the checkpoint on a local disk",
        "from a spot notice to the checkpoint's arrival at a store that takes 20 MB/s",
        "the delay of training by an ordinary save, with that store",
    )
    rows: list[tuple[str, ...]] = [
        (label, f"{median(run[i] for run in runs):.1f}", megabytes(runs[0][3])) for i, label in enumerate(labels)
    ]
    return Table(HEADER, rows)
