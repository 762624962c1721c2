"""ferry.h, for ctypes. A call through ctypes releases the GIL."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_longlong, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any, TypeVar

OK, DONE, TIMEOUT, MISUSE = 0, 1, 2, 4

LogCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressCallback = ctypes.CFUNCTYPE(c_int, c_void_p, c_double)


class Error(Exception):
    """ferry could not do it. The message gives the cause and, where there is one, the cure."""


class UsageError(Error, ValueError):
    """An option or an argument is wrong."""


def _members(kind: type, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *_members(c_char_p, "src_lang tgt_lang glossary dict table device precision"),
        *_members(c_int, "threads batch_size beam_size n_best max_length random_sampling_topk"),
        *_members(c_double, "random_sampling_topp random_sampling_temp"),
        ("seed", c_longlong),
        ("length_penalty", c_char_p),
        ("alpha", c_double),
        *_members(c_char_p, "split on_unreadable protect"),
        ("protect_pattern", POINTER(c_char_p)),
        *_members(c_int, "replace_unk report_align"),
        ("log", LogCallback),
        ("progress", ProgressCallback),
        ("context", c_void_p),
    ]


class Term(ctypes.Structure):
    _fields_ = _members(c_char_p, "source target")


class JobOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *_members(c_char_p, "src_lang tgt_lang"),
        ("terms", POINTER(Term)),
        ("term_count", c_size_t),
        ("bilingual", c_int),
        ("encoding", c_char_p),
    ]


class Link(ctypes.Structure):
    _fields_ = _members(c_int, "source target")


class Translation(ctypes.Structure):
    _fields_ = [
        ("text", c_void_p),
        ("size", c_size_t),
        ("score", c_double),
        ("alignment", POINTER(Link)),
        ("link_count", c_size_t),
        ("review", c_uint),
        ("risk", c_double),
        ("next_best", c_void_p),
    ]


_SIGNATURES: dict[str, list[Any]] = {  # the result, and then the arguments
    "ferry_version": [c_char_p],
    "ferry_open": [c_int, c_char_p, POINTER(Options), POINTER(c_void_p), c_char_p],
    "ferry_close": [None, c_void_p],
    "ferry_read_ahead": [c_size_t, c_void_p],
    "ferry_start": [c_int, c_void_p, POINTER(JobOptions), POINTER(c_void_p), c_char_p],
    "ferry_add": [c_int, c_void_p, c_char_p, c_size_t, c_char_p],
    "ferry_add_document": [c_int, c_void_p, c_char_p, c_char_p, c_size_t, c_char_p],
    "ferry_next": [c_int, c_void_p, c_int, POINTER(c_void_p), c_char_p],
    "ferry_progress": [c_double, c_void_p],
    "ferry_job_free": [None, c_void_p],
    "ferry_review_name": [c_char_p, c_uint],
}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(Path(__file__).with_name("libferry.so")))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def call(function: Any, *arguments: object) -> int:
    """Calls a function whose last parameter is a ferry_error, and raises that."""
    error = ctypes.create_string_buffer(1024)
    status: int = function(*arguments, error)
    if status > TIMEOUT:
        raise (UsageError if status == MISUSE else Error)(error.value.decode(errors="replace"))
    return status


def encode(text: str) -> bytes:
    """A lone surrogate is left for the library to refuse."""
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    return text.encode(errors="surrogatepass")


def c_string(value: str | bytes | os.PathLike[str]) -> bytes:
    encoded = value.encode(errors="surrogateescape") if isinstance(value, str) else os.fsencode(value)
    if b"\0" in encoded:
        raise UsageError(f"{value!r} has a NUL character")
    return encoded


Struct = TypeVar("Struct", Options, JobOptions)


def fill(kind: type[Struct], **members: Any) -> Struct:
    """None leaves a member at its default. ctypes by itself would wrap a large number, and take one for an address."""
    struct = kind(size=ctypes.sizeof(kind))
    kinds = {member[0]: member[1] for member in kind._fields_}
    for name, value in members.items():
        if value is None:
            continue
        try:
            setattr(struct, name, c_string(value) if kinds[name] is c_char_p else value)
        except TypeError:
            expected = "a str" if kinds[name] is c_char_p else "a float" if kinds[name] is c_double else "an int"
            raise TypeError(f"{name} must be {expected}, not {type(value).__name__}") from None
        if isinstance(value, int) and getattr(struct, name) != value:
            raise UsageError(f"{name} cannot be {value}")
    return struct
