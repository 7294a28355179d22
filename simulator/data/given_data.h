// Runs one collective on the caller's own bytes.
#pragma once

#include <cstddef>
#include <vector>

#include "tasks/progress_meter.h"
#include "tasks/schedule.h"

namespace hcclsim {

using RankBytes = std::vector<std::vector<std::byte>>;

// Each rank's output for each rank's input; none if the schedule hangs. Fails unless every rank
// makes one call, and every input has that call's size. A rank whose call has no input may have
// any.
absl::StatusOr<RankBytes> RunOnGivenData(const Schedule& schedule, const RankBytes& inputs,
                                         ProgressMeter* progress = nullptr);

}  // namespace hcclsim
