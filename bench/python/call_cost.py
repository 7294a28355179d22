"""The CPU time of `hcclsim.run(...).time_us`, over that of the same call from C++.

Run it with: tools/python bench/python/call_cost.py
The two sides take turns on one core, and each keeps its best round.
"""

import os
import subprocess
import time
from pathlib import Path

import hcclsim

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 30
ROUND_SECONDS = 0.01
JOBS = [
    ("allgather", 1 << 10, "a2:1x2"),
    ("allreduce", 1 << 20, "a2:1x8"),
    ("allreduce", 64 << 20, "a2:2x8"),
    ("alltoall", 32 << 20, "a3:2x16"),
    ("allreduce", 64 << 20, "950:8x8"),
]


def from_python(op: str, size: int, cluster: str, calls: int) -> tuple[float, float | None]:
    start = time.process_time()
    for _ in range(calls):
        time_us = hcclsim.run(op=op, size=size, cluster=cluster).time_us
    return (time.process_time() - start) / calls, time_us


def from_cpp(peer: "subprocess.Popen[str]", *job: object) -> tuple[float, float]:
    assert peer.stdin and peer.stdout
    print(*job, file=peer.stdin, flush=True)
    seconds, time_us = map(float, peer.stdout.readline().split())
    return seconds, time_us


def main() -> None:
    build = [str(ROOT / "tools/bazel-cached"), "build", "//bench/python:cpp_calls"]
    subprocess.run(build, check=True, capture_output=True)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    program = ROOT / "bazel-bin/bench/python/cpp_calls"
    print(f"{'job':<34}{'C++ (us)':>12}{'Python (us)':>14}{'ratio':>8}")
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cpp:
        for job in JOBS:
            calls = max(1, round(ROUND_SECONDS / from_python(*job, 2)[0]))
            rounds = [(from_cpp(cpp, *job, calls), from_python(*job, calls)) for _ in range(ROUNDS)]
            (cpp_cost, cpp_answer), (cost, answer) = (min(side) for side in zip(*rounds))
            if answer != cpp_answer:
                raise SystemExit(f"{job}: Python gives {answer} us, and C++ {cpp_answer} us")
            name = " ".join(map(str, job))
            print(f"{name:<34}{cpp_cost * 1e6:>12.0f}{cost * 1e6:>14.0f}{cost / cpp_cost:>8.2f}")


if __name__ == "__main__":
    main()
