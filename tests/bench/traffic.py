"""Clients for a server on loopback. They share one thread, and take little of the processor."""

import asyncio
import itertools
import json
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from tests.servers import HOST, Server

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
NO_ANSWER = 0
TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Answer:
    status: int
    seconds: float
    tokens: int = 0
    says_when_to_retry: bool = False
    body: bytes = b""


def post(path: str, body: bytes, kind: str = "application/json") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def translation_request(line: str) -> bytes:
    return post("/translator/translate", json.dumps([{"src": line, "id": 0}]).encode())


HEALTH_REQUEST = f"GET /translator/health HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()


async def exchange(connection: Connection, request: bytes, start: float) -> Answer:
    reader, writer = connection
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"Content-Length: (\d+)", head)
    body = await reader.readexactly(int(length[1]) if length else 0)
    tokens = len(json.loads(body)[0][0]["tgt"].split()) if body.startswith(b"[") else 0
    return Answer(int(head.split()[1]), time.monotonic() - start, tokens, b"Retry-After: " in head, body)


async def ask_once(server: Server, request: bytes) -> Answer:
    """On a connection of its own, whose making is timed too."""
    start = time.monotonic()
    try:
        connection = await asyncio.open_connection(HOST, server.port)
        try:
            return await asyncio.wait_for(exchange(connection, request, start), TIMEOUT_SECONDS)
        finally:
            connection[1].close()
    except (OSError, EOFError, ValueError, asyncio.TimeoutError):
        return Answer(NO_ANSWER, time.monotonic() - start)


async def closed_loop(server: Server, requests: Iterator[bytes], clients: int) -> list[Answer]:
    """Each client sends the next request when it has the answer to its last."""

    async def client() -> list[Answer]:
        connection = await asyncio.open_connection(HOST, server.port)
        answers = [await exchange(connection, request, time.monotonic()) for request in requests]
        connection[1].close()
        return answers

    return list(itertools.chain(*await asyncio.gather(*(client() for _ in range(clients)))))


async def open_loop(
    server: Server,
    requests: Iterator[bytes],
    rate: float,
    seconds: float,
    follow_up: Callable[[Server, Answer], Awaitable[Answer]] | None = None,
) -> list[asyncio.Task[Answer]]:
    """Sends at an even rate whatever the server does, and returns when the time is up, without waiting for answers."""

    async def ask(request: bytes) -> Answer:
        answer = await ask_once(server, request)
        return await follow_up(server, answer) if follow_up else answer

    start, tasks = time.monotonic(), []
    for number in range(round(rate * seconds)):
        await asyncio.sleep(start + number / rate - time.monotonic())
        tasks.append(asyncio.create_task(ask(next(requests))))
    await asyncio.sleep(start + seconds - time.monotonic())
    return tasks
