#include "hccl/synthesis/plan_source.h"

#include <algorithm>
#include <deque>

#include "hccl/synthesis/search.h"

namespace hcclsim::synthesis {
namespace {

void Mirror(StepPlan& plan) {
  for (StepMove& move : plan.moves) {
    move.step = plan.steps - 1 - move.step;
    std::swap(move.from, move.to);
  }
  std::ranges::stable_sort(plan.moves, {}, &StepMove::step);
}

}  // namespace

PlanSource::PlanSource(Cluster cluster, std::vector<Rank> ranks, PairGraph::Setting setting,
                       PairGraph graph, ProgressMeter* progress)
    : cluster_(std::move(cluster)),
      ranks_(std::move(ranks)),
      setting_(setting),
      graph_(std::move(graph)),
      progress_(progress) {}

absl::StatusOr<std::shared_ptr<const PlanSource>> PlanSource::Create(const Cluster& cluster,
                                                                     std::vector<Rank> ranks,
                                                                     PairGraph::Setting setting,
                                                                     ProgressMeter* progress) {
  HCCLSIM_ASSIGN_OR_RETURN(PairGraph graph, PairGraph::Create(cluster, ranks, setting));
  return std::shared_ptr<const PlanSource>(
      new PlanSource(cluster, std::move(ranks), setting, std::move(graph), progress));
}

std::shared_ptr<const MemberPlans> PlanSource::PlanFor(std::vector<Demand> demands) const {
  // A workload makes the same calls many times. A plan depends on nothing but these fields, so
  // reusing it changes no result.
  struct Known {
    Cluster cluster;
    std::vector<Rank> ranks;
    PairGraph::Setting setting;
    std::shared_ptr<const MemberPlans> plans;
  };
  constexpr size_t kMostKnown = 64;
  constexpr size_t kMostMovesKept = 50'000;
  thread_local std::deque<Known> recent;
  for (const Known& known : recent) {
    if (&known.cluster.fabric() == &cluster_.fabric() && known.ranks == ranks_ &&
        known.setting == setting_ && known.plans->demands == demands) {
      return known.plans;
    }
  }

  const auto plans = std::make_shared<MemberPlans>();
  plans->plan = FindPlan(graph_, demands, progress_);
  plans->demands = std::move(demands);
  if (setting_.mirrored) Mirror(plans->plan);
  plans->moves_of.resize(ranks_.size());
  for (uint32_t index = 0; index < plans->plan.moves.size(); ++index) {
    plans->moves_of[plans->plan.moves[index].from].push_back(index);
    plans->moves_of[plans->plan.moves[index].to].push_back(index);
  }
  if (plans->plan.moves.size() <= kMostMovesKept) {
    if (recent.size() == kMostKnown) recent.pop_back();
    recent.push_front({cluster_, ranks_, setting_, plans});
  }
  return plans;
}

}  // namespace hcclsim::synthesis
