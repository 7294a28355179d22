// The hot loop: runs lanes through their records, waits and moves.
#include <bit>

#include "simulator/engine/core.h"

namespace hcclsim {

using internal::kEndOfTime;
using internal::kLookAhead;

constexpr size_t kLanesInCache = 512;
constexpr size_t kGroup = 32;

// Runs the records and waits that come next. Four tasks in five are these, so the lane's place and
// clock stay in registers.
template <bool kObserved>
[[gnu::always_inline]] inline bool Engine::Core::Handshake(LaneId id, Lane& lane,
                                                           Picoseconds cost) {
  const Task* next = lane.next;
  const Task* const end = lane.end;
  Flag* const notifies = notifies_.data();
  Picoseconds clock = lane.clock;
  const auto save = [&] {
    lane.next = next;
    lane.clock = clock;
  };
  for (; next != end; ++next) {
    const Kind kind = next->kind;
    if (kind > Kind::kWait && kind != Kind::kNotify) break;
    if (kObserved) save();
    Flag& notify = notifies[next->operand];
    if (kind == Kind::kWait) {
      if (!notify.set()) {
        save();
        Block(id, lane, notify.waiter);
        return false;
      }
      const bool blocked = notify.time > clock;
      notify.waiter = kNoId;
      notify.time = std::max(notify.time, clock);
      clock = notify.time + cost;
      if (kObserved) Report(id, clock, notify_spans_[next->operand], blocked);
      continue;
    }
    if (kind != Kind::kLocalRecord && (notify.sender & ~kLinkKindMask) != lane.sender) {
      [[unlikely]] {
        save();
        const std::optional<LinkKind> link = SignalLink(id, next->operand);
        if (!link) return false;
        notify.sender = lane.sender + static_cast<uint32_t>(*link);
      }
    }
    clock += cost;
    const Picoseconds arrival =
        clock + (kind == Kind::kLocalRecord ? 0 : signal_latencies_[notify.sender & kLinkKindMask]);
    const uint64_t span = kObserved ? Report(id, clock, kNoSpan, false) : kNoSpan;
    if (notify.set()) [[unlikely]] {
      // Whether the two signals merge depends on when the wait comes.
      SendSignal(arrival, {Kind::kRemoteRecord, {next->operand, 1}, span});
    } else if (Set(notify, arrival) && kObserved) {
      notify_spans_[next->operand] = span;
    }
  }
  save();
  return true;
}

[[gnu::always_inline]] inline bool Engine::Core::BeginMove(LaneId id) {
  Lane& lane = lanes_[id];
  const Move& move = lane.segment->moves[lane.next->operand];
  internal::Transfers::Leg& leg = transfers_.LegOf(move.channel);
  if (leg.legs == 0) [[unlikely]] {
    const Channel& channel = resources_.channels[move.channel];
    ReportNoLink(id, channel.from, channel.to, fmt::format("{} data", NameOf(channel.transport)));
    return false;
  }
  leg.bytes += move.bytes;
  const Picoseconds first_byte =
      std::clamp(lane.clock + CostOf(lane) + transfers_.LatencyOf(leg), now_, kEndOfTime);
  if (observed_) traces_[id].first_byte = first_byte;
  // For its next turn.
  __builtin_prefetch(lane.next + 10);
  if (leg.alone || move.bytes == 0) {
    __builtin_prefetch(&move + 2);
    Complete(id, std::min(first_byte + transfers_.TimeAlone(leg, *lane.next, move, lane.mode),
                          kEndOfTime));
    return true;
  }
  lane.flows = leg.legs;
  transfers_.Book(first_byte, leg, *lane.next, move, lane.mode, id);
  return false;
}

[[gnu::noinline]] void Engine::Core::BeginMoves() {
  if (lanes_.size() > kLanesInCache) {
    const auto leg_of = [&](LaneId id) -> const internal::Transfers::Leg& {
      return transfers_.LegOf(lanes_[id].segment->moves[lanes_[id].next->operand].channel);
    };
    for (const LaneId id : moving_) __builtin_prefetch(&leg_of(id).legs);
    for (const LaneId id : moving_) __builtin_prefetch(transfers_.LinksOf(leg_of(id)));
  }
  for (const LaneId id : moving_) {
    if (BeginMove(id)) ready_.push_back(id);
  }
  moving_.clear();
}

void Engine::Core::EndFlows() {
  Lane* const lanes = lanes_.data();
  const std::span<LaneId> ended = ended_;
  size_t done = 0;
  for (size_t index = 0; index < ended.size(); ++index) {
    if (index + kLookAhead < ended.size()) __builtin_prefetch(&lanes[ended[index + kLookAhead]]);
    const LaneId id = ended[index];
    Lane& lane = lanes[id];
    if (--lane.flows > 0) continue;
    if (observed_) Report(id, now_, kNoSpan, false);
    lane.clock = now_;
    ++lane.next;
    ended[done++] = id;
  }
  ready_.append(ended.first(done));
}

template <bool kObserved>
[[gnu::always_inline]] inline void Engine::Core::RunTasks(LaneId id, Moves moves) {
  Lane& lane = lanes_[id];
  while (Handshake<kObserved>(id, lane, CostOf(lane))) {
    if (lane.next == lane.end) {
      if (!NextPiece(id)) return;
    } else if (IsMove(lane.next->kind) && moves == Moves::kAtOnce) {
      if (!BeginMove(id)) return;
    } else if (IsMove(lane.next->kind)) {
      __builtin_prefetch(&lane.segment->moves[lane.next->operand].channel);
      moving_.push_back(id);
      return;
    } else if (!Execute(id, CostOf(lane))) {
      return;
    }
  }
}

[[gnu::always_inline]] inline void Engine::Core::Run(LaneId id, Moves moves) {
  observed_ ? RunTasks<true>(id, moves) : RunTasks<false>(id, moves);
}

// GCC drops a call to a function that only prefetches, unless it is inlined first.
[[gnu::always_inline]] inline void Engine::Core::PrefetchOperands(const Lane& lane) const {
  const auto left = static_cast<size_t>(lane.end - lane.next);
  if (left <= 4 && lane.last_piece != kNoId) __builtin_prefetch(&pieces_[lane.last_piece]);
  for (const Task& task : std::span(lane.next, std::min<size_t>(4, left))) {
    if (task.kind <= Kind::kWait || task.kind == Kind::kNotify) {
      __builtin_prefetch(&notifies_[task.operand]);
    }
    if (IsMove(task.kind)) __builtin_prefetch(&lane.segment->moves[task.operand].channel);
    if (IsDoorbell(task.kind)) __builtin_prefetch(&lane.segment->doorbells[task.operand]);
  }
}

[[gnu::always_inline]] inline void Engine::Core::PrefetchNotifies(const Lane& lane) const {
  const Flag* const notifies = notifies_.data();
#pragma GCC unroll 3
  for (ptrdiff_t ahead = 0; ahead < 3; ++ahead) {
    if (lane.next + ahead == lane.end) return;
    if (lane.next[ahead].kind <= Kind::kWait) {
      __builtin_prefetch(notifies + lane.next[ahead].operand);
    }
  }
}

// Each fetch needs the one before: a lane, its tasks, their operands. So the lanes that wait behind
// the group get the earlier ones now.
[[gnu::always_inline]] inline void Engine::Core::PrefetchFor(std::span<const LaneId> group) const {
  const auto prefetch_tasks = [&](LaneId id) __attribute__((always_inline)) {
    __builtin_prefetch(lanes_[id].next);
    __builtin_prefetch(lanes_[id].next + 3);
  };
  const std::span<const LaneId> waiting =
      std::span(ready_).last(std::min(2 * group.size(), ready_.size()));
  const std::span<const LaneId> next = waiting.last(std::min(group.size(), waiting.size()));
  for (const LaneId id : group) prefetch_tasks(id);
  for (const LaneId id : waiting) __builtin_prefetch(&lanes_[id]);
  for (const LaneId id : group) PrefetchOperands(lanes_[id]);
  for (const LaneId id : next) prefetch_tasks(id);
}

// Moves the ready lanes to `crowd_`, in order of id.
void Engine::Core::SortCrowd() {
  in_crowd_.resize(lanes_.size() / 64 + 1);
  for (const LaneId id : ready_) in_crowd_[id / 64] |= uint64_t{1} << id % 64;
  std::swap(crowd_, ready_);
  ready_.clear();
  LaneId* next = crowd_.data();
  for (LaneId word = 0; word < in_crowd_.size(); ++word) {
    for (uint64_t bits = std::exchange(in_crowd_[word], 0); bits != 0; bits &= bits - 1) {
      *next++ = word * 64 + static_cast<LaneId>(std::countr_zero(bits));
    }
  }
}

// In order of id, lanes and their tasks and moves are read straight through, and only notifies lie
// apart. The lanes that they wake wait for the next turn.
void Engine::Core::RunCrowd() {
  constexpr size_t kStep = 8;  // between the fetches of a lane, its tasks and their notifies
  SortCrowd();
  const std::span<const LaneId> crowd = crowd_;
  for (size_t index = 0; index < crowd.size(); ++index) {
    if (index + 3 * kStep < crowd.size()) {
      __builtin_prefetch(&lanes_[crowd[index + 3 * kStep]]);
      __builtin_prefetch(lanes_[crowd[index + 2 * kStep]].next);
      __builtin_prefetch(lanes_[crowd[index + 2 * kStep]].next + 3);
      PrefetchNotifies(lanes_[crowd[index + kStep]]);
    }
    Run(crowd[index], Moves::kAtOnce);
  }
}

// With no events to hold them back, lanes that took turns would each fetch a page for every step.
// So the lanes in a window of ids run until all of them wait for others, and the window then moves
// to the last lane that they woke outside it.
void Engine::Core::RunInWindows() {
  constexpr LaneId kWidth = 64;
  is_put_off_.resize(lanes_.size() + kWidth);
  for (LaneId low = 0;;) {
    crowd_.clear();
    for (const LaneId id : ready_) {
      const bool outside = id - low >= kWidth;
      is_put_off_[id] = outside;
      (outside ? put_off_ : crowd_).push_back(id);
    }
    ready_.clear();
    for (; crowd_.empty(); put_off_.pop_back()) {
      if (put_off_.empty()) return;
      if (!is_put_off_[put_off_.back()]) continue;
      low = put_off_.back() - std::min(put_off_.back(), kWidth / 2);
      for (LaneId id = low; id < low + kWidth; ++id) {
        if (std::exchange(is_put_off_[id], false)) crowd_.push_back(id);
      }
    }
    for (const LaneId id : crowd_) Run(id, Moves::kAtOnce);
  }
}

// Thousands of lanes take turns, which is more than the hardware's prefetcher follows. Short of a
// crowd, they run in groups, whose state is fetched all at once, and the lanes that a group wakes
// run next, while what they share with it is still in cache. Their moves begin together for the
// same reason.
void Engine::Core::RunReadyLanes() {
  if (moves_need_no_event_) return RunInWindows();
  const bool large = lanes_.size() > kLanesInCache;
  std::array<LaneId, kGroup> storage;
  while (!ready_.empty()) {
    if (ready_.size() > internal::kBatchInCache) {
      BeginMoves();
      RunCrowd();
      continue;
    }
    const std::span<LaneId> group(storage.data(), std::min(kGroup, ready_.size()));
    std::copy(ready_.end() - group.size(), ready_.end(), group.begin());
    ready_.resize(ready_.size() - group.size());
    if (large) PrefetchFor(group);
    for (const LaneId id : group) {
      Run(id, Moves::kTogether);
      if (moving_.size() == kGroup) BeginMoves();
    }
    if (ready_.empty()) BeginMoves();
  }
}

}  // namespace hcclsim
