// `run` and `export`.
#include "hccl/formats/schedule_file.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/explanation.h"
#include "simulator/cli/profile_flags.h"
#include "simulator/cli/report_flag.h"
#include "simulator/cli/workload_job.h"

namespace hcclsim::cli {
namespace {

absl::Status RunWhole(const Job& job, const EngineOptions& options, bool deterministic,
                      RunResult& result) {
  result.counts = CountTasks(job.schedule);
  if (result.checked) {
    result.findings = Check(job.schedule, job.cluster, {.deterministic = deterministic});
  }
  HCCLSIM_ASSIGN_OR_RETURN(result.timing, Simulate(job.schedule, job.cluster, options));
  return absl::OkStatus();
}

absl::StatusOr<Exit> RunJob(const Arguments& arguments, Output& out) {
  EngineOptions options;
  HCCLSIM_ASSIGN_OR_RETURN(options.timing, ReadTiming(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(Job job, OpenJob(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const auto profile, StartProfile(arguments, job.resources(), job.cluster,
                                                            ProfileOptionsOf(job)));
  if (profile != nullptr) options.observers.push_back(&profile->observer());
  CriticalPathFinder finder(job.resources());
  if (arguments.Has("--explain")) options.observers.push_back(&finder);
  RunResult result{.checked = !arguments.Has("--no-check")};
  const bool deterministic = arguments.Has("--deterministic");
  HCCLSIM_RETURN_IF_ERROR(job.workload != nullptr
                              ? RunInSegments(job, options, deterministic,
                                              /*keep_segments=*/arguments.Has("--report"), result)
                              : RunWhole(job, options, deterministic, result));
  if (profile != nullptr) HCCLSIM_RETURN_IF_ERROR(FinishProfile(arguments, *profile, out));
  if (job.workload != nullptr) TakeResources(job);
  if (!HasError(result.findings) && !result.timing.finished()) {
    result.findings = result.timing.findings;
  }
  if (arguments.Has("--report")) HCCLSIM_RETURN_IF_ERROR(WriteRunReport(arguments, job, result));
  const bool explains = arguments.Has("--explain") && result.timing.finished();
  if (arguments.Has("--summary")) {
    std::fputs(FindingsText(result.findings, job.file).c_str(), stderr);
  } else if (arguments.Has("--json")) {
    out.Write("{");
    PrintRunMembers(job, result, out);
    if (explains) PrintExplanationMember(job, result.timing, finder.Find(), out);
    out.Write("}\n");
  } else {
    PrintRunText(job, result, out);
    if (explains) PrintExplanation(job, result.timing, finder.Find(), out);
  }
  return HasError(result.findings) ? Exit::kWrong : Exit::kDone;
}

absl::StatusOr<Exit> ExportJob(const Arguments& arguments, Output& out) {
  HCCLSIM_ASSIGN_OR_RETURN(const Job job, LoadJob(arguments));
  if (ReportIncomplete(job)) return Exit::kWrong;
  WriteScheduleFile(job.schedule, out);
  return Exit::kDone;
}

}  // namespace

Command RunCommand() {
  return {"run", "Check a job and time it",
          "hcclsim run --op allreduce --size 64M --cluster a2:2x8",
          Joined({JobFlags(),
                  {TimingFlag(),
                   {"--no-check", "", "Only time it"},
                   {"--explain", "", "Say where the time goes, and how near the bound it is"},
                   ReportFlag(),
                   JsonFlag()},
                  ProfileFlags()}),
          RunJob};
}

Command ExportCommand() {
  return {"export", "Write a job as a schedule file",
          "hcclsim export --op allgather --count 1024 --cluster ideal:4 > ring.jsonl", JobFlags(),
          ExportJob};
}

}  // namespace hcclsim::cli
