// Tests a custom operator on many calls, and finds a small one on which it goes wrong.
#pragma once

#include "simulator/job/exec.h"

namespace hcclsim::job {

// One run of the operator.
struct TestCase {
  std::string shape;  // a preset; empty for the request's own cluster
  OperatorRequest collective;
  SizeRequest size;  // a count, or uneven counts
  uint64_t repeat = 1;
  bool no_data = false;
};

struct ThoroughResult {
  struct Failure {
    TestCase test;
    ExecResult run;
  };

  std::vector<std::string> clusters;  // that were tried, by name
  uint64_t passed = 0;
  std::vector<TestCase> declined;  // as ExecResult::declined
  std::vector<Finding> warnings;   // the first of each kind
  std::optional<Failure> failure;
};

// What `custom` sets of its type, reduction, root, `in_place` and `repeat` holds for every case.
// The clusters are the request's, and the smaller shapes of its chip if it is a preset. It stops at
// the first case that fails, and then makes that as small and plain as still fails.
absl::StatusOr<ThoroughResult> TestThoroughly(const CustomOperator& custom,
                                              const ExecRequest& request,
                                              const Context& context = {});

}  // namespace hcclsim::job
