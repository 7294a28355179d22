// `sweep` and `tune`.
#include "simulator/analysis/settings.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/options/requests.h"
#include "simulator/options/step_request.h"
#include "simulator/output/pages.h"
#include "simulator/output/real_job_output.h"
#include "simulator/output/study_output.h"
#include "simulator/report/report.h"

namespace hcclsim::cli {
namespace {

std::vector<Flag> OutputFlags(std::string_view other_file = "") {
  return {{"shards", "FILE",
           fmt::format("{}With --merge: the JSON output of every shard", other_file), true},
          {"--merge", "", "Put shards together, in place of running anything"},
          {"--csv", "", "Print CSV"},
          ReportFlag(),
          JsonFlag()};
}

absl::StatusOr<Study> MakeStudy(const Arguments& arguments, bool is_search, Console& console) {
  if (arguments.Has("--merge")) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<job::File> shards, options::ReadShards(arguments));
    return (is_search ? job::MergeTunings : job::MergeSweeps)(shards, console.context());
  }
  console.ShowProgressAtOnce();
  HCCLSIM_ASSIGN_OR_RETURN(const job::SweepRequest request, options::ReadSweepRequest(arguments));
  return (is_search ? job::Tune : job::Sweep)(request, console.context());
}

absl::StatusOr<Exit> TuneWorkload(const Arguments& arguments, Console& console) {
  console.ShowProgressAtOnce();
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, options::ReadStepRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const job::StepTuning tuning,
                           job::TuneStep(std::move(request), console.context()));
  (arguments.Has("--json") ? output::PrintStepTuningJson : output::PrintStepTuning)(tuning,
                                                                                    console.out());
  if (arguments.Has("--report")) {
    HCCLSIM_RETURN_IF_ERROR(WritePage(output::WithOrigin(output::PageOf(tuning), "tune", arguments),
                                      arguments.Text("--report")));
  }
  Output script;
  output::PrintStepSettings(tuning, script);
  HCCLSIM_RETURN_IF_ERROR(WriteIfAsked(arguments, "--settings", script.text()));
  return Exit::kDone;
}

template <bool kIsSearch>
absl::StatusOr<Exit> RunStudyCommand(const Arguments& arguments, Console& console) {
  if (arguments.Has("--json") && arguments.Has("--csv")) {
    return Invalid("give --json or --csv, not both");
  }
  if (kIsSearch && arguments.Has("shards") && !arguments.Has("--merge"))
    return TuneWorkload(arguments, console);
  HCCLSIM_ASSIGN_OR_RETURN(const Study study, MakeStudy(arguments, kIsSearch, console));
  if (arguments.Has("--json")) {
    console.out().Write(StudyJson(study));
  } else {
    (arguments.Has("--csv") ? output::PrintStudyCsv : output::PrintStudy)(study, console.out());
  }
  if (arguments.Has("--report")) {
    HCCLSIM_RETURN_IF_ERROR(WritePage(
        output::WithOrigin(report::StudyPage(study), kIsSearch ? "tune" : "sweep", arguments),
        arguments.Text("--report")));
  }
  if (arguments.Has("--settings")) {
    HCCLSIM_RETURN_IF_ERROR(WriteIfAsked(arguments, "--settings", SettingsScript(study)));
  }
  if (arguments.Has("--tuner-json")) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string json, At("--tuner-json", TunerJson(study)));
    HCCLSIM_RETURN_IF_ERROR(WriteIfAsked(arguments, "--tuner-json", json));
  }
  return job::HasFailure(study) ? Exit::kWrong : Exit::kDone;
}

}  // namespace

Command SweepCommand() {
  return {"sweep", "Time an operator over a range of sizes, as hccl_test does",
          "hcclsim sweep --op allreduce -b 8K -e 64M -f 2 --algo ring,mesh",
          Joined({options::SweepFlags(/*is_search=*/false),
                  {{"--no-check", "", "Only time each point"}},
                  OutputFlags()}),
          RunStudyCommand<false>};
}

Command TuneCommand() {
  return {"tune", "Find the fastest algorithm and settings for each size",
          "hcclsim tune --op allreduce -b 64K -e 256M -f 4 --cluster a2:4x8",
          Joined({options::SweepFlags(/*is_search=*/true),
                  {{"--with", "FILE", "Enter a schedule file of your own, at its size", true},
                   {"--settings", "FILE", "Write HCCL_ALGO and HCCL_BUFFSIZE as a shell file"},
                   {"--tuner-json", "FILE", "Write rules for the 950's tuner plugin"}},
                  OutputFlags("A workload, or a job's logs or profile, to tune as a whole. ")}),
          RunStudyCommand<true>};
}

}  // namespace hcclsim::cli
