// The hot loop: runs lanes through their records, waits, doorbells and moves.
#include <bit>

#include "simulator/engine/core.h"

namespace hcclsim {

using internal::kEndOfTime;

bool Engine::Core::FindLinkOfSignal(LaneId id, NotifyId notify) {
  const std::optional<LinkKind> link = SignalLink(id, notify);
  if (!link) return false;
  notifies_[notify].sender = lanes_[id].sender & kSenderMask;
  notifies_[notify].has_link = 1;
  notifies_[notify].link = static_cast<uint32_t>(*link) & 15;
  return true;
}

// Does the work of a doorbell that only sends one signal, if its queue is idle and the notify is
// clear and has had a signal from that queue before. Most doorbells are like that.
[[gnu::always_inline]] inline bool Engine::Core::SignalThroughQueue(const Segment& segment,
                                                                    Task task, Picoseconds rung) {
  const Doorbell& doorbell = segment.doorbells[task.operand];
  if (task.complete || task.kind == Kind::kUbDirectSend || doorbell.requests != 1) return false;
  const Task request = segment.requests[doorbell.first_request];
  Lane& queue = lanes_[queue_lanes_[doorbell.queue]];
  if (request.kind != Kind::kNotify || !queue.idle()) return false;
  BinaryNotify& notify = notifies_[request.operand];
  if (notify.set() || !notify.KnowsLinkFrom(queue.sender)) return false;
  queue.clock = std::max(queue.clock, rung);
  Set(notify, queue.clock + SignalLatencyOf(queue, notify.link));
  return true;
}

// Runs the records and waits that come next. Four tasks in five are these, so the lane's place and
// clock stay in registers.
template <bool kObserved>
[[gnu::always_inline]] inline bool Engine::Core::RunRecordsAndWaits(LaneId id, Lane& lane) {
  const auto [cost, fork_cost] = CostsOf(lane);
  const Task* next = lane.next;
  const Task* const end = lane.end;
  BinaryNotify* const notifies = notifies_.data();
  Picoseconds clock = lane.clock;
  const auto save = [&] {
    lane.next = next;
    lane.clock = clock;
  };
  for (; next != end; ++next) {
    const Kind kind = next->kind;
    if (kind > Kind::kWait && kind != Kind::kNotify) {
      if (kObserved || !IsDoorbell(kind)) break;
      if (!SignalThroughQueue(*lane.segment, *next, clock + cost)) break;
      clock += cost;
      continue;
    }
    if (kObserved) save();
    BinaryNotify& notify = notifies[next->operand];
    if (kind == Kind::kWait) {
      if (!notify.set()) {
        save();
        Block(id, lane, notify.waiter);
        return false;
      }
      const bool blocked = notify.time > clock;
      notify.waiter = kNoId;
      notify.time = std::max(notify.time, clock);
      clock = notify.time + (notify.has_link != 0 ? cost : fork_cost);
      if (kObserved) Report(id, clock, notify_spans_[next->operand], blocked);
      continue;
    }
    if (kind != Kind::kLocalRecord && !notify.KnowsLinkFrom(lane.sender)) [[unlikely]] {
      save();
      if (!FindLinkOfSignal(id, next->operand)) return false;
    }
    clock += kind == Kind::kLocalRecord ? fork_cost : cost;
    const Picoseconds latency = kind == Kind::kLocalRecord ? 0 : SignalLatencyOf(lane, notify.link);
    const uint64_t span = kObserved ? Report(id, clock, kNoSpan, false) : kNoSpan;
    if (notify.set()) [[unlikely]] {
      // Whether the two signals merge depends on when the wait comes.
      SendSignal(clock + latency, {Kind::kRemoteRecord, {next->operand, 1}, span});
    } else if (Set(notify, clock + latency) && kObserved) {
      notify_spans_[next->operand] = span;
    }
  }
  save();
  return true;
}

bool Engine::Core::BeginMove(LaneId id) {
  Lane& lane = lanes_[id];
  const Move& move = lane.move();
  internal::ChannelRoute& route = routes_.FirstRouteOf(move.channel);
  if (route.routes == 0) [[unlikely]] {
    const Channel& channel = resources_.channels[move.channel];
    ReportNoLink(id, channel.from, channel.to, fmt::format("{} data", NameOf(channel.transport)));
    return false;
  }
  route.bytes += move.bytes;
  ++moves_begun_;
  const Picoseconds first_byte =
      std::clamp(lane.clock + CostOf(lane) + routes_.LatencyOf(route, lane.mode), now_, kEndOfTime);
  if (observed_) traces_[id].first_byte = first_byte;
  if (route.links == 0 || move.bytes == 0) {
    Complete(id, std::min(first_byte + routes_.TimeAlone(route, *lane.next, move, lane.mode),
                          kEndOfTime));
    return true;
  }
  lane.flows = route.routes;
  const auto book = [&](const internal::ChannelRoute& one, internal::RouteRef links)
                        __attribute__((always_inline)) {
                          network_.Book(first_byte, links, one.BytesOf(move),
                                        routes_.PeakOf(one, *lane.next, move, lane.mode), id);
                        };
  book(route, routes_.LinksFor(route, move.channel, lane.mode));
  if (routes_.MayRealign(route)) {
    const internal::Realignment extra = routes_.RealignmentOf(route, *lane.next, move, lane.mode);
    if (extra.work > 0) {
      ++lane.flows;
      network_.Book(first_byte, extra.link, extra.work, extra.peak, id);
    }
  }
  if (route.routes > 1) {
    for (const internal::ChannelRoute& other : routes_.OtherRoutesOf(move.channel))
      book(other, other.ref());
  }
  return false;
}

void Engine::Core::EndFlows() {
  constexpr size_t kLookAhead = 16;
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
    if (++lane.next == lane.end && !NextBatch(id)) continue;
    ended[done++] = id;
  }
  ready_.append(ended.first(done));
}

template <bool kObserved>
[[gnu::always_inline]] inline bool Engine::Core::RingDoorbell(LaneId id) {
  const Lane& lane = lanes_[id];
  const Task task = *lane.next;
  const Doorbell& doorbell = lane.segment->doorbells[task.operand];
  Batch batch{.tasks = lane.segment->RequestsOf(doorbell).data(),
              .count = doorbell.requests,
              .segment_slot = lane.segment_slot,
              .doorbell_lane = id,
              .release = lane.clock + CostOf(lane),
              .cause = kObserved ? traces_[id].last_span : kNoSpan,
              .mode = lane.mode,
              .blocks_doorbell_lane = task.complete};
  if (task.kind == Kind::kUbDirectSend) DecodeDirectSend(lane, batch);
  if (!task.complete) batch.cause = Complete(id, batch.release);

  const LaneId queue = queue_lanes_[doorbell.queue];
  if (lanes_[queue].idle() && batch.count > 0 && IsMove(batch.tasks->kind)) {
    ++segments_[batch.segment_slot].batches;
    OpenBatch(queue, batch);
    // A stream's doorbells, requests and moves lie in order, and its next transfer reads these.
    __builtin_prefetch(&doorbell + 4);
    __builtin_prefetch(batch.tasks + 4);
    __builtin_prefetch(&lanes_[queue].move() + 1);
    if (BeginMove(queue)) ready_.push_back(queue);
  } else {
    AddBatch(queue, batch);
  }
  return !task.complete;
}

template <bool kObserved>
[[gnu::always_inline]] inline void Engine::Core::RunTasks(LaneId id) {
  Lane& lane = lanes_[id];
  for (bool goes_on = true; goes_on && RunRecordsAndWaits<kObserved>(id, lane);) {
    if (lane.next == lane.end) {
      goes_on = NextBatch(id);
    } else if (IsMove(lane.next->kind)) {
      goes_on = BeginMove(id);
    } else if (IsDoorbell(lane.next->kind)) {
      goes_on = RingDoorbell<kObserved>(id);
    } else {
      goes_on = Execute(id, CostOf(lane));
    }
  }
}

// Fetches what the lane's next few tasks will read. GCC drops a call to a function that only
// prefetches, unless it is inlined first.
[[gnu::always_inline]] inline void Engine::Core::PrefetchOperands(const Lane& lane) const {
#pragma GCC unroll 3
  for (ptrdiff_t ahead = 0; ahead < 3; ++ahead) {
    if (lane.next + ahead == lane.end) return;
    const Task task = lane.next[ahead];
    if (task.kind <= Kind::kWait) {
      __builtin_prefetch(notifies_.data() + task.operand);
    } else if (IsMove(task.kind)) {
      __builtin_prefetch(&lane.segment->moves[task.operand]);
    } else if (IsDoorbell(task.kind)) {
      __builtin_prefetch(&lane.segment->doorbells[task.operand]);
    }
  }
}

// Moves the ready lanes to `running_`. Many are put in order of id, so that they, their notifies
// and their links are read straight through.
void Engine::Core::TakeReadyLanes() {
  constexpr size_t kLeastToSort = 64;
  std::swap(running_, ready_);
  ready_.clear();
  const size_t words = lanes_.size() / 64 + 1;
  if (running_.size() < std::max(kLeastToSort, words / 8)) return;
  is_running_.resize(words);
  for (const LaneId id : running_) is_running_[id / 64] |= uint64_t{1} << id % 64;
  LaneId* next = running_.data();
  for (LaneId word = 0; word < words; ++word) {
    for (uint64_t bits = std::exchange(is_running_[word], 0); bits != 0; bits &= bits - 1) {
      *next++ = word * 64 + static_cast<LaneId>(std::countr_zero(bits));
    }
  }
}

// The lanes that one round wakes run in the next. Thousands of lanes take turns, which is more than
// the processor's prefetcher follows.
template <bool kObserved>
void Engine::Core::RunRounds() {
  constexpr size_t kStep = 8;  // between the fetches of a lane, its tasks and their operands
  while (!ready_.empty()) {
    TakeReadyLanes();
    const std::span<const LaneId> running = running_;
    for (size_t index = 0; index < running.size(); ++index) {
      if (index + 3 * kStep < running.size()) {
        __builtin_prefetch(&lanes_[running[index + 3 * kStep]]);
        __builtin_prefetch(lanes_[running[index + 2 * kStep]].next + 3);
        PrefetchOperands(lanes_[running[index + kStep]]);
      }
      RunTasks<kObserved>(running[index]);
    }
  }
}

void Engine::Core::RunReadyLanes() { observed_ ? RunRounds<true>() : RunRounds<false>(); }

}  // namespace hcclsim
