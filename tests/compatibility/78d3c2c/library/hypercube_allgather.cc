// A new algorithm from the builder's primitives: AllGather on a hypercube, checked and timed.
// Run it with: bazel run //examples:hypercube_allgather
#include "hccl/builder/builder.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/engine/engine.h"

using namespace hcclsim;

// In each step a rank trades all that it has gathered with the rank whose number differs in one
// bit.
void AddRank(ScheduleBuilder& builder, const Invocation& call, Rank rank) {
  const Invocation::Member& me = call.members[rank];
  const uint64_t block = me.input.bytes;
  const Address staged = builder.CclBuffer(call.comm, rank);
  builder.LocalCopy(me.thread, staged + rank * block, me.input.address, block);
  for (Rank bit = 1; bit < call.members.size(); bit *= 2) {
    const Rank peer = rank ^ bit;
    const ChannelHandle channel = builder.Connect(call.comm, rank, peer);
    const uint64_t offset = (rank & ~(bit - 1)) * block;
    builder.Record(me.thread, channel, kAck);  // My buffer is ready for you,
    builder.Wait(me.thread, channel, kAck);    // and yours for me.
    builder.Write(me.thread, channel, builder.CclBuffer(call.comm, peer) + offset, staged + offset,
                  bit * block);
    builder.Record(me.thread, channel, kDataSignal);
    builder.Wait(me.thread, channel, kDataSignal);
    builder.Drain(me.thread, channel);  // An RDMA write may still be reading my buffer.
  }
  builder.LocalCopy(me.thread, me.output.address, staged, me.output.bytes);
}

int main() {
  const Cluster cluster = Cluster::FromPreset("a2:2x8").value();
  ScheduleBuilder builder(cluster);
  const Invocation call = builder.WorldCall({.op = OpType::kAllGather, .count = 1 << 20}).value();
  builder.BeginCall(call, "hypercube");
  for (Rank rank = 0; rank < cluster.ranks(); ++rank) AddRank(builder, call, rank);
  builder.EndCall(call);
  const Schedule schedule = std::move(builder).Finish();

  const std::vector<Finding> findings = Check(schedule, cluster);
  const Timing timing = Simulate(schedule, cluster).value();
  fmt::print("{}{}; {:.1f} us\n", FindingsText(findings), VerdictText(findings),
             ToMicroseconds(timing.time));
  return HasError(findings) ? 1 : 0;
}
