// Gives the step plans of one call, in the form that its members read them.
#pragma once

#include <memory>

#include "hccl/synthesis/steps.h"
#include "tasks/progress_meter.h"

namespace hcclsim::synthesis {

struct MemberPlans {
  std::vector<Demand> demands;
  StepPlan plan;
  std::vector<std::vector<uint32_t>> moves_of;  // by member, those that it sends or receives
};

class PlanSource {
 public:
  static absl::StatusOr<std::shared_ptr<const PlanSource>> Create(const Cluster& cluster,
                                                                  std::vector<Rank> ranks,
                                                                  PairGraph::Setting setting,
                                                                  ProgressMeter* progress);

  // If the setting is mirrored, the plan runs backwards: each move goes towards its origin.
  std::shared_ptr<const MemberPlans> PlanFor(std::vector<Demand> demands) const;

 private:
  PlanSource(Cluster cluster, std::vector<Rank> ranks, PairGraph::Setting setting, PairGraph graph,
             ProgressMeter* progress);

  Cluster cluster_;
  std::vector<Rank> ranks_;
  PairGraph::Setting setting_;
  PairGraph graph_;
  ProgressMeter* progress_;
};

// The peer of an action for `move`. A position plus the number of members stands for the same
// member over RoCE, where the two also have a direct link.
inline Rank PeerOf(const StepMove& move, Rank me, Rank members) {
  return (move.from == me ? move.to : move.from) + (move.over_switch ? members : 0);
}

}  // namespace hcclsim::synthesis
