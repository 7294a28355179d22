// The 950's algorithms that treat all members as one team. HCCL calls them "Sole".
#include "hccl/algorithms/built_in.h"
#include "hccl/algorithms/whole_call/exchanges.h"
#include "hccl/algorithms/whole_call/phases.h"

namespace hcclsim::whole_call {
namespace {

using enum OpType;
using enum ThreadStep::Kind;

uint64_t CallBytes(const ThreadPlan& plan) { return plan.collective().count * plan.element(); }
uint64_t CclOver(const ThreadPlan& plan, uint64_t parts) { return plan.call().ccl_bytes / parts; }
uint64_t OneTransferOf(uint64_t bytes) { return std::min(bytes, kMostUbBytes); }

uint32_t RootOf(const Team& team) {
  uint32_t member = 0;
  while (team.PositionOf(member) != team.plan.collective().root) ++member;
  return member;
}

// The other members' threads, when the main thread also serves one of them.
uint32_t ThreadFor(const Team& team, uint32_t member) {
  return member < team.me ? member : member - 1;
}

// Calls `pass` with a piece of every member's block. `source` and `target` are in the caller's
// buffers, and `staged` has one slot for each member.
void InBlockPasses(const Team& team, uint64_t most, absl::FunctionRef<void(Slices)> pass) {
  ThreadPlan& plan = team.plan;
  const std::vector<Extent> blocks = BlocksOf(plan.collective(), plan.ranks());
  const OpType op = plan.collective().op;
  const bool gathers = op == kAllGather || op == kAllGatherV;
  uint64_t longest = 0;
  for (const Extent& block : blocks) longest = std::max(longest, block.bytes);
  InPasses(plan, longest, most, [&](uint64_t offset, uint64_t bytes) {
    const Placement in_vector = [&](uint32_t member, uint32_t) {
      return (gathers ? kOutput : kInput) + blocks[team.PositionOf(member)].offset + offset;
    };
    const Placement alone = SlotsAt((gathers ? kInput : kOutput) + offset, 0);
    pass({.bytes =
              [&](uint32_t member) {
                return BytesInPass(blocks[team.PositionOf(member)].bytes, offset, bytes);
              },
          .source = gathers ? alone : in_vector,
          .staged = SlotsAt(kCcl, bytes),
          .target = gathers ? in_vector : alone});
  });
}

// Unlike AllGather it writes, and then copies every block out of the CCL buffer.
void MeshAllGatherV(const Team& team, const Slices& slices) {
  ThreadPlan& plan = team.plan;
  const uint64_t bytes = slices.bytes(team.me);
  const uint32_t workers = std::max(team.size, 2U) - 2;
  plan.LocalCopy(0, {slices.target(team.me, 0), slices.source(team.me, 0), bytes});
  plan.Fork(0, workers);
  for (uint32_t j = 1; j < team.size; ++j) {
    plan.Swap(j - 1, kWrite, team.PeerOf(team.me + j),
              {slices.staged(team.me, 0), slices.target(team.me, 0), bytes});
  }
  plan.Join(0, workers);
  for (uint32_t member = 0; member < team.size; ++member) {
    if (member == team.me) continue;
    plan.LocalCopy(0, {slices.target(member, 0), slices.staged(member, 0), slices.bytes(member)});
  }
}

void ReduceAtRoot(const Team& team, uint64_t offset, uint64_t bytes) {
  ThreadPlan& plan = team.plan;
  const uint32_t root = RootOf(team);
  if (team.me != root) {
    plan.Access(0, kWrite, team.PeerOf(root), {kCcl + team.me * bytes, kInput + offset, bytes});
    return;
  }
  plan.Fork(0, team.size - 1);
  plan.LocalCopy(0, {kOutput + offset, kInput + offset, bytes});
  for (uint32_t j = 1; j < team.size; ++j) plan.LetAccess(j, team.PeerOf(root + j));
  plan.Join(0, team.size - 1);
  for (uint32_t member = 0; member < team.size; ++member) {
    if (member != root) plan.LocalReduce(0, {kOutput + offset, kCcl + member * bytes, bytes});
  }
}

void Mesh(ThreadPlan& plan) {
  const Team team = Everyone(plan);
  const OpType op = plan.collective().op;
  const uint64_t slot = CclOver(plan, team.size);
  if (op == kAllGather || op == kAllGatherV) {
    InBlockPasses(team, OneTransferOf(slot), [&](const Slices& slices) {
      op == kAllGather ? MeshAllGather(team, slices) : MeshAllGatherV(team, slices);
    });
  } else if (op == kReduceScatter || op == kReduceScatterV) {
    InBlockPasses(team, slot, [&](const Slices& slices) {
      MeshReduceScatter(team, slices, op == kReduceScatterV);
    });
  } else if (op == kScatter) {
    InBlockPasses(team, OneTransferOf(plan.call().ccl_bytes), [&](Slices slices) {
      slices.staged = SlotsAt(kCcl, 0);
      MeshScatter(team, RootOf(team), slices);
    });
  } else if (op == kReduce) {
    InPasses(plan, CallBytes(plan), OneTransferOf(slot),
             [&](uint64_t offset, uint64_t bytes) { ReduceAtRoot(team, offset, bytes); });
  } else {
    ExchangeBlocks(plan);
  }
}

// Each member starts from its own vector, so their sums differ in order unless that is forbidden.
void OneShot(ThreadPlan& plan) {
  const Team team = Everyone(plan);
  const bool same_order = plan.collective().deterministic;
  InPasses(plan, CallBytes(plan), CclOver(plan, team.size), [&](uint64_t offset, uint64_t bytes) {
    const Place own_slot = kCcl + team.me * bytes;
    const Place sum = kOutput + offset;
    plan.Fork(0, team.size - 1);
    plan.LocalCopy(0, {same_order ? own_slot : sum, kInput + offset, bytes});
    for (uint32_t j = 1; j < team.size; ++j) {
      plan.Swap(j, kWrite, team.PeerOf(team.me + j), {own_slot, kInput + offset, bytes});
    }
    plan.Join(0, team.size - 1);
    if (same_order) plan.LocalCopy(0, {sum, kCcl, bytes});
    for (uint32_t member = 0; member < team.size; ++member) {
      if (member == (same_order ? 0 : team.me)) continue;
      plan.LocalReduce(0, {sum, kCcl + member * bytes, bytes});
    }
  });
}

// The first shot of AllReduce and Reduce: it leaves the sum of this member's slice at the start of
// the CCL buffer. Thread i deals with member i, and the own thread does the local copy.
void ReduceOwnSlice(const Team& team, Place input, EvenCut cut) {
  ThreadPlan& plan = team.plan;
  plan.Fork(0, team.size - 1);
  for (uint32_t member = 0; member < team.size; ++member) {
    const Copy copy = {kCcl + team.me * cut.largest(), input + cut.Offset(member),
                       cut.Bytes(member)};
    member == team.me ? plan.LocalCopy(member, copy)
                      : plan.Swap(member, kWrite, team.PeerOf(member), copy);
  }
  plan.Join(0, team.size - 1);
  for (uint32_t member = 1; member < team.size; ++member) {
    plan.LocalReduce(0, {kCcl, kCcl + member * cut.largest(), cut.Bytes(team.me)});
  }
}

// The second shot: every member, or else only `root`, reads the sums.
void ReadSums(const Team& team, Place output, EvenCut cut, std::optional<uint32_t> root) {
  ThreadPlan& plan = team.plan;
  plan.Fork(0, team.size - 1);
  if (root && team.me != *root) plan.LetAccess(*root, team.PeerOf(*root));
  for (uint32_t member = 0; member < team.size && team.me == root.value_or(team.me); ++member) {
    const Copy copy = {output + cut.Offset(member), kCcl, cut.Bytes(member)};
    if (member == team.me) {
      plan.LocalCopy(member, copy);
    } else {
      root ? plan.Access(member, kRead, team.PeerOf(member), copy)
           : plan.Swap(member, kRead, team.PeerOf(member), copy);
    }
  }
  plan.Join(0, team.size - 1);
}

// The root gives each member two slices: that member's, and its own. The others then swap theirs.
void TwoShotBroadcast(const Team& team, uint64_t offset, uint64_t bytes) {
  ThreadPlan& plan = team.plan;
  const uint32_t root = RootOf(team);
  const EvenCut cut(bytes, team.size, plan.element());
  const auto slice = [&](uint32_t member, Place from) {
    return Copy{kCcl + cut.Offset(member), from + cut.Offset(member), cut.Bytes(member)};
  };
  const uint32_t workers = std::max(team.size, 2U) - 2;
  if (team.me != root) {
    plan.LetAccess(0, team.PeerOf(root));
    plan.LetAccess(0, team.PeerOf(root));
    if (workers > 1) plan.Fork(0, workers);
    for (uint32_t member = 0, thread = 0; member < team.size; ++member) {
      if (member == root || member == team.me) continue;
      plan.Swap(thread++, kWrite, team.PeerOf(member), slice(team.me, kCcl));
    }
    if (workers > 1) plan.Join(0, workers);
    plan.LocalCopy(0, {kOutput + offset, kCcl, bytes});
    return;
  }
  plan.Fork(0, workers);
  for (uint32_t member = 0; member < team.size; ++member) {
    if (member == root) continue;
    for (const uint32_t owner : {member, root}) {
      plan.Access(ThreadFor(team, member), kWrite, team.PeerOf(member),
                  slice(owner, kInput + offset));
    }
  }
  plan.Join(0, workers);
}

void TwoShot(ThreadPlan& plan) {
  const Team team = Everyone(plan);
  const OpType op = plan.collective().op;
  const uint64_t most = op == kAllReduce ? CclOver(plan, 2)
                        : op == kReduce  ? OneTransferOf(CclOver(plan, std::max(team.size, 2U)))
                                         : OneTransferOf(plan.call().ccl_bytes);
  InPasses(plan, CallBytes(plan), most, [&](uint64_t offset, uint64_t bytes) {
    if (op == kBroadcast) {
      TwoShotBroadcast(team, offset, bytes);
      return;
    }
    const EvenCut cut(bytes, team.size, plan.element());
    ReduceOwnSlice(team, kInput + offset, cut);
    ReadSums(team, kOutput + offset, cut,
             op == kReduce ? std::optional(RootOf(team)) : std::nullopt);
  });
}

// Reduces every member's slice into its place in that member's CCL buffer. A slice is cut into
// one chunk for each sender, and in each step the senders add to different chunks.
void ReduceInChunks(const Team& team, const Slices& slices, uint32_t workers) {
  ThreadPlan& plan = team.plan;
  const uint32_t others = team.size - 1;
  plan.LocalCopy(0, {slices.staged(team.me, 0), slices.source(team.me, 0), slices.bytes(team.me)});
  for (uint32_t step = 0; step < others; ++step) {
    plan.Fork(0, workers);
    for (uint32_t j = 1; j <= others; ++j) {
      const uint32_t owner = (team.me + j) % team.size;
      const EvenCut cut(slices.bytes(owner), others, plan.element());
      const uint32_t chunk = (j + step) % others;
      plan.Swap(ThreadFor(team, owner), kWriteReduce, team.PeerOf(owner),
                {slices.staged(owner, 0) + cut.Offset(chunk),
                 slices.source(owner, 0) + cut.Offset(chunk), cut.Bytes(chunk)});
    }
    plan.Join(0, workers);
  }
}

void ChunkedAllReduce(const Team& team, uint64_t offset, uint64_t bytes) {
  ThreadPlan& plan = team.plan;
  const EvenCut cut(bytes, team.size, plan.element());
  ReduceInChunks(team, {BytesOf(cut), CutAt(kInput + offset, cut), CutAt(kCcl, cut)},
                 team.size - 1);
  plan.Fork(0, team.size - 1);
  for (uint32_t member = 0; member < team.size; ++member) {
    const Copy copy = {kOutput + offset + cut.Offset(member), kCcl + cut.Offset(member),
                       cut.Bytes(member)};
    member == team.me ? plan.LocalCopy(0, copy)
                      : plan.Swap(ThreadFor(team, member), kRead, team.PeerOf(member), copy);
  }
  plan.Join(0, team.size - 1);
}

void Chunked(ThreadPlan& plan) {
  const Team team = Everyone(plan);
  if (plan.collective().op == kAllReduce) {
    InPasses(plan, CallBytes(plan), CclOver(plan, 2),
             [&](uint64_t offset, uint64_t bytes) { ChunkedAllReduce(team, offset, bytes); });
    return;
  }
  const uint32_t others = std::max(team.size, 2U) - 1;
  InBlockPasses(team, CclOver(plan, others), [&](Slices slices) {
    slices.staged = SlotsAt(kCcl, 0);
    ReduceInChunks(team, slices, others - 1);
    plan.LocalCopy(0, {slices.target(team.me, 0), kCcl, slices.bytes(team.me)});
  });
}

// Reduce gathers on all members too, as in HCCL.
void NhrOfVector(const Team& team, uint64_t offset, uint64_t bytes) {
  ThreadPlan& plan = team.plan;
  const OpType op = plan.collective().op;
  const bool is_root = plan.me() == plan.collective().root;
  const EvenCut cut(bytes, team.size, plan.element());
  const Slices slices = {BytesOf(cut), CutAt(kCcl, cut), CutAt(kCcl, cut), CutAt(kCcl, cut)};
  if (op != kBroadcast || is_root) plan.LocalCopy(0, {kCcl, kInput + offset, bytes});
  op == kBroadcast ? NhrScatter(team, RootOf(team), slices) : NhrReduceScatter(team, slices);
  NhrAllGatherInPlace(team, slices);
  if (op == kAllReduce || is_root == (op == kReduce)) {
    plan.LocalCopy(0, {kOutput + offset, kCcl, bytes});
  }
}

void Nhr(ThreadPlan& plan) {
  const Team team = EveryoneForNhr(plan);
  const OpType op = plan.collective().op;
  const uint64_t ccl = plan.call().ccl_bytes;
  const uint64_t slot = CclOver(plan, team.size);
  if (op == kReduceScatter || op == kReduceScatterV) {
    InBlockPasses(team, slot, [&](const Slices& slices) { NhrReduceScatter(team, slices); });
  } else if (op == kAllGather || op == kAllGatherV) {
    InBlockPasses(team, OneTransferOf(slot),
                  [&](const Slices& slices) { NhrAllGather(team, slices); });
  } else if (op == kScatter) {
    InBlockPasses(team, OneTransferOf(slot),
                  [&](const Slices& slices) { NhrScatter(team, RootOf(team), slices); });
  } else {
    InPasses(plan, CallBytes(plan), op == kAllReduce ? ccl : OneTransferOf(ccl),
             [&](uint64_t offset, uint64_t bytes) { NhrOfVector(team, offset, bytes); });
  }
}

}  // namespace
}  // namespace hcclsim::whole_call

namespace hcclsim::algorithms {

using enum OpType;

Algorithm UbMesh() {
  return {.name = "ub_mesh",
          .summary = "the 950's mesh: one step, with a thread for each peer",
          .block_routing = BlockRouting::kDirect,
          .hccl_names = {.in_tuner = "mesh"},
          .whole_call = whole_call::Mesh,
          .whole_call_operators = {kReduceScatter, kReduceScatterV, kAllGather, kAllGatherV,
                                   kReduce, kScatter, kAllToAll, kAllToAllV, kAllToAllVC, kSend,
                                   kRecv, kBatchSendRecv}};
}

Algorithm UbOneShot() {
  return {.name = "ub_oneshot",
          .summary = "the 950's one-shot: every rank takes every whole vector and adds them",
          .hccl_names = {.in_tuner = "meshoneshot"},
          .whole_call = whole_call::OneShot,
          .whole_call_operators = {kAllReduce}};
}

Algorithm UbTwoShot() {
  return {.name = "ub_twoshot",
          .summary = "the 950's two-shot: slices over the mesh, and then their results",
          .hccl_names = {.in_tuner = "meshtwoshot"},
          .whole_call = whole_call::TwoShot,
          .whole_call_operators = {kAllReduce, kBroadcast, kReduce}};
}

Algorithm UbChunked() {
  return {.name = "ub_chunked",
          .summary = "the 950's mesh for large data, which reduces on arrival in p - 1 steps",
          .hccl_names = {.in_tuner = "meshchunk", .in_tuner_all_reduce = "meshchunktwoshot"},
          .whole_call = whole_call::Chunked,
          .whole_call_operators = {kAllReduce, kReduceScatter}};
}

Algorithm UbNhr() {
  return {.name = "ub_nhr",
          .summary = "the 950's NHR, over the Clos when there are several servers",
          .hccl_names = {.in_tuner = "nhr", .tuner_spans_servers = true},
          .whole_call = whole_call::Nhr,
          .whole_call_operators = {kAllReduce, kReduceScatter, kReduceScatterV, kAllGather,
                                   kAllGatherV, kBroadcast, kReduce, kScatter}};
}

}  // namespace hcclsim::algorithms
