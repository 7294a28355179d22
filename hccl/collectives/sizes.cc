// Sizes and bandwidths as hccl_test counts them.
#include "hccl/collectives/sizes.h"

#include <numeric>

#include "hccl/collectives/collectives.h"

namespace hcclsim {
namespace {

using enum OpType;

bool MovesWholeVector(OpType op) { return op == kAllReduce || op == kReduce || op == kBroadcast; }

absl::StatusOr<Collective> WithDenseCounts(absl::StatusOr<Collective> compact, Rank ranks) {
  constexpr Rank kMostMatrixRanks = 8192;
  if (!compact.ok() || !HasMatrix(compact->op)) return compact;
  if (ranks > kMostMatrixRanks) {
    return Invalid("{} has a count for each pair, so it takes at most {} ranks, not {}",
                   LowerNameOf(compact->op), kMostMatrixRanks, ranks);
  }
  compact->counts = DenseCounts(*compact, ranks);
  compact->count = 0;
  compact->pair_counts.clear();
  return compact;
}

}  // namespace

absl::StatusOr<Collective> CompactWithDataSize(Collective base, Rank ranks, uint64_t bytes) {
  const OpType op = base.op;
  const auto divide_up = [](uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); };
  const bool swaps = op == kAllToAll || op == kAllToAllV || op == kAllToAllVC;
  const bool whole = MovesWholeVector(op) || (HasMatrix(op) && !swaps);
  uint64_t count = divide_up(bytes, std::max(SizeOf(base.dtype), 1U));
  if (swaps && count >= uint64_t{128} * ranks && count < kMaxBufferBytes) {
    count = divide_up(count, uint64_t{128} * ranks) * 128 * ranks;
  }
  return CompactWithCount(std::move(base), ranks, whole ? count : divide_up(count, ranks));
}

absl::StatusOr<Collective> CompactWithCount(Collective base, Rank ranks, uint64_t count) {
  const OpType op = base.op;
  base.count = 0;
  base.counts.clear();
  base.pair_counts.clear();
  if (HasBlockCounts(op)) {
    base.counts.assign(ranks, count);
  } else if (op == kSend || op == kRecv || op == kBatchSendRecv) {
    if (ranks < 2) {
      return Invalid("{} goes from rank 0 to rank 1; use a cluster of 2 ranks or more",
                     LowerNameOf(op));
    }
    base.pair_counts = {{0, 1, count}};
  } else if (HasMatrix(op) && count == 0) {
    base.pair_counts = {{0, 0, 0}};
  } else {
    base.count = count;
  }
  if (HasMatrix(op) && (!base.displs.empty() || !base.recv_displs.empty())) {
    HCCLSIM_ASSIGN_OR_RETURN(base, WithDenseCounts(std::move(base), ranks));
  }
  HCCLSIM_RETURN_IF_ERROR(Validate(base, ranks));
  return base;
}

absl::StatusOr<Collective> WithDataSize(Collective base, Rank ranks, uint64_t bytes) {
  return WithDenseCounts(CompactWithDataSize(std::move(base), ranks, bytes), ranks);
}

absl::StatusOr<Collective> WithCount(Collective base, Rank ranks, uint64_t count) {
  return WithDenseCounts(CompactWithCount(std::move(base), ranks, count), ranks);
}

// The whole vector, or the most that one rank sends.
uint64_t DataSizeOf(const Collective& collective, Rank ranks) {
  const uint64_t element = SizeOf(collective.dtype);
  if (collective.counts.empty() && collective.pair_counts.empty()) {
    return collective.count * (MovesWholeVector(collective.op) ? 1 : ranks) * element;
  }
  uint64_t most = 0;
  for (auto row = collective.counts.begin(); row != collective.counts.end(); row += ranks) {
    most = std::max(most, std::reduce(row, row + ranks));
  }
  uint64_t sent = 0;
  Rank sender = 0;
  for (const PairCount& pair : collective.pair_counts) {
    sent = pair.count + (pair.sender == sender ? sent : 0);
    sender = pair.sender;
    most = std::max(most, sent);
  }
  return most * element;
}

double BusFactor(OpType op, Rank ranks) {
  const double share = (ranks - 1.0) / ranks;
  if (op == kAllReduce) return 2 * share;
  return op == kBroadcast || op == kReduce || op == kSend || op == kRecv || op == kBatchSendRecv
             ? 1
             : share;
}

}  // namespace hcclsim
