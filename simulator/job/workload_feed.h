// Makes a workload's segments one at a time, so that its consumers need not keep them. Private to
// this package.
#pragma once

#include <absl/functional/function_ref.h>

#include "simulator/job/job.h"

namespace hcclsim::job::internal {

class WorkloadFeed {
 public:
  // Takes the workload out of `job`.
  static absl::StatusOr<std::unique_ptr<WorkloadFeed>> Create(Job& job, const Context& context);

  const WorkloadBuild& build() const { return *build_; }
  // For the consumers: it stops them when the context's meter is interrupted.
  ProgressMeter* part() { return &part_; }

  // Gives every segment to `take`, as one phase of the context's meter. Call it once.
  absl::Status Feed(const char* phase, bool keep_segments,
                    absl::FunctionRef<void(const SegmentPtr&)> take);

  // The rest is for after Feed.

  // Whether every call got its tasks.
  bool complete() const { return call_findings_.empty(); }
  // The faults between calls, with those of the checker's findings that do not follow from them.
  std::vector<Finding> WithCallFindings(std::vector<Finding> checked) const;
  // The resources, with the segments that were kept. It ends the life of build().resources().
  std::shared_ptr<const Schedule> TakeSchedule();

 private:
  WorkloadFeed(std::string file, const Context& context)
      : file_(std::move(file)), context_(context), part_(context.progress) {}

  const std::string file_;
  const Context& context_;
  ProgressMeter part_;
  std::unique_ptr<WorkloadBuild> build_;
  std::vector<SegmentPtr> kept_;
  std::vector<Finding> call_findings_;
};

}  // namespace hcclsim::job::internal
