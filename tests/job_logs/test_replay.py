"""`import`, `run`, `tune` and `compare` on a real job's folder."""

import json
import shutil
import sqlite3

import pytest
from plog_writer import job, write

COUNTS = [4097000, 16781312, 37752832, 2469696]
OUTPUT = "ASCEND_PROFILER_OUTPUT"


def compute_of(lines, rank):
    return sum(
        line["time_us"]
        for line in lines
        if line.get("call") == "compute" and rank in line.get("ranks", [rank])
    )


def calls_of(lines):
    return [line for line in lines if "comm" in line]


def test_the_real_profile(hcclsim, profiles):
    folder = profiles / "allreduce_8rank_2025"
    lines = hcclsim.workload(folder)
    assert lines[0]["ranks"] == 8 and list(lines[0]["comms"].values()) == [list(range(8))]
    assert [
        (call["call"], call["count"], call["dtype"], call["stream"], "ranks" in call)
        for call in calls_of(lines)
    ] == [("allreduce", count, "fp32", 4, False) for count in COUNTS]
    assert compute_of(lines, 0) == pytest.approx(8874, abs=1) == compute_of(lines, 7)
    assert compute_of(lines, 1) == pytest.approx(8878, abs=1)
    answer = hcclsim.json("run", folder, "--cluster=a2:1x8")
    assert any("ranks 2-7: not captured" in note for note in answer["assumptions"])
    # The real step took 136 ms, nearly all of it waiting.
    assert answer["time_us"] == pytest.approx(8875 + answer["exposure"]["exposed_us"], abs=5)


def test_its_database_twin(hcclsim, profiles):
    folder = profiles / "allreduce_8rank_2025_db"
    lines = hcclsim.workload(folder)
    assert [(call["count"], call["stream"]) for call in calls_of(lines)] == [(n, 4) for n in COUNTS]
    assert sum(line.get("call") == "compute" and 1 in line["ranks"] for line in lines) == 187
    for rank in 0, 1:
        path = folder / f"rank{rank}_ascend_pt" / OUTPUT / "analysis.db"
        with sqlite3.connect(f"file:{path}?immutable=1", uri=True) as database:
            [(computing,)] = database.execute("SELECT computing FROM StepTraceTime")
        assert compute_of(lines, rank) == pytest.approx(computing, abs=1)


def test_a_profile_without_its_trace(hcclsim, profiles, tmp_path):
    folder = tmp_path / "profile"
    shutil.copytree(
        profiles / "allreduce_8rank_2025", folder, ignore=lambda *_: ["trace_view.json"]
    )
    lines = hcclsim.workload(folder)
    assert [call["count"] for call in calls_of(lines)] == pytest.approx(COUNTS, rel=0.01)
    assert compute_of(lines, 0) == pytest.approx(8874, abs=1)
    assert hcclsim.json("run", folder, "--cluster=a2:1x8")["valid"]


def test_transfer_spans(hcclsim, profiles):
    rows = hcclsim.json("compare", profiles / "allreduce_8rank_2025", "--cluster=a2:1x8")["rows"]
    assert [row["transfer_us"] for row in rows[:4]] == pytest.approx([312, 1369, 2318, 221], abs=1)


def test_compare_finds_each_calls_group(hcclsim, profiles, tmp_path):
    answer = hcclsim.json("compare", profiles / "gpt3_16rank_2023", "--cluster=a2:2x8")
    assert {row["ranks"] for row in answer["rows"]} == {16, 8, 2, 1}
    sizes = {
        row["data_size"] for row in answer["rows"] if (row["op"], row["ranks"]) == ("allgather", 8)
    }
    assert sizes == {8 * 20971520}
    folder = tmp_path / "profile"
    shutil.copytree(
        profiles / "gpt3_16rank_2023", folder, ignore=lambda *_: ["communication_matrix.json"]
    )
    refusal = hcclsim("compare", folder, "--cluster=a2:2x8", status=2).stderr
    assert "size of its communicator is not known" in refusal
    assert hcclsim.json("run", profiles / "gpt3_16rank_2023", "--cluster=a2:2x8")["ranks"] == 16


@pytest.mark.parametrize("name", ["data_parallel", "tensor_parallel"])
def test_a_simulated_profile_replays_to_its_own_time(hcclsim, tmp_path, name):
    cluster = "--cluster=a2:1x8"
    lines = [
        json.loads(line) for line in open(f"examples/workloads/{name}.jsonl") if line[0] == "{"
    ]
    lines[0].pop("launch_us", None)
    path = tmp_path / "step.jsonl"
    path.write_text(
        "".join(json.dumps(line) + "\n" for line in lines if line.get("call") != "host")
    )
    first = hcclsim.json("run", path, cluster, "--profile", tmp_path / "profile")
    again = hcclsim.json("run", tmp_path / "profile", cluster)
    assert again["time_us"] == pytest.approx(first["time_us"], rel=0.002)


def trace(folder, rank, wait_us):
    """Two kernels of 1 ms. A call follows the first, and a third kernel waits for it."""

    def task(name, kind, stream, start, duration, order):
        return {
            "name": name,
            "ph": "X",
            "pid": 1,
            "tid": stream,
            "ts": str(start),
            "dur": duration,
            "args": {"Task Type": kind, "connection_id": order},
        }

    end = 2100 + wait_us
    events = [
        task("a", "AI_CORE", 2, 0, 1000, 1),
        task("EVENT_RECORD", "EVENT_RECORD_SQE", 2, 1000, 0, 2),
        task("EVENT_WAIT", "EVENT_WAIT_SQE", 4, 10, 990, 3),
        task("b", "AI_CORE", 2, 1001, 1000, 6),
        task("SDMA", "SDMA", 4, 1002, 1, 4),
        task("EVENT_RECORD", "EVENT_RECORD_SQE", 4, end, 0, 5),
        task("EVENT_WAIT", "EVENT_WAIT_SQE", 2, 2001, end - 2001, 7),
        task("c", "AI_CORE", 2, end + 1, 500, 8),
        {
            "name": "hcom_broadcast__001_0_1",
            "ph": "X",
            "pid": 2,
            "tid": 0,
            "ts": "1002",
            "dur": end - 1002,
            "args": {"connection_id": 4, "count": 25_000_000, "data_type": "INT8", "rank_size": 2},
        },
    ]
    output = folder / f"rank{rank}_ascend_pt" / OUTPUT
    output.mkdir(parents=True)
    (output / "trace_view.json").write_text(json.dumps(events))
    (output.parent / f"profiler_info_{rank}.json").write_text("{}")
    return folder


@pytest.mark.parametrize("wait_us", [0, 90_000])
@pytest.mark.parametrize("rate", [5, 100])
def test_waiting_is_never_replayed_as_work(hcclsim, tmp_path, wait_us, rate):
    answer = hcclsim.json(
        "run", trace(tmp_path, 0, wait_us), f"--cluster=ideal,bandwidth={rate}GB/s"
    )
    [call] = answer["exposure"]["calls"]
    assert call["start_us"] == 1000 and call["time_us"] == pytest.approx(25_000 / rate, abs=10)
    exposed = max(0, call["time_us"] - 1000)
    assert (
        call["exposed_us"] == pytest.approx(exposed) == answer["exposure"]["comms"][0]["exposed_us"]
    )
    assert answer["time_us"] == pytest.approx(2500 + exposed, abs=0.01)


def test_run_of_a_folder_is_run_of_its_import(hcclsim, tmp_path):
    ranks = job(8)
    for rank in ranks:
        rank.create(f"pair{rank.rank % 4}", [rank.rank % 4, rank.rank % 4 + 4])
        for _ in range(3 + rank.rank % 2):
            rank.call("AllGather", "all", 4096)
            rank.call("AllReduce", f"pair{rank.rank % 4}", 65536)
    folder = write(ranks[:7], tmp_path / "logs")
    lines = hcclsim.workload(folder)
    assert lines[0]["comms"]["pair3"] == [3, 7]
    assert sum(call["comm"] == "all" for call in calls_of(lines)) == 3
    path = tmp_path / "step.jsonl"
    path.write_text(hcclsim("import", folder).stdout)
    direct = hcclsim.json("run", folder, "--cluster=a2:2x4")
    assert direct.pop("assumptions") and direct == hcclsim.json("run", path, "--cluster=a2:2x4")


def test_tuned_settings_give_the_tuned_time(hcclsim, tmp_path):
    path = tmp_path / "step.jsonl"
    path.write_text(
        '{"format":"hccl-workload","version":1,"ranks":16}\n'
        '{"call":"allreduce","count":200000000}\n{"call":"allgather","count":4096}\n'
    )
    flags = ["--cluster=a2:4x4", "--expansion-mode=host"]
    tuned = hcclsim.json("tune", path, *flags, "--settings", tmp_path / "env.sh")
    assert tuned["time_us"] < tuned["default_us"] == hcclsim.json("run", path, *flags)["time_us"]
    assert f"export {tuned['settings']}\n" in (tmp_path / "env.sh").read_text()
    for setting in tuned["settings"].split():
        name, _, value = setting.partition("=")
        flags += [{"HCCL_ALGO": "--algo", "HCCL_BUFFSIZE": "--buffsize"}[name], value.strip("'")]
    assert hcclsim.json("run", path, *flags)["time_us"] == tuned["time_us"]
    assert tuned["time_us"] == min(trial["time_us"] for trial in tuned["trials"])


@pytest.mark.parametrize("name", ["broadcastAicpuKernel", "HcclLaunchAicpuKernelA3", "AivKernel"])
def test_hccls_own_kernels_are_not_compute(hcclsim, tmp_path, name):
    clean = hcclsim.workload(trace(tmp_path, 0, 90_000))
    [path] = tmp_path.rglob("trace_view.json")
    events = json.loads(path.read_text().replace("broadcast__", "broadcast_AicpuKernel_"))
    kernel = {"name": name, "tid": 9, "ts": "1002", "dur": 91_000, "args": {"Task Type": "AI_CPU"}}
    path.write_text(json.dumps(events + [events[0] | kernel]))
    assert hcclsim.workload(tmp_path) == clean

    path.write_text(json.dumps(events[-1:]))
    path.with_name("kernel_details.csv").write_text(
        f"Name,Stream ID,Start Time(us),Duration(us)\na,2.0,0,1000\n{name},9,1002,91000\n"
    )
    assert compute_of(hcclsim.workload(tmp_path), 0) == 1000


def test_a_time_that_cannot_be_read_is_refused(hcclsim, tmp_path):
    [path] = trace(tmp_path, 0, 0).rglob("trace_view.json")
    events = json.loads(path.read_text())
    path.write_text(json.dumps(events + [events[0] | {"dur": "1,5"}]))
    assert '[9].dur is "1,5"' in hcclsim("import", tmp_path, status=2).stderr

    path.write_text(json.dumps(events[-1:]))
    path.with_name("kernel_details.csv").write_text(
        "Name,Stream ID,Start Time(us),Duration(us)\na,2,1.73641E+15,1000\n"
    )
    assert "has lost digits" in hcclsim("import", tmp_path, status=2).stderr

    times = {"Communication Time Info": {"Start Timestamp(us)": "n/a", "Elapse Time(ms)": 1}}
    path.rename(path.with_name("communication.json")).write_text(
        json.dumps({"hcom_allReduce__1_0_1@1": times})
    )
    assert 'Start Timestamp(us) is "n/a"' in hcclsim("import", tmp_path, status=2).stderr
