// What sweeps and searches share.
#pragma once

#include "simulator/analysis/study.h"

namespace hcclsim {

// Times one point, and checks it if asked. One that hangs has the verdict "failed".
absl::StatusOr<Point> TryBuilt(const Built& built, const Cluster& cluster,
                               const BuildOptions& options, TimingMode timing, bool check);
absl::StatusOr<Point> TrySchedule(const Schedule& schedule, const Cluster& cluster,
                                  TimingMode timing, bool check);

// Calls `points_at` for each size of the plan's shard, `lanes` times each, on all cores.
using PointsAt = std::function<absl::StatusOr<std::vector<Point>>(const Collective&, uint64_t bytes,
                                                                  size_t lane)>;
absl::StatusOr<Study> RunStudy(const StudyPlan& plan, bool is_search, size_t lanes,
                               const PointsAt& points_at, const Progress& progress);

}  // namespace hcclsim
