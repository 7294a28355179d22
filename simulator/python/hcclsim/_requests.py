"""Puts a command's files and keywords to the library."""

import operator
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from . import _algorithms, _native
from ._errors import InputError, InputWarning
from ._keywords import Path, flags_of, word_of
from ._workload import Workload

Job = Path | Workload


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def table_of_counts(counts: Any) -> list[list[int]]:
    """One row of counts, or a matrix, as a list of rows."""
    try:
        items = list(counts)
        rows = items if items and isinstance(items[0], Iterable) else [items]
        table = [[operator.index(count) for count in row] for row in rows]
    except TypeError as error:
        raise InputError(f"counts: {error}; give a file, or rows of whole numbers") from None
    for index, row in enumerate(table):
        for count in row:
            if not 0 <= count < 2**64:
                raise InputError(f"counts: row {index} holds {count}; use 0 to 2**64 - 1")
    return table


class Request:
    """The flags of one command, with what a command line cannot hold."""

    def __init__(self, command: str, allowed: type, keywords: Mapping[str, Any]) -> None:
        self.command = command
        self.texts: dict[bytes, bytes] = {}
        self.inputs: list[bytes] | None = None
        self.counts: list[list[int]] | None = None
        counts = keywords.get("counts")
        if counts is not None and not is_path(counts):
            self.counts = table_of_counts(counts)
            keywords = {**keywords, "counts": None}
        self.flags = flags_of(command, allowed, keywords)

    def add_path(self, argument: str, path: object) -> None:
        if not is_path(path):
            raise InputError(f"{self.command} takes a path here, not {type(path).__name__}")
        self.flags.setdefault(argument, []).append(word_of(path))

    def add_text(self, argument: str, name: str, text: str) -> None:
        """Adds a file that exists only in memory."""
        self.add_path(argument, name)
        self.texts[name.encode()] = text.encode()

    def add_job(self, job: object, argument: str = "file") -> None:
        if isinstance(job, Workload):
            self.add_text(argument, "workload", str(job))
        elif job is not None:
            self.add_path(argument, job)

    def send(self, files: Mapping[str, str] = {}, *, stacklevel: int = 3) -> _native.Reply:
        """Runs the command. For each flag of `files` that was given, writes that view."""
        reply = _native.Reply(
            _algorithms.registry(), self.command, self.flags, self.texts, self.counts, self.inputs
        )
        for warning in reply.warnings():
            warnings.warn(warning, InputWarning, stacklevel=stacklevel)
        for flag, view in files.items():
            if flag in self.flags:
                reply.write(view, self.flags[flag][0])
        return reply
