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
    span.alone = std::min(transfers_.TimeAlone(*lane.next, move, lane.mode), end - span.first_byte);
  }
  for (Observer* observer : options_.observers) observer->OnSpan(span);
  return trace.last_span = span.id;
}

void Engine::Core::WakeAll(LaneId& waiter) {
  for (; waiter != kNoId; waiter = lanes_[waiter].next_waiter) ready_.push_back(waiter);
}

inline void Engine::Core::Set(NotifyId id, Picoseconds time, uint64_t span) {
  Flag& notify = notifies_[id];
  // A waiter that ran ahead has already taken, at a later time, the signal that this one joins.
  if (time < notify.time) return;
  notify.set = true;
  notify.time = time;
  if (observed_) notify_spans_[id] = span;
  WakeAll(notify.waiter);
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
    if (!notifies_[notify].set) Set(notify, now_, signal.span);
    return;
  }
  Counter& counter = counters_[notify];
  counter.value = signal.operand.value | (signal.kind == Kind::kPostBits ? counter.value : 0);
  counter.span = signal.span;
  WakeAll(counter.waiter);
}

std::optional<LinkKind> Engine::Core::SignalLink(LaneId id, NotifyId notify) {
  const Lane& lane = lanes_[id];
  const Rank owner = resources_.notifies[notify].owner;
  std::optional<Transport> transport;
  if (lane.is_queue) transport = resources_.queues[lane.source].transport;
  const std::optional<LinkKind> link = cluster_.fabric().KindBetween(lane.rank, owner, transport);
  if (!link) ReportNoLink(id, lane.rank, owner, "a signal");
  return link;
}

template <bool kObserved>
inline bool Engine::Core::Record(LaneId id, Lane& lane, Picoseconds cost) {
  const NotifyId target = lane.next->operand;
  Flag& notify = notifies_[target];
  const Picoseconds end = lane.clock + cost;
  Picoseconds arrival = end;
  if (lane.next->kind != Kind::kLocalRecord) {
    if (notify.sender != id) [[unlikely]] {
      const std::optional<LinkKind> link = SignalLink(id, target);
      if (!link) return false;
      notify.sender = id;
      notify.link = *link;
    }
    arrival += signal_latencies_[static_cast<size_t>(notify.link)];
  }
  const uint64_t span = kObserved ? Report(id, end, kNoSpan, false) : kNoSpan;
  lane.clock = end;
  ++lane.next;
  if (notify.set) [[unlikely]] {
    // Whether the two signals merge depends on when the wait comes.
    SendSignal(arrival, {Kind::kRemoteRecord, {target, 1}, span});
  } else {
    Set(target, arrival, span);
  }
  return true;
}

template <bool kObserved>
inline bool Engine::Core::Wait(LaneId id, Lane& lane, Picoseconds cost) {
  Flag& notify = notifies_[lane.next->operand];
  if (!notify.set) {
    lane.next_waiter = std::exchange(notify.waiter, id);
    return false;
  }
  const bool blocked = notify.time > lane.clock;
  notify.set = false;
  notify.time = std::max(notify.time, lane.clock);
  if constexpr (kObserved) {
    Report(id, notify.time + cost, notify_spans_[lane.next->operand], blocked);
  }
  lane.clock = notify.time + cost;
  ++lane.next;
  return true;
}

[[gnu::always_inline]] inline bool Engine::Core::BeginMove(LaneId id, Lane& lane,
                                                           Picoseconds cost) {
  const Move& move = lane.segment->moves[lane.next->operand];
  internal::Transfers::Leg& leg = transfers_.LegOf(move.channel);
  if (leg.legs == 0) [[unlikely]] {
    const Channel& channel = resources_.channels[move.channel];
    ReportNoLink(id, channel.from, channel.to, fmt::format("{} data", NameOf(channel.transport)));
    return false;
  }
  leg.bytes += move.bytes;
  const Picoseconds first_byte =
      std::clamp(lane.clock + cost + transfers_.LatencyOf(leg), now_, kEndOfTime);
  if (observed_) traces_[id].first_byte = first_byte;
  if (leg.links == 0 || move.bytes == 0) {
    Complete(id,
             std::min(first_byte + transfers_.TimeAlone(*lane.next, move, lane.mode), kEndOfTime));
    return true;
  }
  lane.flows = leg.legs;
  transfers_.Book(first_byte, leg, *lane.next, move, lane.mode, id);
  // Thousands of lanes take turns, which is more than the hardware's prefetcher follows.
  __builtin_prefetch(lane.next + 8);
  __builtin_prefetch(&move + 2);
  lane.likely_move = &move + 1;
  return false;
}

void Engine::Core::EndFlows() {
  for (size_t index = 0; index < batch_.size(); ++index) {
    if (index + kLookAhead < batch_.size()) {
      __builtin_prefetch(&lanes_[batch_[index + kLookAhead]].flows);
    }
    const LaneId id = batch_[index];
    if (--lanes_[id].flows > 0) continue;
    Complete(id, now_);
    ready_.push_back(id);
  }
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
    lane.next_waiter = std::exchange(counter.waiter, id);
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
    if (!event.set) {
      lane.next_waiter = std::exchange(event.waiter, id);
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
    event.set = true;
    event.time = lane.clock;
    if (observed_) event_spans_[task.operand] = span;
    WakeAll(event.waiter);
  }
  return true;
}

template <bool kObserved>
[[gnu::always_inline]] inline void Engine::Core::Run(LaneId id) {
  Lane& lane = lanes_[id];
  do {
    const Picoseconds cost = lane.is_queue ? 0 : costs_[static_cast<size_t>(lane.mode)].task;
    while (lane.next != lane.end) {
      const Kind kind = lane.next->kind;
      bool goes_on = false;
      if (kind == Kind::kWait) {
        goes_on = Wait<kObserved>(id, lane, cost);
      } else if (kind < Kind::kWait || kind == Kind::kNotify) {
        goes_on = Record<kObserved>(id, lane, cost);
      } else if (IsMove(kind)) {
        goes_on = BeginMove(id, lane, cost);
      } else if (IsDoorbell(kind)) {
        goes_on = Ring(id, cost);
      } else if (kind == Kind::kPostBits || kind == Kind::kPostValue) {
        goes_on = Post(id, cost);
      } else {
        goes_on = IsCountTask(kind) ? WaitForCount(id, cost) : Step(id);
      }
      if (!goes_on) return;
    }
  } while (NextPiece(id));
}

// Each lane's state, tasks and first operands are fetched while the lanes before it run.
void Engine::Core::RunReadyLanes() {
  while (!ready_.empty()) {
    running_.swap(ready_);
    ready_.clear();
    const size_t count = running_.size();
    const bool prefetches = lanes_.size() > kBatchInCache;
    for (size_t index = 0; index < count; ++index) {
      // Ranks often lie a power of two apart, so the cache has dropped what BeginMove fetched.
      if (index + kLookAhead / 4 < count) {
        const Lane& soon = lanes_[running_[index + kLookAhead / 4]];
        __builtin_prefetch(soon.next);
        if (soon.end - soon.next > 4) __builtin_prefetch(soon.next + 4);
        __builtin_prefetch(soon.likely_move);
      }
      if (prefetches && index + kLookAhead < count) {
        __builtin_prefetch(&lanes_[running_[index + kLookAhead]]);
        __builtin_prefetch(lanes_[running_[index + kLookAhead / 2]].next);
        const Lane& soon = lanes_[running_[index + kLookAhead / 4]];
        for (const Task& task :
             std::span(soon.next, std::min<size_t>(3, static_cast<size_t>(soon.end - soon.next)))) {
          if (task.kind <= Kind::kWait || task.kind == Kind::kNotify) {
            __builtin_prefetch(&notifies_[task.operand]);
          }
          if (IsMove(task.kind)) __builtin_prefetch(&soon.segment->moves[task.operand]);
          if (IsDoorbell(task.kind)) __builtin_prefetch(&soon.segment->doorbells[task.operand]);
        }
      }
      observed_ ? Run<true>(running_[index]) : Run<false>(running_[index]);
    }
  }
}

}  // namespace hcclsim
