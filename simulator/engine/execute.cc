// What each kind of task does to its lane.
#include "simulator/engine/core.h"
#include "tasks/encoding/dwqe.h"

namespace hcclsim {

using internal::After;
using internal::kEndOfTime;

namespace {

using internal::kBatchInCache;
using internal::kLookAhead;

// What the jetty makes of a direct send: the requests that the bytes of its DWQE stand for. Null if
// a file gives the task more than one WQE can hold; its requests then run as they are listed.
SegmentPtr DecodedRequests(const Segment& segment, const Doorbell& doorbell) {
  const absl::StatusOr<encoding::Bytes> dwqe = encoding::EncodeDwqe(segment, doorbell);
  if (!dwqe.ok()) return nullptr;
  const absl::StatusOr<encoding::UbWork> work = encoding::DecodeDwqe(*dwqe);
  if (!work.ok()) return nullptr;
  const auto decoded = std::make_shared<Segment>();
  if (const std::optional<encoding::UbMove>& move = work->move) {
    const ChannelId jetty = segment.moves[segment.RequestsOf(doorbell)[0].operand].channel;
    decoded->moves.push_back({move->src, move->dst, move->bytes, jetty});
    decoded->requests.push_back({move->verb, move->dtype, move->reduce});
  }
  if (work->notify) decoded->requests.push_back({.kind = Kind::kNotify, .operand = *work->notify});
  return decoded;
}

}  // namespace

uint64_t Engine::Core::Complete(LaneId id, Picoseconds end, uint64_t signal, bool blocked) {
  const uint64_t span = observed_ ? Report(id, end, signal, blocked) : kNoSpan;
  lanes_[id].clock = end;
  ++lanes_[id].next;
  return span;
}

uint64_t Engine::Core::Report(LaneId id, Picoseconds end, uint64_t signal, bool blocked) {
  const Lane& lane = lanes_[id];
  Trace& trace = traces_[id];
  TaskSpan span{.id = spans_++,
                .stream = lane.is_queue ? lanes_[pieces_[lane.piece].ringer].source : lane.source,
                .queue = lane.is_queue ? lane.source : kNoId,
                .segment = lane.segment,
                .task = lane.next,
                .start = lane.clock,
                .end = end,
                .cause = blocked && signal != kNoSpan ? signal : trace.last_span,
                .signal = IsDoorbell(lane.next->kind) ? kNoSpan : signal};
  if (IsMove(lane.next->kind)) {
    const Move& move = lane.segment->moves[lane.next->operand];
    span.link = transfers_.LegOf(move.channel).kind;
    span.first_byte = trace.first_byte;
    span.alone =
        std::min(transfers_.TimeAlone(transfers_.LegOf(move.channel), *lane.next, move, lane.mode),
                 end - span.first_byte);
  }
  for (Observer* observer : options_.observers) observer->OnSpan(span);
  return trace.last_span = span.id;
}

[[gnu::always_inline]] inline void Engine::Core::Block(LaneId id, Lane& lane, LaneId& waiter) {
  if (waiter != kNoId) [[unlikely]] {
    lane.next_waiter = waiter;
    id |= kMoreWaiters;
  }
  waiter = id;
}

[[gnu::always_inline]] inline void Engine::Core::WakeAll(LaneId& waiter) {
  for (LaneId next = std::exchange(waiter, kNoId); next != kNoId;) {
    const LaneId id = next & ~kMoreWaiters;
    __builtin_prefetch(&lanes_[id]);
    ready_.push_back(id);
    if (id == next) return;
    next = lanes_[id].next_waiter;
  }
}

[[gnu::always_inline]] inline bool Engine::Core::Set(Flag& notify, Picoseconds time) {
  // A waiter that ran ahead has already taken, at a later time, the signal that this one joins.
  if (time < notify.time) return false;

  notify.time = time;
  WakeAll(notify.waiter);
  notify.waiter = Flag::kSet;
  return true;
}

void Engine::Core::SendSignal(Picoseconds arrival, Signal signal) {
  if (spare_signals_.empty()) {
    spare_signals_.push_back(static_cast<uint32_t>(signals_.size()));
    signals_.emplace_back();
  }
  signals_[spare_signals_.back()] = signal;
  events_.Push(std::max(arrival, now_), kDeliver | spare_signals_.back());
  spare_signals_.pop_back();
}

void Engine::Core::Deliver(uint32_t id) {
  const Signal signal = signals_[id];
  spare_signals_.push_back(id);
  const NotifyId notify = signal.operand.notify;
  if (!IsCountTask(signal.kind)) {
    if (!notifies_[notify].set() && Set(notifies_[notify], now_) && observed_) {
      notify_spans_[notify] = signal.span;
    }
    return;
  }
  Counter& counter = counters_[notify];
  counter.value = signal.operand.value | (signal.kind == Kind::kPostBits ? counter.value : 0);
  counter.span = signal.span;
  WakeAll(counter.waiter);
}

std::optional<LinkKind> Engine::Core::SignalLink(LaneId id, NotifyId notify) {
  const Lane& lane = lanes_[id];
  const uint32_t sender = notifies_[notify].sender;  // It is in cache, unlike the resources.
  const Rank owner =
      sender >= Flag::kUnsent ? sender - Flag::kUnsent : resources_.notifies[notify].owner;
  std::optional<Transport> transport;
  if (lane.is_queue) transport = resources_.queues[lane.source].transport;
  const std::optional<LinkKind> link = cluster_.fabric().KindBetween(lane.rank, owner, transport);
  if (!link) ReportNoLink(id, lane.rank, owner, "a signal");
  return link;
}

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
    if (kind != Kind::kLocalRecord && (notify.sender & ~kLinkKindMask) != lane.sender)
        [[unlikely]] {
      save();
      const std::optional<LinkKind> link = SignalLink(id, next->operand);
      if (!link) return false;
      notify.sender = lane.sender + static_cast<uint32_t>(*link);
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
  if (lanes_.size() > kBatchInCache) {
    for (const LaneId id : moving_) {
      const Lane& lane = lanes_[id];
      __builtin_prefetch(&transfers_.LegOf(lane.segment->moves[lane.next->operand].channel));
    }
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

bool Engine::Core::Ring(LaneId id, Picoseconds cost) {
  const Lane& lane = lanes_[id];
  const Task& task = *lane.next;
  const Doorbell& doorbell = lane.segment->doorbells[task.operand];
  const Picoseconds rung = lane.clock + cost;
  uint64_t cause = observed_ ? traces_[id].last_span : kNoSpan;
  if (!task.complete) cause = Complete(id, rung);
  uint32_t held = pieces_[lane.piece].held;
  std::span<const Task> requests = lane.segment->RequestsOf(doorbell);
  if (task.kind == Kind::kUbDirectSend) {
    if (const SegmentPtr decoded = DecodedRequests(*lane.segment, doorbell)) {
      requests = {decoded->requests.data(), decoded->requests.size()};
      held = Hold(decoded);
    }
  }
  AddPiece(queue_lanes_[doorbell.queue], {requests.data(), static_cast<uint32_t>(requests.size()),
                                          kNoId, held, id, rung, cause, lane.mode, task.complete});
  return !task.complete;
}

bool Engine::Core::Post(LaneId id, Picoseconds cost) {
  const Lane& lane = lanes_[id];
  const Kind kind = lane.next->kind;
  const CountOperand operand = lane.segment->counts[lane.next->operand];
  const std::optional<LinkKind> link = SignalLink(id, operand.notify);
  if (!link) return false;
  const uint64_t span = Complete(id, lane.clock + cost);
  SendSignal(lane.clock + signal_latencies_[static_cast<size_t>(*link)], {kind, operand, span});
  return true;
}

bool Engine::Core::WaitForCount(LaneId id, Picoseconds cost) {
  Lane& lane = lanes_[id];
  if (lane.clock > now_) {  // A counter's value depends on the order of time.
    events_.Push(lane.clock, kResume | id);
    return false;
  }
  const CountOperand operand = lane.segment->counts[lane.next->operand];
  Counter& counter = counters_[operand.notify];
  const uint32_t seen =
      lane.next->kind == Kind::kWaitBits ? counter.value & operand.value : counter.value;
  if (seen != operand.value) {
    Block(id, lane, counter.waiter);
    return false;
  }
  counter.value &= ~operand.value;
  Complete(id, now_ + cost, counter.span, now_ > lane.clock);
  return true;
}

bool Engine::Core::Step(LaneId id) {
  Lane& lane = lanes_[id];
  const Task task = *lane.next;
  const ModeCosts& costs = costs_[static_cast<size_t>(lane.mode)];
  OpenCall& call = open_calls_[lane.source];
  Picoseconds end = lane.clock;
  uint64_t signal = kNoSpan;
  if (task.kind == Kind::kEventWait) {
    Flag& event = event_flags_[task.operand];
    if (!event.set()) {
      Block(id, lane, event.waiter);
      return false;
    }
    end = std::max(end, event.time);
    if (observed_) signal = event_spans_[task.operand];
  } else if (resources_.streams[lane.source].role == StreamRole::kForked &&
             task.kind != Kind::kCompute) {
    // A call on a forked stream is part of its caller's, which paid for the launch.
  } else if (task.kind == Kind::kCallBegin) {
    if (call.depth == 0) {  // Only the outermost of nested calls is launched.
      call.begin = end;
      end += costs.launch;
    }
    ++call.depth;
  } else if (task.kind == Kind::kCallEnd && call.depth > 0) {
    if (--call.depth == 0) end = std::max(end, call.begin + costs.floor);
  } else if (task.kind == Kind::kCompute) {
    end += std::min(lane.segment->activities[task.operand].time, kEndOfTime);
  }
  call.has_steps = true;
  --lane.descriptors;
  const uint64_t span = Complete(id, std::min(end, kEndOfTime), signal, end > lane.clock);
  if (task.kind == Kind::kEventRecord) {
    Flag& event = event_flags_[task.operand];

    event.time = lane.clock;
    if (observed_) event_spans_[task.operand] = span;
    if (!event.set()) WakeAll(event.waiter);
    event.waiter = Flag::kSet;
  }
  return true;
}

[[gnu::noinline]] bool Engine::Core::Execute(LaneId id, Picoseconds cost) {
  const Kind kind = lanes_[id].next->kind;
  if (IsDoorbell(kind)) return Ring(id, cost);
  if (kind == Kind::kPostBits || kind == Kind::kPostValue) return Post(id, cost);
  return IsCountTask(kind) ? WaitForCount(id, cost) : Step(id);
}

template <bool kObserved>
[[gnu::always_inline]] inline void Engine::Core::Run(LaneId id) {
  Lane& lane = lanes_[id];
  while (Handshake<kObserved>(id, lane, CostOf(lane))) {
    if (lane.next == lane.end) {
      if (!NextPiece(id)) return;
    } else if (IsMove(lane.next->kind) && has_private_channels_) {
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

// GCC drops a call to a function that only prefetches, unless it is inlined first.
[[gnu::always_inline]] inline void Engine::Core::PrefetchOperands(const Lane& lane) const {
  const auto left = static_cast<size_t>(lane.end - lane.next);
  if (left <= 4) __builtin_prefetch(&pieces_[lane.piece].next);
  for (const Task& task : std::span(lane.next, std::min<size_t>(4, left))) {
    if (task.kind <= Kind::kWait || task.kind == Kind::kNotify) {
      __builtin_prefetch(&notifies_[task.operand]);
    }
    if (IsDoorbell(task.kind)) __builtin_prefetch(&lane.segment->doorbells[task.operand]);
  }
}

// Thousands of lanes take turns, which is more than the hardware's prefetcher follows. So they run
// in groups, whose state is fetched all at once, and the lanes that a group wakes run next, while
// what they share with it is still in cache. Their moves begin together for the same reason.
void Engine::Core::RunReadyLanes() {
  constexpr size_t kGroup = 32;
  // Ranks often lie a power of two apart, and then all of their moves fall in one set of the cache.
  constexpr size_t kMovesAtOnce = 8;
  const bool large = lanes_.size() > kBatchInCache;
  std::array<LaneId, kGroup> storage;
  while (!ready_.empty()) {
    const std::span<LaneId> group(storage.data(), std::min(kGroup, ready_.size()));
    std::copy(ready_.end() - group.size(), ready_.end(), group.begin());
    ready_.resize(ready_.size() - group.size());
    if (large) {
      const size_t waiting = std::min(kGroup, ready_.size());
      for (const LaneId id : std::span(ready_).last(waiting)) __builtin_prefetch(&lanes_[id]);
      for (const LaneId id : group) {
        __builtin_prefetch(lanes_[id].next);
        __builtin_prefetch(lanes_[id].next + 3);
      }
      for (const LaneId id : group) PrefetchOperands(lanes_[id]);
    }
    for (const LaneId id : group) {
      observed_ ? Run<true>(id) : Run<false>(id);
      if (moving_.size() == kMovesAtOnce) BeginMoves();
    }
    if (ready_.empty()) BeginMoves();
  }
}

}  // namespace hcclsim
