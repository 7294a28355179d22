#include "simulator/cli/console.h"

#include <termios.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "simulator/options/arguments.h"

namespace hcclsim::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kDelay = 2s;
constexpr auto kRefresh = 100ms;
constexpr const char* kEraseLine = "\r\x1b[K";

std::string ProgressText(ProgressMeter::Reading reading, Clock::duration elapsed) {
  constexpr uint64_t kBarWidth = 30;
  constexpr uint64_t kMostCounted = 10'000;  // A larger total is shown as a share.
  const auto [phase, advanced, total] = reading;
  if (total == 0) return fmt::format("{}, {} s", phase, elapsed / 1s);
  const uint64_t done = std::min(advanced, total);
  return fmt::format("{} [{:<{}}] {}, {} s", phase, std::string(kBarWidth * done / total, '#'),
                     kBarWidth,
                     total <= kMostCounted ? fmt::format("{}/{}", done, total)
                                           : fmt::format("{}%", 100 * done / total),
                     elapsed / 1s);
}

// A pager or a line editor switches line mode off while it has the screen.
bool TerminalIsInUse() {
  termios settings{};
  return tcgetattr(STDERR_FILENO, &settings) == 0 && (settings.c_lflag & ICANON) == 0;
}

}  // namespace

class Console::Display {
 public:
  explicit Display(const ProgressMeter& meter) : meter_(meter) {
    // The thread inherits this mask, and so leaves every signal to `exec`.
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    thread_ = std::thread([this] { Refresh(); });
    pthread_sigmask(SIG_SETMASK, &former, nullptr);
  }

  ~Display() {
    {
      const std::lock_guard lock(mutex_);
      ended_ = true;
      if (!shared_) Draw();
      Erase();
    }
    wake_.notify_one();
    thread_.join();
  }

  void Write(std::string_view text) {
    const std::lock_guard lock(mutex_);
    Erase();
    std::fwrite(text.data(), 1, text.size(), stderr);
  }
  void ShowAtOnce() {
    const std::lock_guard lock(mutex_);
    delay_ = {};
  }
  void Share() {
    const std::lock_guard lock(mutex_);
    Erase();
    shared_ = true;
  }

 private:
  void Refresh() {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, kRefresh, [&] { return ended_; })) Draw();
  }

  void Draw() {
    const ProgressMeter::Reading reading = meter_.Read();
    const Clock::duration elapsed = Clock::now() - start_;
    if (elapsed < delay_ || *reading.phase == '\0' || TerminalIsInUse()) return;
    const std::string text = shared_ ? fmt::format("hcclsim: {}\n", reading.phase)
                                     : fmt::format("\r{}\x1b[K", ProgressText(reading, elapsed));
    if (text != std::exchange(drawn_, text)) std::fputs(text.c_str(), stderr);
  }

  void Erase() {
    if (shared_ || drawn_.empty()) return;
    std::fputs(kEraseLine, stderr);
    drawn_.clear();
  }

  const ProgressMeter& meter_;
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;  // guards standard error and the four fields after it
  Clock::duration delay_ = kDelay;
  std::string drawn_;
  bool shared_ = false;
  bool ended_ = false;
  std::condition_variable wake_;
  std::thread thread_;
};

Console::Console(Output& out) : out_(out) {
  context_.name_of = options::FlagOfField;
  context_.warn = [this](std::string_view warning) {
    WriteError(fmt::format("hcclsim: warning: {}\n", warning));
  };
  if (isatty(STDERR_FILENO) == 0) return;
  context_.progress = &meter_;
  display_ = std::make_unique<Display>(meter_);
}

Console::~Console() = default;

Output& Console::out() {
  if (display_ != nullptr && isatty(STDOUT_FILENO) != 0) EndProgress();
  return out_;
}

void Console::WriteError(std::string_view text) {
  if (display_ != nullptr) return display_->Write(text);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void Console::ShowProgressAtOnce() {
  if (display_ != nullptr) display_->ShowAtOnce();
}

void Console::ShareTerminal() {
  if (display_ != nullptr) display_->Share();
}

void Console::EndProgress() { display_.reset(); }

}  // namespace hcclsim::cli
