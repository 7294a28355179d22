// The size of the result that a file may claim. Private to this package.
#pragma once

#include "hccl/text/numbers.h"
#include "tasks/collective.h"

namespace hcclsim {

// Validate, and then the limit on tasks: a short file can claim an AlltoAll whose proof takes a
// step for each pair of ranks.
inline absl::Status ValidateClaim(const Collective& claim, Rank ranks) {
  constexpr Rank kMostRanks = 20'000;
  constexpr uint64_t kBytesPerBlock = 16;
  HCCLSIM_RETURN_IF_ERROR(Validate(claim, ranks));
  if (claim.op != OpType::kAllToAll || ranks <= kMostRanks) return absl::OkStatus();
  const uint64_t blocks = uint64_t{ranks} * ranks;
  return Invalid(
      "alltoall on {} ranks has {} blocks to prove (about {}), over the limit of {} for any "
      "algorithm; use at most {} ranks",
      ranks, blocks, BytesText(blocks * kBytesPerBlock), uint64_t{kMostRanks} * kMostRanks,
      kMostRanks);
}

}  // namespace hcclsim
