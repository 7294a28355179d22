#!/usr/bin/env python3
"""One training step of a 70B model on a2:8x8, as a workload file.

    training_step.py > step.jsonl                  writes the file
    training_step.py --measure bazel-bin/hcclsim   measures `check` and `run --explain` on it, and
                                                   on one with ten times the micro-batches

The ranks are laid out as in Megatron-LM: tensor parallel first, then data parallel, then pipeline
stages. Each stage runs one forward and one backward pass in turn, and reduces its gradients on a
second stream during the last backward pass.
"""

import argparse
import collections
import json
import os
import subprocess
import sys
import tempfile
from typing import IO, Iterator, NamedTuple

CLUSTER = "a2:8x8"
TENSOR, DATA, STAGES = 8, 2, 4
LAYERS, HIDDEN, TOKENS, PARAMETERS = 80, 8192, 4096, 70 * 10**9
FLOPS_PER_US = 160e6  # of one device, sustained

ACTIVATIONS = TOKENS * HIDDEN
LAYER_WEIGHTS = PARAMETERS // LAYERS // TENSOR  # on one rank
FORWARD_US = 2 * LAYER_WEIGHTS * TOKENS / FLOPS_PER_US
SHARES = {"attention": 0.2, "mlp": 0.8}  # of a layer's work


class Transfer(NamedTuple):
    call: str
    peer: int


Step = str | list[Transfer]
Line = dict[str, object]


def rank_of(stage: int, replica: int, shard: int) -> int:
    return (stage * DATA + replica) * TENSOR + shard


def ranks_of(stage: int) -> list[int]:
    return [rank_of(stage, replica, shard) for replica in range(DATA) for shard in range(TENSOR)]


def communicators() -> dict[str, list[int]]:
    comms: dict[str, list[int]] = {}
    for stage in range(STAGES):
        for replica in range(DATA):
            for shard in range(TENSOR):
                for name in (f"tp{stage}.{replica}", f"dp{stage}.{shard}", f"pp{replica}.{shard}"):
                    comms.setdefault(name, []).append(rank_of(stage, replica, shard))
    return comms


def passes_of(stage: int, micro_batches: int) -> collections.deque[Step]:
    """The stage's work in order: "forward", "backward", "last backward" or a list of transfers."""
    before = [stage - 1] if stage > 0 else []
    after = [stage + 1] if stage + 1 < STAGES else []
    warm_up = min(STAGES - 1 - stage, micro_batches)
    passes = ["forward"] * warm_up + ["forward", "backward"] * (micro_batches - warm_up)
    passes += ["backward"] * warm_up
    passes[-1] = "last backward"
    work: list[Step] = []
    sends: list[Transfer] = []
    for name in passes:
        sources, targets = (before, after) if name == "forward" else (after, before)
        receives = [Transfer("recv", peer) for peer in sources]
        # A send and the receive after it are one batch if they have the same peer.
        batched = sends and receives and sends[0].peer == receives[0].peer
        work += [sends + receives] if batched else [sends, receives]
        work.append(name)
        sends = [Transfer("send", peer) for peer in targets]
    return collections.deque(step for step in [*work, sends] if step)


def pass_lines(stage: int, name: str) -> Iterator[Line]:
    ranks = ranks_of(stage)
    for _ in range(LAYERS // STAGES):
        for block, share in SHARES.items():
            time_us = round(FORWARD_US * share * (1 if name == "forward" else 2), 1)
            yield {"call": "compute", "ranks": ranks, "name": block, "time_us": time_us}
            for replica in range(DATA):
                comm = f"tp{stage}.{replica}"
                yield {"call": "allreduce", "comm": comm, "count": ACTIVATIONS, "dtype": "bf16"}
        if name == "last backward":
            yield {"call": "wait", "ranks": ranks, "stream": 1, "for": 0}
            for shard in range(TENSOR):
                yield {"call": "allreduce", "comm": f"dp{stage}.{shard}", "stream": 1,
                       "count": LAYER_WEIGHTS, "dtype": "bf16"}


def transfer_lines(stage: int, transfers: list[Transfer]) -> Iterator[Line]:
    items = [{**transfer._asdict(), "count": ACTIVATIONS // TENSOR, "dtype": "bf16"}
             for transfer in transfers]
    call: Line = items[0] if len(items) == 1 else {"call": "batchsendrecv", "items": items}
    for replica in range(DATA):
        for shard in range(TENSOR):
            rank = rank_of(stage, replica, shard)
            yield {**call, "comm": f"pp{replica}.{shard}", "ranks": [rank]}


def lines(micro_batches: int) -> Iterator[Line]:
    """The stages take turns, and each sits out while a peer has yet to meet its transfers."""
    yield {"format": "hccl-workload", "version": 1, "name": "70b", "ranks": TENSOR * DATA * STAGES,
           "comms": communicators()}
    work = [passes_of(stage, micro_batches) for stage in range(STAGES)]
    posted: collections.Counter[tuple[int, str, int]] = collections.Counter()
    opposite = {"send": "recv", "recv": "send"}

    def waits(stage: int) -> bool:
        return any(count > posted[peer, opposite[call], stage]
                   for (poster, call, peer), count in posted.items() if poster == stage)

    while any(work):
        for stage in range(STAGES):
            if not work[stage] or waits(stage):
                continue
            step = work[stage].popleft()
            if isinstance(step, str):
                yield from pass_lines(stage, step)
            else:
                posted.update((stage, call, peer) for call, peer in step)
                yield from transfer_lines(stage, step)
    yield {"call": "wait", "for": 1}
    yield {"call": "compute", "name": "optimizer", "time_us": 50_000}
    yield {"call": "step"}


def write(micro_batches: int, file: IO[str]) -> None:
    for line in lines(micro_batches):
        print(json.dumps(line, separators=(",", ":")), file=file)


def cost_of(command: list[str]) -> tuple[int, float, float]:
    """Its tasks, its CPU time in seconds and its peak memory in MB."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert process.stdout is not None
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed: {output.decode()}")
    return json.loads(output)["tasks"], usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(program: str, micro_batches: int) -> None:
    print(f"{'command':<14} {'micro-batches':>13} {'tasks':>11} "
          f"{'CPU s':>7} {'ratio':>6} {'MB':>6}")
    first_seconds: dict[str, float] = {}
    for count in (micro_batches, 10 * micro_batches):
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            write(count, file)
            file.flush()
            for command in ("check", "run --explain"):
                tasks, seconds, megabytes = cost_of(
                    [program, *command.split(), file.name, "--cluster", CLUSTER, "--json"])
                ratio = seconds / first_seconds.setdefault(command, seconds)
                print(f"{command:<14} {count:>13} {tasks:>11} {seconds:>7.1f} {ratio:>6.1f} "
                      f"{megabytes:>6.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--micro-batches", type=int, default=64)
    parser.add_argument("--measure", metavar="HCCLSIM")
    arguments = parser.parse_args()
    if arguments.micro_batches < 1:
        parser.error("--micro-batches must be 1 or more")
    if arguments.measure:
        measure(arguments.measure, arguments.micro_batches)
    else:
        write(arguments.micro_batches, sys.stdout)


if __name__ == "__main__":
    main()
