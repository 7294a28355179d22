// Shares a limit on tasks among the calls of a workload, so that one that is too large is refused
// before its tasks are made. Private to this package.
#pragma once

#include "hccl/collectives/collectives.h"
#include "hccl/workload/workload.h"

namespace hcclsim::internal {

class TaskBudget {
 public:
  TaskBudget() = default;  // without a limit
  TaskBudget(const Workload& workload, uint64_t max_tasks);

  // AppendCollective, unless the call and all that are like it would pass the limit.
  absl::StatusOr<Choice> Append(ScheduleBuilder& builder, const Invocation& call,
                                BuildOptions options) const;
  // Counts the tasks of a finished segment.
  absl::Status Spend(const Segment& segment);

 private:
  using Likeness = std::tuple<CommId, OpType, DataType, uint64_t>;

  uint64_t max_tasks_ = UINT64_MAX;
  uint64_t repeat_ = 1;
  uint64_t spent_ = 0;
  absl::flat_hash_map<Likeness, uint64_t> rank_calls_;  // in one round
};

uint64_t RankCallsInRound(const Workload& workload);

// A workload of only the collective with the most ranks, and then the most elements, made once.
std::optional<Workload> LargestCallOf(const Workload& workload);

}  // namespace hcclsim::internal
