// The request of `tune` for a workload.
#pragma once

#include "simulator/job/job.h"
#include "simulator/options/arguments.h"

namespace hcclsim::options {

// The workload is the one file of "shards".
absl::StatusOr<job::JobRequest> ReadStepRequest(const Arguments& arguments);

}  // namespace hcclsim::options
