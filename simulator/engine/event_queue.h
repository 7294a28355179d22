// A queue of events in order of time, and in order of arrival within an instant.
//
// Collectives are symmetric, so thousands of events fall on one instant. The heap therefore holds
// instants, each a flat list, and a small cache finds the list of an instant without a search. An
// instant that has dropped out of the cache merely gets a second list.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "tasks/address.h"
#include "tasks/arena.h"

namespace hcclsim::internal {

inline constexpr Picoseconds kNever = INT64_MAX;
// 40 days. Times stop here, so that the sum of two never overflows.
inline constexpr Picoseconds kEndOfTime = Picoseconds{40} * 24 * 3600 * 1'000'000 * kMicrosecond;

// `start` plus `duration` picoseconds, rounded.
inline Picoseconds After(Picoseconds start, double duration) {
  const double bounded = std::max(0.0, std::min(duration, static_cast<double>(kEndOfTime)));
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and llround is a library call.
  return std::min(start + static_cast<Picoseconds>(bounded + 0.5), kEndOfTime);
}

template <typename Event>
class EventQueue {
 public:
  [[gnu::always_inline]] void Push(Picoseconds time, Event event) {
    Cached& cached = SlotOf(time);
    if (cached.time != time) cached = {time, Open(time)};
    lists_[cached.list].push_back(event);
  }

  Picoseconds Next() const { return heap_.empty() ? kNever : heap_.front().time; }

  // Replaces `events` by the earliest list.
  void Pop(Arena<Event>& events) {
    std::ranges::pop_heap(heap_, Later());
    const Instant instant = heap_.back();
    heap_.pop_back();
    if (Cached& cached = SlotOf(instant.time); cached.list == instant.list) cached.time = kNever;
    events.clear();
    std::swap(events, lists_[instant.list]);
    free_lists_.push_back(instant.list);
  }

 private:
  struct Instant {
    Picoseconds time;
    uint64_t serial;
    uint32_t list;
  };
  struct Later {
    bool operator()(const Instant& a, const Instant& b) const {
      return a.time != b.time ? a.time > b.time : a.serial > b.serial;
    }
  };
  struct Cached {
    Picoseconds time = kNever;
    uint32_t list = 0;
  };

  Cached& SlotOf(Picoseconds time) {
    return cache_[static_cast<uint64_t>(time) * 0x9E3779B97F4A7C15 >> 56];
  }

  [[gnu::noinline]] uint32_t Open(Picoseconds time) {
    if (free_lists_.empty()) {
      free_lists_.push_back(static_cast<uint32_t>(lists_.size()));
      lists_.emplace_back();
    }
    const uint32_t list = free_lists_.back();
    free_lists_.pop_back();
    heap_.push_back({time, serial_++, list});
    std::ranges::push_heap(heap_, Later());
    return list;
  }

  std::vector<Instant> heap_;
  std::vector<Arena<Event>> lists_;
  std::vector<uint32_t> free_lists_;
  std::array<Cached, 256> cache_;
  uint64_t serial_ = 0;
};

}  // namespace hcclsim::internal
