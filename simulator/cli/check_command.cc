// `check`.
#include "hccl/text/numbers.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/workload_job.h"
#include "simulator/data/data_check.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<std::vector<Finding>> Prove(const Arguments& arguments, const Job& job) {
  Checker checker(job.schedule.resources, job.cluster,
                  {.deterministic = arguments.Has("--deterministic")});
  for (const SegmentPtr& segment : job.schedule.segments) checker.Feed(segment);
  std::vector<Finding> findings = WithCallFindings(job, checker.Finish());
  if (!arguments.Has("--dot")) return findings;
  HCCLSIM_RETURN_IF_ERROR(WriteFile(arguments.Text("--dot"), [&](Output& file) {
    file.Write(checker.Drawing());
    return absl::OkStatus();
  }));
  return findings;
}

bool ClaimsAResult(const Schedule& schedule) {
  return std::ranges::any_of(schedule.segments, [](const SegmentPtr& segment) {
    return std::ranges::any_of(segment->calls,
                               [](const Call& call) { return call.claim != nullptr; });
  });
}

absl::StatusOr<Exit> CheckJob(const Arguments& arguments, Output& out) {
  HCCLSIM_ASSIGN_OR_RETURN(const Job job, LoadJob(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(std::vector<Finding> findings, Prove(arguments, job));
  std::optional<DataCheck> data;
  if (arguments.Has("--data") && job.call_findings.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(data, CheckOnData(job.schedule));
    const auto warnings = std::ranges::find(findings, Severity::kWarning, &Finding::severity);
    findings.insert(warnings, data->findings.begin(), data->findings.end());
  }
  const uint64_t tasks = CountTasks(job.schedule).tasks;
  const Rank ranks = job.schedule.resources.ranks;
  if (arguments.Has("--json")) {
    out.Print(R"({{{},"ranks":{},"tasks":{},"result_checked":{})", FindingsJsonMembers(findings),
              ranks, tasks, ClaimsAResult(job.schedule));
    if (data) {
      out.Print(R"(,"data":{{"interleavings":{},"bytes_compared":{},"agrees":{}}})",
                data->interleavings, data->bytes_compared, data->findings.empty());
    }
    out.Write("}\n");
  } else {
    out.Write(FindingsText(findings, job.file));
    if (data && data->findings.empty()) {
      out.Print("real bytes: {} agree with the reference in each of {} interleavings\n",
                BytesText(data->bytes_compared), data->interleavings);
    }
    out.Print("{} ({} ranks, {} tasks{})\n", VerdictText(findings), ranks, tasks,
              ClaimsAResult(job.schedule) ? "" : "; no result is claimed, so none is checked");
  }
  return HasError(findings) ? Exit::kWrong : Exit::kDone;
}

}  // namespace

Command CheckCommand() {
  return {"check", "Prove a job correct under every timing, or say why it is not",
          "hcclsim check ring.jsonl --repeat 2 --dot finding.dot",
          Joined({JobFlags(),
                  {{"--data", "", "Also run it on real bytes and compare with a reference"},
                   {"--dot", "FILE", "Draw the tasks around the first finding, for Graphviz"},
                   JsonFlag()}}),
          CheckJob};
}

}  // namespace hcclsim::cli
