// Proves a schedule correct under every timing, or says why it is not. docs/checking.md defines
// "correct".
//
//   const std::vector<Finding> findings = Check(schedule, cluster);
//   if (HasError(findings)) std::cout << FindingsText(findings);
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hccl/cluster/cluster.h"
#include "tasks/finding.h"
#include "tasks/progress_meter.h"
#include "tasks/schedule.h"

namespace hcclsim {
namespace check {
class Walk;
}  // namespace check

struct CheckOptions {
  bool deterministic = false;  // unordered_reduce is an error, whatever the calls claim
  // Check() starts a phase on it. A Checker only lets it interrupt, since it knows no total.
  ProgressMeter* progress = nullptr;
  // Between segments, and no sooner than after this many tasks, the checker drops what can no
  // longer take part in a finding. With 0 it does so after every segment. The verdict is the same
  // for all.
  uint64_t forget_every = 1 << 20;
};

// Checks a schedule that arrives in segments. How it is cut does not change the verdict. It lets go
// of the segments that have run, so its memory does not grow with their number, provided that they
// close their events.
class Checker {
 public:
  // `resources` must outlive the checker, and may grow between segments.
  Checker(const Resources& resources, Cluster cluster, CheckOptions options = {});
  ~Checker();

  // Checks as far as the tasks fed so far can run. One segment may be fed any number of times.
  void Feed(SegmentPtr segment);
  // Declares that no task follows, so a stream that still waits is a deadlock. Call it once.
  // Root causes come first.
  std::vector<Finding> Finish();
  // After Finish: the tasks around the first finding, for Graphviz.
  std::string Drawing() const;

 private:
  std::unique_ptr<check::Walk> walk_;
};

std::vector<Finding> Check(const Schedule& schedule, const Cluster& cluster,
                           CheckOptions options = {});

}  // namespace hcclsim
