// The checker's side of a progress meter. Both functions throw Interrupted.
#pragma once

#include <utility>

#include "tasks/progress_meter.h"

namespace hcclsim::check {

class Progress {
 public:
  // `meter` may be null. Unless `advances`, it only interrupts.
  Progress(ProgressMeter* meter, bool advances) : meter_(meter), advances_(advances) {}

  void CountTask() {
    constexpr uint32_t kTasksInReport = 1 << 14;
    if (++unreported_ == kTasksInReport) [[unlikely]] {
      Report();
    }
  }
  void Report() {
    const uint32_t tasks = std::exchange(unreported_, 0);
    if (meter_ == nullptr) return;
    if (advances_ && tasks > 0) meter_->Advance(tasks);
    if (meter_->interrupted()) throw Interrupted();
  }

 private:
  ProgressMeter* meter_;
  bool advances_;
  uint32_t unreported_ = 0;
};

}  // namespace hcclsim::check
