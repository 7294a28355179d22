// Lets Ctrl-C stop a call that runs without the GIL, and so without Python's own signal checks.
#pragma once

#include "tasks/progress_meter.h"

namespace hcclsim::python {

// While it lives on the main thread, SIGINT interrupts its meter and then reaches the handler that
// was there before. A signal that is ignored, or that would end the process, is left alone.
class InterruptScope {
 public:
  InterruptScope();
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  ProgressMeter& meter() { return meter_; }

 private:
  ProgressMeter meter_;
  bool installed_ = false;
};

}  // namespace hcclsim::python
