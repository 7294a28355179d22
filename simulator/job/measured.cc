#include "simulator/job/measured.h"

#include <algorithm>

#include "simulator/job/resolve.h"

namespace hcclsim::job {
namespace {

using namespace internal;

bool NamesCluster(const ClusterRequest& request) { return request.spec || request.loaded; }

// A comparison without its predictions.
absl::StatusOr<CompareResult> ReadInputs(const CompareRequest& request, const Context& context) {
  if (request.files.empty()) return Invalid("give at least one file of measurements");
  CompareResult inputs;
  if (NamesCluster(request.cluster)) {
    HCCLSIM_ASSIGN_OR_RETURN(inputs.cluster, OpenCluster(request.cluster, context));
  } else {
    HCCLSIM_RETURN_IF_ERROR(Refuse(context, {FieldsOf(request.cluster)},
                                   "there is no " + FieldName(context, "cluster")));
  }
  for (const std::string& path : request.files) {
    if (path != "-") StartPhase(context, "reading");
    HCCLSIM_ASSIGN_OR_RETURN(
        const Measurements read,
        LoadMeasurements(path, {inputs.cluster, request.op, request.dtype, request.timing}));
    std::ranges::copy(read.rows, std::back_inserter(inputs.measured.rows));
    for (const std::string& skipped : read.skipped) {
      inputs.measured.skipped.push_back(fmt::format("{}: {}", path, skipped));
    }
  }
  SeparateSeries(inputs.measured.rows);
  return inputs;
}

// Keeps the rows of `chip`: those of benchmarks, or those of applications if there are no others.
absl::Status KeepRowsToFit(Chip chip, Measurements& measured, const Context& context) {
  std::vector<Measurement>& rows = measured.rows;
  if (const size_t others =
          std::erase_if(rows, [&](const Measurement& row) { return row.chip != chip; })) {
    measured.skipped.push_back(
        fmt::format("{} rows are of a chip other than {}", others, NameOf(chip)));
  }
  if (rows.empty()) {
    return Invalid("no row is of the chip {}; give a {} of the chip that was measured",
                   NameOf(chip), FieldName(context, "cluster"));
  }
  if (std::ranges::all_of(rows, &Measurement::in_application)) {
    Warn(context,
         "these times include waiting for peers, so the fit describes the application as much as "
         "the cluster");
  } else if (const size_t waiting =
                 std::erase_if(rows, std::mem_fn(&Measurement::in_application))) {
    measured.skipped.push_back(fmt::format(
        "{} rows were taken in an application, and include waiting for peers", waiting));
  }
  return absl::OkStatus();
}

// `rows` are all of benchmarks or all of applications.
absl::StatusOr<FitErrors> ErrorsOf(std::span<const Measurement> rows,
                                   const absl::StatusOr<std::vector<double>>& predicted) {
  HCCLSIM_RETURN_IF_ERROR(predicted.status());
  Accuracy accuracy = AccuracyOf(rows, *predicted);
  return FitErrors{rows[0].in_application ? accuracy.applications : accuracy.benchmarks,
                   std::move(accuracy.series)};
}

}  // namespace

absl::StatusOr<CompareResult> Compare(const CompareRequest& request, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(CompareResult result, ReadInputs(request, context));
  HCCLSIM_ASSIGN_OR_RETURN(
      result.predicted_us,
      Predict(result.measured.rows, result.cluster ? &result.cluster->description() : nullptr,
              OptionsOf(request.build, context)));
  result.accuracy = AccuracyOf(result.measured.rows, result.predicted_us);
  return result;
}

absl::StatusOr<CalibrateResult> Calibrate(const CalibrateRequest& request, const Context& context) {
  if (!NamesCluster(request.measured.cluster)) {
    return Invalid("give the cluster to start from, as in {} a2:1x8",
                   FieldName(context, "cluster"));
  }
  HCCLSIM_ASSIGN_OR_RETURN(CompareResult inputs, ReadInputs(request.measured, context));
  const ClusterDescription& start = inputs.cluster->description();
  HCCLSIM_RETURN_IF_ERROR(KeepRowsToFit(start.chip, inputs.measured, context));
  const std::vector<Measurement>& rows = inputs.measured.rows;
  const BuildOptions options = OptionsOf(request.measured.build, context);

  HCCLSIM_ASSIGN_OR_RETURN(Calibration fit, hcclsim::Calibrate(rows, start, request.fit, options));
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster fitted, Cluster::Create(fit.description));
  CalibrateResult result{.cluster = fitted,
                         .figures = std::move(fit.figures),
                         .skipped = std::move(inputs.measured.skipped)};
  HCCLSIM_ASSIGN_OR_RETURN(result.before, ErrorsOf(rows, Predict(rows, &start, options)));
  HCCLSIM_ASSIGN_OR_RETURN(result.after, ErrorsOf(rows, Predict(rows, &fit.description, options)));
  if (request.leave_one_out) {
    HCCLSIM_ASSIGN_OR_RETURN(result.held_out,
                             ErrorsOf(rows, PredictHeldOut(rows, start, request.fit, options)));
  }
  return result;
}

}  // namespace hcclsim::job
