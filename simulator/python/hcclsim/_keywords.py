"""The keywords of each command, and the flags that they stand for.

`hcclsim COMMAND --help` gives their meanings. A keyword that is None is left out.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from ._errors import InputError, KeywordError

Path = str | os.PathLike[str]
Size = int | str  # bytes, or text such as "64M"


class ClusterKeywords(TypedDict, total=False):
    cluster: Path | None
    chip: str | None
    topology: Path | None
    slow_link: str | Sequence[str] | None
    dead_link: str | Sequence[str] | None
    late_rank: str | Sequence[str] | None


class BuildKeywords(ClusterKeywords, total=False):
    op: str | None
    dtype: str | None
    algo: str | Sequence[str] | None
    buffsize: int | str | None  # a number counts MB, as in HCCL_BUFFSIZE
    expansion_mode: str | None
    split_ratio: float | None
    wqe_mode: str | None


class OperatorKeywords(BuildKeywords, total=False):
    reduce: str | None
    root: int | None
    in_place: bool
    zero_copy: bool
    deterministic: bool
    size: Size | None


class CallKeywords(OperatorKeywords, total=False):
    count: int | None
    counts: Path | Iterable[int] | Iterable[Iterable[int]] | None
    repeat: int | None


class JobKeywords(CallKeywords, total=False):
    dump: int | str | None


class ProfileKeywords(TypedDict, total=False):
    profile: Path | None
    profile_ranks: str | Iterable[int] | None
    trace: Path | None
    force: bool


class RunKeywords(JobKeywords, ProfileKeywords, total=False):
    timing: str | None
    no_check: bool
    explain: bool
    calls: bool
    report: Path | None
    summary: str | None


class CheckKeywords(JobKeywords, total=False):
    dot: Path | None


class CodegenKeywords(JobKeywords, total=False):
    output: Path | None
    entry: str | None
    force: bool


class RangeKeywords(TypedDict, total=False):
    begin: Size | None
    end: Size | None
    factor: float | None
    step: Size | None
    minbytes: Size | None
    maxbytes: Size | None
    stepfactor: float | None
    stepbytes: Size | None


class StudyKeywords(OperatorKeywords, RangeKeywords, total=False):
    timing: str | None
    shard: str | None
    merge: bool
    report: Path | None


class SweepKeywords(StudyKeywords, total=False):
    no_check: bool


class TuneKeywords(StudyKeywords, total=False):
    with_: Path | Sequence[Path] | None
    settings: Path | None
    tuner_json: Path | None


class CompareKeywords(BuildKeywords, total=False):
    timing: str | None
    report: Path | None


class CalibrateKeywords(BuildKeywords, total=False):
    timing: str | None
    fit: str | Sequence[str] | None
    leave_one_out: bool
    output: Path | None


class ExecKeywords(CallKeywords, ProfileKeywords, RangeKeywords, total=False):
    no_data: bool
    entry: str | None
    save: Path | None
    launch: str | None
    hang_timeout: int | None
    thorough: bool
    explain: bool
    report: Path | None
    dot: Path | None


class ImportKeywords(TypedDict):
    """It has none."""


class FlagsKeywords(TypedDict, total=False):
    cflags: bool
    libs: bool
    prefix: bool
    no_operators: bool


class PrefixKeywords(TypedDict, total=False):
    pass


_RENAMED = {
    "begin": "--minbytes",
    "end": "--maxbytes",
    "factor": "--stepfactor",
    "step": "--stepbytes",
    "with_": "--with",
}
_REPEATABLE = {"slow_link", "dead_link", "late_rank", "with_"}


def word_of(value: object) -> bytes:
    """`value` as it would stand on a command line."""
    if type(value) is int:
        return b"%d" % value
    try:
        word = os.fsencode(value if isinstance(value, (str, bytes, os.PathLike)) else str(value))
    except UnicodeError:
        raise InputError(f"{value!r} is not valid Unicode") from None
    if 0 in word:
        raise InputError(f"{value!r} holds a zero byte; leave it out")
    return word


def flags_of(command: str, allowed: type, keywords: Mapping[str, Any]) -> dict[str, list[bytes]]:
    """Each flag with its values. A switch has none."""
    kinds = allowed.__annotations__
    flags: dict[str, list[bytes]] = {}
    for keyword, value in keywords.items():
        if keyword not in kinds:
            raise KeywordError(
                f"{command} has no keyword {keyword!r}; use {', '.join(sorted(kinds))}"
            )
        flag = _RENAMED.get(keyword) or "--" + keyword.replace("_", "-")
        if kinds[keyword] is bool:
            if value:
                flags[flag] = []
        elif isinstance(value, (str, int, bytes)) or not isinstance(value, Iterable):
            if value is not None:
                flags[flag] = [word_of(value)]
        elif words := [word_of(item) for item in value]:
            flags[flag] = words if keyword in _REPEATABLE else [b",".join(words)]
    return flags
