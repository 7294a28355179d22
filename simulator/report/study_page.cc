// The pages of `sweep` and `tune`.
#include <algorithm>
#include <map>
#include <set>

#include "hccl/text/numbers.h"
#include "simulator/analysis/settings.h"
#include "simulator/report/report.h"

namespace hcclsim::report {
namespace {

using enum Series::Style;

// The points of one size, by series.
using PointsAt = std::map<std::string_view, const Point*>;

std::vector<PointsAt> BySize(const Study& study) {
  std::vector<PointsAt> sizes;
  for (const Point& point : study.points) {
    if (&point == study.points.data() || point.order != (&point - 1)->order) sizes.emplace_back();
    sizes.back()[point.series] = &point;
  }
  return sizes;
}

std::string SizesText(uint64_t first, uint64_t last) {
  return first == last ? BytesText(first)
                       : fmt::format("{} to {}", BytesText(first), BytesText(last));
}

// Of ratios of another time to the own.
std::string GainText(const std::vector<double>& ratios) {
  const auto [least, most] = std::ranges::minmax(ratios);
  const auto range = [](double low, double high) {
    const std::string first = fmt::format("{:.2f}x", low);
    const std::string last = fmt::format("{:.2f}x", high);
    return first == last ? first : fmt::format("{} to {}", first, last);
  };
  if (least >= 0.995 && most < 1.005) return "as fast as";
  return most < 1.005 ? range(1 / most, 1 / least) + " slower than"
                      : range(least, most) + " faster than";
}

double Ratio(const Point& other, const Point& own) {
  return own.time_us > 0 ? other.time_us / own.time_us : 1;
}

std::string WinnerText(const Point& point) {
  return fmt::format(
      "{}{}, {} buffer", point.algorithm,
      point.uses_split_ratio ? fmt::format(", split ratio {}", point.split_ratio) : "",
      BytesText(point.buffsize));
}

// Consecutive sizes with the same winner and the same setting.
struct TunedRange {
  uint64_t first = 0;
  uint64_t last = 0;
  std::string winner;
  std::string setting;
  std::string_view in_hccl;
  bool loses = false;
  bool within_error = true;
  std::vector<double> gains;
  std::vector<double> setting_gains;
};

void AnswerTuning(const Study& study, Page& page) {
  std::vector<TunedRange> ranges;
  for (PointsAt& at : BySize(study)) {
    if (!at.contains("best") || !at.contains("settable") || !at.contains("default")) continue;
    const Point& best = *at["best"];
    const Point& settable = *at["settable"];
    const double gain = Ratio(*at["default"], best);
    const TunedRange range = {best.bytes,
                              best.bytes,
                              WinnerText(best),
                              EnvironmentOf(study, settable),
                              WinnerText(best) == WinnerText(settable) ? "yes"
                              : best.time_us < settable.time_us
                                  ? "no"
                                  : "no need: the setting is as fast or faster",
                              gain < 0.995};
    const auto key = [](const TunedRange& one) {
      return std::tie(one.winner, one.setting, one.in_hccl, one.loses);
    };
    if (ranges.empty() || key(ranges.back()) != key(range)) ranges.push_back(range);
    ranges.back().last = best.bytes;
    ranges.back().within_error &= best.within_error;
    ranges.back().gains.push_back(gain);
    ranges.back().setting_gains.push_back(Ratio(*at["default"], settable));
  }
  Table table = {"Winners and settings",
                 {"Sizes", "Winner", "Against auto", "Can HCCL run it?", "Setting to paste",
                  "The setting against auto"}};
  const auto differs = [&](const TunedRange& range) { return range.setting != ranges[0].setting; };
  if (std::ranges::any_of(ranges, differs)) {
    page.answer.emplace_back(
        "# HCCL takes one setting for all sizes. Paste only that of the sizes that matter most.");
  }
  for (const TunedRange& range : ranges) {
    const std::string sizes = SizesText(range.first, range.last);
    const std::string gain = GainText(range.gains) + " auto";
    const std::string setting_gain = GainText(range.setting_gains) + " auto";
    page.answer.push_back(fmt::format(
        "# {}: {}{} is {}{}.{}", sizes, range.loses ? "the best of those tried, " : "",
        range.winner + ",", gain, range.within_error ? ", which is within the model's error" : "",
        range.in_hccl == "yes" ? ""
        : range.in_hccl == "no"
            ? " HCCL cannot be told to run it; this setting is " + setting_gain + ":"
            : " This setting is " + setting_gain + ":"));
    page.answer.push_back(fmt::format("export {}{}", range.setting,
                                      range.setting.starts_with("HCCL_USE_NEW_SELECTOR")
                                          ? "  # with the rules that --tuner-json writes"
                                          : ""));
    table.rows.push_back(
        {sizes, range.winner, gain, std::string(range.in_hccl), range.setting, setting_gain});
  }
  page.tables.push_back(std::move(table));
  for (Series& series : page.charts[0].series) {
    if (series.name == "best") series.name = "winner";
    if (series.name == "settable") series.name = "setting to paste";
    if (series.name == "default") series.name = "auto";
  }
}

// Of equal times the winner of the size before stays, and else the first that was asked for wins.
const Point* WinnerOf(const PointsAt& at, const Point* before) {
  const Point* winner = nullptr;
  const auto rank = [&](const Point* point) {
    return std::tuple(point->time_us, before == nullptr || point->series != before->series, point);
  };
  for (const auto& [series, point] : at) {
    if (!point->skipped.empty() || point->verdict == "failed") continue;
    if (winner == nullptr || rank(point) < rank(winner)) winner = point;
  }
  return winner;
}

void AnswerSweep(const Study& study, Page& page) {
  struct Won {
    const Point* first = nullptr;
    const Point* last = nullptr;
    std::vector<double> leads;
    std::vector<double> gains;  // over auto
  };
  std::vector<Won> ranges;
  for (const PointsAt& at : BySize(study)) {
    const Point* winner = WinnerOf(at, ranges.empty() ? nullptr : ranges.back().last);
    if (winner == nullptr) continue;
    if (ranges.empty() || ranges.back().last->series != winner->series) ranges.push_back({winner});
    ranges.back().last = winner;
    PointsAt others = at;
    others.erase(winner->series);
    if (const Point* second = WinnerOf(others, nullptr))
      ranges.back().leads.push_back(Ratio(*second, *winner));
    if (others.contains("auto") && others["auto"]->skipped.empty()) {
      ranges.back().gains.push_back(Ratio(*others["auto"], *winner));
    }
  }
  Chart& chart = page.charts[0];
  Table table = {"Winners, from one crossover to the next",
                 {"Sizes", "Winner", "Against the next best", "GB/s at its last size"}};
  std::set<std::string> winners;
  for (const Won& range : ranges) {
    const std::string sizes = SizesText(range.first->bytes, range.last->bytes);
    const std::string& name = range.first->series;
    const std::string lead =
        range.leads.empty() ? "the only one" : GainText(range.leads) + " the next";
    page.answer.push_back(
        range.leads.empty()
            ? fmt::format("{}: {} takes {:.2f} to {:.2f} us.", sizes, name, range.first->time_us,
                          range.last->time_us)
            : fmt::format("{}: {} wins, {}{}.", sizes, name, lead,
                          range.gains.empty() ? "" : " and " + GainText(range.gains) + " auto"));
    table.rows.push_back({sizes, name, lead, fmt::format("{:.2f}", range.last->bandwidth)});
    winners.insert(name);
    if (&range == ranges.data()) continue;
    const Point& first = *range.first;
    chart.Add("crossover", kPoints, first.bytes, first.bandwidth * first.time_us * 1e3,
              first.time_us, fmt::format("{} overtakes {}", name, (&range - 1)->last->series));
  }
  if (ranges.empty()) page.answer.emplace_back("No algorithm gave a valid time.");
  for (Series& series : chart.series)
    series.muted = series.style == kLine && !winners.contains(series.name);
  page.tables.push_back(std::move(table));
}

}  // namespace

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

Page StudyPage(const Study& study) {
  Page page = {.title = fmt::format("{} of {} {}", study.is_search ? "Tuning" : "Sweep",
                                    LowerNameOf(study.op), LowerNameOf(study.dtype)),
               .facts = {{"Cluster", ClusterText(study.chip, study.ranks, study.servers)},
                         {"Type", LowerNameOf(study.dtype)}},
               .charts = {ChartOf(study)}};
  if (study.shard.count > 1) {
    page.facts.emplace_back("Shard", fmt::format("{} of {}", study.shard.index, study.shard.count));
  }
  (study.is_search ? AnswerTuning : AnswerSweep)(study, page);
  for (const Point& point : study.points) {
    const std::string place = fmt::format("{} at {}", point.series, BytesText(point.bytes));
    if (!point.skipped.empty()) {
      page.notes.push_back(fmt::format("{} is left out: {}", place, point.skipped));
    }
    if (point.verdict == "failed") page.answer.push_back(fmt::format("# {} is not valid.", place));
  }
  return page;
}

}  // namespace hcclsim::report
