#include "simulator/job/run_facts.h"

#include "simulator/analysis/error_ranges.h"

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

// A range for the time, or a note that says why there is none.
void AddTimeRange(RunResult& result) {
  const Job& job = result.job;
  if (job.cluster.chip() == Chip::kIdeal || result.ranks == 0) return;
  std::string why = WhyUnmeasured(job.cluster, result.ranks);
  if (why.empty() && job.collective == nullptr) why = "only single collectives were measured";
  if (!why.empty()) {
    result.note = why + ", so the time has no range";
  } else if (const std::optional<double> time_us = result.time_us()) {
    const ErrorRange& range =
        *ErrorRangeOf(job.cluster.chip(), job.timing, DataSizeOf(*job.collective, result.ranks));
    result.time_range = {*time_us * range.low, *time_us * range.high};
  }
}

}  // namespace

void AddFacts(const Resources& resources, RunResult& result) {
  result.needs = NeedsOf(resources);
  result.bandwidth = BandwidthOf(result.job, result.ranks, result.timing.time);
  AddTimeRange(result);
}

}  // namespace hcclsim::job::internal
