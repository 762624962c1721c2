"""The library's handles, as objects that free them and whose waits Ctrl-C can end."""

import ctypes
import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from . import _library as c

# Python runs signal handlers only between two calls of the library, so no call waits for longer than this.
WAIT_MILLISECONDS = 50

_logger = logging.getLogger("ferry")
_log = c.LogCallback(lambda _, level, message: _logger.log(level, "%s", message.decode(errors="replace")))


class Job:
    def __init__(self, progress: Callable[[float], object] | None) -> None:
        self.pointer = ctypes.c_void_p()
        self.unread = 0
        self._progress = progress

    def add(self, text: str) -> None:
        encoded = c.encode(text)
        c.call(c.library().ferry_add, self.pointer, encoded, len(encoded))
        self.unread += 1

    def add_document(self, content: bytes, format: str) -> None:
        c.call(
            c.library().ferry_add_document, self.pointer, c.c_string(format).removeprefix(b"."), content, len(content)
        )

    def next(self, wait: bool = True) -> c.Translation | None:
        """It lasts until the next call. None if all have been read or, without `wait`, if it is not ready."""
        address = ctypes.c_void_p()
        while True:
            status = c.call(c.library().ferry_next, self.pointer, WAIT_MILLISECONDS if wait else 0, address)
            if self._progress:
                self._progress(c.library().ferry_progress(self.pointer))
            if address.value:
                self.unread -= 1
                return c.Translation.from_address(address.value)
            if status == c.DONE or not wait:
                return None


class Model:
    """A ferry_translator. It belongs to the process that opened it."""

    def __init__(self, model: bytes, options: c.Options) -> None:
        self.process = os.getpid()
        self._pointer = ctypes.c_void_p()
        c.call(c.library().ferry_open, model, options, self._pointer)
        self.read_ahead: int = c.library().ferry_read_ahead(self._pointer)
        self._lock = threading.Lock()  # so that no job starts on a translator that is being freed
        self.close = weakref.finalize(self, self._free, self._pointer, self._lock, self.process)

    @staticmethod
    def _free(pointer: ctypes.c_void_p, lock: AbstractContextManager[bool], process: int) -> None:
        if process == os.getpid():
            with lock:
                c.library().ferry_close(pointer)

    @contextmanager
    def job(
        self, glossary: Mapping[str, str] | None, progress: Callable[[float], object] | None, **members: object
    ) -> Iterator[Job]:
        if not isinstance(glossary, Mapping | None):
            raise TypeError("this glossary must be a mapping of terms; give a file to Translator(glossary=...)")
        terms = [c.Term(c.c_string(source), c.c_string(target)) for source, target in (glossary or {}).items()]
        options = c.fill(c.JobOptions, terms=(c.Term * len(terms))(*terms), term_count=len(terms), **members)
        job = Job(progress)
        try:
            with self._lock:
                if not self.close.alive:
                    raise c.Error("the translator is closed")
                c.call(c.library().ferry_start, self._pointer, options, job.pointer)
            yield job
        finally:
            c.library().ferry_job_free(job.pointer)


def open_model(model: str | os.PathLike[str], protect_pattern: Sequence[str], **members: Any) -> Model:
    """ferry_open blocks, so another thread calls it, and this one stays free to be interrupted."""
    name = c.c_string(os.fsencode(model))
    patterns = (ctypes.c_char_p * (len(protect_pattern) + 1))(*map(c.c_string, protect_pattern))
    abandoned = threading.Event()
    cancel = c.ProgressCallback(lambda _context, _fraction: abandoned.is_set())
    options = c.fill(c.Options, protect_pattern=patterns, log=_log, progress=cancel, **members)
    opened: Future[Model] = Future()

    def run() -> None:
        try:
            opened.set_result(Model(name, options))
        except Exception as error:
            opened.set_exception(error)

    try:
        threading.Thread(target=run, name="ferry_open").start()
        return opened.result()
    finally:
        abandoned.set()
