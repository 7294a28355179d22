#include "simulator/output/study_output.h"

#include <algorithm>

#include "hccl/text/csv.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/settings.h"

namespace hcclsim::output {
namespace {

// A built-in algorithm's name needs no quotes, but a file's does.
std::string WinnerText(const Point& point) {
  const bool plain = point.algorithm.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_+") ==
                     std::string::npos;
  std::string text = plain ? point.algorithm : Quoted(point.algorithm);
  if (point.uses_split_ratio) text += fmt::format(" {}", point.split_ratio);
  return point.buffsize == kDefaultBuffsize
             ? text
             : fmt::format("{}, {} buffer", text, BytesText(point.buffsize));
}

const Point* Beside(const Study& study, const Point& point, std::string_view series) {
  const auto found = std::ranges::find_if(study.points, [&](const Point& other) {
    return other.order == point.order && other.series == series;
  });
  return found == study.points.end() ? &point : &*found;
}

std::string SizesText(const Stretch& stretch) {
  const std::string first = BytesText(stretch.first->bytes);
  return stretch.first == stretch.last
             ? first
             : fmt::format("{} to {}", first, BytesText(stretch.last->bytes));
}

}  // namespace

void PrintSweep(const Study& study, Output& out) {
  std::vector<std::string> series;
  for (const Point& point : study.points) {
    if (std::ranges::find(series, point.series) == series.end()) series.push_back(point.series);
  }
  for (const std::string& name : series) {
    out.Print("{}simulated {} of {} on {} ranks of {}, algorithm {}\n",
              &name == series.data() ? "" : "\n", LowerNameOf(study.op), LowerNameOf(study.dtype),
              study.ranks, NameOf(study.chip), Quoted(name));
    out.Write("data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:\n");
    for (const Point& point : study.points) {
      if (point.series != name) continue;
      if (point.skipped.empty()) {
        out.Print("{:<17} | {:<14.2f} | {:<20.5f} | {}\n", point.bytes, point.time_us,
                  point.bandwidth, point.verdict);
      } else {
        out.Print("skipped {}: {}\n", point.bytes, point.skipped);
      }
    }
  }
}

void PrintSearch(const Study& study, Output& out) {
  out.Print("{} of {} on {} ranks of {}; every winner is checked\n\n", LowerNameOf(study.op),
            LowerNameOf(study.dtype), study.ranks, NameOf(study.chip));
  out.Print("{:>9}  {:<36}{:>12}  {:<22}{:>12}{:>8}\n", "size", "best", "time (us)",
            "HCCL's default", "time (us)", "gain");
  bool has_unsettable = false;
  for (const Point& best : study.points) {
    if (best.series == "entrant") {
      out.Print(
          "{:>9}  {:<36}{:>12.2f}  {}\n", "", WinnerText(best), best.time_us,
          best.verdict == "success" ? "(your schedule)" : "(your schedule, which is not valid)");
    }
    if (best.series != "best") continue;
    const Point& by_default = *Beside(study, best, "default");
    const bool unsettable = best.time_us < Beside(study, best, "settable")->time_us;
    has_unsettable = has_unsettable || unsettable;
    out.Print("{:>9}  {:<36}{:>12.2f}  {:<22}{:>12.2f}{:>7.2f}x{}\n", BytesText(best.bytes),
              WinnerText(best) + (unsettable ? " *" : ""), best.time_us, by_default.algorithm,
              by_default.time_us, best.time_us > 0 ? by_default.time_us / best.time_us : 1,
              best.within_error ? " ~" : "");
  }
  if (has_unsettable) out.Write("\n* HCCL cannot be told to run this winner.\n");
  if (std::ranges::any_of(study.points, &Point::within_error)) {
    out.Write("\n~ The gain is smaller than the model's usual error, so it may not be real.\n");
  }
  out.Write("\nWinners, from one crossover to the next:\n");
  for (const Stretch& stretch : StretchesOf(study, "best")) {
    out.Print("  {:<22}{}\n", SizesText(stretch), WinnerText(*stretch.first));
  }
  out.Write("\nThe best that HCCL can be told:\n");
  for (const Stretch& stretch : StretchesOf(study, "settable")) {
    out.Print("  {:<22}{}  # {}{}\n", SizesText(stretch), EnvironmentOf(study, *stretch.first),
              stretch.first->algorithm,
              stretch.first->within_error && stretch.last->within_error ? " ~" : "");
  }
}

void PrintStudy(const Study& study, Output& out) {
  (study.is_search ? PrintSearch : PrintSweep)(study, out);
}

void PrintStudyCsv(const Study& study, Output& out) {
  out.Write(
      "bytes,series,algorithm,buffsize,time_us,algorithm_bandwidth,bus_bandwidth,bound_us,check\n");
  for (const Point& point : study.points) {
    if (!point.skipped.empty()) {
      out.Print("{},{},,,,,,{:.3f},skipped\n", point.bytes, CsvCell(point.series), point.bound_us);
      continue;
    }
    out.Print("{},{},{},{},{:.3f},{:.5f},{:.5f},{:.3f},{}\n", point.bytes, CsvCell(point.series),
              CsvCell(point.algorithm), point.buffsize, point.time_us, point.bandwidth,
              point.bandwidth * BusFactor(study.op, study.ranks), point.bound_us,
              CsvCell(point.verdict));
  }
}

}  // namespace hcclsim::output
