// Explains why streams are blocked for good: a cycle of waits, or a wait that nothing signals.
#pragma once

#include "simulator/check/finding_log.h"

namespace hcclsim::check {

struct BlockedStream {
  FedTask wait;
  uint32_t missing_bits = 1;  // of a count notify; 1 for any other wait
};

// `unrun` holds the tasks that never ran, each stream's in order.
void ReportDeadlocks(std::span<const BlockedStream> blocked, std::span<const FedTask> unrun,
                     const History& history, FindingLog& log);

}  // namespace hcclsim::check
