#include "simulator/cli/report_flag.h"

namespace hcclsim::cli {

absl::Status WriteRunReport(const Arguments& arguments, const Job& job, const RunResult& result) {
  HCCLSIM_ASSIGN_OR_RETURN(const TimingMode timing, ReadTiming(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const BuildOptions options, ReadBuildOptions(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const report::Page page,
                           report::RunPage({.name = job.file,
                                            .schedule = job.schedule,
                                            .cluster = job.cluster,
                                            .timing = timing,
                                            .algorithm = job.algorithm,
                                            .collective = job.collective.get(),
                                            .repeat = job.repeat,
                                            .built_with = job.file.empty() ? &options : nullptr,
                                            .findings = result.findings,
                                            .checked = result.checked,
                                            .complete = job.call_findings.empty()}));
  return WritePage(page, arguments.Text("--report"));
}

}  // namespace hcclsim::cli
