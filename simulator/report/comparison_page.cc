// The page of `compare`.
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "hccl/text/numbers.h"
#include "simulator/analysis/compare.h"
#include "simulator/report/report.h"

namespace hcclsim::report {
namespace {

using enum Series::Style;

constexpr size_t kColouredSeries = 8;

struct SeriesRows {
  std::vector<Measurement> rows;
  std::vector<double> predicted_us;
  Errors errors;

  double RatioAt(size_t index) const { return predicted_us[index] / rows[index].time_us; }
  size_t Worst() const {
    size_t worst = 0;
    const auto miss = [&](size_t index) { return std::max(RatioAt(index), 1 / RatioAt(index)); };
    for (size_t index = 0; index < rows.size(); ++index) {
      if (miss(index) > miss(worst)) worst = index;
    }
    return worst;
  }
  std::string MissText() const {
    return fmt::format("{:+.0f}% at {}", 100 * (RatioAt(Worst()) - 1),
                       BytesText(rows[Worst()].data_size));
  }
  std::string What() const {
    return fmt::format("{} on {} ranks of {}, {}", LowerNameOf(rows[0].op), rows[0].ranks,
                       NameOf(rows[0].chip),
                       rows[0].in_application ? "in an application" : NameOf(rows[0].timing));
  }
};

// The largest error first.
std::vector<SeriesRows> SortedSeries(const Measurements& measured,
                                     std::span<const double> predicted_us) {
  std::map<std::string, SeriesRows> by_name;
  for (size_t index = 0; index < measured.rows.size(); ++index) {
    SeriesRows& series = by_name[measured.rows[index].series];
    series.rows.push_back(measured.rows[index]);
    series.predicted_us.push_back(predicted_us[index]);
  }
  std::vector<SeriesRows> sorted;
  for (auto& [name, series] : by_name) {
    series.errors = AccuracyOf(series.rows, series.predicted_us).series[0].second;
    sorted.push_back(std::move(series));
  }
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const SeriesRows& series) { return series.errors.all; });
  return sorted;
}

std::string PercentText(std::optional<double> error) {
  return error ? fmt::format("{:.1f}%", 100 * *error) : "no such rows";
}

void AddOverallError(const Errors& errors, std::string_view of, Page& page) {
  if (!errors.all) return;
  page.answer.push_back(fmt::format(
      "The error is {}{}, as the mean of the median errors of {}.", PercentText(errors.all),
      errors.large ? fmt::format(" ({} from 16 MiB)", PercentText(errors.large)) : "", of));
}

Chart BandwidthChart(const SeriesRows& series) {
  Chart chart = {fmt::format("{}: {}; error {}", series.rows[0].series, series.What(),
                             PercentText(series.errors.all))};
  for (size_t index = 0; index < series.rows.size(); ++index) {
    const Measurement& row = series.rows[index];
    const auto bytes = static_cast<double>(row.data_size);
    chart.Add("predicted", kLine, row.data_size, bytes, series.predicted_us[index]);
    chart.Add("measured", kPoints, row.data_size, bytes, row.time_us,
              fmt::format("predicted {:+.1f}%", 100 * (series.RatioAt(index) - 1)));
  }
  return chart;
}

Series RatioSeries(const SeriesRows& series) {
  Series ratios = {series.rows[0].series, kPoints};
  for (size_t index = 0; index < series.rows.size(); ++index) {
    if (series.rows[index].data_size == 0 || series.predicted_us[index] <= 0) continue;
    ratios.samples.push_back({series.rows[index].data_size, series.RatioAt(index),
                              fmt::format("predicted {:.2f} us, measured {:.2f} us",
                                          series.predicted_us[index], series.rows[index].time_us)});
  }
  return ratios;
}

}  // namespace

absl::StatusOr<Page> ComparisonPage(const Measurements& measured,
                                    std::span<const double> predicted_us,
                                    const ClusterDescription* model) {
  const Accuracy accuracy = AccuracyOf(measured.rows, predicted_us);
  const std::vector<SeriesRows> sorted = SortedSeries(measured, predicted_us);
  std::set<std::string> chips;
  std::set<std::string> types;
  for (const Measurement& row : measured.rows) {
    chips.emplace(NameOf(row.chip));
    types.insert(LowerNameOf(row.dtype));
  }
  Page page = {.title = "Predictions beside measurements",
               .facts = {{"Rows", fmt::format("{} used, {} skipped", measured.rows.size(),
                                              measured.skipped.size())},
                         {"Cluster", absl::StrJoin(chips, ", ") + ", in the shape of each series"},
                         {"Figures", model != nullptr ? "those of --cluster" : "the presets"},
                         {"Type", absl::StrJoin(types, ", ")}},
               .notes = measured.skipped,
               .charts = {{.title = "Predicted time over measured time", .is_ratio = true}}};
  AddOverallError(accuracy.benchmarks, "the benchmark series", page);
  AddOverallError(accuracy.applications,
                  "the series from applications, whose times include waiting for peers", page);
  Table table = {"Series, the largest error first",
                 {"Series", "Of", "Rows", "Median error", "From 16 MiB", "Largest miss"}};
  for (const SeriesRows& series : sorted) {
    const std::string& name = series.rows[0].series;
    if (table.rows.empty()) {
      page.answer.push_back(fmt::format("The worst series is {}: {}, with a largest miss of {}.",
                                        name, PercentText(series.errors.all), series.MissText()));
    }
    page.charts[0].series.emplace_back(RatioSeries(series)).muted =
        table.rows.size() >= kColouredSeries;
    table.rows.push_back({name, series.What(), std::to_string(series.rows.size()),
                          PercentText(series.errors.all), PercentText(series.errors.large),
                          series.MissText()});
    page.charts.push_back(BandwidthChart(series));
  }
  page.tables.push_back(std::move(table));
  return page;
}

}  // namespace hcclsim::report
