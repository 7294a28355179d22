#include "simulator/analysis/site.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace hcclsim {
namespace {

double& FigureNamed(ClusterDescription& description, std::string_view name) {
  const std::vector<Figure> figures = FiguresOf(description);
  return *std::ranges::find(figures, name, &Figure::name)->value;
}

// `first`, 0, and an even choice of the `values` that a cluster file can hold.
std::vector<double> Candidates(double first, std::vector<double> values) {
  constexpr size_t kMostCandidates = 64;
  constexpr double kMostMicroseconds = 1e6;
  std::erase_if(values, [](double value) { return value <= 0 || value > kMostMicroseconds; });
  std::ranges::sort(values);
  std::vector<double> candidates = {first, 0};
  const size_t count = std::min(values.size(), kMostCandidates);
  for (size_t index = 0; index < count; ++index) {
    candidates.push_back(values[index * values.size() / count]);
  }
  return candidates;
}

}  // namespace

std::array<std::string_view, 2> OverheadNames(TimingMode timing) {
  switch (timing) {
    case TimingMode::kHostLoop:
      return {"timing.host_loop_constant_us", "timing.host_loop_us"};
    case TimingMode::kSingleCall:
      return {"timing.single_call_us", "timing.single_call_floor_us"};
    case TimingMode::kDevice:
      break;
  }
  return {"timing.device_constant_us", "timing.device_floor_us"};
}

Overheads OverheadsOf(ClusterDescription description, TimingMode timing) {
  const auto [constant, floor] = OverheadNames(timing);
  return {FigureNamed(description, constant), FigureNamed(description, floor)};
}

void SetOverheads(ClusterDescription& description, TimingMode timing, Overheads overheads) {
  const auto [constant, floor] = OverheadNames(timing);
  FigureNamed(description, constant) = overheads.constant_us;
  FigureNamed(description, floor) = overheads.floor_us;
}

// A sum of absolute errors is least where each figure fits some sample exactly, so those are tried.
Overheads FitOverheads(std::span<const SiteSample> samples, Overheads start) {
  const auto loss_of = [&](Overheads overheads) {
    double loss = 0;
    for (const SiteSample& sample : samples) {
      const double time_us = overheads.TimeOf(sample.device_us);
      loss +=
          sample.weight * std::abs(time_us - sample.measured_us) / (time_us + sample.measured_us);
    }
    return loss;
  };
  std::vector<double> excesses;
  std::vector<double> times;
  for (const SiteSample& sample : samples) {
    excesses.push_back(sample.measured_us - sample.device_us);
    times.push_back(sample.measured_us);
  }
  const std::vector<double> floors = Candidates(start.floor_us, std::move(times));
  Overheads best = start;
  double least = loss_of(best);
  for (const double constant : Candidates(start.constant_us, std::move(excesses))) {
    for (const double floor : floors) {
      constexpr double kRounding = 1e-9;
      const double loss = loss_of({constant, floor});
      if (loss >= least - kRounding) continue;
      least = loss;
      best = {constant, floor};
    }
  }
  return best;
}

absl::StatusOr<std::vector<double>> PredictOnDevice(std::span<const Measurement> rows,
                                                    ClusterDescription model,
                                                    const BuildOptions& options) {
  for (const TimingMode timing : kTimingModes) SetOverheads(model, timing, {});
  return Predict(rows, &model, options);
}

std::vector<SiteSample> SamplesOf(std::span<const Measurement> rows,
                                  std::span<const double> device_us, TimingMode timing) {
  std::map<std::string_view, double> sizes;
  for (const Measurement& row : rows) ++sizes[row.series];
  std::vector<SiteSample> samples;
  for (size_t index = 0; index < rows.size(); ++index) {
    const Measurement& row = rows[index];
    if (row.timing == timing)
      samples.push_back({device_us[index], row.time_us, 1 / sizes[row.series]});
  }
  return samples;
}

}  // namespace hcclsim
