// Predictions beside measurements.
#pragma once

#include <span>

#include "hccl/collectives/collectives.h"
#include "simulator/analysis/measurements.h"

namespace hcclsim {

// `model` with the shape that `row` was measured on; the preset, if `model` is of another chip.
absl::StatusOr<Cluster> ClusterFor(const Measurement& row, const ClusterDescription* model);
absl::StatusOr<Schedule> ScheduleFor(const Measurement& row, const Cluster& cluster,
                                     const BuildOptions& options);
absl::StatusOr<double> PredictedMicroseconds(const Measurement& row, const Schedule& schedule,
                                             const Cluster& cluster,
                                             ProgressMeter* progress = nullptr);

// The time of each row in microseconds.
absl::StatusOr<std::vector<double>> Predict(std::span<const Measurement> rows,
                                            const ClusterDescription* model,
                                            const BuildOptions& options);

inline constexpr uint64_t kLargeBytes = 16 << 20;

// Median absolute errors, as fractions. `large` is over the rows listed at kLargeBytes or more.
struct Errors {
  std::optional<double> all;
  std::optional<double> large;
};

struct Accuracy {
  std::vector<std::pair<std::string, Errors>> series;
  Errors benchmarks;    // the mean over series, of the rows that were not taken in an application
  Errors applications;  // and of those that were
};

Accuracy AccuracyOf(std::span<const Measurement> rows, std::span<const double> predicted);

}  // namespace hcclsim
