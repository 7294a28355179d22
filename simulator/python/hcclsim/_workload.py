"""Workloads that a program builds."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import InputError


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"{value!r} is not a number, a string, a list or a dict")


_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)


def json_line(members: Mapping[str, Any]) -> str:
    """One line of JSON. It may hold ranges and NumPy values, and bytes, which become hex."""
    try:
        return _ENCODER.encode(members) + "\n"
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"this cannot be written as JSON: {error}") from None


def _line_of(members: Mapping[str, Any]) -> str:
    return json_line({key.rstrip("_"): one for key, one in members.items() if one is not None})


class Workload:
    """The calls that each rank makes, in order. It is a job, as a workload file is.

    `str` gives the text of that file. Messages and findings name its lines: line 1 holds what the
    constructor was given, and `add` returns the number of each later line.
    """

    def __init__(
        self, ranks: int, comms: Mapping[str, Iterable[int]] | None = None, **header: Any
    ) -> None:
        """`comms` has each communicator's world ranks. `header` has further keys of line 1."""
        self.ranks = ranks
        first = {"format": "hccl-workload", "version": 1, "ranks": ranks, "comms": comms}
        self._lines = [_line_of({**first, **header})]

    def add(self, call: str, **keys: Any) -> int:
        """Appends a line, such as add("allreduce", comm="tp0", count=4096). `for` is `for_`."""
        self._lines.append(_line_of({"call": call, **keys}))
        return len(self._lines)

    def __str__(self) -> str:
        return "".join(self._lines)

    def __repr__(self) -> str:
        return f"<Workload of {self.ranks} ranks and {len(self._lines) - 1} calls>"
