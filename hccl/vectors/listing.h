// A whole schedule in HCCL's words, or in its bytes.
#pragma once

#include "hccl/cluster/cluster.h"
#include "hccl/text/file.h"
#include "tasks/progress_meter.h"
#include "tasks/schedule.h"

namespace hcclsim::vectors {

// Each stream under a heading, and each task's text after its index. A comment under a task says
// what HCCL's text leaves out, such as the requests behind a doorbell.
void DescribeSchedule(const Schedule& schedule, Chip chip, Output& out,
                      ProgressMeter* progress = nullptr);

// A vector for each SQE, stream by stream, and then for each WQE, queue by queue. What has no known
// layout gets a line with "no_layout" and is counted. What cannot be encoded gets one with "error",
// and the first of those is returned once all lines are written.
absl::Status EncodeSchedule(const Schedule& schedule, const Cluster& cluster, Output& out,
                            uint64_t& without_layout, ProgressMeter* progress = nullptr);

}  // namespace hcclsim::vectors
