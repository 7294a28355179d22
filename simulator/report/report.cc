#include "simulator/report/report.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "hccl/cluster/description.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/bound.h"
#include "simulator/check/finding_text.h"
#include "simulator/report/timeline.h"

namespace hcclsim::report {
namespace {

using enum Series::Style;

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

std::string FaultsText(const ClusterDescription& description) {
  std::string text;
  for (const auto& [a, b, factor] : description.link_faults) {
    text += fmt::format("{}{}-{} {}", text.empty() ? "" : ", ", a, b,
                        factor == 0 ? "is dead" : fmt::format("at {} of its rate", factor));
  }
  return text.empty() ? "all run at full rate" : text;
}

// The data types and expansion modes that the calls really have.
void AddTypesAndModes(const Schedule& schedule, Page& page) {
  std::set<DataType> types;
  std::set<ExpansionMode> modes;
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Call& call : segment->calls) {
      if (call.claim != nullptr) types.insert(call.claim->dtype);
    }
    for (const Run& run : segment->runs) {
      if (std::ranges::any_of(segment->TasksOf(run), IsDescriptor, &Task::kind))
        modes.insert(run.mode);
    }
  }
  const auto list = [](const auto& values) {
    const auto add_name = [](std::string* out, auto value) { *out += LowerNameOf(value); };
    return values.empty() ? "not stated" : absl::StrJoin(values, ", ", add_name);
  };
  page.facts.emplace_back("Type", list(types));
  page.facts.emplace_back("Mode", list(modes));
}

void AddExposure(const profile::Exposure& exposure, double time_us, Page& page) {
  constexpr size_t kMostRows = 500;
  const auto microseconds = [](double time) { return fmt::format("{:.1f}", time); };
  std::vector<profile::Exposure::Comm> comms = exposure.comms;
  std::erase_if(comms, [](const auto& comm) { return comm.calls == 0; });
  if (comms.empty() || time_us <= 0) return;
  std::ranges::stable_sort(comms, std::greater(), &profile::Exposure::Comm::exposed_us);
  page.answer.push_back(
      fmt::format("Compute takes {:.1f} us. It leaves {:.1f} us of calls exposed, which is {:.0f}% "
                  "of the time; most is on {}.",
                  exposure.compute_us, exposure.exposed_us, 100 * exposure.exposed_us / time_us,
                  Quoted(comms[0].name)));
  Table sums = {"Exposed time by communicator",
                {"Communicator", "Ranks", "Calls", "Time (us)", "Exposed (us)"}};
  for (const auto& comm : std::span(comms).first(std::min(comms.size(), kMostRows))) {
    sums.rows.push_back({comm.name, std::to_string(comm.ranks), std::to_string(comm.calls),
                         microseconds(comm.time_us), microseconds(comm.exposed_us)});
  }
  std::vector<profile::Exposure::Call> calls = exposure.calls;
  std::ranges::stable_sort(calls, std::greater(), &profile::Exposure::Call::exposed_us);
  Table each = {calls.size() > kMostRows
                    ? fmt::format("The {} most exposed of {} calls", kMostRows, calls.size())
                    : "Calls, the most exposed first",
                {"Call", "Algorithm", "Start (us)", "Time (us)", "Exposed (us)"}};
  for (const auto& call : std::span(calls).first(std::min(calls.size(), kMostRows))) {
    each.rows.push_back({CallText(exposure, call), call.algorithm, microseconds(call.start_us),
                         microseconds(call.time_us), microseconds(call.exposed_us)});
  }
  page.tables = {std::move(sums), std::move(each)};
}

// The first error if there is one, and else the time and its largest part.
void AddAnswer(const RunSubject& run, std::optional<double> time_us, Page& page) {
  if (HasError(run.findings)) {
    page.answer.push_back(fmt::format("It is not valid. {}: {}", NameOf(run.findings[0].kind),
                                      run.findings[0].message));
  }
  if (!time_us) {
    page.answer.emplace_back("It never finishes.");
    return;
  }
  const auto most =
      std::ranges::max_element(page.expenses_us, {}, [](const auto& part) { return part.second; });
  page.answer.push_back(
      fmt::format("It takes {:.3f} us{}.{}", *time_us,
                  run.built_with != nullptr ? " with " + run.algorithm : "",
                  most == page.expenses_us.end()
                      ? ""
                      : fmt::format(" The largest part of the critical path is {}, with {:.0f}%.",
                                    most->first, 100 * most->second / *time_us)));
  if (run.exposure != nullptr) AddExposure(*run.exposure, *time_us, page);
}

}  // namespace

std::string ClusterText(Chip chip, Rank ranks, uint32_t servers) {
  return fmt::format("{} ranks of {} in {} server{}", ranks, NameOf(chip), servers,
                     servers == 1 ? "" : "s");
}

std::string CallText(const profile::Exposure& exposure, const profile::Exposure::Call& call) {
  return fmt::format("{}{} of {} on {}", call.name.empty() ? "" : call.name + ": ",
                     LowerNameOf(call.op), BytesText(call.bytes), exposure.comms[call.comm].name);
}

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
  Page page = {.title = run.name, .notes = {run.assumptions.begin(), run.assumptions.end()}};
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
      {"Slow links", FaultsText(run.cluster.description())},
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
  AddTypesAndModes(run.schedule, page);
  AddAnswer(run, finished ? std::optional(time_us) : std::nullopt, page);
  page.heat_map = HeatMapOf(run.schedule);
  HCCLSIM_RETURN_IF_ERROR(AddTimeline(run, path, page));
  return page;
}

}  // namespace hcclsim::report
