// What a site's host and its way of timing add to a call's time on the device.
#pragma once

#include <span>

#include "simulator/analysis/compare.h"

namespace hcclsim {

struct Overheads {
  double constant_us = 0;
  double floor_us = 0;

  // The engine gives the same for one call.
  double TimeOf(double device_us) const { return std::max(device_us + constant_us, floor_us); }
};

// The names of the constant and the floor in a cluster file.
std::array<std::string_view, 2> OverheadNames(TimingMode timing);
Overheads OverheadsOf(ClusterDescription description, TimingMode timing);
void SetOverheads(ClusterDescription& description, TimingMode timing, Overheads overheads);

struct SiteSample {
  double device_us = 0;
  double measured_us = 0;
  double weight = 1;
};

// With the least weighted sum of relative errors. What the samples leave open stays as in `start`.
Overheads FitOverheads(std::span<const SiteSample> samples, Overheads start);

// The time of each row on `model` without any overheads.
absl::StatusOr<std::vector<double>> PredictOnDevice(std::span<const Measurement> rows,
                                                    ClusterDescription model,
                                                    const BuildOptions& options);
// The rows that were timed in this way, weighted so that each series counts the same.
std::vector<SiteSample> SamplesOf(std::span<const Measurement> rows,
                                  std::span<const double> device_us, TimingMode timing);

inline constexpr std::array kTimingModes = {TimingMode::kDevice, TimingMode::kHostLoop,
                                            TimingMode::kSingleCall};

}  // namespace hcclsim
