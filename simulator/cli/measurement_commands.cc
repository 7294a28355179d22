// `compare` and `calibrate`.
#include <algorithm>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/text/json.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/calibrate.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/options.h"
#include "simulator/cli/progress.h"
#include "simulator/cli/report_flag.h"

namespace hcclsim::cli {
namespace {

struct Inputs {
  std::optional<Cluster> cluster;
  BuildOptions options;
  Measurements measured;
};

std::vector<Flag> InputFlags() {
  return Joined(
      {{{"files", "FILE",
         "hccl_test logs, a measurement CSV, trace JSON, communication.json or a profiler's SQLite "
         "export",
         true},
        {"--op", "OPERATOR", "The operator of a log; also picks one from a profile"},
        {"--dtype", "TYPE", "The data type of a log; default fp32"},
        {"--timing", "MODE",
         "What a log's times cover: host-loop (default), device (hccl_test -t 1) or single-call"}},
       BuildFlags(),
       ClusterFlags(),
       {JsonFlag()}});
}

absl::StatusOr<Inputs> ReadInputs(const Arguments& arguments) {
  if (!arguments.Has("files")) return Invalid("give at least one file of measurements");
  Inputs inputs;
  if (arguments.Has("--cluster")) {
    HCCLSIM_ASSIGN_OR_RETURN(inputs.cluster, ReadCluster(arguments, arguments.Text("--cluster")));
  } else {
    HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments, ClusterFlags(), "there is no --cluster"));
  }
  HCCLSIM_ASSIGN_OR_RETURN(inputs.options, ReadBuildOptions(arguments));
  MeasurementContext context{.cluster = inputs.cluster};
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--op", context.op, ParseOperator));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--dtype", context.dtype, ParseEnum<DataType>));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--timing", context.timing, ParseEnum<TimingMode>));
  for (const std::string& path : arguments.All("files")) {
    HCCLSIM_ASSIGN_OR_RETURN(const Measurements read, LoadMeasurements(path, context));
    std::ranges::copy(read.rows, std::back_inserter(inputs.measured.rows));
    for (const std::string& skipped : read.skipped) {
      inputs.measured.skipped.push_back(fmt::format("{}: {}", path, skipped));
    }
  }
  SeparateSeries(inputs.measured.rows);
  return inputs;
}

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

std::string SeriesJson(const Accuracy& accuracy) {
  std::string json;
  for (const auto& [name, errors] : accuracy.series) {
    json += fmt::format(R"({}{{"name":{},{}}})", json.empty() ? "" : ",", JsonString(name),
                        ErrorsJson(errors));
  }
  return "[" + json + "]";
}

void PrintErrors(std::string_view label, const Errors& errors, Output& out) {
  if (errors.all) {
    out.Print("{:<34}{:>10}{:>13}\n", label, Percent(errors.all), Percent(errors.large));
  }
}

void PrintErrorsHeader(Output& out) {
  out.Print("\n{:<34}{:>10}{:>13}\n", "median absolute error", "all sizes", "from 16 MiB");
}

void PrintSkipped(const Measurements& measured, bool json, Output& out) {
  if (json) out.Write(R"("skipped":[)");
  if (!json && !measured.skipped.empty()) {
    out.Print("\nRows skipped: {}\n", measured.skipped.size());
  }
  for (const std::string& skipped : measured.skipped) {
    out.Write(json ? (&skipped == measured.skipped.data() ? "" : ",") + JsonString(skipped)
                   : fmt::format("  {}\n", skipped));
  }
  if (json) out.Write("]}\n");
}

void PrintComparison(const std::vector<Measurement>& rows, const std::vector<double>& predicted,
                     const Accuracy& accuracy, Output& out) {
  for (size_t index = 0; index < rows.size(); ++index) {
    const Measurement& row = rows[index];
    if (index == 0 || row.series != rows[index - 1].series ||
        row.timing != rows[index - 1].timing) {
      out.Print(
          "{}{}: {} on {} ranks of {}, {}\n{:>12}{:>16}{:>16}{:>9}\n", index == 0 ? "" : "\n",
          Quoted(row.series), LowerNameOf(row.op), row.ranks, NameOf(row.chip),
          row.in_application ? "in an application, so with waiting for peers" : NameOf(row.timing),
          "bytes", "measured (us)", "predicted (us)", "error");
    }
    out.Print("{:>12}{:>16.2f}{:>16.2f}{:>+8.1f}%\n", row.listed_bytes, row.time_us,
              predicted[index], 100 * (predicted[index] / row.time_us - 1));
  }
  PrintErrorsHeader(out);
  for (const auto& [name, errors] : accuracy.series) PrintErrors(Quoted(name), errors, out);
  PrintErrors("mean of benchmark series", accuracy.benchmarks, out);
  PrintErrors("mean of series in applications", accuracy.applications, out);
}

void PrintComparisonJson(const std::vector<Measurement>& rows, const std::vector<double>& predicted,
                         const Accuracy& accuracy, Output& out) {
  out.Print(R"({{{},"in_applications":{{{}}},"series":{},"rows":[)",
            ErrorsJson(accuracy.benchmarks), ErrorsJson(accuracy.applications),
            SeriesJson(accuracy));
  for (size_t index = 0; index < rows.size(); ++index) {
    const Measurement& row = rows[index];
    out.Print(
        R"({}{{"series":{},"op":"{}","ranks":{},"bytes":{},"data_size":{},"measured_us":{},"predicted_us":{}}})",
        index == 0 ? "\n" : ",\n", JsonString(row.series), LowerNameOf(row.op), row.ranks,
        row.listed_bytes, row.data_size, row.time_us, predicted[index]);
  }
  out.Write("],");
}

absl::StatusOr<Exit> Compare(const Arguments& arguments, Output& out) {
  HCCLSIM_ASSIGN_OR_RETURN(const Inputs inputs, ReadInputs(arguments));
  const std::vector<Measurement>& rows = inputs.measured.rows;
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<double> predicted,
                           Predict(rows, inputs.cluster ? &inputs.cluster->description() : nullptr,
                                   inputs.options, ProgressBar().callback()));
  (arguments.Has("--json") ? PrintComparisonJson : PrintComparison)(
      rows, predicted, AccuracyOf(rows, predicted), out);
  PrintSkipped(inputs.measured, arguments.Has("--json"), out);
  if (!arguments.Has("--report")) return Exit::kDone;
  HCCLSIM_ASSIGN_OR_RETURN(
      const report::Page page,
      report::ComparisonPage(inputs.measured, predicted,
                             inputs.cluster ? &inputs.cluster->description() : nullptr));
  HCCLSIM_RETURN_IF_ERROR(WritePage(page, arguments.Text("--report")));
  return Exit::kDone;
}

struct Judgement {
  std::string_view label;
  Errors errors;
  Accuracy by_series;
};
using NamedErrors = std::vector<Judgement>;

void PrintCalibration(const Calibration& calibration, const NamedErrors& errors, Output& out) {
  out.Print("{:<34}{:>10}{:>13}\n", "figure", "before", "after");
  std::string loose;
  for (const FittedFigure& figure : calibration.figures) {
    if (figure.determined || figure.after != figure.before) {
      out.Print("{:<34}{:>10.4g}{:>13.4g}{}\n", figure.name, figure.before, figure.after,
                figure.determined ? "" : "  not determined");
    }
    if (!figure.determined) loose += (loose.empty() ? "" : ", ") + figure.name;
  }
  if (!loose.empty()) out.Print("\nThese measurements cannot determine: {}\n", loose);
  PrintErrorsHeader(out);
  for (const Judgement& judged : errors) PrintErrors(judged.label, judged.errors, out);
  if (errors.back().label != "held_out") return;
  for (const auto& [name, series] : errors.back().by_series.series) {
    PrintErrors("  " + Quoted(name), series, out);
  }
}

void PrintCalibrationJson(const Calibration& calibration, const NamedErrors& errors, Output& out) {
  out.Write("{");
  for (const Judgement& judged : errors) {
    out.Print(R"("{}":{{{},"series":{}}},)", judged.label, ErrorsJson(judged.errors),
              SeriesJson(judged.by_series));
  }
  out.Write(R"("figures":[)");
  for (const FittedFigure& figure : calibration.figures) {
    out.Print(R"({}{{"name":"{}","before":{},"after":{},"determined":{}}})",
              &figure == calibration.figures.data() ? "" : ",", figure.name, figure.before,
              figure.after, figure.determined);
  }
  out.Write("],");
}

absl::StatusOr<Exit> CalibrateCluster(const Arguments& arguments, Output& out) {
  if (!arguments.Has("--cluster")) {
    return Invalid("give the cluster to start from, as in --cluster a2:1x8");
  }
  HCCLSIM_ASSIGN_OR_RETURN(Inputs inputs, ReadInputs(arguments));
  const ClusterDescription& start = inputs.cluster->description();
  std::vector<Measurement>& rows = inputs.measured.rows;
  if (const size_t others =
          std::erase_if(rows, [&](const Measurement& row) { return row.chip != start.chip; });
      others > 0) {
    inputs.measured.skipped.push_back(
        fmt::format("{} rows are of a chip other than {}", others, NameOf(start.chip)));
  }
  if (rows.empty()) {
    return Invalid("no row is of the chip {}; give a --cluster of the chip that was measured",
                   NameOf(start.chip));
  }
  const bool only_applications = std::ranges::all_of(rows, &Measurement::in_application);
  if (only_applications) {
    Warn(
        "these times include waiting for peers, so the fit describes the application as much as "
        "the cluster");
  }
  if (const size_t waiting = std::erase_if(
          rows, [&](const Measurement& row) { return row.in_application && !only_applications; });
      waiting > 0) {
    inputs.measured.skipped.push_back(fmt::format(
        "{} rows were taken in an application, and include waiting for peers", waiting));
  }
  std::vector<std::string> names;
  const std::string listed = arguments.Text("--fit");
  if (arguments.Has("--fit")) {
    std::ranges::transform(Split(listed, ","), std::back_inserter(names),
                           [](std::string_view name) { return std::string(name); });
  }

  HCCLSIM_ASSIGN_OR_RETURN(const Calibration calibration,
                           Calibrate(rows, start, names, inputs.options, ProgressBar().callback()));
  NamedErrors errors;
  const auto judge = [&](std::string_view label,
                         const absl::StatusOr<std::vector<double>>& predicted) {
    if (predicted.ok()) {
      const Accuracy accuracy = AccuracyOf(rows, *predicted);
      errors.push_back(
          {label, only_applications ? accuracy.applications : accuracy.benchmarks, accuracy});
    }
    return predicted.status();
  };
  HCCLSIM_RETURN_IF_ERROR(judge("before", Predict(rows, &start, inputs.options)));
  HCCLSIM_RETURN_IF_ERROR(judge("after", Predict(rows, &calibration.description, inputs.options)));
  if (arguments.Has("--leave-one-out")) {
    HCCLSIM_RETURN_IF_ERROR(judge(
        "held_out", PredictHeldOut(rows, start, names, inputs.options, ProgressBar().callback())));
  }
  (arguments.Has("--json") ? PrintCalibrationJson : PrintCalibration)(calibration, errors, out);
  PrintSkipped(inputs.measured, arguments.Has("--json"), out);
  if (!arguments.Has("--output")) return Exit::kDone;
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster fitted, Cluster::Create(calibration.description));
  HCCLSIM_RETURN_IF_ERROR(WriteText(arguments.Text("--output"), ClusterFileText(fitted)));
  return Exit::kDone;
}

}  // namespace

Command CompareCommand() {
  return {"compare", "Print predictions beside measurements",
          "hcclsim compare all_reduce.log --op allreduce --cluster a2:1x8",
          Joined({InputFlags(), {ReportFlag()}}), Compare};
}

Command CalibrateCommand() {
  return {"calibrate", "Fit a cluster file to measurements",
          "hcclsim calibrate all_reduce.log --op allreduce --cluster a2:1x8 -o mine.toml",
          Joined({InputFlags(),
                  {{"-o,--output", "FILE", "Write the fitted cluster file"},
                   {"--fit", "A,B", "The figures to fit, such as hccs.rate; by default all"},
                   {"--leave-one-out", "",
                    "Also predict each operator and rank count from a fit without it"}}}),
          CalibrateCluster};
}

}  // namespace hcclsim::cli
