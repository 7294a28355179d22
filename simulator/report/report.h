// The pages of `run`, `sweep`, `tune` and `compare`. Write one with WritePage.
#pragma once

#include <span>

#include "simulator/analysis/measurements.h"
#include "simulator/analysis/study.h"
#include "simulator/profile/exposure.h"
#include "simulator/report/page.h"

namespace hcclsim::report {

struct RunSubject {
  std::string name;  // of its file, if it has one
  const Schedule& schedule;
  Cluster cluster;
  TimingMode timing = TimingMode::kDevice;
  std::string algorithm;
  const Collective* collective = nullptr;  // if the schedule is `repeat` calls of one
  uint64_t repeat = 1;
  // If a built-in algorithm made it: on a small cluster, other algorithms and sizes are drawn
  // beside.
  const BuildOptions* built_with = nullptr;
  std::span<const Finding> findings;
  bool checked = false;
  bool complete = true;  // false if some calls have no tasks, and the findings name calls
  const profile::Exposure* exposure = nullptr;  // of a workload
  std::span<const std::string> assumptions;
  ProgressMeter* progress = nullptr;
};

// Times the schedule twice: for its critical path, and then for the ranks worth drawing.
absl::StatusOr<Page> RunPage(const RunSubject& run);

Page StudyPage(const Study& study);

// `model` is the cluster that the predictions were made with, or null for the presets.
absl::StatusOr<Page> ComparisonPage(const Measurements& measured,
                                    std::span<const double> predicted_us,
                                    const ClusterDescription* model);

// What the pages share.
inline constexpr const char* kBoundName = "bound";
std::string ClusterText(Chip chip, Rank ranks, uint32_t servers);
Chart ChartOf(const Study& study);
// "grads: allreduce of 4 MiB on dp"
std::string CallText(const profile::Exposure& exposure, const profile::Exposure::Call& call);

}  // namespace hcclsim::report
