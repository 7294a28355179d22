"""Faults from public reports. Each test has the reported input, and others of its kind."""

import json
import pathlib
import random

import pytest

FAULTS = pathlib.Path("tests/data/faults")
HEADER = {"format": "hccl-workload", "version": 1}


def saved(folder, text, name="input"):
    (folder / name).write_text(text)
    return folder / name


def json_lines(*lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def kinds(answer):
    return [finding["kind"] for finding in answer["findings"]]


def test_msccl_copies_are_tasks(hcclsim, tmp_path):
    path = FAULTS / "copy_element.xml"
    assert hcclsim.json("check", path, "--data")["findings"] == []
    assert hcclsim.json("check", path, "--in-place")["findings"] == []
    right = '<copy i_off="0" o_off="1"/>'
    for wrong, kind in [
        ('<copy i_off="0" o_off="0"/>', "wrong_result"),
        ("", "wrong_result"),
        ('<copy i_off="1" o_off="1"/>', "out_of_bounds"),
        ('<copy i_off="0" o_off="2"/>', "out_of_bounds"),
    ]:
        edited = saved(tmp_path, path.read_text().replace(right, wrong))
        assert kinds(hcclsim.json("check", edited, status=1))[0] == kind
    edited = saved(tmp_path, path.read_text().replace(right, '<copy i_off="0"/>'))
    assert "line 9" in (error := hcclsim("check", edited, status=2).stderr) and "o_off" in error


def test_every_kind_of_finding_is_drawn(hcclsim, tmp_path):
    many = {f"c{index}": list(range(8)) for index in range(400)}
    calls = [{"call": "allreduce", "comm": name, "count": 2**20} for name in many]
    over_limit = saved(tmp_path, json_lines(HEADER | {"ranks": 8, "comms": many}, *calls))
    jobs = [[path] for path in pathlib.Path("tests/data/schedules").glob("*.jsonl")]
    jobs += [[*job, "--repeat=2", "--data"] for job in jobs]
    jobs += [[path] for path in pathlib.Path("tests/data/logs").iterdir() if path.is_dir()]
    jobs += [
        [FAULTS / "reduce_and_send_crossed.jsonl"],
        [FAULTS / "in_place_wrong_slot.jsonl"],
        [FAULTS / "batch.jsonl", "--cluster=a2:2x1", "--dead-link=0-1"],
        [over_limit, "--cluster=a2:1x8"],
    ]
    drawn = set()
    for job in jobs:
        dot = tmp_path / "finding.dot"
        dot.unlink(missing_ok=True)
        done = hcclsim("check", *job, "--json", "--dot", dot, status=None)
        if done.returncode == 2 and "--data" in job:
            continue
        findings = json.loads(done.stdout)["findings"]
        if not findings:
            assert "no finding" in dot.read_text(), job
            continue
        assert f'label="{findings[0]["kind"]}: ' in dot.read_text(), job
        assert ("fillcolor=mistyrose" in dot.read_text()) == bool(findings[0]["tasks"]), job
        drawn.add(findings[0]["kind"])
    assert drawn == set(
        "mismatch out_of_bounds overlap unsupported limit deadlock lost_signal unconsumed_signal "
        "race wrong_result input_clobbered unordered_reduce".split()
    )


def test_an_in_place_call_at_the_wrong_offset_gets_the_right_one(hcclsim):
    [finding] = hcclsim.json("check", FAULTS / "in_place_wrong_slot.jsonl")["findings"]
    assert (finding["kind"], finding["severity"]) == ("overlap", "warning")
    assert "at offset 0; in place, it must start at offset 16 of the output" in finding["message"]
    for op in "allgather", "reducescatter", "allreduce", "reduce":
        job = ["--op", op, "--count=64", "--dtype=int32", "--in-place"]
        assert hcclsim.json("check", *job)["findings"] == []


@pytest.mark.parametrize("cluster", ["ideal", "a2:1x2", "a2:2x1", "a3:1x2", "950:1x2"])
def test_a_batch_may_send_to_its_own_rank(hcclsim, tmp_path, cluster):
    def batch(*items):
        keys = ("call", "peer", "count")
        line = {"call": "batchsendrecv", "items": [dict(zip(keys, item)) for item in items]}
        return saved(tmp_path, json_lines(HEADER | {"ranks": 2}, line | {"ranks": [0]}))

    flags = ["--cluster", cluster]
    assert hcclsim.json("check", FAULTS / "self_batch.jsonl", "--data", *flags)["findings"] == []
    assert hcclsim.json("run", FAULTS / "self_batch.jsonl", *flags)["transfers"] == 0
    twice = batch(("recv", 0, 4), ("send", 0, 4), ("send", 0, 9), ("recv", 0, 9))
    assert hcclsim.json("check", twice, "--data", *flags)["findings"] == []
    for items in [("send", 0, 4)], [("send", 0, 4), ("recv", 0, 5)]:
        finding = hcclsim.json("check", batch(*items), *flags, status=1)["findings"][0]
        assert (finding["kind"], finding["ranks"]) == ("mismatch", [0])


def random_workload(pick):
    """Four ranks. All lines are in one order, so no ranks wait for each other in a cycle."""
    header = HEADER | {"ranks": 4, "comms": {"low": [0, 1], "odd": [3, 1]}}
    header |= pick.choice([{}, {"launch_us": 7}, {"bucket_bytes": "1M"}, {"repeat": 2}])
    lines = [header]
    for _ in range(8):
        own = {"stream": pick.randrange(2)}
        count = pick.choice([0, 8, 1000, 300_000])
        kind = pick.choice(["collective", "collective", "pair", "batch", "local"])
        if kind == "collective":
            op = pick.choice(["allreduce", "allgather", "reducescatter", "broadcast", "alltoall"])
            comm = pick.choice(["world", "low", "odd"])
            lines.append(own | {"call": op, "comm": comm, "count": count})
        elif kind == "pair":
            a, b = pick.sample(range(4), 2)
            lines.append(own | {"call": "send", "ranks": [a], "peer": b, "count": count})
            lines.append(own | {"call": "recv", "ranks": [b], "peer": a, "count": count})
        elif kind == "batch":
            shifts = pick.sample(range(4), 2)
            for rank in range(4):
                items = [
                    {"call": call, "peer": (rank + sign * shift) % 4, "count": count}
                    for shift in shifts
                    for call, sign in (("send", 1), ("recv", -1))
                ]
                lines.append(own | {"call": "batchsendrecv", "ranks": [rank], "items": items})
        else:
            lines.append(own | {"call": "compute", "time_us": pick.randrange(50)})
            lines.append(own | {"call": "wait", "for": 1 - own["stream"]})
            lines.append({"call": "host", "time_us": 3, "ranks": [pick.randrange(4)]})
    return json_lines(*lines)


def assert_export_takes_as_long(hcclsim, folder, workload, *flags):
    exported = saved(folder, hcclsim("export", workload, *flags).stdout, "exported")
    direct, again = hcclsim.json("run", workload, *flags), hcclsim.json("run", exported)
    assert [again[key] for key in ("time_us", "tasks")] == [direct["time_us"], direct["tasks"]]


def test_the_export_of_a_workload_takes_as_long_as_the_workload(hcclsim, tmp_path):
    assert_export_takes_as_long(hcclsim, tmp_path, FAULTS / "batch.jsonl", "--cluster=a2:2x1")
    for path in pathlib.Path("examples/workloads").glob("*.jsonl"):
        assert_export_takes_as_long(hcclsim, tmp_path, path, "--cluster=a2:2x4")


@pytest.mark.parametrize("cluster", ["ideal:4", "910a:1x4", "a2:2x2", "a3:1x4", "950:2x2"])
@pytest.mark.parametrize("seed", range(10))
def test_so_does_that_of_any_workload(hcclsim, tmp_path, cluster, seed):
    pick = random.Random(f"{cluster} {seed}")
    flags = pick.choice([[], [], ["--zero-copy"], ["--buffsize=1"], ["--late-rank=1:9us"]])
    workload = saved(tmp_path, random_workload(pick))
    assert_export_takes_as_long(hcclsim, tmp_path, workload, "--cluster", cluster, *flags)


@pytest.mark.parametrize("command", ["run", "check", "export", "describe"])
@pytest.mark.parametrize("algo", ["nonsense", "mesh+nonsense", "level0:NA;level1:nonsense"])
def test_an_unknown_algorithm_is_refused_though_no_call_would_use_it(hcclsim, command, algo):
    assert "nonsense" in hcclsim(command, FAULTS / "batch.jsonl", "--algo", algo, status=2).stderr


def test_a_rank_table_that_hccl_would_refuse_gives_a_warning(hcclsim, tmp_path):
    path = FAULTS / "empty_device_ip.json"
    job = ["--op=allreduce", "--count=8", "--cluster"]
    for words in ["cluster"], ["run", *job], ["check", *job]:
        assert "server_list[1].device[1].device_ip is empty" in hcclsim(*words, path).stderr
    table = json.loads(path.read_text())
    del table["server_list"][0]["device"][1]["device_ip"]
    warning = hcclsim("cluster", saved(tmp_path, json.dumps(table))).stderr
    assert "server_list[0].device[1].device_ip is empty or missing, as are 1 more" in warning
    # One server needs no RoCE.
    del table["server_list"][1], table["server_count"]
    assert hcclsim("cluster", saved(tmp_path, json.dumps(table))).stderr == ""

    for path in FAULTS / "version1_table.json", "tests/data/inputs/table_groups.json":
        assert "needs a rank table of version 2.0" in hcclsim("cluster", path, "--chip=950").stderr
    assert hcclsim("cluster", FAULTS / "version1_table.json").stderr == ""
    groups = pathlib.Path("tests/data/inputs/table_groups.json").read_text()
    path = saved(tmp_path, groups.replace("192.0.2.1", ""))
    [warning] = hcclsim("cluster", path).stderr.splitlines()
    assert "group_list[0].instance_list[0].devices[0].device_ip is empty" in warning
    path = "tests/data/inputs/table_v2.json"
    assert "is for the 950" in hcclsim("cluster", path, "--chip=a2").stderr


@pytest.mark.parametrize(
    "chip, names",
    {
        "910a": "Ascend910 Ascend910A 910ProB Ascend910PremiumA Ascend910B",
        "a2": "910b 910b3 910B2C Ascend910B3 Ascend910B4-1",
        "a3": "910C Ascend910_9391 ascend910_9362 910_93",
        "950": "Ascend950 Ascend950PR_9599 950DT",
        "300i": "310p 310P3 Ascend310P1",
    }.items(),
)
def test_chips_go_by_the_names_that_the_vendors_tools_give(hcclsim, chip, names):
    for name in names.split():
        assert hcclsim.json("cluster", f"{name}:1x4")["chip"] == chip
        table = FAULTS / "version1_table.json"
        assert hcclsim.json("cluster", table, "--chip", name)["chip"] == chip
    assert "310b1" in hcclsim("cluster", "310b1:1x4", status=2).stderr


@pytest.mark.parametrize("op", ["send", "allreduce", "alltoall", "broadcast"])
@pytest.mark.parametrize("cluster", ["a2:2x1", "910a:2x1", "a3:2x1x1", "300i:1x2"])
def test_a_dead_link_is_named(hcclsim, op, cluster):
    job = ["run", "--op", op, "--size=1M", "--cluster", cluster, "--dead-link=0-1"]
    answer = hcclsim.json(*job, status=1)
    assert answer["findings"][0]["kind"] == "unsupported"
    assert "the link 0-1 is dead" in answer["findings"][0]["message"]
    assert "SDMA" not in answer["findings"][0]["message"].upper()


@pytest.mark.parametrize("name", ["avg", "MEAN", "xor"])
def test_only_reductions_that_work_are_offered(hcclsim, tmp_path, name):
    call = {"count": 8, "reduce": name}
    schedule = {"format": "hccl-schedule", "version": 1, "ranks": 1, "op": "allreduce"}
    task = {"task": "sdma_reduce", "rank": 0, "stream": 0, "src": "0:input+0", "dst": "0:output+0"}
    files = [
        json_lines(HEADER | {"ranks": 2}, call | {"call": "allreduce"}),
        json_lines(schedule | call),
        json_lines(schedule | {"count": 8}, task | {"size": 4, "reduce": name}),
    ]
    jobs = [[saved(tmp_path, text, str(index))] for index, text in enumerate(files)]
    for job in jobs + [["--op=allreduce", "--count=8", "--reduce", name]]:
        error = hcclsim("run", *job, status=2).stderr
        assert "sum, prod, max, min" in error and "equal" not in error
        assert ("use sum and then divide" in error) == (name != "xor")


def test_the_columns_of_a_log_are_found_by_their_headings(hcclsim, tmp_path):
    def rows(text, *flags):
        path = saved(tmp_path, text)
        return hcclsim.json("compare", path, "--op=allreduce", "--cluster=a2:1x8", *flags)["rows"]

    text = (FAULTS / "extra_column.log").read_text()
    expected = rows(text)
    assert [(row["data_size"], row["measured_us"]) for row in expected] == [
        (2**20, 100),
        (2**21, 125),
    ]
    table = [line.split("|") for line in text.splitlines()[1:]]
    for order in [0, 2, 3, 1, 4], [0, 4, 1], [0, 1]:
        assert rows("".join("|".join(row[at] for at in order) + "\n" for row in table)) == expected

    # HCCL cannot reduce int64 during a transfer, so its times differ.
    wide = rows(text, "--dtype=int64")
    assert wide != expected
    typed = text.replace("| aveg", "| data_type: | aveg").replace("  | 1", " | int64 | 1", 1)
    assert rows("\n".join(typed.splitlines()[:3]) + "\n") == wide[:1]
    for flag in "-d int64", "--datatype=int64":
        assert rows(f"mpirun -n 8 ./bin/all_reduce_test -b 1M {flag}\n{text}") == wide


@pytest.mark.parametrize("flag", ["-b=1K", "-e=1M", "-f=2", "-i=1K", "--op=reduce", "--no-check"])
def test_a_merge_refuses_the_flags_that_it_would_ignore(hcclsim, tmp_path, flag):
    shard = saved(tmp_path, hcclsim("sweep", "--op=allgather", "--size=1K", "--json").stdout)
    hcclsim("sweep", "--merge", shard)
    assert "does not apply" in hcclsim("sweep", "--merge", shard, *flag.split("="), status=2).stderr


def test_a_profile_calls_a_receive_a_receive(hcclsim):
    job = ["run", "--op=send", "--size=1M", "--cluster=a2:1x2", "--summary=op_summary"]
    for rank, name in enumerate(["hcom_send_", "hcom_receive_"]):
        [row] = hcclsim(*job, "--profile-ranks", rank).stdout.splitlines()[1:]
        assert name in row


def test_a_profile_lists_a_batch_as_one_call(hcclsim):
    for name in "batch.jsonl", "self_batch.jsonl":
        summary = hcclsim("run", FAULTS / name, "--cluster=a2:1x2", "--summary=op_summary").stdout
        [row] = summary.splitlines()[1:]
        assert "hcom_batchSendRecv" in row
