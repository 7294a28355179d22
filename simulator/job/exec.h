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
  std::optional<std::string> save;  // the path of a schedule file of all that was queued
  RunRequest run;                   // its `check` has no effect, as a program is always checked
  // Told of a hang or a mismatch at once. These are the last findings of the result.
  std::function<void(std::span<const Finding>)> on_failure;
  // Told of a signal that ended the run, once nothing is left behind. The call then fails.
  std::function<void(int signal)> on_signal;
};

// A result's `ranks` are those that took part.
absl::StatusOr<RunResult> ExecProgram(const std::vector<std::string>& command,
                                      const ExecRequest& request, const Context& context = {});
// For a program that has started this process itself, and holds the other end of `socket`.
absl::StatusOr<RunResult> ServeProgram(int socket, const ExecRequest& request,
                                       const Context& context = {});

struct CustomOperator {
  std::string library;
  std::string entry;
  OperatorRequest collective;
  uint64_t repeat = 1;
};

// Calls it on every rank, and proves its result.
absl::StatusOr<RunResult> ExecOperator(const CustomOperator& custom, const SizeRequest& size,
                                       const ExecRequest& request, const Context& context = {});
// The same for each size, beside the built-in algorithms that `request.build.algo` lists. Gives the
// first run that goes wrong, if one does.
absl::StatusOr<std::variant<Study, RunResult>> SweepOperator(const CustomOperator& custom,
                                                             const SizeRange& sizes,
                                                             const ExecRequest& request,
                                                             const Context& context = {});

}  // namespace hcclsim::job
