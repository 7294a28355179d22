"""The commands that check, time and tune."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Unpack, overload

from . import _arrays
from ._keywords import (
    CalibrateKeywords,
    CheckKeywords,
    ClusterKeywords,
    CodegenKeywords,
    CompareKeywords,
    ImportKeywords,
    JobKeywords,
    Path,
    RunKeywords,
    SweepKeywords,
    TuneKeywords,
)
from ._requests import Job, Request
from ._results import (
    Calibration,
    CheckResult,
    Cluster,
    Comparison,
    Result,
    RunResult,
    StepTuning,
    Study,
    Table,
    table_of,
)


def run(job: Job | None = None, **keywords: Unpack[RunKeywords]) -> RunResult:
    """Checks and times a file, a Workload, or the operator that the keywords describe."""
    request = Request("run", RunKeywords, keywords)
    request.add_job(job)
    reply = request.send({"--report": "html"})
    result = RunResult(reply)
    result.time_us, result.valid = reply.time_and_valid()
    if "--summary" in request.flags:
        result.summary = reply.render("summary")
    return result


def check(
    job: Job | None = None,
    *,
    data: bool | Iterable[Any] | None = False,
    **keywords: Unpack[CheckKeywords],
) -> CheckResult:
    """Proves a job correct under every timing, or says why it is not.

    With `data=True` it also runs on real bytes. `data` may instead hold each rank's input, as a
    NumPy array or as bytes; the result then has each rank's `outputs` in the same form.
    """
    inputs = None if data is None or isinstance(data, bool) else _arrays.Inputs(data)
    implied = inputs.implied_keywords(keywords) if inputs and job is None else {}
    request = Request("check", CheckKeywords, {**keywords, **implied})
    request.add_job(job)
    if inputs or data:
        request.flags["--data"] = []
        request.inputs = inputs.contents if inputs else None
    reply = request.send({"--dot": "dot"})
    result = CheckResult(reply)
    if inputs:
        result.outputs = inputs.outputs_of(reply.take_outputs(), reply.render("dtype"))
    return result


def export(job: Job | None = None, **keywords: Unpack[JobKeywords]) -> str:
    """The text of the job's schedule file."""
    request = Request("export", JobKeywords, keywords)
    request.add_job(job)
    return request.send().render("text")


def codegen(job: Job | None = None, **keywords: Unpack[CodegenKeywords]) -> Result:
    """Writes the job as the source of a custom AI CPU operator, into the folder `output`."""
    request = Request("codegen", CodegenKeywords, keywords)
    request.add_job(job)
    return Result(request.send())


def _study(
    command: str, allowed: type, shards: Iterable[Job | Study], keywords: Mapping[str, Any]
) -> Study:
    request = Request(command, allowed, keywords)
    for number, shard in enumerate(shards, 1):
        if isinstance(shard, Study):
            request.add_text("shards", f"argument {number}", json.dumps(shard.to_dict()))
        else:
            request.add_path("shards", shard)
    files = {"--report": "html", "--settings": "settings", "--tuner-json": "tuner_json"}
    return Study(request.send(files, stacklevel=4))


def sweep(*shards: Path | Study, **keywords: Unpack[SweepKeywords]) -> Study:
    """Times an operator over a range of sizes. With `merge=True`, puts `shards` together."""
    return _study("sweep", SweepKeywords, shards, keywords)


@overload
def tune(*shards: Study, **keywords: Unpack[TuneKeywords]) -> Study: ...
@overload
def tune(*shards: Job | Study, **keywords: Unpack[TuneKeywords]) -> Study | StepTuning: ...


def tune(*shards: Job | Study, **keywords: Unpack[TuneKeywords]) -> Study | StepTuning:
    """Finds the fastest algorithm for each size. With `merge=True`, puts `shards` together.

    Given one workload, or the folder of a real job, it finds the settings for the whole step.
    """
    if not shards or keywords.get("merge"):
        return _study("tune", TuneKeywords, shards, keywords)
    request = Request("tune", TuneKeywords, keywords)
    request.command = "tune step"
    for job in shards:
        request.add_job(job, "shards")
    return StepTuning(request.send({"--report": "html", "--settings": "settings"}))


def import_(folder: Path) -> str:
    """The text of a workload file with the calls of a real job's logs, dumps or profile."""
    request = Request("import", ImportKeywords, {})
    request.add_path("folder", folder)
    return request.send().render("text")


def compare(*files: Path, **keywords: Unpack[CompareKeywords]) -> Comparison:
    """Predicts the times that `files` have measured."""
    request = Request("compare", CompareKeywords, keywords)
    for file in files:
        request.add_path("files", file)
    return Comparison(request.send({"--report": "html"}))


def calibrate(*files: Path, **keywords: Unpack[CalibrateKeywords]) -> Calibration:
    """Fits a cluster to the measurements of `files`, and writes it to `output`."""
    request = Request("calibrate", CalibrateKeywords, keywords)
    for file in files:
        request.add_path("files", file)
    return Calibration(request.send({"--output": "toml"}))


def cluster(spec: Path | None = None, **keywords: Unpack[ClusterKeywords]) -> Cluster:
    """Opens a preset, a cluster file or a rank table."""
    request = Request("cluster", ClusterKeywords, keywords)
    if spec is not None:
        request.add_path("spec", spec)
    return Cluster(request.send())


def algorithms() -> Table:
    """The `name`, `ops` and `summary` of each algorithm, those written in Python included."""
    return table_of(Request("algorithms", ClusterKeywords, {}).send().render("json"))
