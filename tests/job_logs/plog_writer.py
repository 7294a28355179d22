"""Writes plog files in each of HCCL's four wordings of a call."""

import datetime

WORDINGS = ["a2", "a2_early", "950", "950_legacy"]
START = datetime.datetime(2026, 3, 1, 12)


def stamp(microseconds):
    time = START + datetime.timedelta(microseconds=microseconds)
    return f"{time:%Y-%m-%d-%H:%M:%S}.{time.microsecond // 1000:03}.{time.microsecond % 1000:03}"


class Rank:
    """One device of one process. Process ids repeat from host to host."""

    def __init__(self, rank, wording="a2", per_host=4, start=0):
        self.rank, self.wording, self.clock = rank, wording, start
        self.host, self.device = rank // per_host, rank % per_host
        self.pid = 7000 + self.device + start // 10**9
        self.run, self.debug = [], []
        self.comms, self.issued, self.transfers = {}, {}, []

    def line(self, text, level="INFO"):
        self.clock += 1000
        lines = self.run if level == "INFO" else self.debug
        lines.append(
            f"[{level}] HCCL({self.pid},python3):{stamp(self.clock)} [op_base.cc:1] "
            f"[{90 + self.device}]{text}\n"
        )

    def create(self, name, members):
        size, own = len(members), members.index(self.rank)
        is_first = not self.comms
        self.comms[name], self.issued[name] = (size, own), []
        root = f"ranks[{size}], rank[{own}], rootinfo: host ip[192.0.2.1] port[60000]"
        if self.wording.startswith("a2"):
            device = f"deviceLogicId[{self.device}]"
            self.line(
                f"Entry-HcclCommInitRootInfoInner:{root} nicDeploy[1] identifier[{name}], " + device
                if is_first
                else f"Entry-HcclCreateSubCommConfig: rankNum[{size}], rank[{own}], {device}"
            )
            self.line(f"[Communicator Key Info]identifier[{name}] rankSize[{size}] serverNum[2]")
            self.line(
                f"[LocalRank Key Info]userRank[{own}] hostIp[192.0.2.{self.host + 1}] "
                f"devicePhyId[{self.device}] server[node{self.host}] deviceIp[198.51.100.1]"
            )
            if not is_first:
                self.line(
                    "[HCCL_TRACE]HcclCreateSubCommConfig success, take time [5]us, sub commm "
                    f"identifier[{name}], rankNum[{size}], rank[{own}], {device}"
                )
        elif not is_first:
            listed = ", ".join(f"rank[{index}] = {rank}" for index, rank in enumerate(members))
            self.line(
                f"Entry-HcclCreateSubCommConfig V950 rankIds[input rankIds: {listed}], "
                f"subCommRankId[{own}], commEngine[0], hcclBufferSize[200] MB"
            )
        elif self.wording == "950":
            self.line(
                f"Entry-HcclCommInitRootInfoConfigV2:{root} netMode[HDC] "
                f"rootHandle.identifier[192.0.2.1%eth0_1], identifier[{name}]"
            )
        else:
            self.line(
                f"Entry-HcclCommInitRootInfo V950, {root} netMode[HDC] identifier[{name}], "
                f"deviceLogicId[{self.device}], devPhyId[{self.device}]"
            )

    def entry(self, op, comm, tag, fields, stream):
        suffix = {"a2": "Inner", "950_legacy": "V2"}.get(self.wording, "")
        tail = f"localRank[{self.comms[comm][1]}], streamId[{stream}], deviceLogicId[{self.device}]"
        if self.wording == "a2":
            tail += ", capture status[0], model id[4294967295]."
        if self.wording == "950":
            tail = f"streamId[{stream}], deviceId[{self.device}]"
        blank = " " if op == "AllReduce" and self.wording != "950" else ""
        self.line(f"Entry-Hccl{op}{suffix}:{blank}tag[{tag}], {fields}, {tail}")
        issued = self.clock
        self.line(f"Hccl{op}{suffix}:success,take time: 5 us,tag[{tag}], {fields}, {tail}")
        self.run.append(f"[INFO] GE({self.pid},python3):{stamp(self.clock)} [a.cc:7]7 count[1].\n")
        return issued

    def call(self, op, comm, count=8, dtype="float32", reduce="sum", root=0, stream=5):
        reduction = f", {'reduceOp' if self.wording == '950' else 'op'}[{reduce}]"
        typed = f"[{count}], dataType[{dtype}]"
        fields = {
            "AllReduce": f"count{typed}{reduction}",
            "Reduce": f"count{typed}{reduction}, root[{root}]",
            "Broadcast": f"count{typed}, root[{root}]",
            "AllGather": f"sendCount{typed}",
            "ReduceScatter": f"recvCount{typed}{reduction}",
            "Scatter": f"recvCount{typed}, root[{root}]",
            "AlltoAll": f"sendCount[{count}], recvCount[{count}], "
            f"sendType[{dtype}], recvType[{dtype}]",
        }[op]
        tag = f"{'ALLTOALL' if op == 'AlltoAll' else op}_{comm}"
        issued = self.entry(op, comm, tag, "sendBuf[0x12c0], recvBuf[0x12c1], " + fields, stream)
        self.issued[comm].append((tag, count, dtype, issued))

    def barrier(self, comm):
        fields = "sendBuf[0x1], recvBuf[0x2], count[8], dataType[float32], op[sum], "
        head = f"Entry-HcclBarrier{'V2' * (self.wording == '950_legacy')}:"
        self.line(
            f"{head}tag[Barrier_{comm}], streamId[5], deviceId[{self.device}]"
            if self.wording == "950"
            else f"{head}tag[AllReduce_{comm}], {fields}localRank[{self.comms[comm][1]}], "
            f"streamId[5], deviceLogicId[{self.device}]"
        )

    def uneven(self, op, comm, dtype):
        """Without the lines of its arrays."""
        own, pointer = 10 + self.rank, 281470000000000 + 64 * self.rank
        types = f"sendType[{dtype}], recvType[{dtype}]"
        fields = {
            "AllGatherV": f"sendCount[{own}], recvCounts[{pointer}], recvDispls[{pointer}], "
            f"dataType[{dtype}]",
            "ReduceScatterV": f"sendCounts[{pointer}], sendDispls[{pointer}], recvCount[{own}], "
            f"dataType[{dtype}], op[max]",
            "AlltoAllV": f"sendCounts[{pointer:#x}], recvCounts[{pointer:#x}], {types}",
            "AlltoAllVC": f"sendCountMatrix[{pointer:#x}], {types}",
        }[op]
        prefix = op
        if op.startswith("Allto"):
            prefix = "HCCL_" * (self.wording == "950_legacy") + op.upper()
        self.entry(op, comm, f"{prefix}_{comm}", "sendBuf[0x1], recvBuf[0x2], " + fields, 5)

    def transfer(self, op, comm, peer, count, stream=5):
        own = self.comms[comm][1]
        ends = f"{own}_{peer}" if op == "Send" else f"{peer}_{own}"
        fields = f"sendBuf[0x1], count[{count}], dataType[float16]"
        tag = {"950": f"SendRecv_{comm}_{ends}", "950_legacy": f"SendRecv_{comm}"}.get(
            self.wording, f"worldCommSendRecv_{ends}_{comm}"
        )
        self.transfers.append((tag, count, "float16", self.entry(op, comm, tag, fields, stream)))

    def batch(self, comm, items):
        self.entry("BatchSendRecv", comm, f"worldBatchSendRecv_{comm}", f"itemNum[{len(items)}]", 5)
        for receives, peer, count in items:
            self.line(
                f"[HcclBatchSendRecvInner]SendRecvItem : SendRecvType[{receives}], "
                f"remoteRank[{peer}], count[{count}], dataType[3], buf[0x1]."
            )

    def alltoallv(self, comm, sent, received):
        head = f"Entry-HcclAlltoAllV: tag[ALLTOALLV_{comm}], "
        self.line(
            head + "sendBuf[0x1], recvBuf[0x2], sendType[int8], recvType[int8], "
            f"streamId[5], deviceId[{self.device}]"
        )
        for name, counts in ("sendCounts", sent), ("recvCounts", received), ("sdispls", sent):
            for at in range(0, len(counts), 3):
                part = counts[at:at + 3]
                self.line(f"{head}{name}[{at}..{at + len(part) - 1}]/{len(counts)}={part}")

    def time_out(self, comm, number, task="", in_transfer=False):
        calls = self.transfers if in_transfer else self.issued[comm]
        tag, count, dtype, issued = calls[number - 1]
        size, own = self.comms[comm]
        self.clock += 1836 * 10**6
        base = f"streamID:[5], taskID[2], {task}tag[{tag}], AlgType(level 0-1-2):[ring-ring-NHR]."
        data = (
            f"timeStamp:[{stamp(issued + 10)}], deviceId[{self.device}], index[{number}], "
            f"count[{count}], src[0x1], dst[0x2], dataType[{dtype}]."
        )
        if self.wording.startswith("950"):
            base = f"deviceID:[{self.device}], streamID(sqId):[5], taskType:[TASK_NOTIFY_WAIT]."
            data = (
                f"opIndex[{number}], algTag[{tag}], count[{count}], reduceType[ReduceOp::SUM], "
                f"dataType[DataType::{dtype.replace('float', 'FP')}], input: ptr[0x1] size[4]."
            )
        group = f"group:[{comm}], rankSize[{size}], rankId[{own}]."
        for kind, text in ("base", base), ("groupRank", group), ("opData", data):
            self.line(f"Task run failed, {kind} information is {text}", "ERROR")

    def write(self, root, lines_in_file=10**6, lost_files=0):
        for kind, lines in ("run", self.run), ("debug", self.debug):
            folder = root / f"node{self.host}" / kind / "plog"
            folder.mkdir(parents=True, exist_ok=True)
            first = lost_files * lines_in_file if kind == "run" else 0
            for at in range(first, len(lines), lines_in_file):
                path = folder / f"plog-{self.pid}_2026030112{at:07}.log"
                with open(path, "a") as file:
                    file.writelines(lines[at:at + lines_in_file])


def job(size=4, wording="a2", **keywords):
    """Ranks that have made the communicator "all"."""
    ranks = [Rank(rank, wording, **keywords) for rank in range(size)]
    for rank in ranks:
        rank.create("all", list(range(size)))
    return ranks


def write(ranks, root, **keywords):
    for rank in ranks:
        rank.write(root, **keywords)
    return root
