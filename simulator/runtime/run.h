// Runs a CANN program on a simulated cluster, and gives what it queued as a checked schedule.
// docs/runtime.md describes the model. While one of these runs it owns this process's signals and
// reaps its children, so call them from a program with one thread.
#pragma once

#include <functional>
#include <optional>

#include "hccl/collectives/collectives.h"
#include "hccl/workload/notes.h"
#include "tasks/finding.h"

namespace hcclsim::runtime {

inline constexpr uint64_t kDeviceBytes = uint64_t{64} << 30;

// What a run does with the bytes of device memory.
enum class DataMode : uint8_t {
  kNone,      // tasks move none
  kMove,      // tasks move them
  kCompare,   // and a result that cannot be proved is compared with the call's inputs
  kGenerate,  // and those inputs are test data, written as each call begins
};

struct RunOptions {
  Cluster cluster;
  std::string toolkit;  // the folder with include/, lib64/ and bin/
  // What is set here wins over a communicator's configuration and the program's environment.
  BuildOptions build;
  bool fixed_buffsize = false;
  bool deterministic = false;
  DataMode data = DataMode::kCompare;
  bool watch_calls = true;       // claim the result of each call of one of the 14 public operators
  Picoseconds launch = 0;        // what a call or a kernel costs its host
  double hang_seconds = 60;      // of silence while a rank waits, after which that is a hang
  bool output_to_error = false;  // the program's standard output goes to standard error
  bool quiet = false;            // all of the program's output is dropped
  std::string input;             // if not empty, the program's standard input
  std::string sanitizer;         // if not empty, the library that the program must load first
  bool draw = false;             // fills ProgramRun::drawing
  // Told of a hang or a mismatch at once, before the program's blocked calls fail.
  std::function<void(std::span<const Finding>)> on_failure;
};

struct ProgramRun {
  Schedule schedule;
  CallNotes notes;
  Rank ranks = 0;  // that took part
  std::vector<Finding> findings;
  std::string drawing;  // the tasks around the checker's first finding, for Graphviz
  bool declined =
      false;  // a custom operator returned "not supported" or "bad parameter" on every rank
  uint64_t unproved_calls = 0;  // whose result does not come from tasks alone
  std::string failure;  // of the program itself: a crash, an early exit, or a status other than 0
  std::optional<int> exit_status;
  int interruption = 0;  // the signal that ended the run; all else is then empty
};

absl::StatusOr<ProgramRun> RunProgram(const std::vector<std::string>& command,
                                      const RunOptions& options);

// For a program that has started this process itself. It learns the private folder through the
// socket `lifeline`, whose closing ends the run.
absl::StatusOr<ProgramRun> ServeProgram(int lifeline, const RunOptions& options);

struct CustomOperator {
  std::string library;
  std::string
      entry;  // with the signature of the operator's HCCL function; "SEND,RECV" for those two
  uint64_t repeat = 1;
};

// Calls it on every rank, claiming the result of `collective`.
absl::StatusOr<ProgramRun> RunOperator(const CustomOperator& custom, const Collective& collective,
                                       RunOptions options);

}  // namespace hcclsim::runtime
