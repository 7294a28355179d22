// Where a command writes: standard output, and warnings and progress on standard error.
//
// If standard error is a terminal, a thread shows the phase and progress of a command that has run
// for two seconds, on one line that is erased before anything else appears there.
#pragma once

#include <memory>

#include "hccl/text/file.h"
#include "simulator/job/request.h"

namespace hcclsim::cli {

class Console {
 public:
  explicit Console(Output& out);
  ~Console();

  // For simulator/job: it reports progress and warnings here, and calls fields by their flags.
  const job::Context& context() const { return context_; }

  // Ends the display of progress, if standard output is a terminal too.
  Output& out();
  void WriteError(std::string_view text);

  // For a command that is usually long.
  void ShowProgressAtOnce();
  // For a command that runs another program: each phase is named once, on a line that stays.
  void ShareTerminal();
  void EndProgress();

 private:
  class Display;

  Output& out_;
  ProgressMeter meter_;
  job::Context context_;
  std::unique_ptr<Display> display_;  // null when nothing is to be shown
};

}  // namespace hcclsim::cli
