#include "simulator/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

namespace hcclsim::cli {

ProgressBar::ProgressBar() : shown_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

Progress ProgressBar::callback() const {
  if (!shown_) return nullptr;
  return [](size_t done, size_t total) {
    constexpr size_t kWidth = 40;
    std::fputs(fmt::format("\r[{:<{}}] {}/{}", std::string(kWidth * done / total, '#'), kWidth,
                           done, total)
                   .c_str(),
               stderr);
  };
}

}  // namespace hcclsim::cli
