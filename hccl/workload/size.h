// Refuses a workload that is too large before its tasks are made. Private to this package.
#pragma once

#include "hccl/workload/build.h"

namespace hcclsim::internal {

// The options for one call, whose line names `own` as its algorithm, or nothing. The workload's
// algorithm serves only the operators that it supports.
BuildOptions OptionsFor(OpType op, std::string_view own, BuildOptions options);

// Holds each call to the options' limit on tasks, and the sum of all to `max_tasks`, by estimates.
absl::Status CheckSize(const Workload& workload, const ScheduleBuilder& builder,
                       const WorkloadOptions& options, uint64_t max_tasks);

// The same for the tasks that have been made.
absl::Status CheckTasksMade(uint64_t tasks, uint64_t max_tasks);

}  // namespace hcclsim::internal
