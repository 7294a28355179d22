// Sizes and bandwidths as hccl_test counts them.
#include <numeric>

#include "hccl/collectives/collectives.h"

namespace hcclsim {

using enum OpType;

absl::StatusOr<Collective> WithDataSize(Collective base, Rank ranks, uint64_t bytes) {
  const OpType op = base.op;
  const auto divide_up = [](uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); };
  const bool swaps = op == kAllToAll || op == kAllToAllV || op == kAllToAllVC;
  const bool whole =
      op == kAllReduce || op == kReduce || op == kBroadcast || (HasMatrix(op) && !swaps);
  uint64_t count = divide_up(bytes, std::max(SizeOf(base.dtype), 1U));
  if (swaps && count >= uint64_t{128} * ranks && count < kMaxBufferBytes) {
    count = divide_up(count, uint64_t{128} * ranks) * 128 * ranks;
  }
  return WithCount(std::move(base), ranks, whole ? count : divide_up(count, ranks));
}

absl::StatusOr<Collective> WithCount(Collective base, Rank ranks, uint64_t count) {
  constexpr Rank kMostMatrixRanks = 8192;
  const OpType op = base.op;
  base.count = 0;
  base.counts.clear();
  if (HasMatrix(op) && ranks > kMostMatrixRanks) {
    return Invalid("{} has a count for each pair, so it takes at most {} ranks, not {}",
                   LowerNameOf(op), kMostMatrixRanks, ranks);
  }
  if (HasBlockCounts(op)) {
    base.counts.assign(ranks, count);
  } else if (op == kAllToAllV || op == kAllToAllVC) {
    base.counts.assign(size_t{ranks} * ranks, count);
  } else if (HasMatrix(op)) {
    if (ranks < 2) {
      return Invalid("{} goes from rank 0 to rank 1; use a cluster of 2 ranks or more",
                     LowerNameOf(op));
    }
    base.counts.assign(size_t{ranks} * ranks, 0);
    base.counts[1] = count;
  } else {
    base.count = count;
  }
  HCCLSIM_RETURN_IF_ERROR(Validate(base, ranks));
  return base;
}

uint64_t DataSizeOf(const Collective& collective, Rank ranks) {
  uint64_t count = collective.count * (collective.op == kAllReduce || collective.op == kReduce ||
                                               collective.op == kBroadcast
                                           ? 1
                                           : ranks);
  if (!collective.counts.empty()) count = 0;
  // The whole vector, or the most that one rank sends.
  for (auto row = collective.counts.begin(); row != collective.counts.end(); row += ranks) {
    count = std::max(count, std::reduce(row, row + ranks));
  }
  return count * SizeOf(collective.dtype);
}

double BusFactor(OpType op, Rank ranks) {
  const double share = (ranks - 1.0) / ranks;
  if (op == kAllReduce) return 2 * share;
  return op == kBroadcast || op == kReduce || op == kSend || op == kRecv || op == kBatchSendRecv
             ? 1
             : share;
}

}  // namespace hcclsim
