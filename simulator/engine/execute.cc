// What the rarer tasks do to their lane: doorbells, count notifies and steps.
#include "simulator/engine/core.h"
#include "tasks/encoding/dwqe.h"

namespace hcclsim {

using internal::kEndOfTime;

namespace {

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

uint64_t Engine::Core::Report(LaneId id, Picoseconds end, uint64_t signal, bool blocked) {
  const Lane& lane = lanes_[id];
  Trace& trace = traces_[id];
  TaskSpan span{.id = spans_++,
                .stream = lane.is_queue ? lanes_[lane.ringer].source : lane.source,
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
  const std::optional<LinkKind> link = cluster_.fabric().KindBetween(lane.rank(), owner, transport);
  if (!link) ReportNoLink(id, lane.rank(), owner, "a signal");
  return link;
}

bool Engine::Core::Ring(LaneId id, Picoseconds cost) {
  const Lane& lane = lanes_[id];
  const Task& task = *lane.next;
  const Doorbell& doorbell = lane.segment->doorbells[task.operand];
  const Picoseconds rung = lane.clock + cost;
  uint64_t cause = observed_ ? traces_[id].last_span : kNoSpan;
  if (!task.complete) cause = Complete(id, rung);
  uint32_t held = lane.held;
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
  if (lane.source >= open_calls_.size()) open_calls_.resize(lane.source + 1);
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

bool Engine::Core::Execute(LaneId id, Picoseconds cost) {
  const Kind kind = lanes_[id].next->kind;
  if (IsDoorbell(kind)) return Ring(id, cost);
  if (kind == Kind::kPostBits || kind == Kind::kPostValue) return Post(id, cost);
  return IsCountTask(kind) ? WaitForCount(id, cost) : Step(id);
}

}  // namespace hcclsim
