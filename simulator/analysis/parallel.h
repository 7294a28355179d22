// Spreads independent jobs over the machine's cores.
#pragma once

#include <cstddef>
#include <functional>

#include "tasks/status.h"

namespace hcclsim {

// Runs job(0) to job(count - 1), and starts no more once one has failed. Gives the failure of the
// lowest number, whatever the timing. Rethrows the first exception once all threads have stopped.
absl::Status ParallelFor(size_t count, const std::function<absl::Status(size_t)>& job);

}  // namespace hcclsim
