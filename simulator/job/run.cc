#include "simulator/job/run.h"

#include "simulator/check/checker.h"
#include "simulator/job/recording.h"
#include "simulator/job/resolve.h"
#include "simulator/job/run_facts.h"
#include "simulator/job/workload_feed.h"
#include "simulator/profile/exposure.h"

namespace hcclsim::job {
namespace {

using namespace internal;

// Exposed times take memory for each call, and slow the engine down.
bool IsShort(const Workload& workload) {
  constexpr uint64_t kMostCalls = 50'000;
  uint64_t calls = 0;
  for (const Workload::Entry& entry : workload.entries()) {
    if (std::holds_alternative<RankCall>(entry.action)) calls += workload.RanksOf(entry).size();
  }
  return calls * workload.settings().repeat <= kMostCalls;
}

absl::Status RunSchedule(const RunRequest& request, const Context& context, RunResult& result) {
  const Job& job = result.job;
  const Schedule& schedule = *job.schedule;
  result.counts = CountTasks(schedule);
  if (request.check) {
    result.findings =
        hcclsim::Check(schedule, job.cluster,
                       {.deterministic = job.options.deterministic, .progress = context.progress});
  }
  Recording recording(request, schedule.resources, job.cluster, {}, context);
  HCCLSIM_ASSIGN_OR_RETURN(
      result.timing,
      Simulate(schedule, job.cluster, {job.timing, recording.Observers(), context.progress}));
  AddFacts(schedule.resources, result);
  return recording.Finish(result);
}

absl::Status RunWorkload(const RunRequest& request, const Context& context, RunResult& result) {
  Job& job = result.job;
  HCCLSIM_ASSIGN_OR_RETURN(const auto feed, WorkloadFeed::Create(job, context));
  const WorkloadBuild& build = feed->build();
  const Resources& resources = build.resources();
  Recording recording(request, resources, job.cluster,
                      {.model_name = build.workload().settings().name, .notes = &build.notes()},
                      context);
  Checker checker(resources, job.cluster,
                  {.deterministic = job.options.deterministic, .progress = feed->part()});
  std::vector<Observer*> observers = recording.Observers();
  std::optional<profile::ExposureMeter> meter;
  if (request.exposure || request.keep_schedule || IsShort(build.workload())) {
    observers.push_back(&meter.emplace(resources, &build.notes()).observer());
  }
  Engine engine(resources, job.cluster, {job.timing, observers, feed->part()});
  HCCLSIM_RETURN_IF_ERROR(feed->Feed(request.check ? "checking and timing" : "timing",
                                     request.keep_schedule, [&](const SegmentPtr& segment) {
                                       result.counts.Add(resources, *segment);
                                       if (request.check) checker.Feed(segment);
                                       engine.Feed(segment);
                                     }));
  job.algorithm = build.algorithms();
  result.findings = feed->WithCallFindings(checker.Finish());
  result.complete = feed->complete();
  HCCLSIM_ASSIGN_OR_RETURN(result.timing, engine.Finish());
  if (!result.complete) result.timing = {.findings = feed->WithCallFindings({})};
  if (meter && result.timing.finished()) {
    auto exposure = std::make_shared<profile::Exposure>(meter->Finish());
    exposure->asked_for = request.exposure;
    result.exposure = std::move(exposure);
  }
  AddFacts(resources, result);
  HCCLSIM_RETURN_IF_ERROR(recording.Finish(result));
  job.schedule = feed->TakeSchedule();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RunResult> Run(Job job, const RunRequest& request, const Context& context) {
  const Rank ranks = job.ranks();
  HCCLSIM_RETURN_IF_ERROR(CheckProfileRequest(request.profile, ranks, context));
  if (request.exposure && !job.workload) {
    return Invalid("{} does not apply: it lists the calls of a workload",
                   FieldName(context, "calls"));
  }
  RunResult result{.job = std::move(job), .ranks = ranks, .checked = request.check};
  HCCLSIM_RETURN_IF_ERROR(result.job.workload ? RunWorkload(request, context, result)
                                              : RunSchedule(request, context, result));
  if (result.valid() && !result.timing.finished()) result.findings = result.timing.findings;
  result.job.workload.reset();
  if (!request.keep_schedule) result.job.schedule.reset();
  return result;
}

}  // namespace hcclsim::job
