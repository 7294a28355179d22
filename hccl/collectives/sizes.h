// WithDataSize and WithCount without a table of ranks x ranks counts. A single send is one entry
// of `pair_counts`, and an even AlltoAllV has only its `count`.
#pragma once

#include "tasks/collective.h"

namespace hcclsim {

absl::StatusOr<Collective> CompactWithDataSize(Collective base, Rank ranks, uint64_t bytes);
absl::StatusOr<Collective> CompactWithCount(Collective base, Rank ranks, uint64_t count);

}  // namespace hcclsim
