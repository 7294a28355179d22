// Which ranks of a communicator agree on a call.
#pragma once

#include "hccl/workload/rank_call.h"

namespace hcclsim {

// The positions of `calls`, grouped by what a call's peers must repeat. The largest group is first,
// and of two equal ones that with the lowest position. A null call is one that is not made.
std::vector<std::vector<Rank>> AgreeingGroups(std::span<const RankCall* const> calls);

// For calls that disagree: the world ranks outside the largest group, in order. If only the counts
// of an AlltoAllV disagree, the ranks that are in most of the unequal pairs.
std::vector<Rank> DisagreeingRanks(std::span<const RankCall* const> calls,
                                   std::span<const Rank> members);

}  // namespace hcclsim
