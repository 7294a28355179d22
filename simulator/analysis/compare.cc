#include "simulator/analysis/compare.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "hccl/collectives/sizes.h"
#include "simulator/analysis/parallel.h"

namespace hcclsim {
namespace {

std::optional<double> Median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Errors Mean(const std::vector<Errors>& series) {
  const auto mean = [&](std::optional<double> Errors::* field) -> std::optional<double> {
    double sum = 0;
    double count = 0;
    for (const Errors& errors : series) {
      sum += (errors.*field).value_or(0);
      count += errors.*field ? 1 : 0;
    }
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  };
  return {mean(&Errors::all), mean(&Errors::large)};
}

}  // namespace

absl::StatusOr<Cluster> ClusterFor(const Measurement& row, const ClusterDescription* model) {
  ClusterDescription description =
      model != nullptr && model->chip == row.chip ? *model : ChipDefaults(row.chip);
  size_t ranks = 0;
  for (const Server& server : description.servers) ranks += server.devices.size();
  if (ranks != row.ranks || description.servers.size() != row.servers) {
    description.servers.assign(row.servers, ServerOfSize(row.ranks / row.servers));
  }
  return Cluster::Create(std::move(description));
}

absl::StatusOr<Schedule> ScheduleFor(const Measurement& row, const Cluster& cluster,
                                     const BuildOptions& options) {
  const Collective base = {.op = row.op, .dtype = row.dtype};
  HCCLSIM_ASSIGN_OR_RETURN(const Collective collective,
                           CompactWithDataSize(base, row.ranks, row.data_size));
  BuildOptions of_row = options;
  of_row.buffsize = row.buffsize.value_or(options.buffsize);
  if (row.mode) {
    of_row.mode = row.mode;
    of_row.aiv_only = false;
  }
  HCCLSIM_ASSIGN_OR_RETURN(Built built, BuildCollective(collective, cluster, of_row));
  return std::move(built.schedule);
}

absl::StatusOr<double> PredictedMicroseconds(const Measurement& row, const Schedule& schedule,
                                             const Cluster& cluster, ProgressMeter* progress) {
  HCCLSIM_ASSIGN_OR_RETURN(
      const Timing timing,
      Simulate(schedule, cluster, {.timing = row.timing, .progress = progress}));
  if (!timing.finished()) return Invalid("{}", timing.findings.front().message);
  return ToMicroseconds(timing.time);
}

absl::StatusOr<std::vector<double>> Predict(std::span<const Measurement> rows,
                                            const ClusterDescription* model,
                                            const BuildOptions& options) {
  std::vector<double> times(rows.size());
  if (options.progress != nullptr) options.progress->StartPhase("predicting", rows.size());
  const auto predict = [&](size_t index) -> absl::Status {
    ProgressMeter part(options.progress);
    BuildOptions of_row = options;
    of_row.progress = &part;
    HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, ClusterFor(rows[index], model));
    HCCLSIM_ASSIGN_OR_RETURN(const Schedule schedule, ScheduleFor(rows[index], cluster, of_row));
    HCCLSIM_ASSIGN_OR_RETURN(times[index],
                             PredictedMicroseconds(rows[index], schedule, cluster, &part));
    if (options.progress != nullptr) options.progress->Advance(1);
    return absl::OkStatus();
  };
  HCCLSIM_RETURN_IF_ERROR(ParallelFor(
      rows.size(), [&](size_t index) { return At(Quoted(rows[index].series), predict(index)); }));
  return times;
}

Accuracy AccuracyOf(std::span<const Measurement> rows, std::span<const double> predicted) {
  std::map<std::pair<bool, std::string>, std::array<std::vector<double>, 2>> errors;
  for (size_t index = 0; index < rows.size(); ++index) {
    const Measurement& row = rows[index];
    auto& [all, large] = errors[{row.in_application, row.series}];
    all.push_back(std::abs(predicted[index] / row.time_us - 1));
    if (row.listed_bytes >= kLargeBytes) large.push_back(all.back());
  }
  Accuracy accuracy;
  std::array<std::vector<Errors>, 2> by_kind;
  for (const auto& [key, values] : errors) {
    accuracy.series.emplace_back(key.second, Errors{Median(values[0]), Median(values[1])});
    by_kind[key.first ? 1 : 0].push_back(accuracy.series.back().second);
  }
  accuracy.benchmarks = Mean(by_kind[0]);
  accuracy.applications = Mean(by_kind[1]);
  return accuracy;
}

}  // namespace hcclsim
