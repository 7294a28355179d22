// Runs a CANN program or a custom operator, and judges what it queued as Run judges a job.
//
// While one of these runs, it takes this process's signals and reaps its children. Any other thread
// must block all signals and start no process.
#pragma once

#include <variant>

#include "simulator/job/run.h"
#include "simulator/job/sweep.h"

namespace hcclsim::job {

struct ExecRequest {
  std::string toolkit;  // the folder that stands in for CANN
  ClusterRequest cluster;
  BuildRequest build;
  bool deterministic = false;
  bool no_data = false;             // tasks move no bytes
  std::optional<double> launch_us;  // what a call costs its host; by default the cluster's figure
  double hang_seconds = 60;         // of silence while a rank waits, after which that is a hang
  bool output_to_error = false;     // the program's standard output goes to standard error
  bool quiet = false;               // all of the program's output is dropped
  std::optional<std::string> save;  // the path of a schedule file of all that was queued
  bool draw = false;                // fills ExecResult::drawing
  RunRequest run;                   // its `check` has no effect, as a program is always checked
  // Told of a hang or a mismatch at once. These are the last findings of the result.
  std::function<void(std::span<const Finding>)> on_failure;
  // Told of a signal that ended the run, once nothing is left behind. The call then fails.
  std::function<void(int signal)> on_signal;
};

// What a custom operator's time stands beside, for the same calls.
struct Baseline {
  std::optional<double> auto_us;  // empty where HCCL has no algorithm for the call
  std::string auto_algorithm;
  double bound_us = 0;
};

// Its `ranks` are those that took part.
struct ExecResult : RunResult {
  std::string drawing;               // the tasks around the first finding, for Graphviz
  std::optional<Baseline> baseline;  // of a custom operator that is right
  bool declined =
      false;  // a custom operator returned "not supported" or "bad parameter" on every rank

  bool right() const { return valid() && failure.empty(); }
};

absl::StatusOr<ExecResult> ExecProgram(const std::vector<std::string>& command,
                                       const ExecRequest& request, const Context& context = {});
// For a program that has started this process itself, and holds the other end of `socket`.
absl::StatusOr<ExecResult> ServeProgram(int socket, const ExecRequest& request,
                                        const Context& context = {});

struct CustomOperator {
  std::string library;
  std::string entry;
  OperatorRequest collective;
  uint64_t repeat = 1;
  bool with_baseline = true;
};

// Calls it on every rank, and proves its result.
absl::StatusOr<ExecResult> ExecOperator(const CustomOperator& custom, const SizeRequest& size,
                                        const ExecRequest& request, const Context& context = {});
// The same for each size, beside the built-in algorithms that `request.build.algo` lists. Gives the
// first run that goes wrong, if one does.
absl::StatusOr<std::variant<Study, ExecResult>> SweepOperator(const CustomOperator& custom,
                                                              const SizeRange& sizes,
                                                              const ExecRequest& request,
                                                              const Context& context = {});

}  // namespace hcclsim::job
