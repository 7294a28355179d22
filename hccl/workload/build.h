// Turns a workload into a schedule: whole, or segment by segment so that it need not fit in memory.
#pragma once

#include <functional>

#include "hccl/collectives/collectives.h"
#include "hccl/workload/notes.h"
#include "hccl/workload/workload.h"
#include "tasks/finding.h"

namespace hcclsim {

struct WorkloadOptions {
  BuildOptions
      build;  // a named algorithm serves the operators that it supports; HCCL picks for the rest
  bool zero_copy = false;
  bool deterministic = false;
  // Gives the options for a call whose algorithm is "best". Without it, that name is an error.
  std::function<absl::StatusOr<BuildOptions>(std::span<const Rank> members, const Collective&,
                                             const BuildOptions&)>
      find_best;
  // Called once for each reason for which HCCL itself would refuse a call.
  std::function<void(std::string_view warning)> warn;
};

class WorkloadBuild {
 public:
  // Fails if the cluster has too few ranks, or the workload too many calls.
  static absl::StatusOr<std::unique_ptr<WorkloadBuild>> Create(Workload workload,
                                                               const Cluster& cluster,
                                                               const WorkloadOptions& options = {});
  virtual ~WorkloadBuild() = default;

  // These two grow while segments are made, and stay at one address.
  virtual const Resources& resources() const = 0;
  virtual const CallNotes& notes() const = 0;
  virtual const Workload& workload() const = 0;
  // Those chosen so far, in the order of first use: "mesh, pairwise".
  virtual std::string algorithms() const = 0;

  // Call it once. Gives the faults between ranks: mismatches, before any segment, or else a
  // deadlock, after the segments of the calls that can run. Faults of the tasks are the checker's
  // to find. A caller that keeps all segments gives the `max_tasks` that it has room for.
  virtual absl::StatusOr<std::vector<Finding>> MakeSegments(
      const std::function<void(SegmentPtr)>& take, uint64_t max_tasks = UINT64_MAX) = 0;
  // Ends the life of resources().
  virtual Resources TakeResources() = 0;
};

struct BuiltWorkload {
  Schedule schedule;
  std::vector<Finding> findings;
  CallNotes notes;
};

absl::StatusOr<BuiltWorkload> BuildWorkload(Workload workload, const Cluster& cluster,
                                            const WorkloadOptions& options = {});

}  // namespace hcclsim
