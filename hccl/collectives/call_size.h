// Estimates the tasks of a call without making them, so that one that is too large is refused
// early.
#pragma once

#include "hccl/collectives/planner.h"

namespace hcclsim {

struct CallSize {
  std::string algorithm;
  OpType op = OpType::kAllReduce;
  Rank ranks = 0;
  double tasks = 0;
  std::string_view advice;  // what would make it smaller

  std::string Name() const;  // "ring allreduce on 8 ranks"
  // ResourceExhausted, with the advice, if there are more tasks.
  absl::Status Within(uint64_t most_tasks) const;
};

std::string TasksText(double tasks);  // "about 1e+08 tasks (1.49 GiB)"

// By its blocks and rounds, since one member's plan could itself be too large. The collective may
// have only some rows of its matrix, or a `count` for every block in its place.
CallSize ExchangeSize(const Selection& selection, const Collective& collective, Rank ranks,
                      const BuildOptions& options);
// Of any other operator, by two members' first pass.
CallSize PlannedSize(Planner& planner, const Selection& selection, const Collective& collective,
                     Rank ranks);

// Of what AppendCollective would build for `members`; nothing if that would fail in another way,
// or is known only after synthesis.
std::optional<CallSize> SizeOfCall(const ScheduleBuilder& builder, const Collective& collective,
                                   const std::vector<Rank>& members, const BuildOptions& options);

}  // namespace hcclsim
