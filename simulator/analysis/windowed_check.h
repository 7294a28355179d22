// Checks a long schedule in bounded memory, if each of its segments holds whole calls.
//
// A Checker remembers every task. This one starts afresh after `window_tasks`, from the segment
// that it saw last, so every task and every two neighbouring segments are checked together. Up to
// that length it is exact. Beyond, it misses only a conflict between calls in different windows.
#pragma once

#include <map>

#include "simulator/check/checker.h"

namespace hcclsim {

class WindowedChecker {
 public:
  static constexpr uint64_t kWindowTasks = 2'000'000;

  WindowedChecker(const Resources& resources, Cluster cluster, CheckOptions options = {},
                  uint64_t window_tasks = kWindowTasks);

  void Feed(const SegmentPtr& segment);
  // Each kind of finding comes from the first window that has it.
  std::vector<Finding> Finish();
  uint64_t windows() const { return windows_; }

 private:
  enum class Event : uint8_t { kUnseen, kAwaited, kInWindow, kEarlier };

  void FeedWindow(const SegmentPtr& segment);
  void EndWindow();

  const Resources& resources_;
  Cluster cluster_;
  CheckOptions options_;
  uint64_t window_tasks_;
  std::unique_ptr<Checker> checker_;
  uint64_t windows_ = 1;
  uint64_t tasks_ = 0;  // in this window
  std::vector<Event> events_;
  std::vector<EventId> recorded_;  // in this window
  uint64_t awaited_ = 0;
  SegmentPtr latest_;
  bool latest_stands_alone_ = false;  // nothing before it waits for it
  // The descriptors of each stream: before `latest_`, and before this window.
  std::vector<uint64_t> before_latest_;
  std::map<std::pair<Rank, uint32_t>, uint64_t> before_window_;
  std::vector<Finding> findings_;
};

}  // namespace hcclsim
