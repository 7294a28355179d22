// What sweeps and searches share.
#pragma once

#include <functional>

#include "simulator/analysis/study.h"

namespace hcclsim {

// Times one point, and checks it if asked. One that hangs has the verdict "failed".
absl::StatusOr<Point> TryBuilt(const Built& built, const Cluster& cluster,
                               const BuildOptions& options, TimingMode timing, bool check);
absl::StatusOr<Point> TrySchedule(const Schedule& schedule, const Cluster& cluster,
                                  TimingMode timing, bool check, ProgressMeter* progress);

// Starts a phase of `units_per_size` for each size of the plan's shard.
void StartStudyPhase(const StudyPlan& plan, const char* phase, size_t units_per_size);

// Calls `points_at` for each size of the plan's shard, `lanes` times each, on all cores.
using PointsAt = std::function<absl::StatusOr<std::vector<Point>>(const Collective&, uint64_t bytes,
                                                                  size_t lane)>;
absl::StatusOr<Study> RunStudy(const StudyPlan& plan, bool is_search, size_t lanes,
                               const PointsAt& points_at);

}  // namespace hcclsim
