"""Runs ferry's server or OpenNMT-py's, on a loopback port that the kernel picks."""

import http.client
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.peers import OPENNMT_1, ROOT, OpenNMT

HOST = "127.0.0.1"
HEALTH = "/translator/health"
START_SECONDS = 600


class ServerError(Exception):
    pass


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    def ask(self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=START_SECONDS)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()

    def ask_json(self, path: str, body: object = None) -> Any:
        status, reply = self.ask(path, None if body is None else json.dumps(body).encode())
        if status != 200:
            raise ServerError(f"{path} answered {status}: {reply[:300]!r}")
        return json.loads(reply)

    def metrics(self) -> dict[str, float]:
        lines = self.ask("/metrics")[1].decode().splitlines()
        return {name: float(value) for name, value in (line.split() for line in lines if not line.startswith("#"))}

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def listening_port(pid: int) -> int | None:
    """OpenNMT-py 3.5 does not log it."""
    with suppress(OSError):
        owned = {str(descriptor.readlink()) for descriptor in Path(f"/proc/{pid}/fd").iterdir()}
        for _, address, _, state, *_, inode in (
            row.split()[:10] for row in Path("/proc/net/tcp").read_text().splitlines()
        ):
            if state == "0A" and f"socket:[{inode}]" in owned:
                return int(address.partition(":")[2], 16)
    return None


@contextmanager
def running(command: Sequence[object], environment: dict[str, str] | None = None) -> Iterator[Server]:
    words = [*map(str, command), "--ip", HOST, "--port", "0"]
    with (
        tempfile.NamedTemporaryFile("w") as log,
        subprocess.Popen(words, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not (port := listening_port(process.pid)) or Server(process.pid, port).ask(HEALTH)[0] != 200:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ServerError(f"{' '.join(words)} did not start:\n{Path(log.name).read_text()[-2000:]}")
                time.sleep(0.1)
            yield Server(process.pid, port)
        finally:
            process.kill()


@contextmanager
def ferry_server(*arguments: object) -> Iterator[Server]:
    with running([ROOT / "build/ferry", "serve", *arguments]) as server:
        yield server


@contextmanager
def opennmt_server(release: OpenNMT, config: Path) -> Iterator[Server]:
    option = "--config" if release is OPENNMT_1 else "--model_config"
    with running([*release.command("server"), option, config], release.environment()) as server:
        yield server
