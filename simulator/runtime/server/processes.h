// The program's processes: starting the first, and leaving none behind.
#pragma once

#include <signal.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "tasks/status.h"

namespace hcclsim::runtime {

enum class ProgramOutput : uint8_t { kKept, kAllToError, kDropped };

// While it lives, interruptions and children's exits arrive through signals(), and orphans of the
// program become children of this process, so that none can slip away.
class Processes {
 public:
  Processes();
  ~Processes();

  // `variables` are NAME=VALUE. `input`, if not empty, replaces standard input.
  absl::Status Start(const std::vector<std::string>& command,
                     const std::vector<std::string>& variables, const std::string& input,
                     ProgramOutput output);
  int signals() const { return signals_; }
  // Call it when signals() is readable.
  void ReadSignals();
  // Asks every process to end, and then makes it.
  void EndAll();

  int interruption() const { return interruption_; }     // the signal, or 0
  std::optional<int> status() const { return status_; }  // of the first process, as wait gives it

 private:
  bool Reap();

  sigset_t former_mask_ = {};
  int signals_ = -1;
  pid_t first_ = 0;
  std::vector<pid_t> strangers_;  // children from before the start
  int interruption_ = 0;
  std::optional<int> status_;
};

}  // namespace hcclsim::runtime
