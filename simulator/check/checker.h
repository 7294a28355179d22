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

struct CheckOptions {
  bool deterministic = false;  // unordered_reduce is an error, whatever the calls claim
  // Check() starts a phase on it. A Checker only lets it interrupt, since it knows no total.
  ProgressMeter* progress = nullptr;
};

// Checks a schedule that arrives in segments. How it is cut does not change the verdict.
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
  class Walk;
  std::unique_ptr<Walk> walk_;
};

std::vector<Finding> Check(const Schedule& schedule, const Cluster& cluster,
                           CheckOptions options = {});

}  // namespace hcclsim
