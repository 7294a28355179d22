// Plans a call by Algorithm::whole_call or Algorithm::vector_kernel, and lowers its steps to tasks.
#pragma once

#include "hccl/algorithms/whole_call/thread_plan.h"
#include "hccl/collectives/call_size.h"

namespace hcclsim {

inline bool IsWholeCall(const Selection& selection) {
  return selection.runs_vector_kernel || selection.stages.back().algorithm->whole_call != nullptr;
}

class WholeCall {
 public:
  // It refers to all of its arguments.
  WholeCall(const Cluster& cluster, const Collective& collective, const Topology& topology,
            const Selection& selection, const BuildOptions& options);

  // By the first pass of two members. Fails if the algorithm cannot run this call.
  absl::StatusOr<CallSize> Size();
  // Appends the tasks of one member.
  void Emit(ScheduleBuilder& builder, const Invocation& call, Rank position);

 private:
  void PlanFor(Rank position, bool only_first_pass);

  const Cluster& cluster_;
  const Topology& topology_;
  const Selection& selection_;
  std::optional<BlockMatrix> blocks_;
  ThreadPlan plan_;
};

}  // namespace hcclsim
