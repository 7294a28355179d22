// Runs a schedule on real bytes and compares each call's output, bit for bit, with a plain
// reference.
#pragma once

#include <vector>

#include "tasks/finding.h"
#include "tasks/progress_meter.h"
#include "tasks/schedule.h"

namespace hcclsim {

struct DataCheck {
  std::vector<Finding> findings;  // of the first interleaving that goes wrong
  uint32_t interleavings = 0;     // that were run
  uint64_t bytes_compared = 0;    // in each; 0 when no call claims a result
};

inline constexpr uint32_t kDefaultInterleavings = 4;

// Fails when the schedule needs more memory than this machine has.
absl::StatusOr<DataCheck> CheckOnData(const Schedule& schedule,
                                      uint32_t interleavings = kDefaultInterleavings,
                                      ProgressMeter* progress = nullptr);

}  // namespace hcclsim
