// How far a long operation has come. The threads that work write it; any thread may read it, or
// ask them to stop.
#pragma once

#include <atomic>
#include <cstdint>
#include <stdexcept>

namespace hcclsim {

// Thrown out of an operation whose meter was interrupted. Its objects may then only be destroyed.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

class ProgressMeter {
 public:
  struct Reading {
    const char* phase = "";  // "building", "checking", "timing", ...
    uint64_t done = 0;
    uint64_t total = 0;  // 0 when it is not known
  };

  ProgressMeter() = default;
  // For a part of the work that `whole` measures: it shows nothing, and stops when `whole` does.
  explicit ProgressMeter(const ProgressMeter* whole) : whole_(whole) {}

  // `phase` must be a string literal.
  void StartPhase(const char* phase, uint64_t total) {
    done_.store(0, std::memory_order_relaxed);
    total_.store(total, std::memory_order_relaxed);
    phase_.store(phase, std::memory_order_relaxed);
  }
  // Call it at least a few times a second, and not for every task. Throws Interrupted.
  void Advance(uint64_t units) {
    done_.fetch_add(units, std::memory_order_relaxed);
    if (interrupted()) throw Interrupted();
  }

  Reading Read() const {
    return {phase_.load(std::memory_order_relaxed), done_.load(std::memory_order_relaxed),
            total_.load(std::memory_order_relaxed)};
  }
  void Interrupt() { interrupted_.store(true, std::memory_order_relaxed); }
  bool interrupted() const {
    return interrupted_.load(std::memory_order_relaxed) ||
           (whole_ != nullptr && whole_->interrupted());
  }

 private:
  const ProgressMeter* whole_ = nullptr;
  std::atomic<const char*> phase_ = "";
  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> total_ = 0;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace hcclsim
