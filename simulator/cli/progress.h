// A progress bar on standard error, when that is a terminal.
#pragma once

#include "simulator/analysis/parallel.h"

namespace hcclsim::cli {

// The bar is wiped when this goes out of scope.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  Progress callback() const;

 private:
  bool shown_;
};

}  // namespace hcclsim::cli
