#include "simulator/job/sweep.h"

#include <algorithm>
#include <numeric>

#include "hccl/collectives/refusals.h"
#include "hccl/formats/schedule_file.h"
#include "simulator/job/resolve.h"
#include "simulator/job/study_plan.h"

namespace hcclsim::job {
namespace {

using namespace internal;

// A comma between braces is part of an HCCL_ALGO string.
std::vector<std::string_view> SplitOutsideBraces(std::string_view list) {
  std::vector<std::string_view> parts;
  bool in_braces = false;
  size_t start = 0;
  for (size_t at = 0; at < list.size(); ++at) {
    if (list[at] == '{' || list[at] == '}') in_braces = list[at] == '{';
    if (list[at] != ',' || in_braces) continue;
    parts.push_back(Trimmed(list.substr(start, at - start)));
    start = at + 1;
  }
  parts.push_back(Trimmed(list.substr(start)));
  return parts;
}

void WarnOfRefusal(const StudyPlan& plan, const Context& context) {
  std::vector<Rank> ranks(plan.cluster.ranks());
  std::iota(ranks.begin(), ranks.end(), 0);
  const std::string refusal =
      HcclRefusal(plan.collective, plan.cluster.chip(), Topology(plan.cluster, ranks));
  if (!refusal.empty()) Warn(context, refusal);
}

std::vector<std::string> AlgorithmsOf(std::string_view list, const StudyPlan& plan) {
  if (SameName(list, "all")) {
    return AllAlgorithmsFor(plan.collective.op, plan.cluster, *plan.options.registry);
  }
  std::vector<std::string> algorithms;
  for (const std::string_view name : SplitOutsideBraces(list)) {
    if (std::ranges::find(algorithms, name) == algorithms.end()) algorithms.emplace_back(name);
  }
  return algorithms;
}

absl::StatusOr<Entrant> EntrantOf(const File& file, const StudyPlan& plan, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, TextOf(file, context));
  std::vector<std::string> warnings;
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule,
                           At(file.name, ReadScheduleFile(text, warnings, context.progress)));
  WarnOfFile(context, file.name, warnings);
  const Rank ranks = plan.cluster.ranks();
  const Collective* claim = schedule.segments.empty() || schedule.segments[0]->calls.empty()
                                ? nullptr
                                : schedule.segments[0]->calls[0].claim.get();
  if (claim == nullptr || claim->op != plan.collective.op || schedule.resources.ranks != ranks) {
    return Invalid("{} is not one {} on {} ranks, so it cannot be compared", Quoted(file.name),
                   LowerNameOf(plan.collective.op), ranks);
  }
  const uint64_t bytes = DataSizeOf(*claim, ranks);
  return Entrant{file.name, std::make_shared<Schedule>(std::move(schedule)), bytes};
}

absl::StatusOr<Study> Merge(const std::vector<File>& files, bool is_search,
                            const Context& context) {
  std::vector<Study> shards;
  for (const File& file : files) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string text, TextOf(file, context));
    std::vector<std::string> warnings;
    HCCLSIM_ASSIGN_OR_RETURN(shards.emplace_back(), At(file.name, ReadStudy(text, warnings)));
    WarnOfFile(context, file.name, warnings);
    if (shards.back().is_search != is_search) {
      return Invalid("{} is a shard of {}; merge it with that command", Quoted(file.name),
                     is_search ? "sweep" : "tune");
    }
  }
  return MergeShards(std::move(shards));
}

}  // namespace

absl::StatusOr<StudyPlan> internal::PlanOf(const SweepRequest& request, const Context& context) {
  const Shard shard = request.shard;
  if (shard.index < 1 || shard.index > shard.count) {
    return Invalid("{}: there is no share {} of {}; shares count from 1",
                   FieldName(context, "shard"), shard.index, shard.count);
  }
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster, OpenCluster(request.cluster, context));
  StudyPlan plan{.cluster = std::move(cluster),
                 .options = OptionsOf(request.build, context),
                 .timing = request.timing,
                 .check = request.check,
                 .shard = shard};
  HCCLSIM_ASSIGN_OR_RETURN(plan.collective, UnsizedCollectiveOf(request.collective, context));
  HCCLSIM_ASSIGN_OR_RETURN(plan.sizes, At(FieldName(context, "sizes"), SizesOf(request.sizes)));
  WarnOfRefusal(plan, context);
  if (request.build.algo) plan.algorithms = AlgorithmsOf(*request.build.algo, plan);
  for (const File& file : request.schedules) {
    HCCLSIM_ASSIGN_OR_RETURN(Entrant entrant, EntrantOf(file, plan, context));
    const auto place = std::ranges::lower_bound(plan.sizes, entrant.bytes);
    if (place == plan.sizes.end() || *place != entrant.bytes) {
      plan.sizes.insert(place, entrant.bytes);
    }
    plan.entrants.push_back(std::move(entrant));
  }
  return plan;
}

absl::StatusOr<Study> Sweep(const SweepRequest& request, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const StudyPlan plan, PlanOf(request, context));
  return hcclsim::Sweep(plan);
}

absl::StatusOr<Study> Tune(const SweepRequest& request, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const StudyPlan plan, PlanOf(request, context));
  return hcclsim::Tune(plan);
}

absl::StatusOr<Study> MergeSweeps(const std::vector<File>& shards, const Context& context) {
  return Merge(shards, /*is_search=*/false, context);
}

absl::StatusOr<Study> MergeTunings(const std::vector<File>& shards, const Context& context) {
  return Merge(shards, /*is_search=*/true, context);
}

bool HasFailure(const Study& study) {
  return std::ranges::count(study.points, "failed", &Point::verdict) > 0;
}

}  // namespace hcclsim::job
