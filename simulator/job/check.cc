// The proof of a job, and its run on real bytes.
#include "simulator/check/call_drawing.h"
#include "simulator/check/checker.h"
#include "simulator/data/given_data.h"
#include "simulator/job/resolve.h"
#include "simulator/job/run.h"
#include "simulator/job/workload_feed.h"

namespace hcclsim::job {
namespace {

using namespace internal;

bool ClaimsAResult(const SegmentPtr& segment) {
  return std::ranges::any_of(segment->calls,
                             [](const Call& call) { return call.claim != nullptr; });
}

void ProveSchedule(const Job& job, bool draw, const Context& context, CheckResult& result) {
  const Schedule& schedule = *job.schedule;
  const CheckOptions options{.deterministic = job.options.deterministic,
                             .progress = context.progress};
  result.tasks = CountTasks(schedule).tasks;
  result.result_checked = std::ranges::any_of(schedule.segments, ClaimsAResult);
  if (!draw) {
    result.findings = hcclsim::Check(schedule, job.cluster, options);
    return;
  }
  StartPhase(context, "checking");
  Checker checker(schedule.resources, job.cluster, options);
  for (const SegmentPtr& segment : schedule.segments) checker.Feed(segment);
  result.findings = checker.Finish();
  result.drawing = checker.Drawing();
}

// Gives `job` its schedule, if real bytes need one and every call has its tasks.
absl::Status ProveWorkload(Job& job, const CheckRequest& request, const Context& context,
                           CheckResult& result) {
  HCCLSIM_ASSIGN_OR_RETURN(const auto feed, WorkloadFeed::Create(job, context));
  const Resources& resources = feed->build().resources();
  Checker checker(resources, job.cluster,
                  {.deterministic = job.options.deterministic, .progress = feed->part()});
  TaskCounts counts;
  const bool needs_schedule = request.data || request.inputs;
  HCCLSIM_RETURN_IF_ERROR(feed->Feed("checking", needs_schedule, [&](const SegmentPtr& segment) {
    counts.Add(resources, *segment);
    result.result_checked = result.result_checked || ClaimsAResult(segment);
    checker.Feed(segment);
  }));
  result.tasks = counts.tasks;
  result.findings = feed->WithCallFindings(checker.Finish());
  if (request.draw) {
    result.drawing = feed->complete() ? checker.Drawing() : DrawCalls(result.findings);
  }
  if (needs_schedule && feed->complete()) job.schedule = feed->TakeSchedule();
  return absl::OkStatus();
}

absl::Status RunOnBytes(const Schedule& schedule, const CheckRequest& request,
                        const Context& context, CheckResult& result) {
  if (request.inputs) {
    HCCLSIM_ASSIGN_OR_RETURN(result.outputs,
                             At(FieldName(context, "data"),
                                RunOnGivenData(schedule, *request.inputs, context.progress)));
  }
  if (!request.data) return absl::OkStatus();
  HCCLSIM_ASSIGN_OR_RETURN(result.data,
                           CheckOnData(schedule, kDefaultInterleavings, context.progress));
  const auto warnings = std::ranges::find(result.findings, Severity::kWarning, &Finding::severity);
  result.findings.insert(warnings, result.data->findings.begin(), result.data->findings.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CheckResult> Check(Job job, const CheckRequest& request, const Context& context) {
  CheckResult result{.file = job.file, .collective = job.collective, .ranks = job.ranks()};
  if (job.workload) {
    HCCLSIM_RETURN_IF_ERROR(ProveWorkload(job, request, context, result));
  } else {
    ProveSchedule(job, request.draw, context, result);
  }
  if (job.schedule != nullptr) {
    const bool had_findings = !result.findings.empty();
    HCCLSIM_RETURN_IF_ERROR(RunOnBytes(*job.schedule, request, context, result));
    if (request.draw && !had_findings) result.drawing = DrawCalls(result.findings);
  }
  return result;
}

}  // namespace hcclsim::job
