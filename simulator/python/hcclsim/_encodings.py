"""Tasks as text and as bytes: for a job, for a file of vectors, or for one dict or entry."""

from collections.abc import Mapping
from typing import Any, TypedDict, Unpack, overload

from ._errors import InputError
from ._keywords import JobKeywords, Path
from ._native import Reply
from ._requests import Job, Request
from ._results import Record, Table, table_of_lines
from ._workload import json_line

Bytes = bytes | bytearray | memoryview


class _NoKeywords(TypedDict):
    pass


class _EntryKeywords(TypedDict, total=False):
    chip: str | None
    format: str | None


def _convert_one(command: str, vector: Mapping[str, Any], keywords: Mapping[str, Any]) -> Record:
    request = Request(f"{command} vectors", _NoKeywords, keywords)
    request.add_text("file", "vector", json_line(vector))
    (answer,) = table_of_lines(request.send().render("text"))
    if "error" in answer:
        raise InputError(answer["error"])
    return answer


def _convert_file(command: str, path: object, keywords: Mapping[str, Any]) -> Table:
    request = Request(f"{command} vectors", _NoKeywords, keywords)
    request.add_path("file", path)
    return table_of_lines(request.send().render("text"))


def _decode_hex(text: str, keywords: Mapping[str, Any]) -> Reply:
    if keywords.get("chip") is None:
        raise InputError('give the chip of these bytes: chip="a2", "a3" or "950"')
    request = Request("decode entries", _EntryKeywords, keywords)
    request.add_path("hex", text)
    return request.send()


@overload
def encode(source: Mapping[str, Any]) -> bytes: ...


@overload
def encode(source: Job | None = None, **keywords: Unpack[JobKeywords]) -> Table: ...


def encode(source: Mapping[str, Any] | Job | None = None, **keywords: Any) -> bytes | Table:
    """The bytes for a dict with `chip`, `format`, `task` and `fields`.

    For a job or a file of such dicts, a record with `hex` for each entry.
    """
    if isinstance(source, Mapping):
        return bytes.fromhex(_convert_one("encode", source, keywords)["hex"])
    request = Request("encode", JobKeywords, keywords)
    request.add_job(source)
    return table_of_lines(request.send().render("text"))


@overload
def decode(source: Mapping[str, Any]) -> Record: ...


@overload
def decode(
    source: Bytes | Path, *, chip: str | None = None, format: str | None = None
) -> Table: ...


def decode(source: Mapping[str, Any] | Bytes | Path, **keywords: Any) -> Record | Table:
    """The `task` and `fields` of each entry in bytes of a `chip`, or in a string of hex.

    Without `chip`: those of a dict with `chip`, `format` and `hex`, or of a file of such dicts.
    """
    if isinstance(source, Mapping):
        return _convert_one("decode", source, keywords)
    if isinstance(source, bytes | bytearray | memoryview):
        return table_of_lines(_decode_hex(source.hex(" "), keywords).render("text"))
    given = {key: value for key, value in keywords.items() if value is not None}
    if isinstance(source, str) and given:
        return table_of_lines(_decode_hex(source, given).render("text"))
    return _convert_file("decode", source, given)


@overload
def describe(source: Mapping[str, Any]) -> str: ...


@overload
def describe(source: Bytes, *, chip: str, format: str | None = None) -> str: ...


@overload
def describe(*, descriptors: Path) -> Table: ...


@overload
def describe(source: Job | None = None, **keywords: Unpack[JobKeywords]) -> str: ...


def describe(source: Mapping[str, Any] | Bytes | Job | None = None, **keywords: Any) -> str | Table:
    """HCCL's text for a dict with `task` and `fields`, or for the tasks of a job.

    For bytes of a `chip`, a table of their fields that marks each fault. For a file of
    `descriptors`, a record with `text` and `fields` for each line.
    """
    if (descriptors := keywords.pop("descriptors", None)) is not None:
        if source is not None or keywords:
            raise InputError("give either a job or --descriptors, not both")
        return _convert_file("describe", descriptors, {})
    if isinstance(source, Mapping):
        return str(_convert_one("describe", source, keywords)["text"])
    if isinstance(source, bytes | bytearray | memoryview):
        return _decode_hex(source.hex(" "), keywords).render("fields")
    request = Request("describe", JobKeywords, keywords)
    request.add_job(source)
    return request.send().render("text")


def layouts() -> str:
    """Every layout as a Markdown table, as `decode --layouts` prints them."""
    return Request("layouts", _NoKeywords, {}).send().render("text")
