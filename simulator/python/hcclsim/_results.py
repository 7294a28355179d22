"""What the commands return. A result's attributes are the keys of the command's JSON."""

from __future__ import annotations

import html
import json
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from . import _native
from ._errors import InputError

if TYPE_CHECKING:
    import pandas


def _absent(owner: object, name: str) -> None:
    """A key that the class declares is None where the JSON leaves it out."""
    if name.startswith("_") or not any(
        name in vars(base).get("__annotations__", ()) for base in type(owner).__mro__
    ):
        raise AttributeError(f"{type(owner).__name__} has no attribute {name!r}")


class Record(dict[str, Any]):
    """A JSON object: a dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in self else _absent(self, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def to_dict(self) -> dict[str, Any]:
        """A copy made of plain dicts and lists."""
        copy: dict[str, Any] = json.loads(json.dumps(self))
        return copy


class TaskPlace(Record):
    """A task that takes part in a finding."""

    rank: int
    stream: int
    index: int
    text: str
    file: str | None
    line: int | None


class Finding(Record):
    """One fault of a schedule or a workload."""

    kind: str
    severity: str
    message: str
    count: int
    tasks: list[TaskPlace]
    ranks: list[int] | None  # of a mismatch: those outside the largest group that agrees


class Table(list[Record]):
    """A list of records with the same keys."""

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each record. This needs pandas."""
        import pandas

        return pandas.DataFrame([dict(record) for record in self])


def _record_of(members: dict[str, Any]) -> Record:
    if "severity" in members:
        return Finding(members, tasks=[TaskPlace(task) for task in members["tasks"]])
    return Record(members)


_DECODER = json.JSONDecoder(object_hook=_record_of)


def table_of(text: str) -> Table:
    """The table of a JSON list."""
    return Table(_DECODER.decode(text))


def table_of_lines(text: str) -> Table:
    """The table of JSON Lines."""
    return Table(_DECODER.decode(line) for line in text.split("\n") if line)


class _Views:
    """Stands in for the library's reply in a result that another process made."""

    def __init__(self, **views: str) -> None:
        self._views = views

    def render(self, view: str, /) -> str:
        if view not in self._views:
            raise InputError(
                f"this result comes from `exec` or a pickle, and has no {view}; use `run` on its "
                "job, or on the file that `exec` writes with save="
            )
        return self._views[view]


class Result:
    """The answer of a command. Its `repr` is the text that the command prints."""

    _PICKLED: ClassVar[tuple[str, ...]] = ("json", "text")

    def __init__(self, reply: _native.Reply | _Views) -> None:
        self._reply = reply

    def _load(self) -> None:
        """Makes the JSON's keys attributes. It waits until one is wanted."""
        members = vars(self)
        if "_loaded" not in members:
            members.update(_DECODER.raw_decode(self._reply.render("json"))[0], _loaded=True)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            self._load()
        return vars(self)[name] if name in vars(self) else _absent(self, name)

    def __dir__(self) -> list[str]:
        self._load()
        return list(super().__dir__())

    def __repr__(self) -> str:
        return self._reply.render("text").rstrip("\n")

    def __getstate__(self) -> dict[str, Any]:
        views = {view: self._reply.render(view) for view in self._PICKLED}
        return {**vars(self), "_reply": _Views(**views)}

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        answer: dict[str, Any] = json.loads(self._reply.render("json"))
        return answer


class _Reported(Result):
    def to_html(self) -> str:
        """The page that --report writes."""
        return self._reply.render("html")

    def _repr_html_(self) -> str | None:
        if isinstance(self._reply, _Views):
            return None
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.to_html())}" '
            'style="width:100%;height:720px;border:0"></iframe>'
        )


class CheckResult(Result):
    """The answer of `check`."""

    valid: bool
    findings: list[Finding]
    ranks: int
    tasks: int
    result_checked: bool
    data: Record | None
    outputs: list[Any] | None  # each rank's, if `data` gave inputs and the job ends
    # Of a real job's logs or dumps, which have no `tasks`:
    summary: str | None  # the first cause, in one sentence
    waited: list[int] | None
    notes: list[str] | None
    communicators: int | None
    calls: int | None


class RunResult(_Reported):
    """The answer of `run` or `exec`."""

    ranks: int
    algorithm: str | None
    hccl_algorithm: str | None  # HCCL's own name for it, where HCCL's rules picked it
    reason: str | None
    tasks: int
    transfers: int
    time_us: float | None  # None if the job never finishes
    time_low_us: float | None  # four of five measurements fall between these two
    time_high_us: float | None  # both are None where no measurement supports them
    algorithm_bandwidth: float | None
    bus_bandwidth: float | None
    busiest_link: str | None
    note: str | None
    valid: bool | None  # None if the check was skipped and the job finishes
    findings: list[Finding] | None
    explain: Record | None
    exposure: Record | None  # of a workload
    assumptions: list[str] | None  # of a real job's replay
    summary: str | None  # the CSV that summary= asks for
    failure: str | None  # of a program under `exec`
    output: str | None  # what a program under `exec` printed

    @cached_property
    def calls(self) -> Table:
        """Each rank's part in each call, with its start and end. The job runs again for this."""
        return table_of(self._reply.render("calls"))

    @cached_property
    def timeline(self) -> Table:
        """Each task, with its start and end. The job runs again for this."""
        return table_of(self._reply.render("timeline"))


def result_of_program(answer: str, output: str) -> RunResult:
    """The result of `exec`, from its JSON and what the program printed."""
    members = ", ".join(f"{key}={value!r}" for key, value in json.loads(answer).items())
    result = RunResult(_Views(json=answer, text=f"RunResult({members})"))
    result.output = output
    return result


class Study(_Reported):
    """The answer of `sweep` or `tune`."""

    _PICKLED = ("json", "text", "csv")

    op: str
    dtype: str
    chip: str
    ranks: int
    servers: int
    points: list[Record]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each size and series."""
        return Table(self.points).to_pandas()

    def to_csv(self) -> str:
        """What the command prints with --csv."""
        return self._reply.render("csv")


class StepTuning(_Reported):
    """The answer of `tune` for a workload."""

    chip: str
    ranks: int
    default_us: float
    time_us: float
    settings: str  # empty if no setting shortens the step
    within_error: bool
    trials: list[Record]
    best_us: float | None
    assumptions: list[str]


class Comparison(_Reported):
    """The answer of `compare`."""

    error: float | None
    error_from_16_mib: float | None
    series: list[Record]
    rows: list[Record]
    skipped: list[str]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each measurement."""
        return Table(self.rows).to_pandas()


class Calibration(Result):
    """The answer of `calibrate`."""

    before: Record
    after: Record
    held_out: Record | None
    figures: list[Record]
    skipped: list[str]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each fitted figure."""
        return Table(self.figures).to_pandas()


class Cluster(Result):
    """The answer of `cluster`. Its text is a cluster file."""

    chip: str
    ranks: int
    servers: int
    super_pods: int
    devices_per_server: list[int]
