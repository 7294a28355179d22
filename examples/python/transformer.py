"""Builds a transformer's training step from its sizes, and compares two ways to lay it out.

Run it with: tools/python examples/python/transformer.py
"""

from dataclasses import dataclass

import hcclsim

FLOPS_PER_US = 150e6  # what one NPU sustains in bf16: 150 TFLOP/s


@dataclass
class Model:
    layers: int
    hidden: int
    ffn: int  # the inner width of one expert
    experts: int
    top_k: int  # the experts that each token visits
    tokens: int  # in a micro-batch
    micro_batches: int  # in a step, over all data-parallel replicas

    @property
    def attention_weights(self) -> int:
        return 4 * self.hidden**2

    @property
    def expert_weights(self) -> int:
        return 2 * self.hidden * self.ffn


@dataclass
class Layout:
    tensor: int
    pipeline: int
    data: int
    expert: int  # divides `data`: this many replicas share out the experts

    def rank(self, stage: int, replica: int, shard: int) -> int:
        return (stage * self.data + replica) * self.tensor + shard

    def ranks_of(self, stage: int) -> range:
        return range(self.rank(stage, 0, 0), self.rank(stage + 1, 0, 0))

    def groups(self, stage: int) -> dict[str, list[range]]:
        """The communicators of one pipeline stage, by kind."""
        ranks = self.ranks_of(stage)
        span = self.tensor * self.expert
        replicas = [ranks[shard::self.tensor] for shard in range(self.tensor)]
        return {
            "tensor": [ranks[at:at + self.tensor] for at in range(0, len(ranks), self.tensor)],
            "data": replicas,
            "expert": [
                group[at:at + self.expert]
                for group in replicas
                for at in range(0, self.data, self.expert)
            ],
            "expert_data": [ranks[at::span] for at in range(span)],
        }


class Step:
    """All micro-batches forwards, all backwards, and then the gradients, as in GPipe."""

    def __init__(self, model: Model, layout: Layout) -> None:
        self.model = model
        self.layout = layout
        self.layers = model.layers // layout.pipeline
        self.activations = model.tokens * model.hidden
        stages = range(layout.pipeline)
        self.groups = [layout.groups(stage) for stage in stages]
        comms = {
            f"{kind}{group[0]}": group
            for of_stage in self.groups
            for kind, groups in of_stage.items()
            for group in groups
            if len(group) > 1
        }
        self.workload = hcclsim.Workload(layout.tensor * layout.pipeline * layout.data, comms)
        for order, name, cost in ((stages, "forward", 1), (stages[::-1], "backward", 2)):
            for _ in range(model.micro_batches // layout.data):
                for stage in order:
                    for _ in range(self.layers):
                        self.add_layer(stage, name, cost)
                    if stage != order[-1]:
                        self.add_handover(stage, stage + order.step)
        for stage in stages:
            self.add_gradients(stage)
        self.workload.add("step")

    def add_collective(self, op: str, stage: int, kind: str, count: int) -> None:
        for group in self.groups[stage][kind]:
            if len(group) > 1:
                self.workload.add(op, comm=f"{kind}{group[0]}", count=count, dtype="bf16")

    def add_compute(self, stage: int, name: str, weights: int) -> None:
        flops = 2 * weights * self.model.tokens / self.layout.tensor
        ranks = self.layout.ranks_of(stage)
        self.workload.add("compute", name=name, ranks=ranks, time_us=flops / FLOPS_PER_US)

    def add_layer(self, stage: int, name: str, cost: int) -> None:
        model = self.model
        to_each_peer = self.activations * model.top_k // self.layout.expert
        self.add_compute(stage, f"attention {name}", cost * model.attention_weights)
        self.add_collective("allreduce", stage, "tensor", self.activations)
        self.add_collective("alltoall", stage, "expert", to_each_peer)
        self.add_compute(stage, f"experts {name}", cost * model.top_k * model.expert_weights)
        self.add_collective("alltoall", stage, "expert", to_each_peer)
        self.add_collective("allreduce", stage, "tensor", self.activations)

    def add_handover(self, stage: int, following: int) -> None:
        count = self.activations // self.layout.tensor
        for sender, receiver in zip(self.layout.ranks_of(stage), self.layout.ranks_of(following)):
            self.workload.add("send", ranks=[sender], peer=receiver, count=count, dtype="bf16")
            self.workload.add("recv", ranks=[receiver], peer=sender, count=count, dtype="bf16")

    def add_gradients(self, stage: int) -> None:
        model, layout = self.model, self.layout
        experts = model.experts // layout.expert * model.expert_weights
        for kind, weights in (("data", model.attention_weights), ("expert_data", experts)):
            self.add_collective("allreduce", stage, kind, self.layers * weights // layout.tensor)


def main() -> None:
    model = Model(layers=8, hidden=4096, ffn=8192, experts=8, top_k=2, tokens=4096, micro_batches=8)
    for layout in (
        Layout(tensor=8, pipeline=1, data=2, expert=2),
        Layout(tensor=2, pipeline=2, data=4, expert=4),
    ):
        result = hcclsim.run(Step(model, layout).workload, cluster="a2:2x8")
        if not result.valid or result.time_us is None:
            raise SystemExit(repr(result))
        in_calls = sum(call.end_us - call.start_us for call in result.calls if call.rank == 0)
        print(
            f"{layout}: {result.time_us / 1000:.1f} ms a step, "
            f"{in_calls / result.time_us:.0%} of it in rank 0's calls"
        )


if __name__ == "__main__":
    main()
