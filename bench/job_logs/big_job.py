"""Writes the plog folders of a large job, and holds `hcclsim check` against `grep -c` on them.

usage: big_job.py HCCLSIM FOLDER [RANKS [CALLS]]

The default, 1,024 ranks of 10,000 calls, needs about 3.3 GB in FOLDER. RANKS is a multiple of 16.
Every tenth call is a send or a receive. The last rank's last call has another count, so the whole
history must be read and compared.
"""

import os
import pathlib
import subprocess
import sys

CALL = (
    "[INFO] HCCL(@PID@,python3):2026-03-01-12:{minute:02}:{second:02}.{milli:03}.000 "
    "[hccl_trace_info.cc:76] [9]Entry-HcclAllReduceInner: tag[AllReduce_{comm}], "
    "sendBuf[0x12c0a0000000], recvBuf[0x12c0a0000000], count[{count}], dataType[float16], op[sum], "
    "localRank[{own}], streamId[{stream}], comm[0xaaab10c6d9b0], deviceLogicId[@DEVICE@], "
    "capture status[0], model id[4294967295].\n"
)
TRANSFER = (
    "[INFO] HCCL(@PID@,python3):2026-03-01-12:{minute:02}:{second:02}.{milli:03}.000 "
    "[hccl_trace_info.cc:76] [9]Entry-Hccl@SIDE@Inner:tag[worldCommSendRecv_@ENDS@_world], "
    "sendBuf[0x12c0a0000000], count[{count}], dataType[float16], localRank[@RANK@], streamId[5], "
    "deviceLogicId[@DEVICE@], capture status[0], model id[4294967295].\n"
)
CREATION = (
    "[INFO] HCCL(@PID@,python3):2026-03-01-11:59:00.000.000 [op_base.cc:2226] [9]"
    "Entry-HcclCommInitRootInfoConfigInner:ranks[{size}], rank[{own}], rootinfo: "
    "host ip[192.0.2.1] port[60000] nicDeploy[1] identifier[{comm}], deviceLogicId[@DEVICE@]\n"
)


def write(folder: pathlib.Path, ranks: int, calls: int) -> None:
    groups = [
        dict(comm="world", own="@RANK@", size=ranks, stream=5),
        dict(comm="server@HOST@", own="@DEVICE@", size=8, stream=6),
    ]
    lines = [CREATION.format(**group) for group in groups]
    for call in range(calls):
        lines.append(
            (TRANSFER if (calls - 1 - call) % 10 == 5 else CALL).format(
                minute=call // 60000,
                second=call // 1000 % 60,
                milli=call % 1000,
                count=1000 + call,
                **groups[(calls - 1 - call) % 4 != 0],
            )
        )
    template = "".join(lines)
    for rank in range(ranks):
        host, device = divmod(rank, 8)
        text = template
        own = dict(PID=4000 + device, DEVICE=device, RANK=rank, HOST=host)
        pair = dict(SIDE="Recv" if rank & 8 else "Send", ENDS=f"{rank & ~8}_{rank | 8}")
        for key, value in [*own.items(), *pair.items()]:
            text = text.replace(f"@{key}@", str(value))
        if rank == ranks - 1:
            text = text.replace(f"count[{999 + calls}]", "count[1]")
        path = folder / f"node{host}/run/plog/plog-{4000 + device}_20260301115900000.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def measure(command: list[str]) -> tuple[str, float, float]:
    """The first line of output, the CPU time in seconds and the peak memory in MB."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read() if child.stdout else ""
        usage = os.wait4(child.pid, 0)[2]
    return output.partition("\n")[0], usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(program: str, folder: str, ranks: str = "1024", calls: str = "10000") -> None:
    if not os.path.exists(folder):
        write(pathlib.Path(folder), int(ranks), int(calls))
    _, grep_s, _ = measure(["grep", "-rc", "Entry-Hccl", folder])
    answer, check_s, megabytes = measure([program, "check", folder])
    print(answer)
    print(f"grep -c: {grep_s:.2f} s")
    print(f"check: {check_s:.2f} s, {check_s / grep_s:.1f}x; {megabytes:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
