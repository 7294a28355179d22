"""One rank of a job with tensor, pipeline and data parallelism goes wrong, and all others wait."""

import collections
import pickle
import random
import re

import pytest
from plog_writer import job, write
from test_recorder import entry

RANKS = 16
FAULTS = ["stops", "count", "skips"]
Call = collections.namedtuple("Call", "op comm members count")


def groups_of(rank):
    """Two tensor ranks, four data ranks and two stages."""
    return {
        f"tp{rank // 2}": (rank & ~1, rank | 1),
        f"dp{rank & 9}": tuple(range(rank & 9, (rank & 9) + 8, 2)),
        f"pp{rank % 8}": (rank % 8, rank % 8 + 8),
    }


def program_of(rank):
    tp, dp, pp = groups_of(rank).items()
    calls = []
    for step in range(6):
        layer = [Call("AllGather", *tp, 100 + step), Call("ReduceScatter", *tp, 200 + step)]
        send, receive = (Call(op, *pp, 300 + step) for op in ("Send", "Recv"))
        calls += [*layer, send, receive] if rank < 8 else [receive, *layer, send]
        calls += [Call("AllReduce", *dp, 400 + step)]
        calls += [Call("AllReduce", "all", tuple(range(RANKS)), 1 + step)]
    return calls


def run_until_stuck(programs):
    """How many calls each device finishes. Calls that differ never finish."""
    done = [0] * RANKS
    for _ in range(len(programs[0]) * 4):
        for rank in range(RANKS):
            if done[rank] == len(programs[rank]):
                continue
            call = programs[rank][done[rank]]
            other = call._replace(op={"Send": "Recv", "Recv": "Send"}.get(call.op, call.op))
            peers = set(call.members) - {rank}
            if all(programs[peer][done[peer]:][:1] == [other] for peer in peers):
                for member in call.members:
                    done[member] += 1
    return done


def write_logs(programs, wording, streams, pick, folder):
    ranks = job(RANKS, wording)
    for rank, calls, done in zip(ranks, programs, run_until_stuck(programs)):
        for name, members in groups_of(rank.rank).items():
            rank.create(name, list(members))
        # A host runs ahead of its device.
        for call in calls[: done + pick.randrange(1, 9)]:
            stream = list(rank.comms).index(call.comm) % streams
            if call.op in ("Send", "Recv"):
                rank.transfer(call.op, call.comm, 1 - rank.rank // 8, call.count, stream)
            else:
                rank.call(call.op, call.comm, call.count, stream=stream)
        if done < len(calls):
            comm = calls[done].comm
            number = sum(call.comm == comm for call in calls[: done + 1])
            rank.time_out(comm, number, in_transfer=comm.startswith("pp"))
    return write(ranks, folder, lines_in_file=25)


def with_fault(fault, pick):
    """The programs, the rank at fault, and the place and the call at which it goes wrong."""
    programs = [program_of(rank) for rank in range(RANKS)]
    culprit, at = pick.randrange(RANKS), pick.randrange(24)
    call = programs[culprit][at]
    if fault == "stops":
        del programs[culprit][at:]
    elif fault == "skips":
        del programs[culprit][at]
    else:
        programs[culprit][at] = call._replace(count=7777)
    return programs, culprit, at, call


@pytest.mark.parametrize("wording, streams", [("a2", 1), ("a2", 4), ("950", 1), ("950", 4)])
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", range(12))
def test_the_answer_names_the_rank_at_fault(hcclsim, tmp_path, wording, streams, fault, seed):
    pick = random.Random(f"{fault} {seed}")
    programs, culprit, at, call = with_fault(fault, pick)
    folder = write_logs(programs, wording, streams, pick, tmp_path)
    answer = hcclsim.json("check", folder, status=1)
    summary, blamed = answer["summary"], answer["findings"][0]["ranks"]
    assert culprit not in answer["waited"], summary
    if "neither call has a majority" in summary or " received " in summary:
        assert len(call.members) == 2 and set(blamed) <= set(call.members), summary
    elif "do not show which of" in summary:
        # Two whole steps show a rank's usual order.
        assert culprit in blamed and (at < 12 or set(blamed) == set(call.members)), summary
    else:
        assert blamed == [culprit] and summary.startswith(f"Rank {culprit} "), summary
    assert set(answer["waited"]) | set(blamed) | set(call.members) == set(range(RANKS))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", range(16))
def test_error_lines_alone_lead_to_it(hcclsim, tmp_path, fault, seed):
    pick = random.Random(f"{fault} {seed}")
    programs, culprit, _, _ = with_fault(fault, pick)
    for path in write_logs(programs, "a2", 4, pick, tmp_path).rglob("run/plog/*"):
        path.write_text("".join(line for line in path.open() if "tag[" not in line))
    answer = hcclsim.json("check", tmp_path, status=1)
    assert culprit not in answer["waited"], answer["summary"]
    assert culprit in answer["findings"][0]["ranks"] or "majority" in answer["summary"]


@pytest.mark.parametrize("seed", range(16))
def test_without_error_lines_a_note_names_the_rank_that_stopped(hcclsim, tmp_path, seed):
    pick = random.Random(seed)
    programs, culprit, _, _ = with_fault("stops", pick)
    for path in write_logs(programs, "a2", 1, pick, tmp_path).rglob("debug/plog/*"):
        path.unlink()
    # The log of a host that did not run ahead may end as early.
    named = rf"of ranks? (\d+, )?{culprit}(, \d+)? (ends before|hold no calls)"
    assert re.search(named, "".join(hcclsim.json("check", tmp_path)["notes"]))


def write_dumps(programs, pick, folder, finished=None):
    """With each rank's number of finished calls, the job is still running."""
    functions = {"AllReduce": "all_reduce", "AllGather": "all_gather_into_tensor"}
    functions |= {"ReduceScatter": "reduce_scatter_tensor", "Send": "send", "Recv": "recv"}
    for rank, (calls, done) in enumerate(zip(programs, finished or run_until_stuck(programs))):
        entries, numbers = [], collections.Counter()
        for at, call in enumerate(calls[: done + pick.randrange(1, 9)]):
            numbers[call.comm] += call.op not in ("Send", "Recv")
            sizes = {"AllGather": (1, 2), "ReduceScatter": (2, 1)}.get(call.op, (1, 1))
            entries.append(
                entry(at, functions[call.op], *([call.count * size] for size in sizes))
                | {"process_group": (call.comm, ""), "collective_seq_id": numbers[call.comm]}
                | {"is_p2p": call.op in ("Send", "Recv"), "retired": at < done + (not finished)}
                | {"state": "completed" if at < done else "scheduled"}
                | {"time_created_ns": 2**60 + at * 10**6}
            )
        groups = groups_of(rank) | {"all": range(RANKS)}
        config = {name: {"ranks": str(list(members))} for name, members in groups.items()}
        root = {"entries": entries, "pg_config": config}
        (folder / f"hccl_trace_rank_{rank}").write_bytes(pickle.dumps(root, protocol=2))
    return folder


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", range(16))
def test_dumps_lead_to_it(hcclsim, tmp_path, fault, seed):
    pick = random.Random(f"{fault} {seed}")
    programs, culprit, _, call = with_fault(fault, pick)
    answer = hcclsim.json("check", write_dumps(programs, pick, tmp_path), status=1)
    assert culprit not in answer["waited"], f"{culprit} {call} " + answer["summary"]
    assert culprit in answer["findings"][0]["ranks"] or "majority" in answer["summary"]


@pytest.mark.parametrize("seed", range(16))
def test_dumps_of_a_job_that_still_runs_show_no_fault(hcclsim, tmp_path, seed):
    pick = random.Random(seed)
    programs = [program_of(rank) for rank in range(RANKS)]
    finished = run_until_stuck(with_fault("stops", pick)[0])
    assert hcclsim.json("check", write_dumps(programs, pick, tmp_path, finished))["findings"] == []
