// Fits each chip to collectives.csv within the ranges of figures.csv, and predicts each site from a
// fit that did not see it. docs/accuracy.md has the method.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "simulator/analysis/calibrate.h"
#include "simulator/analysis/site.h"

namespace hcclsim {
namespace {

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  fmt::print(stderr, "{}\n", MessageOf(result.status()));
  std::exit(2);
}

void Set(ClusterDescription& description, const std::string& name, double value) {
  for (const Figure& figure : FiguresOf(description)) {
    if (figure.name == name) *figure.value = value;
  }
}

// Every fit starts from figures.csv and from round guesses of the overheads, never from a fitted
// preset. A figure with an `if_unseen` takes that value where the rows do not determine it.
Calibration FitChip(Chip chip, std::span<const Measurement> rows) {
  static constexpr auto kColumns =
      std::to_array<std::string_view>({"chip", "figure", "start", "least", "most", "if_unseen"});
  ClusterDescription start = ChipDefaults(chip);
  SetOverheads(start, TimingMode::kHostLoop, {.floor_us = 140});
  SetOverheads(start, TimingMode::kSingleCall, {.constant_us = 80});
  std::vector<std::string> names = {"site"};
  std::vector<FigureRange> ranges;
  std::map<std::string, double> if_unseen;
  for (const CsvRow& row :
       Must(ReadCsvColumns(Must(ReadText("bench/accuracy/figures.csv")), kColumns))) {
    if (row.cells[0] != NameOf(chip)) continue;
    const std::string& name = names.emplace_back(row.cells[1]);
    Set(start, name, std::stod(row.cells[2]));
    ranges.push_back({name, std::stod(row.cells[3]), std::stod(row.cells[4])});
    if (!row.cells[5].empty()) if_unseen[name] = std::stod(row.cells[5]);
  }
  if (rows.empty()) return {start};
  Calibration fit = Must(Calibrate(rows, start, names, {}, ranges));
  for (const FittedFigure& figure : fit.figures) {
    if (!figure.determined && if_unseen.contains(figure.name)) {
      Set(fit.description, figure.name, if_unseen[figure.name]);
    }
  }
  return fit;
}

// By row.
struct Predictions {
  std::vector<Measurement> rows;
  std::vector<double> fitted;     // by the fit to all sites
  std::vector<double> left_out;   // by the fit without the row's site
  std::vector<double> with_site;  // the same, with that site's overheads fitted to its rows
};

void LeaveOut(const std::string& site, std::vector<Measurement> rows,
              const ClusterDescription& fitted, Predictions& all) {
  const auto own =
      std::ranges::stable_partition(rows, [&](const Measurement& row) { return row.site != site; });
  const std::span<const Measurement> unseen(own.begin(), own.end());
  const ClusterDescription model = FitChip(fitted.chip, {rows.begin(), own.begin()}).description;
  const std::vector<double> device_us = Must(PredictOnDevice(unseen, model, {}));
  std::map<TimingMode, std::pair<Overheads, Overheads>> usual_and_own;
  for (const TimingMode timing : kTimingModes) {
    const Overheads usual = OverheadsOf(model, timing);
    usual_and_own[timing] = {usual, FitOverheads(SamplesOf(unseen, device_us, timing), usual)};
  }
  std::ranges::copy(Must(Predict(unseen, &fitted, {})), std::back_inserter(all.fitted));
  for (size_t index = 0; index < unseen.size(); ++index) {
    const auto& [usual, of_site] = usual_and_own[unseen[index].timing];
    all.rows.push_back(unseen[index]);
    all.left_out.push_back(usual.TimeOf(device_us[index]));
    all.with_site.push_back(of_site.TimeOf(device_us[index]));
  }
}

// The narrowest range that holds the prediction itself and four of five of the measurements.
void PrintErrorRange(std::string_view key, std::vector<double> ratios) {
  std::ranges::sort(ratios);
  const size_t held = (4 * ratios.size() + 4) / 5;
  double low = 0;
  double high = HUGE_VAL;
  for (size_t first = 0; first + held <= ratios.size(); ++first) {
    const double from = std::min(ratios[first], 1.0);
    const double to = std::max(ratios[first + held - 1], 1.0);
    if (low == 0 || to / from < high / low) std::tie(low, high) = std::pair(from, to);
  }
  for (double& ratio : ratios) ratio = std::abs(1 / ratio - 1);
  std::ranges::sort(ratios);
  fmt::print("{{{}, {:.2f}, {:.2f}, {:.3f}}},  // {} rows\n", key, std::floor(100 * low) / 100,
             std::ceil(100 * high) / 100, ratios[ratios.size() / 2], ratios.size());
}

// Where one way of timing has too few rows of a size, those of all ways serve.
void PrintErrorRanges(Chip chip, const Predictions& all) {
  constexpr size_t kLeastRows = 20;
  constexpr std::array<uint64_t, 4> kSizes = {0, 1 << 20, kLargeBytes, UINT64_MAX};
  for (const bool on_host : {false, true}) {
    for (size_t size = 0; size + 1 < kSizes.size(); ++size) {
      std::vector<double> any;
      std::vector<double> alike;
      for (size_t index = 0; index < all.rows.size(); ++index) {
        const Measurement& row = all.rows[index];
        if (row.chip != chip || row.data_size < kSizes[size] || row.data_size >= kSizes[size + 1])
          continue;
        any.push_back(row.time_us / all.left_out[index]);
        if (on_host == (row.timing != TimingMode::kDevice)) alike.push_back(any.back());
      }
      if (any.size() < kLeastRows) continue;
      std::string name(NameOf(chip));
      std::ranges::transform(name, name.begin(), ::toupper);
      PrintErrorRange(fmt::format("Chip::k{}, {}, {}", name, on_host, kSizes[size]),
                      alike.size() < kLeastRows ? any : alike);
    }
  }
}

void PrintErrors(const Predictions& all, std::string_view label, size_t first_row, bool by_series) {
  const auto of = [&](const std::vector<double>& times) {
    return AccuracyOf(std::span(all.rows).subspan(first_row), std::span(times).subspan(first_row));
  };
  const std::array columns = {of(all.left_out), of(all.with_site), of(all.fitted)};
  const auto print = [&](std::string_view name, const auto& errors_in) {
    fmt::print("{:<22}", name);
    for (const Accuracy& column : columns) {
      const Errors errors = errors_in(column);
      for (const std::optional<double> error : {errors.large, errors.all}) {
        fmt::print("{:>9}", error ? fmt::format("{:.1f}%", 100 * *error) : "-");
      }
    }
    fmt::print("\n");
  };
  fmt::print("\n{:<22}{:>18}{:>18}{:>18}\n{:<22}{:>9}{:>9}{:>9}{:>9}{:>9}{:>9}\n", "",
             "site left out", "and its overheads", "all sites fitted", "", "16 MiB+", "all",
             "16 MiB+", "all", "16 MiB+", "all");
  for (size_t index = 0; by_series && index < columns[0].series.size(); ++index) {
    print(columns[0].series[index].first,
          [&](const Accuracy& column) { return column.series[index].second; });
  }
  print(label, [](const Accuracy& column) { return column.benchmarks; });
}

void StudyChip(Chip chip, Predictions& all) {
  std::vector<Measurement> rows = Must(LoadMeasurements("bench/accuracy/collectives.csv", {})).rows;
  std::erase_if(rows,
                [&](const Measurement& row) { return row.chip != chip || row.in_application; });
  const Calibration fit = FitChip(chip, rows);
  fmt::print("\n== {}\n", NameOf(chip));
  for (const FittedFigure& figure : fit.figures) {
    fmt::print("{{\"{}\", {}, kFitted}},{}\n", figure.name, figure.after,
               figure.determined ? "" : "  // not determined");
  }
  std::fflush(stdout);
  std::set<std::string> sites;
  for (const Measurement& row : rows) sites.insert(row.site);
  const size_t first_row = all.rows.size();
  for (const std::string& site : sites) LeaveOut(site, rows, fit.description, all);
  PrintErrors(all, "mean", first_row, /*by_series=*/true);
  PrintErrorRanges(chip, all);
  std::fflush(stdout);
}

}  // namespace
}  // namespace hcclsim

int main(int count, char** arguments) {
  using namespace hcclsim;
  std::vector<std::string> chips(arguments + 1, arguments + count);
  if (chips.empty()) chips = {"a2", "a3", "910a", "300i"};
  Predictions all;
  for (const std::string& chip : chips) StudyChip(Must(ParseEnum<Chip>(chip)), all);
  PrintErrors(all, "mean of all chips", 0, /*by_series=*/false);
}
