// What the rarer tasks do to their lane: direct sends, count notifies and steps.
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
  LaneTrace& trace = traces_[id];
  TaskSpan span{.id = spans_++,
                .stream = lane.is_queue ? lanes_[lane.doorbell_lane].source : lane.source,
                .queue = lane.is_queue ? lane.source : kNoId,
                .segment = lane.segment,
                .task = lane.next,
                .start = lane.clock,
                .end = end,
                .cause = blocked && signal != kNoSpan ? signal : trace.last_span,
                .signal = IsDoorbell(lane.next->kind) ? kNoSpan : signal};
  if (IsMove(lane.next->kind)) {
    const Move& move = lane.segment->moves[lane.next->operand];
    const internal::ChannelRoute& route = routes_.FirstRouteOf(move.channel);
    const Task& task = *lane.next;
    const Picoseconds took = end - trace.first_byte;
    const double aligned = route.BytesOf(move) / routes_.AlignedPeakOf(route, task, lane.mode);
    const bool realigned = routes_.RealignmentOf(route, task, move, lane.mode).work > 0;
    span.link = route.kind;
    span.first_byte = trace.first_byte;
    span.alone = std::min(internal::After(0, aligned), took);
    span.misalignment =
        (realigned ? took : std::min(routes_.TimeAlone(route, task, move, lane.mode), took)) -
        span.alone;
  } else if (lane.next->kind == Kind::kCallBegin) {
    // A launch that overlaps the call before is no part of the span, but a profile shows it.
    span.alone = costs_[static_cast<size_t>(lane.mode)].overlapped_launch;
  }
  for (Observer* observer : options_.observers) observer->OnSpan(span);
  return trace.last_span = span.id;
}

void Engine::Core::SendSignal(Picoseconds arrival, Signal signal) {
  if (free_signals_.empty()) {
    free_signals_.push_back(static_cast<uint32_t>(signals_.size()));
    signals_.emplace_back();
  }
  signals_[free_signals_.back()] = signal;
  events_.Push(std::max(arrival, now_), kDeliver | free_signals_.back());
  free_signals_.pop_back();
}

void Engine::Core::Deliver(uint32_t id) {
  const Signal signal = signals_[id];
  free_signals_.push_back(id);
  const NotifyId notify = signal.operand.notify;
  if (!IsCountTask(signal.kind)) {
    if (!notifies_[notify].set() && Set(notifies_[notify], now_) && observed_) {
      notify_spans_[notify] = signal.span;
    }
    return;
  }
  CountNotify& counter = counters_[notify];
  counter.value = signal.operand.value | (signal.kind == Kind::kPostBits ? counter.value : 0);
  counter.span = signal.span;
  WakeAll(counter.waiter);
}

std::optional<LinkKind> Engine::Core::SignalLink(LaneId id, NotifyId notify) {
  const Lane& lane = lanes_[id];
  const BinaryNotify& state = notifies_[notify];
  const Rank owner =
      state.has_link != 0 ? resources_.notifies[notify].owner : state.sender / kSendersOfRank;
  const Queue* const queue = lane.is_queue ? &resources_.queues[lane.source] : nullptr;
  const std::optional<LinkKind> link =
      queue != nullptr
          ? cluster_.fabric().KindBetween(lane.rank(), owner, queue->transport, queue->over_switch)
          : cluster_.fabric().KindBetween(lane.rank(), owner, std::nullopt);
  if (!link) ReportNoLink(id, lane.rank(), owner, "a signal");
  return link;
}

void Engine::Core::DecodeDirectSend(const Lane& lane, Batch& batch) {
  const SegmentPtr decoded =
      DecodedRequests(*lane.segment, lane.segment->doorbells[lane.next->operand]);
  if (decoded == nullptr) return;
  batch.tasks = decoded->requests.data();
  batch.count = static_cast<uint32_t>(decoded->requests.size());
  batch.segment_slot = KeepSegment(decoded);
}

bool Engine::Core::Post(LaneId id, Picoseconds cost) {
  const Lane& lane = lanes_[id];
  const Kind kind = lane.next->kind;
  const CountOperand operand = lane.segment->counts[lane.next->operand];
  const std::optional<LinkKind> link = SignalLink(id, operand.notify);
  if (!link) return false;
  const uint64_t span = Complete(id, lane.clock + cost);
  SendSignal(lane.clock + SignalLatencyOf(lane, static_cast<size_t>(*link)), {kind, operand, span});
  return true;
}

bool Engine::Core::WaitForCount(LaneId id, Picoseconds cost) {
  Lane& lane = lanes_[id];
  if (lane.clock > now_) {  // A counter's value depends on the order of time.
    events_.Push(lane.clock, kResume | id);
    return false;
  }
  const CountOperand operand = lane.segment->counts[lane.next->operand];
  CountNotify& counter = counters_[operand.notify];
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

bool Engine::Core::WaitForEvent(LaneId id) {
  Lane& lane = lanes_[id];
  const EventId awaited = lane.next->operand;
  BinaryNotify& event = stream_events_[awaited];
  if (!event.set()) {
    Block(id, lane, event.waiter);
    return false;
  }
  Complete(id, std::max(lane.clock, event.time), observed_ ? event_spans_[awaited] : kNoSpan,
           event.time > lane.clock);
  return true;
}

void Engine::Core::RecordEvent(LaneId id) {
  const Lane& lane = lanes_[id];
  const EventId recorded = lane.next->operand;
  const uint64_t span = Complete(id, lane.clock);
  if (observed_) event_spans_[recorded] = span;
  BinaryNotify& event = stream_events_[recorded];
  event.time = lane.clock;
  if (!event.set()) WakeAll(event.waiter);
  event.waiter = BinaryNotify::kSet;
}

// Only the outermost of nested calls is launched. A call on a forked stream is part of its
// caller's, which paid for the launch.
Picoseconds Engine::Core::EndOfCallStep(const Lane& lane, OpenCall& call) const {
  if (resources_.streams[lane.source].role == StreamRole::kForked) return lane.clock;
  const ModeCosts& costs = costs_[static_cast<size_t>(lane.mode)];
  if (lane.next->kind == Kind::kCallBegin) {
    if (++call.depth > 1) return lane.clock;
    call.begin = lane.clock;
    return lane.clock + costs.launch;
  }
  if (lane.next->kind != Kind::kCallEnd || call.depth == 0) return lane.clock;
  if (--call.depth > 0) return lane.clock;
  return std::max({lane.clock, call.begin + costs.floor,
                   std::min(lane.clock + costs.overlapped_launch, call.begin + costs.interval)});
}

bool Engine::Core::Step(LaneId id) {
  Lane& lane = lanes_[id];
  const Task task = *lane.next;
  if (lane.source >= open_calls_.size()) open_calls_.resize(lane.source + 1);
  OpenCall& call = open_calls_[lane.source];
  if (task.kind == Kind::kEventWait) {
    if (!WaitForEvent(id)) return false;
  } else if (task.kind == Kind::kEventRecord) {
    RecordEvent(id);
  } else if (task.kind == Kind::kCompute) {
    const Picoseconds time = std::min(lane.segment->activities[task.operand].time, kEndOfTime);
    Complete(id, std::min(lane.clock + time, kEndOfTime));
  } else {
    Complete(id, std::min(EndOfCallStep(lane, call), kEndOfTime));
  }
  call.has_steps = true;
  --lane.descriptors;
  return true;
}

bool Engine::Core::Execute(LaneId id, Picoseconds cost) {
  const Kind kind = lanes_[id].next->kind;
  if (kind == Kind::kPostBits || kind == Kind::kPostValue) return Post(id, cost);
  return IsCountTask(kind) ? WaitForCount(id, cost) : Step(id);
}

}  // namespace hcclsim
