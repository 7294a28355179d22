// `run` and `check`.
#include "simulator/check/finding_text.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/options/requests.h"
#include "simulator/output/pages.h"
#include "simulator/output/run_output.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<job::Job> OpenJob(const Arguments& arguments, const Console& console) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, options::ReadJobRequest(arguments));
  return job::Open(std::move(request), console.context());
}

absl::StatusOr<Exit> RunJob(const Arguments& arguments, Console& console) {
  HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, OpenJob(arguments, console));
  HCCLSIM_ASSIGN_OR_RETURN(const job::RunRequest request,
                           options::ReadRunRequest(arguments, opened.ranks()));
  HCCLSIM_ASSIGN_OR_RETURN(const job::RunResult result,
                           job::Run(std::move(opened), request, console.context()));
  if (arguments.Has("--report")) {
    HCCLSIM_ASSIGN_OR_RETURN(const report::Page page,
                             output::PageOf(result, console.context().progress));
    HCCLSIM_RETURN_IF_ERROR(WritePage(page, arguments.Text("--report")));
  }
  if (request.profile.summary) {
    console.out().Write(result.summary);
    console.WriteError(FindingsText(result.findings, result.job.file));
  } else {
    (arguments.Has("--json") ? output::PrintRunJson : output::PrintRun)(result, console.out());
  }
  return result.valid() ? Exit::kDone : Exit::kWrong;
}

absl::StatusOr<Exit> CheckJob(const Arguments& arguments, Console& console) {
  HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, OpenJob(arguments, console));
  const job::CheckRequest request{.data = arguments.Has("--data"), .draw = arguments.Has("--dot")};
  HCCLSIM_ASSIGN_OR_RETURN(const job::CheckResult result,
                           job::Check(std::move(opened), request, console.context()));
  HCCLSIM_RETURN_IF_ERROR(WriteIfAsked(arguments, "--dot", result.drawing));
  (arguments.Has("--json") ? output::PrintCheckJson : output::PrintCheck)(result, console.out());
  return result.valid() ? Exit::kDone : Exit::kWrong;
}

}  // namespace

Command RunCommand() {
  return {"run", "Check a job and time it",
          "hcclsim run --op allreduce --size 64M --cluster a2:2x8",
          Joined({options::JobFlags(),
                  {options::TimingFlag(),
                   {"--no-check", "", "Only time it"},
                   {"--explain", "", "Say where the time goes, and how near the bound it is"},
                   ReportFlag(),
                   JsonFlag()},
                  options::ProfileFlags()}),
          RunJob};
}

Command CheckCommand() {
  return {"check", "Prove a job correct under every timing, or say why it is not",
          "hcclsim check ring.jsonl --repeat 2 --dot finding.dot",
          Joined({options::JobFlags(),
                  {{"--data", "", "Also run it on real bytes and compare with a reference"},
                   {"--dot", "FILE", "Draw the tasks around the first finding, for Graphviz"},
                   JsonFlag()}}),
          CheckJob};
}

}  // namespace hcclsim::cli
