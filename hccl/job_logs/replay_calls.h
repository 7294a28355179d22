// One logged call as the keys of a workload line. Private to this package.
#pragma once

#include <set>

#include "hccl/job_logs/history.h"

namespace hcclsim::job_logs {

using Assumptions = std::set<std::string_view>;

// Empty if the call's size is not known. With `even`, the counts of an uneven call are made equal,
// so that ranks without a record can take part.
std::string CollectiveKeys(const RankLog& log, const Step& step, Rank ranks, bool even,
                           Assumptions& assumptions);

// Those of a send, a receive or a batch; empty if its peers are not known.
std::vector<PeerTransfer> KnownTransfers(const RankLog& log, const Step& step);
std::string TransferKeys(std::span<const PeerTransfer> transfers);

}  // namespace hcclsim::job_logs
