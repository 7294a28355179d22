// `run`, `check` and `import`.
#include "simulator/check/call_drawing.h"
#include "simulator/check/finding_text.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/job/real_job.h"
#include "simulator/options/requests.h"
#include "simulator/output/pages.h"
#include "simulator/output/real_job_output.h"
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
    HCCLSIM_RETURN_IF_ERROR(
        WritePage(output::WithOrigin(page, "run", arguments), arguments.Text("--report")));
  }
  if (request.profile.summary) {
    console.out().Write(result.summary);
    console.WriteError(FindingsText(result.findings, result.job.file));
  } else {
    (arguments.Has("--json") ? output::PrintRunJson : output::PrintRun)(result, console.out());
  }
  return result.valid() ? Exit::kDone : Exit::kWrong;
}

absl::StatusOr<Exit> CheckLogs(const job::JobRequest& request, const Arguments& arguments,
                               Console& console) {
  HCCLSIM_RETURN_IF_ERROR(options::RefuseFlags(arguments, {{"--data"}}, "logs hold no data"));
  HCCLSIM_ASSIGN_OR_RETURN(const job_logs::Diagnosis diagnosis,
                           job::Diagnose(request, console.context()));
  HCCLSIM_RETURN_IF_ERROR(WriteIfAsked(arguments, "--dot", DrawCalls(diagnosis.findings)));
  (arguments.Has("--json") ? output::PrintDiagnosisJson : output::PrintDiagnosis)(diagnosis,
                                                                                  console.out());
  return HasError(diagnosis.findings) ? Exit::kWrong : Exit::kDone;
}

absl::StatusOr<Exit> ImportJob(const Arguments& arguments, Console& console) {
  if (!arguments.Has("folder")) return Invalid("give the folder of a job's logs, dumps or profile");
  HCCLSIM_ASSIGN_OR_RETURN(const job::ImportedWorkload imported,
                           job::Import(arguments.Text("folder"), console.context()));
  for (const std::string& assumption : imported.assumptions) console.context().warn(assumption);
  console.out().Write(imported.text);
  return Exit::kDone;
}

absl::StatusOr<Exit> CheckJob(const Arguments& arguments, Console& console) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest wanted, options::ReadJobRequest(arguments));
  if (job::HoldsLogs(wanted)) return CheckLogs(wanted, arguments, console);
  HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, job::Open(std::move(wanted), console.context()));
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
                   {"--calls", "", "List every call of a workload, with its time and exposed time"},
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

Command ImportCommand() {
  return {"import",
          "Write the calls of a real job as a workload file",
          "hcclsim import profile_folder > step.jsonl",
          {{"folder", "FOLDER", "Plog files, flight-recorder dumps or a profile, at any depth"}},
          ImportJob};
}

}  // namespace hcclsim::cli
