#include "hccl/job_logs/replay_calls.h"

#include <absl/strings/str_join.h>

#include <numeric>

namespace hcclsim::job_logs {
namespace {

std::string ListKeys(const Lists& lists, OpType op) {
  return op == OpType::kAllToAllV
             ? fmt::format(R"("send_counts":[{}],"recv_counts":[{}])",
                           absl::StrJoin(lists.counts, ","), absl::StrJoin(lists.recv_counts, ","))
             : fmt::format(R"("counts":[{}])", absl::StrJoin(lists.counts, ","));
}

// The even operator that moves as much as an uneven one, with its count.
std::pair<OpType, uint64_t> EvenCall(const RankLog& log, const Step& step, Rank ranks) {
  uint64_t total = step.count * (HasBlockCounts(step.op) ? ranks : 1);
  if (step.Knows(kKnowsLists)) {
    const std::vector<uint64_t>& counts = log.lists[step.extra].counts;
    total = std::accumulate(counts.begin(), counts.end(), uint64_t{0});
  }
  return {step.op == OpType::kAllGatherV       ? OpType::kAllGather
          : step.op == OpType::kReduceScatterV ? OpType::kReduceScatter
                                               : OpType::kAllToAll,
          (total + ranks - 1) / ranks};
}

}  // namespace

std::string CollectiveKeys(const RankLog& log, const Step& step, Rank ranks, bool even,
                           Assumptions& assumptions) {
  if (step.op == OpType::kBarrier) {
    assumptions.insert("a barrier is replayed as an AllReduce of 8 elements");
    return R"("call":"allreduce","count":8,"dtype":"fp32")";
  }
  const bool uneven = HasBlockCounts(step.op) || HasMatrix(step.op);
  const bool listed = uneven && !even && step.Knows(kKnowsLists);
  const auto [op, count] =
      uneven && !listed ? EvenCall(log, step, ranks) : std::pair(step.op, step.count);
  if (!listed && count == 0 && !step.Knows(kKnowsCount)) return "";
  if (uneven && !listed) {
    assumptions.insert(
        "where not every rank's counts are known, an uneven call is replayed as an even one");
  } else if (!uneven && !step.Knows(kKnowsCount)) {
    assumptions.insert(
        "where a call has no count, its size is estimated from the data that it moved");
  }
  if (!step.Knows(kKnowsOp)) {
    assumptions.insert(
        "a call with no name is an AllGather, a ReduceScatter or else an AllReduce, by its shapes");
  }
  if (!step.Knows(kKnowsType)) assumptions.insert("a type that is not stated is fp32");
  if ((Reduces(op) && !step.Knows(kKnowsReduce)) || (HasRoot(op) && !step.Knows(kKnowsPeer))) {
    assumptions.insert("a reduction that is not stated is a sum, and a root is rank 0");
  }
  std::string keys = fmt::format(
      R"("call":"{}",{},"dtype":"{}")", LowerNameOf(op),
      listed ? ListKeys(log.lists[step.extra], op) : fmt::format(R"("count":{})", count),
      LowerNameOf(step.dtype));
  if (Reduces(op) && step.reduce != ReduceOp::kSum) {
    keys += fmt::format(R"(,"reduce":"{}")", LowerNameOf(step.reduce));
  }
  if (HasRoot(op)) keys += fmt::format(R"(,"root":{})", step.peer);
  return keys;
}

std::vector<PeerTransfer> KnownTransfers(const RankLog& log, const Step& step) {
  if (step.op == OpType::kBatchSendRecv) {
    return step.Knows(kKnowsLists) ? log.lists[step.extra].transfers : std::vector<PeerTransfer>();
  }
  if (!step.Knows(kKnowsPeer)) return {};
  return {{step.op == OpType::kRecv, step.peer, step.count, step.dtype}};
}

std::string TransferKeys(std::span<const PeerTransfer> transfers) {
  std::vector<std::string> items;
  for (const auto& [receives, peer, count, dtype] : transfers) {
    items.push_back(fmt::format(R"("call":"{}","peer":{},"count":{},"dtype":"{}")",
                                receives ? "recv" : "send", peer, count, LowerNameOf(dtype)));
  }
  return items.size() == 1 ? items[0]
                           : fmt::format(R"("call":"batchsendrecv","items":[{{{}}}])",
                                         absl::StrJoin(items, "},{"));
}

}  // namespace hcclsim::job_logs
