#include "simulator/job/workload_feed.h"

#include "simulator/analysis/study.h"
#include "simulator/job/resolve.h"

namespace hcclsim::job {
namespace internal {
namespace {

// Each rank's part in a collective, a send or a receive. Fewer are made where AllReduces fuse.
uint64_t ClaimedCallsOf(const Workload& workload) {
  uint64_t calls = 0;
  for (const Workload::Entry& entry : workload.entries()) {
    if (const auto* call = std::get_if<RankCall>(&entry.action)) {
      calls += workload.RanksOf(entry).size() * std::max<size_t>(call->transfers.size(), 1);
    }
  }
  return calls * workload.settings().repeat;
}

uint64_t ClaimedCallsOf(const Segment& segment) {
  return static_cast<uint64_t>(
      std::ranges::count_if(segment.calls, [](const Call& call) { return call.claim != nullptr; }));
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkloadFeed>> WorkloadFeed::Create(Job& job,
                                                                   const Context& context) {
  StartPhase(context, "building");
  std::unique_ptr<WorkloadFeed> feed(new WorkloadFeed(job.file, context));
  WorkloadOptions options = job.options;
  options.build.progress = feed->part();
  options.find_best = [cluster = job.cluster, timing = job.timing](std::span<const Rank> members,
                                                                   const Collective& collective,
                                                                   const BuildOptions& build) {
    return BestOptionsAmong(members, collective, cluster, build, timing);
  };
  options.warn = [context, file = job.file](std::string_view warning) {
    Warn(context, file.empty() ? std::string(warning) : fmt::format("{}: {}", file, warning));
  };
  HCCLSIM_ASSIGN_OR_RETURN(
      feed->build_, At(job.file.empty() ? "the workload" : job.file,
                       WorkloadBuild::Create(*std::move(job.workload), job.cluster, options)));
  return feed;
}

absl::Status WorkloadFeed::Feed(const char* phase, bool keep_segments,
                                absl::FunctionRef<void(const SegmentPtr&)> take) {
  StartPhase(context_, phase, ClaimedCallsOf(build_->workload()));
  const auto pass_on = [&](const SegmentPtr& segment) {
    take(segment);
    if (keep_segments) kept_.push_back(segment);
    if (context_.progress != nullptr) context_.progress->Advance(ClaimedCallsOf(*segment));
  };
  HCCLSIM_ASSIGN_OR_RETURN(
      call_findings_, At(file_.empty() ? "the workload" : file_,
                         build_->MakeSegments(pass_on, keep_segments ? kMaxTasks : UINT64_MAX)));
  for (Finding& finding : call_findings_) {
    for (TaskPlace& call : finding.tasks) {
      if (call.line != 0) call.file = file_;
    }
  }
  return absl::OkStatus();
}

std::vector<Finding> WorkloadFeed::WithCallFindings(std::vector<Finding> checked) const {
  if (complete()) return checked;
  std::erase_if(checked, [](const Finding& finding) {
    return finding.kind != FindingKind::kUnsupported && finding.kind != FindingKind::kLimit;
  });
  checked.insert(checked.end(), call_findings_.begin(), call_findings_.end());
  return checked;
}

std::shared_ptr<const Schedule> WorkloadFeed::TakeSchedule() {
  return std::make_shared<const Schedule>(Schedule{build_->TakeResources(), std::move(kept_)});
}

}  // namespace internal

absl::StatusOr<BuiltJob> Build(Job job, const Context& context) {
  if (!job.workload) return BuiltJob{job.cluster, job.schedule};
  HCCLSIM_ASSIGN_OR_RETURN(const auto feed, internal::WorkloadFeed::Create(job, context));
  HCCLSIM_RETURN_IF_ERROR(feed->Feed("building", /*keep_segments=*/true, [](const SegmentPtr&) {}));
  return BuiltJob{job.cluster, feed->TakeSchedule(), feed->WithCallFindings({})};
}

}  // namespace hcclsim::job
