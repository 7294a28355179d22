"""`check` on plog folders."""

import csv
import pathlib
import random
import re
import shutil

import pytest
from plog_writer import WORDINGS, job, write

SAMPLES = pathlib.Path("tests/data/logs")
OPERATORS = [
    "AllReduce",
    "Reduce",
    "Broadcast",
    "AllGather",
    "ReduceScatter",
    "Scatter",
    "AlltoAll",
]


def counted(ranks, calls, comm="all"):
    for rank in ranks:
        for number in range(1, calls + 1):
            rank.call("AllReduce", comm, 100 + number)
    return ranks


def notes(answer):
    return "\n".join(answer["notes"])


def blamed(answer):
    return answer["findings"][0]["kind"], answer["findings"][0].get("ranks")


@pytest.mark.parametrize(
    "row",
    csv.DictReader((SAMPLES / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t"),
    ids=lambda row: row["case"],
)
def test_samples(hcclsim, row):
    status = 0 if row["kind"] == "none" else 1
    answer = hcclsim.json("check", SAMPLES / row["case"], status=status)
    text = hcclsim("check", SAMPLES / row["case"], status=status).stdout
    assert text.startswith(answer["summary"] + "\n")
    replayed = hcclsim.json("run", SAMPLES / row["case"], status=status)
    if status == 0:
        assert answer["findings"] == [] and answer["summary"].startswith("All 8 ranks agree on 3 ")
        return
    culprit = int(row["culprit"])
    assert blamed(answer) == (row["kind"], [culprit])
    assert answer["summary"].startswith(f"Rank {culprit} ")
    assert answer["waited"] == [rank for rank in range(answer["ranks"]) if rank != culprit]
    if row["phrase"].startswith("collective"):
        assert row["phrase"].partition(":")[0] + " of" in answer["summary"]
    assert replayed["findings"][0]["kind"] == row["kind"]


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("seed", range(12))
def test_one_changed_argument_is_found_at_its_line(hcclsim, tmp_path, wording, seed):
    pick = random.Random(seed)
    ranks = job(8, wording)
    comms = {"all": list(range(8)), "low": [0, 1, 2, 3], "high": [4, 5, 6, 7], "even": [0, 2, 4, 6]}
    for name, members in list(comms.items())[1:]:
        for member in members:
            ranks[member].create(name, members)
    calls = [
        (comm, pick.choice(OPERATORS), pick.randrange(1, 9999))
        for comm in pick.sample(list(comms) * 6, 24)
    ]
    at = pick.randrange(len(calls))
    odd_comm, odd_op, _ = calls[at]
    culprit = pick.choice(comms[odd_comm])
    changes = [{"count": 10000}, {"dtype": "int64"}, {"op": OPERATORS[OPERATORS.index(odd_op) - 1]}]
    changes += [{"reduce": "max"}] * ("Reduce" in odd_op)
    changes += [{"root": 1}] * (odd_op in ("Reduce", "Broadcast", "Scatter"))
    for index, (comm, op, count) in enumerate(calls):
        for member in comms[comm]:
            arguments = {"op": op, "comm": comm, "count": count}
            if (index, member) == (at, culprit):
                arguments |= pick.choice(changes)
                odd_line = len(ranks[member].run)
            ranks[member].call(**arguments)

    answer = hcclsim.json("check", write(ranks, tmp_path, lines_in_file=17), status=1)
    assert blamed(answer) == ("mismatch", [culprit]) and len(answer["findings"]) == 1
    number = sum(comm == odd_comm for comm, _, _ in calls[: at + 1])
    assert f'as collective {number} of "{odd_comm}"' in answer["summary"]
    assert answer["summary"].startswith(f"Rank {culprit} (host node{culprit // 4}")
    assert f"device {culprit % 4}, process {7000 + culprit % 4})" in answer["summary"]
    place = answer["findings"][0]["tasks"][0]
    assert f"{place['file']}:{place['line']}" in answer["summary"]
    lines = pathlib.Path(place["file"]).read_text().splitlines(keepends=True)
    assert lines[place["line"] - 1] == ranks[culprit].run[odd_line]


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("seed", range(8))
def test_lost_evidence_is_never_a_fault(hcclsim, tmp_path, wording, seed):
    pick = random.Random(seed)
    for rank in counted(job(8, wording), 20):
        damage = pick.choice(["none", "none", "missing", "rotated", "killed"]) if rank.rank else ""
        if damage == "killed":
            text = "".join(rank.run)
            rank.run = [text[: pick.randrange(len(text) // 3, len(text))]]
        if damage != "missing":
            rank.write(tmp_path, lines_in_file=11, lost_files=2 * (damage == "rotated"))
    assert hcclsim.json("check", tmp_path)["findings"] == []


def test_a_missing_log_is_stated(hcclsim, tmp_path):
    ranks = counted(job(), 3)
    assert "no log of rank 2," in notes(
        hcclsim.json("check", write(ranks[:2] + ranks[3:], tmp_path))
    )
    for rank in ranks:
        rank.time_out("all", 3)
    answer = hcclsim.json("check", write(ranks[:3], tmp_path / "hung"), status=1)
    assert (
        blamed(answer) == ("deadlock", None) and "1 of its 4 ranks are missing" in answer["summary"]
    )


def test_a_missing_call_is_a_fault_only_with_a_sign_of_a_hang(hcclsim, tmp_path):
    ranks = counted(job(), 3)
    counted(ranks[:3], 1)
    answer = hcclsim.json("check", write(ranks, tmp_path / "running"))
    assert 'rank 3 ends before collective 4 of "all"' in notes(answer)
    ranks[0].time_out("all", 4)
    assert blamed(hcclsim.json("check", write(ranks, tmp_path / "hung"), status=1)) == (
        "mismatch",
        [3],
    )
    ranks[3].run.append(ranks[3].run[-3][:95])
    answer = hcclsim.json("check", write(ranks, tmp_path / "killed"), status=1)
    assert blamed(answer) == ("deadlock", [3]) and "may have been killed" in answer["summary"]


def test_a_failure_line_numbers_a_rotated_log(hcclsim, tmp_path):
    ranks = counted(job(), 30)
    for rank in ranks:
        rank.call("AllGather", "all", 7 if rank.rank == 1 else 9)
        counted([rank], 2 * rank.rank)  # Hosts run ahead of their devices.
        rank.time_out("all", 32 if rank.rank else 31)
        rank.write(tmp_path, lines_in_file=10, lost_files=1 + rank.rank)
    answer = hcclsim.json("check", tmp_path, status=1)
    assert blamed(answer) == ("mismatch", [1]) and "collective 31 " in answer["summary"]
    assert "is truncated" in notes(answer)


def test_dropped_lines_do_not_shift_the_calls(hcclsim, tmp_path):
    ranks = counted(job(), 9)
    del ranks[2].run[9:12]
    for rank in ranks:
        rank.time_out("all", 9)
    answer = hcclsim.json("check", write(ranks, tmp_path), status=1)
    assert blamed(answer) == ("deadlock", None) and "do not show why" in answer["summary"]


@pytest.mark.parametrize("wording", ["a2", "950"])
@pytest.mark.parametrize("fault, expected", [("count", "mismatch"), ("silent", "deadlock")])
def test_error_lines_alone(hcclsim, tmp_path, wording, fault, expected):
    ranks = job(4, wording)
    for rank in ranks:
        created = len(rank.run)
        rank.call("AllReduce", "all", 5 if rank.rank == 2 else 6)
        if fault == "count" or rank.rank != 2:
            rank.time_out("all", 1)
        del rank.run[created:]
    answer = hcclsim.json("check", write(ranks, tmp_path), status=1)
    assert blamed(answer) == (expected, [2]) and answer["waited"] == [0, 1, 3]
    assert "HCCL_ENTRY_LOG_ENABLE=1" in notes(answer)


def test_heartbeats_failed_tasks_and_late_ranks(hcclsim, tmp_path):
    def hung(name, change):
        ranks = job(8)
        change(ranks)
        for rank in counted(ranks, 1):
            rank.time_out("all", 1, "taskType[Memcpy], " * (name == "task" and rank.rank == 6))
        return hcclsim.json("check", write(ranks, tmp_path / name), status=1)

    answer = hung(
        "lost",
        lambda ranks: ranks[0].line(
            "[TaskExecStage][HeartbeatAbnormal]Cluster Exception "
            "Location[IP/ID]:[192.0.2.2/1], Arrival "
            "Time:[Thu Oct 23 17:25:58 2025], ExceptionType:[Heartbeat Lost Occurred]",
            "ERROR",
        ),
    )
    assert blamed(answer) == ("deadlock", [5]) and "Heartbeat Lost" in answer["summary"]
    assert blamed(hung("task", lambda ranks: None)) == ("deadlock", [6])
    answer = hung("late", lambda ranks: setattr(ranks[3], "clock", 2000 * 10**6))
    assert blamed(answer) == ("deadlock", [3]) and "1999 s after" in answer["summary"]


@pytest.mark.parametrize(
    "text",
    [
        "EI0002: A timeout occurs when the Notify register waits for execution. "
        "Waiting peer rank: 4; "
        "task information: streamID:[90], tag[AllReduce_a]; communicator: none.",
        "EI0002: The wait execution of the Notify register times out.\n"
        "remote rank: [4]. base information: [streamID:[3],\ntag[AllReduce_a]]",
    ],
)
def test_console_output(hcclsim, tmp_path, text):
    (tmp_path / "job.out").write_text(f"step 1\n{text}\n")
    summary = hcclsim.json("check", tmp_path, status=1)["summary"]
    assert "rank 4 of its communicator" in summary and "job.out:2" in summary


def test_opposite_order_on_two_streams_needs_timeouts(hcclsim, tmp_path):
    ranks = job()
    for rank in ranks:
        rank.create("b", [0, 1, 2, 3])
        for comm in ["b", "all"] if rank.rank == 2 else ["all", "b"]:
            rank.call("AllReduce", comm, stream=len(comm))
    assert hcclsim.json("check", write(ranks, tmp_path / "fine"))["findings"] == []
    for rank in ranks:
        rank.time_out("b" if rank.rank == 2 else "all", 1)
    assert blamed(hcclsim.json("check", write(ranks, tmp_path / "hung"), status=1)) == (
        "deadlock",
        [2],
    )


def test_one_communicator_on_two_streams_is_a_warning(hcclsim, tmp_path):
    ranks = counted(job(), 1)
    for rank in ranks:
        rank.call("AllReduce", "all", stream=7)
    [finding] = hcclsim.json("check", write(ranks, tmp_path))["findings"]
    assert finding["severity"] == "warning" and "streams 5 and 7" in finding["message"]


@pytest.mark.parametrize("wording", ["a2", "a2_early", "950"])
def test_sends_and_receives(hcclsim, tmp_path, wording):
    def pair(name, first, second, status):
        ranks = job(2, wording)
        for rank, calls in zip(ranks, (first, second)):
            for op, count in calls:
                rank.transfer(op, "all", 1 - rank.rank, count)
        return hcclsim.json("check", write(ranks, tmp_path / name), status=status)

    pair("fine", [("Send", 4), ("Recv", 5)], [("Recv", 4), ("Send", 5)], 0)
    assert blamed(pair("count", [("Send", 4)], [("Recv", 5)], 1)) == ("mismatch", [0, 1])
    crossed = [("Send", 4), ("Recv", 4)]
    assert blamed(pair("crossed", crossed, crossed, 1))[0] == "deadlock"


def test_a_send_with_no_peer_is_stated(hcclsim, tmp_path):
    ranks = job(2, "950_legacy")
    ranks[0].transfer("Send", "all", 1, 4)
    ranks[1].transfer("Recv", "all", 0, 5)
    assert "the peers of some sends" in notes(hcclsim.json("check", write(ranks, tmp_path)))


@pytest.mark.parametrize("wrong", [0, 1])
def test_batches_and_arrays(hcclsim, tmp_path, wrong):
    ranks = job()
    for rank in ranks:
        rank.batch(
            "all",
            [(0, (rank.rank + 1) % 4, 8 + wrong * (rank.rank == 1)), (1, (rank.rank - 1) % 4, 8)],
        )
    answer = hcclsim.json("check", write(ranks, tmp_path / "batch"), status=wrong)
    assert not wrong or blamed(answer) == ("mismatch", [1, 2])
    hcclsim("run", tmp_path / "batch", status=wrong)
    ranks = job(4, "950")
    for rank in ranks:
        sent = [10 * rank.rank + peer + wrong * (rank.rank == 3) for peer in range(4)]
        rank.alltoallv("all", sent, [10 * peer + rank.rank for peer in range(4)])
    answer = hcclsim.json("check", write(ranks, tmp_path / "uneven"), status=wrong)
    assert answer["calls"] == 4 and (not wrong or blamed(answer) == ("mismatch", [3]))
    hcclsim("run", tmp_path / "uneven", status=wrong)


def test_one_process_with_several_devices(hcclsim, tmp_path):
    ranks = [*job(4)]
    for rank in ranks:
        rank.call("AllReduce", "all", 1 + (rank.rank == 3))
        rank.run = [line.replace(f"({rank.pid},", "(7000,") for line in rank.run]
    folder = tmp_path / "run/plog"
    folder.mkdir(parents=True)
    mixed = [line for lines in zip(*(rank.run for rank in ranks)) for line in lines]
    (folder / "plog-7000_1.log").write_text("".join(mixed))
    assert "device 3, process 7000" in hcclsim.json("check", tmp_path, status=1)["summary"]


def test_only_the_latest_run_counts(hcclsim, tmp_path):
    earlier = job()
    for rank in earlier:
        rank.call("AllReduce", "all", rank.rank + 1)
    write(earlier, tmp_path)
    answer = hcclsim.json("check", write(counted(job(start=10**11), 2), tmp_path))
    assert answer["calls"] == 8 and "4 earlier processes" in notes(answer)


def test_a_communicator_that_is_made_again_starts_anew(hcclsim, tmp_path):
    ranks = counted(job(), 2)
    for rank in ranks:
        rank.line("Entry-HcclCommDestroy: op_base comm destroy begin")
        rank.comms.clear()
        rank.create("all", [3, 2, 1, 0])
    answer = hcclsim.json("check", write(counted(ranks, 1), tmp_path))
    assert (answer["communicators"], answer["ranks"]) == (2, 4)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("] HCCL", "]HCCL")
        .replace(" [op_base.cc:1] ", "[op_base.cc:1]")
        .encode(),
        lambda text: text.replace("count[1].\n", "cou").encode() + b"\0" * 9,
        lambda text: text.rstrip("\n").encode(),
    ],
)
def test_other_ways_to_save_a_log(hcclsim, tmp_path, save):
    ranks = counted(job(), 2)
    for rank in ranks:
        rank.call("Broadcast", "all", root=int(rank.rank == 1))
    for path in write(ranks, tmp_path).rglob("*.log"):
        path.write_bytes(save(path.read_text()))
    answer = hcclsim.json("check", tmp_path, status=1)
    assert blamed(answer) == ("mismatch", [1]) and answer["calls"] == 12


def test_folders_that_cannot_be_read_say_why(hcclsim, tmp_path):
    assert "no plog file" in hcclsim("check", tmp_path, status=2).stderr
    (tmp_path / "plog-1_1.log.gz").write_bytes(b"\x1f\x8b")
    assert "unpack" in hcclsim("check", tmp_path, status=2).stderr
    ranks = job(8)
    for rank in ranks:
        rank.host = 0
    assert "a folder of their own" in hcclsim("check", write(ranks, tmp_path), status=2).stderr
    assert (
        "--cluster does not apply"
        in hcclsim("check", tmp_path, "--cluster=a2:1x8", status=2).stderr
    )


def test_one_file_can_be_checked(hcclsim):
    path = next((SAMPLES / "healthy").rglob("plog-*"))
    answer = hcclsim.json("check", path)
    assert answer["ranks"] == 8 and "no call could be compared" in answer["summary"]


def test_logs_that_were_not_compared_are_not_said_to_agree(hcclsim, tmp_path):
    ranks = counted(job(), 30)
    answer = hcclsim.json("check", write(ranks, tmp_path, lines_in_file=10, lost_files=1))
    assert "no call could be compared" in answer["summary"]


def test_another_modules_line_may_continue_one_that_is_cut(hcclsim, tmp_path):
    ranks = counted(job(), 2)
    whole = ranks[1].run[-3]
    ranks[1].run[-3:] = [whole[: whole.index("count[")], ranks[1].run[-1]]
    assert hcclsim.json("check", write(ranks, tmp_path))["findings"] == []


@pytest.mark.parametrize("wording", WORDINGS)
def test_a_rank_that_never_calls_a_sub_communicator(hcclsim, tmp_path, wording):
    ranks = counted(job(8, wording), 2)
    for rank in ranks[2:6]:
        rank.create("middle", [2, 3, 4, 5])
        if rank.rank != 4:
            rank.call("AllReduce", "middle")
            rank.time_out("middle", 1)
    answer = hcclsim.json("check", write(ranks, tmp_path), status=1)
    assert blamed(answer) == ("mismatch", [4]) and answer["waited"] == [2, 3, 5]


@pytest.mark.parametrize("fault", ["count", "silent", "stopped apart"])
def test_error_lines_that_number_no_call(hcclsim, tmp_path, fault):
    ranks = job(4, "950_legacy")
    for rank in ranks:
        created = len(rank.run)
        counted([rank], 2)
        if rank.rank != 2 or fault != "silent":
            rank.time_out("all", 1 + (rank.rank == 2))
        rank.debug = [
            re.sub(
                r"opIndex\[\d+\], algTag\[\w+\]",
                "commIndex[0], opType[OpType::ALLREDUCE], commId[all]",
                line,
            )
            for line in rank.debug
        ]
        if fault != "stopped apart":
            del rank.run[created:]
    answer = hcclsim.json("check", write(ranks, tmp_path), status=1)
    assert blamed(answer) == {
        "count": ("mismatch", [2]),
        "silent": ("deadlock", [2]),
        "stopped apart": ("deadlock", None),
    }[fault]
    assert ("may instead have stopped" in answer["summary"]) == (fault == "count")


@pytest.mark.parametrize("host", ["192.0.2.2", "node1"])
def test_a_heartbeat_in_the_run_log(hcclsim, tmp_path, host):
    ranks = counted(job(8), 1)
    ranks[0].line(
        "[TaskExecStage][HeartbeatAbnormal]local rank [node0/0]: "
        f"crimer rank [{host}/2] status[LOST] by informer rank [node1/3]"
    )
    answer = hcclsim.json("check", write(ranks, tmp_path), status=1)
    assert blamed(answer) == ("deadlock", [6]) and "LOST" in answer["summary"]


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("op", ["AllGatherV", "ReduceScatterV", "AlltoAllV", "AlltoAllVC"])
def test_the_counts_and_pointers_of_uneven_calls_may_differ(hcclsim, tmp_path, wording, op):
    def checked(odd_type, status):
        ranks = job(4, wording)
        for rank in ranks:
            rank.barrier("all")
            rank.uneven(op, "all", odd_type if rank.rank == 3 else "int8")
        return hcclsim.json("check", write(ranks, tmp_path / odd_type), status=status)

    answer = checked("int8", 0)
    assert answer["calls"] == 8 and "the counts of uneven calls" in notes(answer)
    answer = checked("hif8", 1)
    assert blamed(answer) == ("mismatch", [3]) and "collective 2 " in answer["summary"]


def test_calls_in_graph_mode_are_counted_and_left_out(hcclsim, tmp_path):
    ranks = counted(job(), 1)
    ranks[1].line("Entry-HcomAllReduce:tag[HcomAllReduce_1], count[4], dataType[int8], op[sum]")
    ranks[2].line("Entry-HcclAllGatherGraphMode:tag[x], sendCount[4], dataType[int8]")
    assert "2 calls in graph mode" in notes(hcclsim.json("check", write(ranks, tmp_path)))


@pytest.mark.parametrize("key_info", [True, False])
def test_a_communicator_from_a_rank_table(hcclsim, tmp_path, key_info):
    ranks = counted(job(), 2)
    for rank in ranks:
        rank.call("AllReduce", "all", 1 + (rank.rank == 1))
        rank.run[0] = re.sub(
            "RootInfoInner.*, dev",
            f"ClusterInfo: clusterInfo[table.json], rank[{rank.rank}], dev",
            rank.run[0],
        )
        rank.run = [line for line in rank.run if key_info or "Key Info" not in line]
    answer = hcclsim.json("check", write(ranks, tmp_path), status=1)
    assert blamed(answer) == ("mismatch", [1]) and "collective 3 " in answer["summary"]


@pytest.mark.parametrize("suffix", [" (1).log", ".log.bak", " - Copy.log"])
def test_a_copy_of_a_file_is_read_once(hcclsim, tmp_path, suffix):
    clean = hcclsim.json("check", write(counted(job(), 20), tmp_path, lines_in_file=11))
    for index, path in enumerate(sorted(tmp_path.rglob("plog-7001_*"))):
        text = path.read_text()
        path.with_name(path.stem + suffix).write_text(text)
        # Some of the files were first fetched while they still grew.
        path.write_text(text[: len(text) // (1 + index % 2)])
    assert hcclsim.json("check", tmp_path) == clean and clean["calls"] == 80


def test_a_fault_with_no_timeout_may_be_a_dropped_line(hcclsim, tmp_path):
    ranks = counted(job(), 9)
    del ranks[2].run[9:12]
    answer = hcclsim.json("check", write(ranks, tmp_path), status=1)
    assert blamed(answer) == ("mismatch", [2]) and "ASCEND_LOG_SYNC_SAVE=1" in notes(answer)


@pytest.mark.parametrize("name", ["job.log", "all.txt", "slurm-7.out"])
def test_logs_that_were_joined_into_one_file(hcclsim, tmp_path, name):
    files = sorted((SAMPLES / "count_differs").rglob("*.log"), reverse=True)
    (tmp_path / name).write_text("".join(path.read_text() for path in files))
    assert blamed(hcclsim.json("check", tmp_path / name, status=1)) == ("mismatch", [7])
    assert blamed(hcclsim.json("run", tmp_path / name, status=1)) == ("mismatch", [7])
    workload = hcclsim("import", SAMPLES / "healthy").stdout
    (tmp_path / name).write_text("# This job got EI0002.\n" + workload)
    assert hcclsim.json("check", tmp_path / name)["tasks"] > 0


def test_an_archive_must_be_unpacked(hcclsim, tmp_path):
    archive = shutil.make_archive(tmp_path / "host1", "gztar", SAMPLES / "healthy")
    for path in archive, tmp_path:
        for command in "check", "run", "import":
            assert "unpack" in hcclsim(command, path, status=2).stderr
