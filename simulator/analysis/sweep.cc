#include <algorithm>
#include <cmath>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/collectives/sizes.h"
#include "simulator/analysis/bound.h"
#include "simulator/analysis/parallel.h"
#include "simulator/analysis/trial.h"
#include "simulator/check/checker.h"

namespace hcclsim {
namespace {

// FNV-1a of all that decides a study's points: the same on every machine.
std::string FingerprintOf(const StudyPlan& plan) {
  const Collective& call = plan.collective;
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {}", ClusterFileText(plan.cluster), NameOf(call.reduce),
      call.root, call.in_place, call.zero_copy, call.deterministic, plan.options.buffsize,
      plan.options.mode ? NameOf(*plan.options.mode) : "", plan.options.split_ratio,
      NameOf(plan.options.wqe_mode), NameOf(plan.timing), plan.check);
  if (plan.options.aiv_only) text += " aiv_only";
  for (const uint64_t size : plan.sizes) text += fmt::format(" {}", size);
  for (const std::string& algorithm : plan.algorithms) text += ' ' + algorithm;
  for (const Entrant& entrant : plan.entrants) text += ' ' + entrant.name;
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

absl::StatusOr<std::vector<Point>> EntrantPoints(const StudyPlan& plan, uint64_t bytes,
                                                 ProgressMeter* progress) {
  std::vector<Point> points;
  for (const Entrant& entrant : plan.entrants) {
    if (entrant.bytes != bytes) continue;
    HCCLSIM_ASSIGN_OR_RETURN(points.emplace_back(),
                             At(entrant.name, TrySchedule(*entrant.schedule, plan.cluster,
                                                          plan.timing, plan.check, progress)));
    points.back().series = points.back().algorithm = entrant.name;
  }
  return points;
}

}  // namespace

absl::StatusOr<std::vector<uint64_t>> SizesOf(const SizeRange& range) {
  constexpr size_t kMostSizes = 100'000;
  if (range.first > range.last) {
    return Invalid("the first size, {}, is above the last, {}", range.first, range.last);
  }
  if (range.last > kMaxBufferBytes) {
    return Invalid("the last size is {}; the most is 2 TiB", range.last);
  }
  if (range.factor != 0 && (range.factor <= 1 || range.first == 0)) {
    return Invalid("the factor is {} from a size of {}; use a factor above 1 and a size above 0",
                   range.factor, range.first);
  }
  const uint64_t step = range.step.value_or(std::max<uint64_t>(1, (range.last - range.first) / 10));
  std::vector<uint64_t> sizes;
  for (auto size = static_cast<double>(range.first); size <= static_cast<double>(range.last);) {
    if (sizes.size() == kMostSizes) {
      return Invalid("that is over {} sizes; use a larger step or factor", kMostSizes);
    }
    sizes.push_back(static_cast<uint64_t>(size));
    if (range.factor == 0 && step == 0) break;
    size = range.factor != 0 ? std::max(size + 1, std::floor(size * range.factor))
                             : size + static_cast<double>(step);
  }
  return sizes;
}

absl::StatusOr<Point> TrySchedule(const Schedule& schedule, const Cluster& cluster,
                                  TimingMode timing, bool check, ProgressMeter* progress) {
  HCCLSIM_ASSIGN_OR_RETURN(const Timing timed,
                           Simulate(schedule, cluster, {.timing = timing, .progress = progress}));
  const bool wrong =
      !timed.finished() || (check && HasError(Check(schedule, cluster, {.progress = progress})));
  return Point{.time_us = ToMicroseconds(timed.time),
               .verdict = wrong   ? "failed"
                          : check ? "success"
                                  : "NULL"};
}

absl::StatusOr<Point> TryBuilt(const Built& built, const Cluster& cluster,
                               const BuildOptions& options, TimingMode timing, bool check) {
  HCCLSIM_ASSIGN_OR_RETURN(Point point,
                           TrySchedule(built.schedule, cluster, timing, check, options.progress));
  point.algorithm = built.choice.name;
  point.buffsize = options.buffsize;
  point.split_ratio = options.split_ratio;
  point.uses_split_ratio = built.choice.uses_split_ratio;
  return point;
}

void StartStudyPhase(const StudyPlan& plan, const char* phase, size_t units_per_size) {
  const size_t sizes = (plan.sizes.size() + plan.shard.count - plan.shard.index) / plan.shard.count;
  if (plan.options.progress != nullptr)
    plan.options.progress->StartPhase(phase, sizes * units_per_size);
}

absl::StatusOr<Study> RunStudy(const StudyPlan& plan, bool is_search, size_t lanes,
                               const PointsAt& points_at) {
  const Rank ranks = plan.cluster.ranks();
  std::vector<std::pair<size_t, Collective>> calls;
  for (size_t order = plan.shard.index - 1; order < plan.sizes.size(); order += plan.shard.count) {
    HCCLSIM_ASSIGN_OR_RETURN(Collective call,
                             CompactWithDataSize(plan.collective, ranks, plan.sizes[order]));
    calls.emplace_back(order, std::move(call));
  }
  std::vector<absl::StatusOr<std::vector<Point>>> results(calls.size() * lanes);
  HCCLSIM_RETURN_IF_ERROR(ParallelFor(results.size(), [&](size_t turn) {
    const size_t job =
        results.size() - 1 - turn;  // The largest first, so that the cores end together.
    const auto& [order, call] = calls[job / lanes];
    results[job] = points_at(call, plan.sizes[order], job % lanes);
    return results[job].status();
  }));

  Study study{is_search, plan.collective.op,     plan.collective.dtype, plan.cluster.chip(),
              ranks,     plan.cluster.servers(), FingerprintOf(plan),   plan.shard,
              {}};
  // All blocks of a study are equal, so one search for the bound serves every size.
  HCCLSIM_ASSIGN_OR_RETURN(const Collective unit, CompactWithCount(plan.collective, ranks, 1));
  const Bound unit_bound = LowerBound(unit, plan.cluster, ranks);
  for (size_t job = 0; job < results.size(); ++job) {
    const auto& [order, call] = calls[job / lanes];
    const double units =
        static_cast<double>(DataSizeOf(call, ranks)) / static_cast<double>(DataSizeOf(unit, ranks));
    const double bound_us = units > 0 ? unit_bound.latency_us + unit_bound.bandwidth_us * units : 0;
    for (Point& point : *results[job]) {
      point.order = order;
      point.bytes = plan.sizes[order];
      point.bound_us = bound_us;
      if (point.time_us > 0) {
        point.bandwidth = static_cast<double>(DataSizeOf(call, ranks)) / point.time_us / 1e3;
      }
      study.points.push_back(std::move(point));
    }
  }
  return study;
}

absl::StatusOr<Study> Sweep(const StudyPlan& plan) {
  const std::vector<std::string> algorithms =
      plan.algorithms.empty() ? std::vector{plan.options.algorithm} : plan.algorithms;
  const auto points_at = [&](const Collective& call, uint64_t bytes,
                             size_t lane) -> absl::StatusOr<std::vector<Point>> {
    ProgressMeter part(plan.options.progress);
    if (lane == algorithms.size()) return EntrantPoints(plan, bytes, &part);
    BuildOptions options = plan.options;
    options.progress = &part;
    options.algorithm = algorithms[lane];
    if (SameName(options.algorithm, "best")) {
      HCCLSIM_ASSIGN_OR_RETURN(options, BestOptions(call, plan.cluster, options, plan.timing));
    }
    const absl::StatusOr<Built> built = BuildCollective(call, plan.cluster, options);
    absl::StatusOr<Point> point =
        built.ok() ? TryBuilt(*built, plan.cluster, options, plan.timing, plan.check)
                   : built.status();
    // One algorithm that outgrows the limits does not cost the others their results.
    if (absl::IsResourceExhausted(point.status()) && algorithms.size() > 1) {
      point = Point{.skipped = MessageOf(point.status())};
    }
    HCCLSIM_RETURN_IF_ERROR(point.status());
    point->series = algorithms[lane];
    if (plan.options.progress != nullptr) plan.options.progress->Advance(1);
    return std::vector{*std::move(point)};
  };
  StartStudyPhase(plan, "sweeping", algorithms.size());
  return RunStudy(plan, false, algorithms.size() + (plan.entrants.empty() ? 0 : 1), points_at);
}

}  // namespace hcclsim
