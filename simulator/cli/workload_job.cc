#include "simulator/cli/workload_job.h"

#include "hccl/text/numbers.h"
#include "simulator/analysis/windowed_check.h"
#include "simulator/check/finding_text.h"

namespace hcclsim::cli {
namespace {

absl::Status MakeSegments(Job& job, uint64_t max_tasks,
                          const std::function<void(SegmentPtr)>& take) {
  HCCLSIM_ASSIGN_OR_RETURN(job.call_findings,
                           At(job.file, job.workload->MakeSegments(take, max_tasks)));
  job.algorithm = job.workload->algorithms();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Job> OpenWorkload(const Arguments& arguments, const std::string& path,
                                 std::string_view text,
                                 const std::function<absl::StatusOr<Cluster>(Rank)>& cluster_for) {
  std::vector<Flag> fixed = Joined({OperatorFlags(), SizeFlags()});
  std::erase_if(fixed, [](const Flag& flag) {
    return flag.name == "--deterministic" || flag.name == "--zero-copy";
  });
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments, fixed, "a workload states its own calls"));
  std::vector<std::string> warnings;
  HCCLSIM_ASSIGN_OR_RETURN(Workload workload, At(path, ReadWorkloadFile(text, warnings)));
  for (const std::string& warning : warnings) Warn(fmt::format("{}: {}", path, warning));
  uint64_t repeat = 1;
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--repeat", repeat, [](std::string_view times) {
    return ParseUnsigned(times, 1, UINT32_MAX);
  }));
  workload.settings().repeat *= repeat;
  WorkloadOptions options = {.zero_copy = arguments.Has("--zero-copy"),
                             .deterministic = arguments.Has("--deterministic")};
  HCCLSIM_ASSIGN_OR_RETURN(options.build, ReadBuildOptions(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, cluster_for(workload.ranks()));
  Job job = {.cluster = cluster, .file = path, .repeat = workload.settings().repeat};
  HCCLSIM_ASSIGN_OR_RETURN(job.workload,
                           At(path, WorkloadBuild::Create(std::move(workload), cluster, options)));
  return job;
}

void TakeResources(Job& job) { job.schedule.resources = job.workload->TakeResources(); }

absl::Status BuildWhole(Job& job) {
  HCCLSIM_RETURN_IF_ERROR(MakeSegments(job, kMaxTasks, [&](SegmentPtr segment) {
    job.schedule.segments.push_back(std::move(segment));
  }));
  TakeResources(job);
  return absl::OkStatus();
}

absl::Status RunInSegments(Job& job, const EngineOptions& options, bool deterministic,
                           bool keep_segments, RunResult& result) {
  const Resources& resources = job.workload->resources();
  WindowedChecker checker(resources, job.cluster, {.deterministic = deterministic});
  Engine engine(resources, job.cluster, options);
  HCCLSIM_RETURN_IF_ERROR(
      MakeSegments(job, keep_segments ? kMaxTasks : UINT64_MAX, [&](const SegmentPtr& segment) {
        result.counts.Add(resources, *segment);
        if (result.checked) checker.Feed(segment);
        engine.Feed(segment);
        if (keep_segments) job.schedule.segments.push_back(segment);
      }));
  result.findings = WithCallFindings(job, checker.Finish());
  if (checker.windows() > 1) {
    Warn(
        fmt::format("the tasks were checked in {} overlapping windows, to bound memory; `check` "
                    "takes them all at once",
                    checker.windows()));
  }
  HCCLSIM_ASSIGN_OR_RETURN(result.timing, engine.Finish());
  if (!job.call_findings.empty()) result.timing = {.findings = job.call_findings};
  return absl::OkStatus();
}

std::vector<Finding> WithCallFindings(const Job& job, std::vector<Finding> checked) {
  if (job.call_findings.empty()) return checked;
  std::erase_if(checked, [](const Finding& finding) {
    return finding.kind != FindingKind::kUnsupported && finding.kind != FindingKind::kLimit;
  });
  checked.insert(checked.end(), job.call_findings.begin(), job.call_findings.end());
  return checked;
}

profile::ProfileOptions ProfileOptionsOf(const Job& job) {
  if (job.workload == nullptr) return {};
  return {.model_name = job.workload->workload().settings().name, .notes = &job.workload->notes()};
}

bool ReportIncomplete(const Job& job) {
  std::fputs(FindingsText(job.call_findings, job.file).c_str(), stderr);
  return !job.call_findings.empty();
}

}  // namespace hcclsim::cli
