"""Algorithms written in Python."""

import random
import traceback

import pytest

import hcclsim


def ring(group):
    """One neighbour at a time."""
    for step in range(group.size - 1):
        group.send(group.me + 1, group.slice(group.me - 1 - step), reduce=True)
        group.receive(group.me - 1, group.slice(group.me - 2 - step), reduce=True)
        group.end_step()


def ring_gather(group):
    for step in range(group.size - 1):
        group.send(group.me + 1, group.slice(group.me - step))
        group.receive(group.me - 1, group.slice(group.me - 1 - step))
        group.end_step()


@pytest.mark.parametrize("cluster, levels", [
    ("ideal:5", "{}"), ("a2:3x2", "mesh+{}"), ("a3:1x4", "{}"), ("950:2x2", "{}"),
])
@pytest.mark.parametrize("op", ["allreduce", "reducescatter", "allgatherv"])
def test_a_ring_has_the_tasks_of_the_built_in_ring(op, cluster, levels):
    hcclsim.algorithm("mine", "reducescatter")(ring)
    hcclsim.algorithm("mine", "allgather")(ring_gather)
    job = dict(op=op, size="3M", buffsize=1, cluster=cluster)
    ours = hcclsim.export(algo=levels.format("mine"), **job)
    assert ours.replace("mine", "ring") == hcclsim.export(algo=levels.format("ring"), **job)


def test_it_is_listed_swept_and_tuned():
    hcclsim.algorithm("mine", "reducescatter")(ring)
    listed = hcclsim.algorithms()[-1]
    assert (listed.name, listed.summary) == ("mine", "One neighbour at a time.")
    plan = dict(op="allreduce", begin="1M", end="4M", factor=4, cluster="a2:2x2")
    swept = hcclsim.sweep(algo="all", **plan).to_pandas().set_index("series")
    assert set(swept.check[["mine", "mesh+mine"]]) == {"success"}
    tuned = hcclsim.tune(algo="mine", **plan).to_pandas().set_index("series")
    assert list(tuned.time_us["best"]) == list(swept.time_us["mine"])


def test_the_root_and_the_whole_vector_are_known():
    @hcclsim.algorithm("from_root", "broadcast")
    def from_root(group):
        whole = group.slice(0, group.size)
        if group.me != group.root:
            group.receive(group.root, whole)
            return
        for distance in range(1, group.size):
            group.send(group.me + distance, whole)

    assert hcclsim.check(op="broadcast", root=3, count=1001, algo="from_root", data=True).valid


def test_a_mistake_is_a_finding_and_a_new_definition_replaces_it():
    job = dict(op="allreduce", size="64K", algo="mine", cluster="ideal:4")
    hcclsim.algorithm("mine", "allreduce")(ring)
    earlier = hcclsim.run(**job)
    assert earlier.findings[0].kind == "wrong_result"
    hcclsim.algorithm("mine", "AllReduce")(lambda group: (ring(group), ring_gather(group)))
    assert hcclsim.run(**job).valid
    assert len(earlier.timeline) == earlier.tasks


@pytest.mark.parametrize("function", [hcclsim.run, hcclsim.sweep, hcclsim.tune])
def test_an_exception_arrives_with_its_traceback(function):
    @hcclsim.algorithm("faulty", "allreduce")
    def faulty(group):
        return 1 / (group.me - 2)

    sizes = dict(size="1M") if function is hcclsim.run else dict(begin="1K", end="1M", factor=2)
    with pytest.raises(ZeroDivisionError) as raised:
        function(op="allreduce", algo="faulty", **sizes)
    assert traceback.extract_tb(raised.tb)[-1].line == "return 1 / (group.me - 2)"


@pytest.mark.parametrize("name, op, message", [
    ("ring", "allreduce", "is taken"),
    ("a b", "allreduce", "use letters, digits"),
    ("mine", "alltoall", "alltoall has no slices"),
    ("mine", "gather_all", "gather_all"),
])
def test_a_bad_definition_is_refused_and_changes_nothing(name, op, message):
    before = hcclsim.algorithms()
    with pytest.raises(hcclsim.InputError, match=message):
        hcclsim.algorithm(name, op)(ring)
    assert hcclsim.algorithms() == before


@pytest.mark.parametrize("steps, message", [
    (lambda group: group.send(group.me + group.size, group.slice(0)), "itself"),
    (lambda group: group.send(group.me + 1, 0), "use group.slice"),
    (lambda group: group.slice(0, 9), "the length is 9; use 0 to the group's size, 8"),
])
def test_a_bad_step_is_refused(steps, message):
    hcclsim.algorithm("mine", "allreduce")(steps)
    with pytest.raises(hcclsim.InputError, match=message):
        hcclsim.run(op="allreduce", size="1M", algo="mine")


def test_random_steps_are_never_valid_and_never_crash():
    dice = random.Random(1)

    @hcclsim.algorithm("noise", "reducescatter")
    def noise(group):
        for _ in range(dice.randrange(8)):
            transfer = dice.choice([group.send, group.receive])
            part = group.slice(dice.randrange(-9, 9), dice.randrange(group.size + 1))
            transfer(group.me + dice.randrange(1, group.size), part, dice.random() < 0.5)
            if dice.random() < 0.5:
                group.end_step()

    for _ in range(200):
        result = hcclsim.run(
            op=dice.choice(["allreduce", "allgather", "reducescatter"]),
            cluster=dice.choice(["ideal:3", "a2:2x2", "a3:1x4", "950:1x4", "910a:1x4"]),
            count=dice.choice([1, 100, 5000]),
            dtype=dice.choice(["fp32", "int64"]),
            zero_copy=dice.random() < 0.5,
            algo="noise",
        )
        assert not result.valid
