#include "simulator/job/run_facts.h"

namespace hcclsim::job::internal {
namespace {

RankNeeds NeedsOf(const Resources& resources) {
  std::vector<RankNeeds> by_rank(resources.ranks);
  RankNeeds most;
  for (const Stream& stream : resources.streams) {
    if (stream.role != StreamRole::kHost) {
      most.streams = std::max(most.streams, ++by_rank[stream.rank].streams);
    }
  }
  for (const Notify& notify : resources.notifies) {
    most.notifies = std::max(most.notifies, ++by_rank[notify.owner].notifies);
  }
  for (const Queue& queue : resources.queues) {
    most.queues = std::max(most.queues, ++by_rank[queue.rank].queues);
  }
  return most;
}

std::optional<Bandwidth> BandwidthOf(const Job& job, Rank ranks, Picoseconds time) {
  if (job.collective == nullptr || time == 0) return std::nullopt;
  const double rate = static_cast<double>(DataSizeOf(*job.collective, ranks)) *
                      static_cast<double>(job.repeat) * 1e3 / static_cast<double>(time);
  return Bandwidth{rate, rate * BusFactor(job.collective->op, ranks)};
}

// What the prediction rests on, when that is not a measurement; docs/accuracy.md has the rest.
std::string NoteOf(const Cluster& cluster, Rank ranks) {
  constexpr Rank kMostMeasuredRanks = 32;
  const Chip chip = cluster.chip();
  if (chip == Chip::kIdeal || ranks == 0) return "";
  if (chip == Chip::k950 || chip == Chip::k300I) {
    return fmt::format("no measurement of the {} stands behind this time", NameOf(chip));
  }
  if (ranks > kMostMeasuredRanks) {
    return fmt::format("no measurement of more than {} ranks stands behind this time",
                       kMostMeasuredRanks);
  }
  if (chip == Chip::k910A) {
    return "only single tasks were measured on the 910a, no whole collective";
  }
  const Rank last = ranks - 1;
  const bool over_roce = (chip == Chip::kA2 ? cluster.ServerOf(last) : cluster.PodOf(last)) > 0;
  return over_roce ? "only single transfers were measured over RoCE, no whole collective" : "";
}

}  // namespace

void AddFacts(const Resources& resources, RunResult& result) {
  result.needs = NeedsOf(resources);
  result.bandwidth = BandwidthOf(result.job, result.ranks, result.timing.time);
  result.note = NoteOf(result.job.cluster, result.ranks);
}

}  // namespace hcclsim::job::internal
