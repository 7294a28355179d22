"""`check` on the dumps of torch_npu's flight recorder."""

import json
import os
import pickle

import pytest


def entry(index, function="all_reduce", shape=(4, 8), out=None, dtype="Float", group="0", **rest):
    frames = [
        {"name": function, "filename": "/lib/torch/distributed/distributed_c10d.py", "line": 1},
        {"name": "step", "filename": "train.py", "line": 118},
    ]
    return {
        "record_id": index,
        "collective_seq_id": index + 1,
        "process_group": (group, "pg"),
        "is_p2p": False,
        "profiling_name": "",
        "frames": frames,
        "state": "completed",
        "retired": True,
        "input_sizes": [list(shape)],
        "output_sizes": [list(out or shape)],
        "input_dtypes": [dtype],
        "time_created_ns": 2**60,
        "duration_ms": 0.5,
        **rest,
    }


def dump(folder, rank, entries, form=2, groups=("0",)):
    config = {name: {"name": name, "ranks": "[0, 1, 2, 3]"} for name in groups}
    root = {"version": "2.4", "entries": entries, "pg_config": config, "pg_status": {}}
    if form == "json":
        root["entries"] = [{key: one[key] for key in one if key != "frames"} for one in entries]
    data = json.dumps(root).encode() if form == "json" else pickle.dumps(root, protocol=form)
    (folder / f"hccl_trace_rank_{rank}").write_bytes(data)


def blamed(answer):
    return answer["findings"][0]["kind"], answer["findings"][0].get("ranks")


PENDING = {"state": "scheduled", "retired": False}
FORMS = pytest.mark.parametrize("form", [2, 3, 4, 5, "json"])


@FORMS
@pytest.mark.parametrize("change", [{"shape": (4, 9)}, {"dtype": "BFloat16"}, None])
def test_ranks_are_aligned_where_their_rings_differ(hcclsim, tmp_path, form, change):
    for rank in range(4):
        entries = [entry(index, shape=(index + 1,)) for index in range(10 * rank, 300)]
        dump(
            tmp_path, rank, entries + [entry(300, **(change if change and rank == 2 else {}))], form
        )
    answer = hcclsim.json("check", tmp_path, status=1 if change else 0)
    assert "before number 31 are left out" in answer["notes"][0]
    if change:
        assert blamed(answer) == ("mismatch", [2]) and "collective 301 " in answer["summary"]
        assert ("train.py:118" in answer["summary"]) == (form != "json")


@FORMS
def test_a_call_that_one_rank_lacks(hcclsim, tmp_path, form):
    for rank in range(4):
        dump(tmp_path, rank, [entry(0)] + [entry(1, **PENDING)] * (rank != 1), form)
    answer = hcclsim.json("check", tmp_path, status=1)
    assert blamed(answer) == ("mismatch", [1]) and answer["waited"] == [0, 2, 3]
    # If the others finished it, that rank's dump is only older.
    for rank in 0, 2, 3:
        dump(tmp_path, rank, [entry(0), entry(1)], form)
    hcclsim("check", tmp_path)


@FORMS
def test_uneven_calls_and_running_calls_are_no_fault(hcclsim, tmp_path, form):
    for rank in range(4):
        dump(
            tmp_path,
            rank,
            [
                entry(0, "all_to_all_single", (rank + 1,), (3,)),
                entry(1, "all_gather_into_tensor", (2,), (8,), **PENDING),
            ],
            form,
        )
    assert "had not finished collective 2" in hcclsim.json("check", tmp_path)["notes"][-1]


def test_batches_count_only_for_the_ranks_that_make_them(hcclsim, tmp_path):
    for rank in range(4):
        functions = ["broadcast"] + ["batch_isend_irecv"] * (rank < 2) + ["all_reduce", "barrier"]
        dump(tmp_path, rank, [entry(index, name) for index, name in enumerate(functions)])
    assert hcclsim.json("check", tmp_path)["findings"] == []


def test_opposite_order(hcclsim, tmp_path):
    for rank in range(4):
        first = entry(0, group="1" if rank == 3 else "0", **PENDING)
        dump(tmp_path, rank, [first], groups=("0", "1"))
    assert blamed(hcclsim.json("check", tmp_path, status=1)) == ("deadlock", [3])


def test_a_pickle_never_runs_code(hcclsim, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for protocol in 2, 4:
        dump(tmp_path, 0, [entry(0, extra=MakesFolder())], protocol)
        assert "is not plain data" in hcclsim("check", tmp_path, status=2).stderr
    assert not (tmp_path / "made").exists()


def test_a_dump_that_is_cut_off_is_stated(hcclsim, tmp_path):
    for rank in range(4):
        dump(tmp_path, rank, [entry(0)])
    path = tmp_path / "hccl_trace_rank_3"
    path.write_bytes(path.read_bytes()[:100])
    assert "cut off" in hcclsim.json("check", tmp_path)["notes"][0]


def test_a_finished_call_with_no_name_may_be_a_batch(hcclsim, tmp_path):
    for rank in range(4):
        shapes = [(1,)] + [(2,)] * (rank < 2) + [(3,), (4,)]
        entries = [entry(index, shape=shape) for index, shape in enumerate(shapes)]
        dump(tmp_path, rank, entries, "json")
    [finding] = hcclsim.json("check", tmp_path)["findings"]
    assert finding["severity"] == "warning" and "batch_isend_irecv" in finding["message"]


def test_a_group_that_one_dump_does_not_list(hcclsim, tmp_path):
    for rank in range(4):
        entries = [entry(0, shape=(1 + (rank == 2),), **PENDING)]
        dump(tmp_path, rank, entries, groups=() if rank == 2 else ("0",))
    assert blamed(hcclsim.json("check", tmp_path, status=1)) == ("mismatch", [2])


def test_numbers_that_went_through_a_table(hcclsim, tmp_path):
    for rank in range(4):
        number = float if rank == 1 else int
        shape = ["n/a" if rank == 2 else number(4), number(8)]
        dump(tmp_path, rank, [entry(number(0), shape=shape), entry(number(1))], "json")
    answer = hcclsim.json("check", tmp_path)
    assert answer["findings"] == [] and answer["calls"] == 8
