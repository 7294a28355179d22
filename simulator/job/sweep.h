// One operator over many sizes: a sweep times given algorithms, and a tuning finds the fastest.
// Both use all cores.
//
//   absl::StatusOr<Study> study = job::Tune({.collective = {.op = OpType::kAllReduce},
//                                            .sizes = {.first = 1 << 20, .factor = 4}});
#pragma once

#include "simulator/analysis/study.h"
#include "simulator/job/request.h"

namespace hcclsim::job {

struct SweepRequest {
  OperatorRequest collective;
  SizeRange sizes;
  // Its `algo` is a list with commas, or "all". By default a sweep runs "auto", and a tuning tries
  // every algorithm and combination of levels.
  BuildRequest build;
  ClusterRequest cluster;
  TimingMode timing = TimingMode::kDevice;
  bool check = true;            // of every point of a sweep; a tuning always checks its winners
  std::vector<File> schedules;  // schedule files that take part, each at its own size
  Shard shard;
};

absl::StatusOr<Study> Sweep(const SweepRequest& request, const Context& context = {});
absl::StatusOr<Study> Tune(const SweepRequest& request, const Context& context = {});

// The whole study from the JSON of all of its shards.
absl::StatusOr<Study> MergeSweeps(const std::vector<File>& shards, const Context& context = {});
absl::StatusOr<Study> MergeTunings(const std::vector<File>& shards, const Context& context = {});

// Whether a point hangs or fails its check.
bool HasFailure(const Study& study);

}  // namespace hcclsim::job
