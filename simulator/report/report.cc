#include "simulator/report/report.h"

#include <algorithm>
#include <map>
#include <set>

#include "hccl/collectives/sizes.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/bound.h"
#include "simulator/analysis/compare.h"
#include "simulator/check/finding_text.h"
#include "simulator/report/timeline.h"

namespace hcclsim::report {
namespace {

using enum Series::Style;

const char* const kBoundName = "bound";

std::string ClusterText(Chip chip, Rank ranks, uint32_t servers) {
  return fmt::format("{} ranks of {} in {} server{}", ranks, NameOf(chip), servers,
                     servers == 1 ? "" : "s");
}

Chart ChartOf(const Study& study) {
  Chart chart = {"Algorithm bandwidth against size"};
  for (const Point& point : study.points) {
    if (!point.skipped.empty()) continue;
    const double moved = point.bandwidth * point.time_us * 1e3;
    const bool entered = point.series == "entrant";
    const std::string note = point.algorithm + (point.verdict == "failed" ? ", NOT VALID" : "");
    chart.Add(entered ? point.algorithm : point.series, entered ? kPoints : kLine, point.bytes,
              moved, point.time_us, note);
    chart.Add(kBoundName, kBound, point.bytes, moved, point.bound_us);
  }
  return chart;
}

// As many of a plan's algorithms as a chart has colours for: HCCL's choice, and the fastest at the
// last size.
std::vector<std::string> Fastest(StudyPlan plan) {
  constexpr size_t kMostAlgorithms = 7;
  plan.sizes = {plan.sizes.back()};
  std::vector<Point> points = Sweep(plan).value_or(Study()).points;
  std::ranges::stable_sort(points, {}, [](const Point& point) {
    return std::tuple(point.series != "auto", !point.skipped.empty(), point.time_us);
  });
  // Equal times mean the same schedule under two names, and one line would hide the other.
  std::set<double> times;
  std::erase_if(points, [&](const Point& point) { return !times.insert(point.time_us).second; });
  std::vector<std::string> names;
  for (const Point& point : std::span(points).first(std::min(points.size(), kMostAlgorithms))) {
    names.push_back(point.series);
  }
  return names;
}

Chart ChartAround(const RunSubject& run, double time_us) {
  constexpr Rank kMostSweptRanks = 32;

  const Collective& collective = *run.collective;
  const Rank ranks = run.schedule.resources.ranks;
  const uint64_t bytes = DataSizeOf(collective, ranks);
  Study around;
  if (run.built_with != nullptr && ranks <= kMostSweptRanks && !HasMatrix(collective.op) &&
      !HasBlockCounts(collective.op)) {
    StudyPlan plan = {.cluster = run.cluster,
                      .collective = collective,
                      .options = *run.built_with,
                      .timing = run.timing,
                      .check = false};
    plan.options.progress = run.progress;
    for (uint64_t size = bytes; size >= 1024; size /= 4) {
      plan.sizes.insert(plan.sizes.begin(), size);
    }
    plan.algorithms = AllAlgorithmsFor(collective.op, run.cluster, *plan.options.registry);
    if (!plan.sizes.empty()) plan.algorithms = Fastest(plan);
    if (!plan.sizes.empty()) around = Sweep(plan).value_or(Study());
  }
  Chart chart = ChartOf(around);
  chart.Add("this run", kPoints, bytes, static_cast<double>(bytes),
            time_us / static_cast<double>(run.repeat), run.algorithm);
  chart.Add(kBoundName, kBound, bytes, static_cast<double>(bytes),
            LowerBound(collective, run.cluster, ranks).total_us());
  return chart;
}

// The bytes from each rank to each other, in blocks of ranks when there are too many to draw.
std::string HeatMapOf(const Schedule& schedule) {
  constexpr Rank kMostCells = 128;
  const Rank ranks = schedule.resources.ranks;
  const Rank block = (ranks + kMostCells - 1) / kMostCells;
  const size_t side = (ranks + block - 1) / block;
  std::vector<uint64_t> cells(side * side);
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Arena<Task>* tasks : {&segment->tasks, &segment->requests}) {
      for (const Task task : *tasks) {
        if (!IsMove(task.kind)) continue;
        const Move& move = segment->moves[task.operand];
        const Channel& channel = schedule.resources.channels[move.channel];
        if (channel.from != channel.to) {
          cells[channel.from / block * side + channel.to / block] += move.bytes;
        }
      }
    }
  }
  return fmt::format(R"({{"ranks":{},"block":{},"side":{},"bytes":{}}})", ranks, block, side,
                     JsonList(cells, [](uint64_t bytes) { return std::to_string(bytes); }));
}

std::string PercentText(std::optional<double> error) {
  return error ? fmt::format("{:.1f}%", 100 * *error) : "none";
}

}  // namespace

absl::StatusOr<Page> RunPage(const RunSubject& run) {
  const Resources& resources = run.schedule.resources;
  Timing timing;
  CriticalPath path;
  {
    CriticalPathFinder finder(resources);
    HCCLSIM_ASSIGN_OR_RETURN(
        timing, Simulate(run.schedule, run.cluster, {run.timing, {&finder}, run.progress}));
    if (timing.finished() && run.complete) path = finder.Find();
  }
  const bool finished = timing.finished() && run.complete;
  const double time_us = ToMicroseconds(timing.time);
  const TaskCounts counts = CountTasks(run.schedule);
  Page page = {.title = run.name};
  if (const Collective* collective = run.collective) {
    page.title += fmt::format(
        "{}{} of {} {}", run.name.empty() ? "" : ": ", LowerNameOf(collective->op),
        BytesText(DataSizeOf(*collective, resources.ranks)), LowerNameOf(collective->dtype));
    if (finished) page.charts.push_back(ChartAround(run, time_us));
  }
  page.facts = {
      {"Time", finished ? fmt::format("{:.3f} us", time_us) : "never finishes"},
      {"Cluster", ClusterText(run.cluster.chip(), resources.ranks,
                              run.cluster.ServerOf(resources.ranks - 1) + 1)},
      {"Algorithm", run.algorithm},
      {"Tasks", std::to_string(counts.tasks)},
      {"Between ranks",
       fmt::format("{} in {} transfers", BytesText(counts.transferred_bytes), counts.transfers)},
      {"Check", run.checked || !run.findings.empty() ? VerdictText(run.findings) : "skipped"}};
  for (size_t expense = 0; expense < path.expenses.size(); ++expense) {
    if (path.expenses[expense] > 0) {
      page.expenses_us.emplace_back(NameOf(static_cast<Expense>(expense)),
                                    ToMicroseconds(path.expenses[expense]));
    }
  }
  page.heat_map = HeatMapOf(run.schedule);
  HCCLSIM_RETURN_IF_ERROR(AddTimeline(run, path, page));
  return page;
}

Page StudyPage(const Study& study) {
  Page page = {.title = fmt::format("{} of {} {}", study.is_search ? "Tuning" : "Sweep",
                                    LowerNameOf(study.op), LowerNameOf(study.dtype)),
               .facts = {{"Cluster", ClusterText(study.chip, study.ranks, study.servers)}},
               .charts = {ChartOf(study)}};
  if (study.shard.count > 1) {
    page.facts.emplace_back("Shard", fmt::format("{} of {}", study.shard.index, study.shard.count));
  }
  for (const Point& point : study.points) {
    const std::string place = fmt::format("{} at {}", point.series, BytesText(point.bytes));
    if (!point.skipped.empty()) {
      page.notes.push_back(fmt::format("{} is left out: {}", place, point.skipped));
    }
    if (point.verdict == "failed") page.notes.push_back(place + " is not valid");
    if (study.is_search && point.series == "best") {
      page.facts.emplace_back("Best at " + BytesText(point.bytes), point.algorithm);
    }
  }
  return page;
}

absl::StatusOr<Page> ComparisonPage(const Measurements& measured,
                                    std::span<const double> predicted_us,
                                    const ClusterDescription* model) {
  const Accuracy accuracy = AccuracyOf(measured.rows, predicted_us);
  Page page = {.title = "Predictions beside measurements", .notes = measured.skipped};
  page.facts = {{"Rows", std::to_string(measured.rows.size())},
                {"Median error, mean of benchmark series", PercentText(accuracy.benchmarks.all)},
                {"The same from 16 MiB", PercentText(accuracy.benchmarks.large)}};
  std::map<std::string, size_t> chart_of;
  for (size_t index = 0; index < measured.rows.size(); ++index) {
    const Measurement& row = measured.rows[index];
    const std::string title = fmt::format(
        "{}: {} on {} ranks of {}, {}", row.series, LowerNameOf(row.op), row.ranks,
        NameOf(row.chip), row.in_application ? "in an application" : NameOf(row.timing));
    if (chart_of.try_emplace(title, page.charts.size()).second) page.charts.push_back({title});
    Chart& chart = page.charts[chart_of[title]];
    const auto bytes = static_cast<double>(row.data_size);
    chart.Add("predicted", kLine, row.data_size, bytes, predicted_us[index]);
    chart.Add("measured", kPoints, row.data_size, bytes, row.time_us,
              fmt::format("predicted {:+.1f}%", 100 * (predicted_us[index] / row.time_us - 1)));
    HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, ClusterFor(row, model));
    HCCLSIM_ASSIGN_OR_RETURN(
        const Collective collective,
        CompactWithDataSize({.op = row.op, .dtype = row.dtype}, row.ranks, row.data_size));
    chart.Add(kBoundName, kBound, row.data_size, bytes,
              LowerBound(collective, cluster, row.ranks).total_us());
  }
  std::ranges::stable_sort(page.charts, std::greater(), [](const Chart& chart) {
    return chart.series.empty() ? 0 : chart.series[0].samples.size();
  });
  return page;
}

}  // namespace hcclsim::report
