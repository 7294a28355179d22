"""Workloads built in Python."""

import json
import pathlib
import runpy

import numpy
import pytest

import hcclsim

EXAMPLES = sorted(pathlib.Path("examples/workloads").glob("*.jsonl"))


@pytest.mark.parametrize("file", EXAMPLES, ids=str)
def test_a_workload_runs_as_the_file_with_its_lines(file):
    header, *lines = map(json.loads, file.read_text().splitlines())
    workload = hcclsim.Workload(**header)
    for line in lines:
        workload.add(**line)
    ours, theirs = (hcclsim.run(job, cluster="a2:1x8") for job in (workload, file))
    assert ours.to_dict() == theirs.to_dict()
    assert ours.calls == theirs.calls != []


def test_ranges_arrays_and_reserved_words_are_taken():
    workload = hcclsim.Workload(numpy.int32(2), comms={"both": range(2)})
    workload.add("compute", comm="both", ranks=numpy.array([1]), stream=1, time_us=30, name=None)
    workload.add("wait", for_=1)
    workload.add("compute", time_us=numpy.float32(12))
    assert hcclsim.run(workload).time_us == 42


def test_errors_and_findings_name_the_line_that_add_returned():
    workload = hcclsim.Workload(2)
    lines = [workload.add("allreduce", ranks=[rank], count=8 + rank) for rank in range(2)]
    [finding] = hcclsim.check(workload).findings
    assert (finding.kind, [task.line for task in finding.tasks]) == ("mismatch", lines)
    with pytest.raises(hcclsim.InputError, match="mismatch"):
        hcclsim.export(workload)
    line = workload.add("allreduce", comm="tp", count=8)
    with pytest.raises(hcclsim.InputError, match=f'workload: line {line}: .*"tp"'):
        hcclsim.run(workload)
    with pytest.raises(hcclsim.InputError, match="JSON"):
        workload.add("compute", time_us=float("nan"))


def test_the_transformer_example_has_the_traffic_of_its_formulas(capsys):
    example = runpy.run_path("examples/python/transformer.py")
    model = example["Model"](
        layers=4, hidden=64, ffn=128, experts=4, top_k=2, tokens=32, micro_batches=8
    )
    layout = example["Layout"](tensor=2, pipeline=2, data=4, expert=2)
    result = hcclsim.run(example["Step"](model, layout).workload)
    assert result.valid
    calls = result.calls.to_pandas()
    first = calls[calls["rank"] == 0]
    passes = 2 * 2 * 2  # layers of a stage, micro-batches of a replica, and directions
    assert first.groupby("comm")["count"].sum().to_dict() == {
        "tensor0": passes * 2 * 32 * 64,
        "expert0": passes * 2 * 32 * 64,
        "world": 4 * 32 * 64 // 2,
        "data0": 2 * 4 * 64 * 64 // 2,
        "expert_data0": 2 * 2 * 2 * 64 * 128 // 2,
    }
    example["main"]()
    assert capsys.readouterr().out.count("ms a step") == 2
