// `compare` and `calibrate`.
#include "hccl/cluster_files/cluster_files.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/options/requests.h"
#include "simulator/output/measured_output.h"
#include "simulator/output/pages.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> Compare(const Arguments& arguments, Console& console) {
  console.ShowProgressAtOnce();
  HCCLSIM_ASSIGN_OR_RETURN(const job::CompareRequest request,
                           options::ReadCompareRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const job::CompareResult result,
                           job::Compare(request, console.context()));
  (arguments.Has("--json") ? output::PrintComparisonJson : output::PrintComparison)(result,
                                                                                    console.out());
  if (!arguments.Has("--report")) return Exit::kDone;
  HCCLSIM_ASSIGN_OR_RETURN(const report::Page page, output::PageOf(result));
  HCCLSIM_RETURN_IF_ERROR(
      WritePage(output::WithOrigin(page, "compare", arguments), arguments.Text("--report")));
  return Exit::kDone;
}

absl::StatusOr<Exit> CalibrateCluster(const Arguments& arguments, Console& console) {
  console.ShowProgressAtOnce();
  HCCLSIM_ASSIGN_OR_RETURN(const job::CalibrateRequest request,
                           options::ReadCalibrateRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const job::CalibrateResult result,
                           job::Calibrate(request, console.context()));
  (arguments.Has("--json") ? output::PrintCalibrationJson : output::PrintCalibration)(
      result, console.out());
  HCCLSIM_RETURN_IF_ERROR(WriteIfAsked(arguments, "--output", ClusterFileText(result.cluster)));
  return Exit::kDone;
}

}  // namespace

Command CompareCommand() {
  return {"compare", "Print predictions beside measurements",
          "hcclsim compare all_reduce.log --op allreduce --cluster a2:1x8",
          Joined({options::CompareFlags(), {JsonFlag(), ReportFlag()}}), Compare};
}

Command CalibrateCommand() {
  return {"calibrate", "Fit a cluster file to measurements",
          "hcclsim calibrate all_reduce.log --op allreduce --cluster a2:1x8 -o mine.toml",
          Joined({options::CompareFlags(),
                  {JsonFlag(), {"-o,--output", "FILE", "Write the fitted cluster file"}},
                  options::FitFlags()}),
          CalibrateCluster};
}

}  // namespace hcclsim::cli
