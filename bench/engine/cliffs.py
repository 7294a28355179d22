#!/usr/bin/env python3
"""Runs every operator on every chip, at several sizes, and lists the cases that cost most.

    cliffs.py bazel-bin/hcclsim [--ranks 8,64,512] [--sizes 8K,4M,1G]

Each case runs under `auto`, with the check and without it. Times are CPU seconds of the whole
process, less the time of a job of a few tasks, which is the cost of starting.
"""

import argparse
import dataclasses
import itertools
import json
import os
import resource
import subprocess
import sys

OPERATORS = ("allreduce,reducescatter,reducescatterv,allgather,allgatherv,alltoall,alltoallv,"
             "broadcast,reduce,scatter,send")
SERVER_SIZES = {"910a": 8, "a2": 8, "a3": 16, "950": 8}
LEAST_SECONDS = 0.05  # A shorter run says little about the cost of a task.
MOST_SECONDS = 600  # A longer run is stopped, and named on standard error.


@dataclasses.dataclass
class Case:
    job: str
    tasks: int
    seconds: float
    unchecked_seconds: float
    megabytes: float

    @property
    def nanoseconds_per_task(self) -> float:
        return self.seconds / self.tasks * 1e9

    @property
    def check_ratio(self) -> float:
        return (self.seconds - self.unchecked_seconds) / self.unchecked_seconds


def cost_of(program: str, flags: str) -> tuple[int, float, float]:
    """The tasks, CPU seconds and peak MB of one run. A refused or stopped job has no tasks."""
    process = subprocess.Popen([program, "run", "--json", *flags.split()], stdout=subprocess.PIPE)
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    assert process.stdout is not None
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        print(f"exit {os.waitstatus_to_exitcode(status)}: {flags}", file=sys.stderr)
        return 0, 0, 0
    return json.loads(output)["tasks"], usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(program: str, job: str, start_up: float) -> Case:
    tasks, seconds, megabytes = cost_of(program, job)
    unchecked = cost_of(program, job + " --no-check")[1] if seconds > LEAST_SECONDS else seconds
    return Case(job, tasks, seconds - start_up, max(unchecked - start_up, 1e-3), megabytes)


def print_table(title: str, cases: list[Case]) -> None:
    print(f"\n| {title} | Tasks | s | MB | ns a task | Check against the rest |")
    print("|---|---|---|---|---|---|")
    for case in cases:
        print(f"| `{case.job}` | {case.tasks} | {case.seconds:.2f} | {case.megabytes:.0f} | "
              f"{case.nanoseconds_per_task:.0f} | {case.check_ratio:.1f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--operators", default=OPERATORS)
    parser.add_argument("--chips", default=",".join(SERVER_SIZES))
    parser.add_argument("--ranks", default="16,128,1024")
    parser.add_argument("--sizes", default="8K,4M,1G")
    parser.add_argument("--top", type=int, default=10)
    arguments = parser.parse_args()

    start_up = min(cost_of(arguments.program, "--op allgather --count 1 --cluster a2:1x2")[1]
                   for _ in range(5))
    cases = []
    for operator, chip, ranks, size in itertools.product(
            *(text.split(",") for text in
              (arguments.operators, arguments.chips, arguments.ranks, arguments.sizes))):
        devices = min(int(ranks), SERVER_SIZES[chip])
        job = f"--op {operator} --size {size} --cluster {chip}:{int(ranks) // devices}x{devices}"
        cases.append(measure(arguments.program, job, start_up))

    long = [case for case in cases if case.seconds > LEAST_SECONDS]
    print(f"{len(cases)} cases took {sum(case.seconds for case in cases):.0f} s; "
          f"{len(long)} took over {LEAST_SECONDS} s each")
    if not long:
        return
    long.sort(key=lambda case: -case.nanoseconds_per_task)
    print(f"Their median is {long[len(long) // 2].nanoseconds_per_task:.0f} ns a task")
    print_table("Most for a task", long[:arguments.top])
    long.sort(key=lambda case: -case.check_ratio)
    print_table("Most for the check", long[:arguments.top])


if __name__ == "__main__":
    main()
