#include "simulator/output/measured_output.h"

#include "hccl/text/json.h"
#include "simulator/report/page.h"

namespace hcclsim::output {
namespace {

using report::JsonList;

std::string Percent(std::optional<double> error) {
  return error ? fmt::format("{:.1f}%", 100 * *error) : "-";
}

std::string ErrorsJson(const Errors& errors) {
  const auto number = [](std::optional<double> error) {
    return error ? fmt::format("{}", *error) : "null";
  };
  return fmt::format(R"("error":{},"error_from_16_mib":{})", number(errors.all),
                     number(errors.large));
}

std::string SeriesJson(std::span<const std::pair<std::string, Errors>> series) {
  return JsonList(series, [](const auto& named) {
    return fmt::format(R"({{"name":{},{}}})", JsonString(named.first), ErrorsJson(named.second));
  });
}

void PrintErrors(std::string_view label, const Errors& errors, Output& out) {
  if (errors.all) {
    out.Print("{:<34}{:>10}{:>13}\n", label, Percent(errors.all), Percent(errors.large));
  }
}

void PrintErrorsHeader(Output& out) {
  out.Print("\n{:<34}{:>10}{:>13}\n", "median absolute error", "all sizes", "from 16 MiB");
}

void PrintSkipped(const std::vector<std::string>& skipped, Output& out) {
  if (!skipped.empty()) out.Print("\nRows skipped: {}\n", skipped.size());
  for (const std::string& row : skipped) out.Print("  {}\n", row);
}

void PrintFitErrorsMember(std::string_view key, const job::FitErrors& errors, Output& out) {
  out.Print(R"("{}":{{{},"series":{}}},)", key, ErrorsJson(errors.mean), SeriesJson(errors.series));
}

}  // namespace

void PrintComparison(const job::CompareResult& result, Output& out) {
  const std::vector<Measurement>& rows = result.measured.rows;
  const std::vector<double>& predicted = result.predicted_us;
  const Accuracy& accuracy = result.accuracy;
  for (size_t index = 0; index < rows.size(); ++index) {
    const Measurement& row = rows[index];
    if (index == 0 || row.series != rows[index - 1].series ||
        row.timing != rows[index - 1].timing) {
      out.Print(
          "{}{}: {} on {} rank{} of {}, {}\n{:>12}{:>16}{:>16}{:>9}{}\n", index == 0 ? "" : "\n",
          Quoted(row.series), LowerNameOf(row.op), row.ranks, row.ranks == 1 ? "" : "s",
          NameOf(row.chip),
          row.in_application ? "in an application, so with waiting for peers" : NameOf(row.timing),
          "bytes", "measured (us)", "predicted (us)", "error",
          row.transfer_us ? "   from the first transfer (us)    error" : "");
    }
    out.Print("{:>12}{:>16.2f}{:>16.2f}{:>+8.1f}%", row.listed_bytes, row.time_us, predicted[index],
              100 * (predicted[index] / row.time_us - 1));
    if (const std::optional<double> span = row.transfer_us) {
      out.Print("{:>31.2f}{:>+8.1f}%", *span, 100 * (predicted[index] / *span - 1));
    }
    out.Write("\n");
  }
  PrintErrorsHeader(out);
  for (const auto& [name, errors] : accuracy.series) PrintErrors(Quoted(name), errors, out);
  PrintErrors("mean of benchmark series", accuracy.benchmarks, out);
  PrintErrors("mean of series in applications", accuracy.applications, out);
  PrintSkipped(result.measured.skipped, out);
}

void PrintComparisonJson(const job::CompareResult& result, Output& out) {
  const std::vector<Measurement>& rows = result.measured.rows;
  const Accuracy& accuracy = result.accuracy;
  out.Print(R"({{{},"in_applications":{{{}}},"series":{},"rows":[)",
            ErrorsJson(accuracy.benchmarks), ErrorsJson(accuracy.applications),
            SeriesJson(accuracy.series));
  for (size_t index = 0; index < rows.size(); ++index) {
    const Measurement& row = rows[index];
    out.Print(
        R"({}{{"series":{},"op":"{}","ranks":{},"bytes":{},"data_size":{},"measured_us":{},"predicted_us":{}{}}})",
        index == 0 ? "\n" : ",\n", JsonString(row.series), LowerNameOf(row.op), row.ranks,
        row.listed_bytes, row.data_size, row.time_us, result.predicted_us[index],
        row.transfer_us ? fmt::format(R"(,"transfer_us":{})", *row.transfer_us) : "");
  }
  out.Print("],\"skipped\":{}}}\n", JsonList(result.measured.skipped, JsonString));
}

void PrintCalibration(const job::CalibrateResult& result, Output& out) {
  out.Print("{:<34}{:>10}{:>13}\n", "figure", "before", "after");
  std::string loose;
  for (const FittedFigure& figure : result.figures) {
    if (figure.determined || figure.after != figure.before) {
      out.Print("{:<34}{:>10.4g}{:>13.4g}{}\n", figure.name, figure.before, figure.after,
                figure.determined ? "" : "  not determined");
    }
    if (!figure.determined) loose += (loose.empty() ? "" : ", ") + figure.name;
  }
  if (!loose.empty()) out.Print("\nThese measurements cannot determine: {}\n", loose);
  PrintErrorsHeader(out);
  PrintErrors("before", result.before.mean, out);
  PrintErrors("after", result.after.mean, out);
  if (result.held_out) {
    PrintErrors("held_out", result.held_out->mean, out);
    for (const auto& [name, errors] : result.held_out->series)
      PrintErrors("  " + Quoted(name), errors, out);
  }
  PrintSkipped(result.skipped, out);
}

void PrintCalibrationJson(const job::CalibrateResult& result, Output& out) {
  out.Write("{");
  PrintFitErrorsMember("before", result.before, out);
  PrintFitErrorsMember("after", result.after, out);
  if (result.held_out) PrintFitErrorsMember("held_out", *result.held_out, out);
  const auto figure_json = [](const FittedFigure& figure) {
    return fmt::format(R"({{"name":"{}","before":{},"after":{},"determined":{}}})", figure.name,
                       figure.before, figure.after, figure.determined);
  };
  out.Print("\"figures\":{},\"skipped\":{}}}\n", JsonList(result.figures, figure_json),
            JsonList(result.skipped, JsonString));
}

}  // namespace hcclsim::output
