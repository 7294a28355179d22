#include "simulator/report/page.h"

#include <algorithm>

#include "hccl/text/json.h"
#include "simulator/report/assets.h"

namespace hcclsim::report {
namespace {

std::string SeriesJson(const Series& series) {
  constexpr std::array<std::string_view, 3> kStyles = {"line", "points", "bound"};
  const auto sample_json = [](const Sample& sample) {
    return fmt::format(R"({{"x":{},"y":{:.6g},"note":{}}})", sample.bytes, sample.value,
                       JsonString(sample.note));
  };
  return fmt::format(R"({{"name":{},"style":"{}","muted":{},"samples":{}}})",
                     JsonString(series.name), kStyles[static_cast<size_t>(series.style)],
                     series.muted, JsonList(series.samples, sample_json));
}

// A reader may paste an answer into a shell, so no name may start a line of its own.
std::string OneLineJson(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return JsonString(text);
}

std::string TableJson(const Table& table) {
  const auto row_json = [](const std::vector<std::string>& row) {
    return JsonList(row, JsonString);
  };
  return fmt::format(R"({{"title":{},"columns":{},"rows":{}}})", JsonString(table.title),
                     row_json(table.columns), JsonList(table.rows, row_json));
}

}  // namespace

void Chart::Add(const std::string& name, Series::Style style, uint64_t bytes, double moved_bytes,
                double time_us, const std::string& note) {
  if (bytes == 0 || time_us <= 0) return;
  auto found = std::ranges::find_if(
      series, [&](const Series& each) { return each.name == name && each.style == style; });
  if (found == series.end()) found = series.insert(found, {name, style});
  const auto place = std::ranges::upper_bound(found->samples, bytes, {}, &Sample::bytes);
  if (style != Series::Style::kPoints && place != found->samples.begin() &&
      std::prev(place)->bytes == bytes) {
    return;
  }
  found->samples.insert(place,
                        {bytes, moved_bytes / time_us / 1e3,
                         fmt::format("{:.2f} us{}{}", time_us, note.empty() ? "" : ", ", note)});
}

void PrintPage(const Page& page, Output& out) {
  out.Print(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>hcclsim report</title>
<style>{}</style>
</head>
<body>
<noscript>This report needs JavaScript to draw its charts.</noscript>
<main></main>
<div id="tip" hidden></div>
<script id="data" type="application/json">)",
            kStyle);
  out.Print(
      R"({{"version":1,"title":{},"answer":{},"command":{},"tables":{},"facts":{},"notes":{},"charts":{},"expenses":{},"findings":{},"heatMap":{},"timeline":{}}})",
      JsonString(page.title), JsonList(page.answer, OneLineJson), JsonString(page.command),
      JsonList(page.tables, TableJson),
      JsonList(page.facts,
               [](const auto& fact) {
                 return fmt::format("[{},{}]", JsonString(fact.first), JsonString(fact.second));
               }),
      JsonList(page.notes, JsonString),
      JsonList(page.charts,
               [](const Chart& chart) {
                 return fmt::format(R"({{"title":{},"ratio":{},"series":{}}})",
                                    JsonString(chart.title), chart.is_ratio,
                                    JsonList(chart.series, SeriesJson));
               }),
      JsonList(page.expenses_us,
               [](const auto& expense) {
                 return fmt::format("[{},{}]", JsonString(expense.first), expense.second);
               }),
      page.findings, page.heat_map, page.timeline);
  out.Print("</script>\n<script>{}</script>\n<script>{}</script>\n</body>\n</html>\n", kChartJs,
            kScript);
}

absl::Status WritePage(const Page& page, const std::string& path) {
  return WriteFile(path, [&](Output& out) {
    PrintPage(page, out);
    return absl::OkStatus();
  });
}

}  // namespace hcclsim::report
