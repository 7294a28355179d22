#include "simulator/check/walk.h"

#include "simulator/check/deadlock.h"
#include "simulator/check/drawing.h"

namespace hcclsim::check {
namespace {

bool IsNotify(const Task& request) { return request.kind == Kind::kNotify; }

}  // namespace

Walk::Walk(const Resources& resources, Cluster cluster, Options options, Progress progress)
    : resources_(resources),
      forget_every_(options.forget_every),
      progress_(progress),
      rules_(resources, std::move(cluster), log_, progress_),
      calls_(memory_, values_, orderings_, resources, log_, options.deterministic) {}

void Walk::Feed(SegmentPtr fed) {
  Grow();
  ForgetIfDue();
  const Segment& segment = *fed;
  fed_since_forgetting_ += segment.tasks.size() + segment.requests.size();
  const bool is_new = std::exchange(inspected_[&segment], fed).expired();
  const TaskNumber first = history_.Add(std::move(fed));
  if (is_new) rules_.CheckSegment(segment, first);
  for (const EventId event : segment.closed_events) signals_.CloseEvent(event);
  for (const Run& run : segment.runs) {
    if (run.tasks > 0 &&
        backlog_.Add(run.stream, {&segment, first, run.first_task, run.first_task + run.tasks})) {
      ready_.Add(run.stream, streams_[run.stream].rank);
    }
  }
  while (const std::optional<StreamId> stream = ready_.Take()) Advance(*stream);
  progress_.Report();
}

std::vector<Finding> Walk::Finish() {
  Grow();
  rules_.CheckTotals();
  orderings_.Settle();
  if (!ReportBlockedStreams()) {
    signals_.ReportUnconsumed();
    AddEndsOfStreams();
    orderings_.RequireMovesBefore(ends_);
  }
  calls_.ReportAbsentRanks();
  findings_ = log_.Finish();
  return findings_;
}

std::string Walk::Drawing() const {
  return DrawAround(log_.FirstTasks(), findings_.empty() ? nullptr : findings_.data(), history_,
                    graph_);
}

void Walk::Grow() {
  for (size_t id = streams_.size(); id < resources_.streams.size(); ++id) {
    const Stream& stream = resources_.streams[id];
    streams_.push_back({.lane = graph_.AddLane(stream.rank),
                        .rank = stream.rank,
                        .ends_rank = stream.number == 0 || stream.role == StreamRole::kHost});
    if (stream.role == StreamRole::kHost) host_lanes_.insert(streams_.back().lane);
  }
  backlog_.Grow(streams_.size());
  queues_.resize(resources_.queues.size());
  notify_waiters_.resize(resources_.notifies.size(), kNoId);
  event_waiters_.resize(resources_.events, kNoId);
  signals_.Grow();
  memory_.Grow();
}

void Walk::Advance(StreamId id) {
  Stretch& now = backlog_.Current(id);
  // Too many streams take turns for the hardware's prefetcher, here and among the moves.
  __builtin_prefetch(now.segment->tasks.data() + now.next + 16);
  do {
    for (; now.next < now.end; ++now.next) {
      if (!Execute(id, *now.segment, now.segment->tasks[now.next], now.first_number + now.next)) {
        return;
      }
      progress_.CountTask();
    }
  } while (backlog_.Next(now));
}

bool Walk::Block(StreamId stream, StreamId& waiters) {
  streams_[stream].next_waiter = std::exchange(waiters, stream);
  return false;
}

void Walk::Wake(StreamId& waiters) {
  for (; waiters != kNoId; waiters = streams_[waiters].next_waiter) {
    ready_.Add(waiters, streams_[waiters].rank);
  }
}

bool Walk::Execute(StreamId stream, const Segment& segment, const Task& task, TaskNumber number) {
  const Lane lane = streams_[stream].lane;
  switch (task.kind) {
    case Kind::kWait:
      return signals_.Wait(lane, number, task.operand) ||
             Block(stream, notify_waiters_[task.operand]);
    case Kind::kWaitValue:
    case Kind::kWaitBits: {
      const CountOperand count = segment.counts[task.operand];
      return signals_.WaitCount(lane, number, task.kind, count) ||
             Block(stream, notify_waiters_[count.notify]);
    }
    case Kind::kEventWait:
      if (!signals_.WaitEvent(lane, number, task.operand)) {
        return Block(stream, event_waiters_[task.operand]);
      }
      if (host_lanes_.contains(graph_.LaneOf(signals_.EventRecord(task.operand)))) {
        streams_[stream].ends_rank = true;
      }
      return true;
    case Kind::kCallBegin:
      memory_.SetHome(resources_.streams[stream].rank, lane);
      calls_.Begin(stream, segment.calls[task.operand], number, graph_.AddStep(lane, number));
      return true;
    case Kind::kCallEnd:
      ends_.push_back(graph_.AddStep(lane, number));
      calls_.End(stream, ends_.back());
      return true;
    default:
      ExecuteAtOnce(lane, segment, task, number);
      return true;
  }
}

void Walk::ExecuteAtOnce(Lane lane, const Segment& segment, const Task& task, TaskNumber number) {
  const Kind kind = task.kind;
  if (kind == Kind::kLocalRecord || kind == Kind::kRemoteRecord || kind == Kind::kNotify) {
    signals_.Record(lane, number, task.operand);
    Wake(notify_waiters_[task.operand]);
  } else if (IsMove(kind)) {
    ExecuteMove(lane, segment, task, number);
  } else if (IsDoorbell(kind)) {
    Ring(lane, segment, task, number);
  } else if (IsCountTask(kind)) {
    signals_.Post(lane, number, kind, segment.counts[task.operand]);
    Wake(notify_waiters_[segment.counts[task.operand].notify]);
  } else if (kind == Kind::kEventRecord) {
    signals_.RecordEvent(lane, number, task.operand);
    Wake(event_waiters_[task.operand]);
  } else if (kind == Kind::kHostRead || kind == Kind::kHostWrite) {
    const Range range = StorageWithin(resources_, segment.accesses[task.operand]);
    if (range.bytes == 0) return;
    const Node node = graph_.AddStep(lane, number);
    if (kind == Kind::kHostRead) memory_.Read(range, node, source_);
    if (kind == Kind::kHostWrite) {
      memory_.Write(range.address, {{{range.address}, range.bytes}}, node);
    }
  }
}

// Requests never wait, so they can run at their doorbell.
//
// They need the queue's lane only to let the stream go on beside their moves. If the queue is idle,
// and they are notifies alone or hold the stream, the stream's own lane orders them in the same
// way, with no edges for a search to cross.
void Walk::Ring(Lane lane, const Segment& segment, const Task& task, TaskNumber number) {
  const Doorbell& doorbell = segment.doorbells[task.operand];
  const std::span<const Task> requests = segment.RequestsOf(doorbell);
  QueueState& queue = queues_[doorbell.queue];
  // Then whatever follows the doorbell also follows its moves.
  const bool finishes_moves = task.complete
                                  ? std::ranges::is_partitioned(requests, std::not_fn(IsNotify))
                                  : std::ranges::all_of(requests, IsNotify);
  if (!queue.busy && finishes_moves) {
    const bool other_lane =
        queue.latest_doorbell != kNoNode && graph_.LaneOf(queue.latest_doorbell) != lane;
    if (other_lane || requests.empty()) {
      RequireAfterLatestDoorbell(doorbell.queue, graph_.AddStep(lane, number));
    } else {
      queue.latest_doorbell = graph_.size();  // The first request stands for it.
    }
    return ExecuteRequests(lane, segment, doorbell, number);
  }
  if (queue.lane == kNoId) queue.lane = graph_.AddLane(resources_.queues[doorbell.queue].rank);
  // Two doorbells with no signal between them, on either lane, are as one.
  const bool continues = queue.busy && graph_.Latest(lane) == queue.latest_doorbell &&
                         graph_.LatestSignal(queue.lane) < queue.latest_doorbell;
  if (!continues) {
    const Node rung = graph_.AddSignal(lane, number);
    RequireAfterLatestDoorbell(doorbell.queue, rung);
    graph_.AddWait(queue.lane, number, rung);
  }
  ExecuteRequests(queue.lane, segment, doorbell, number);
  if (task.complete) graph_.AddWait(lane, number, graph_.AddSignal(queue.lane, number));
  queue.busy = !task.complete || !finishes_moves;
}

void Walk::RequireAfterLatestDoorbell(QueueId queue, Node doorbell) {
  orderings_.Require(
      {std::exchange(queues_[queue].latest_doorbell, doorbell), doorbell, Need::kDoorbells, queue});
}

void Walk::ExecuteRequests(Lane lane, const Segment& segment, const Doorbell& doorbell,
                           TaskNumber number) {
  for (uint32_t index = 0; index < doorbell.requests; ++index) {
    graph_.NextIsRequest(index);
    ExecuteAtOnce(lane, segment, segment.RequestsOf(doorbell)[index], number);
  }
}

void Walk::ExecuteMove(Lane lane, const Segment& segment, const Task& task, TaskNumber number) {
  const Move& move = segment.moves[task.operand];
  __builtin_prefetch(&move + 2);
  Range src = StorageWithin(resources_, {move.src, move.bytes});
  Range dst = StorageWithin(resources_, {move.dst, move.bytes});
  Range second =
      task.kind == Kind::kLocalReduce
          ? StorageWithin(resources_, {segment.second_sources[move.second_source], move.bytes})
          : dst;
  src.bytes = dst.bytes = second.bytes = std::min({src.bytes, dst.bytes, second.bytes});
  if (dst.bytes == 0) {
    graph_.AddStep(lane, number);
    return;
  }
  const Rank owner = resources_.BufferAt(move.dst).rank;
  const Node node = graph_.AddMove(lane, number, resources_.BufferAt(move.src).rank != owner);
  graph_.FollowData(memory_.Read(src, node, source_), node);
  if (task.kind == Kind::kLocalReduce) {
    graph_.FollowData(memory_.Read(second, node, second_source_), node);
  }
  if (!values_.any_call()) {
    result_.assign(1, {{dst.address}, dst.bytes});  // Nothing is claimed, so values do not matter.
  } else if (IsReduce(task.kind)) {
    if (IsAtomicReduce(task.kind)) memory_.Peek(dst, second_source_);
    values_.Reduce(source_, second_source_, task, node, result_);
  } else {
    result_.swap(source_);
  }
  if (!IsAtomicReduce(task.kind)) return memory_.Write(dst.address, result_, node);
  const Need need =
      calls_.DemandsFixedOrder(owner) ? Need::kReducesDemanded : Need::kReducesPreferred;
  memory_.ReduceInto(dst.address, result_, node, task,
                     OrderMatters(task.dtype, task.reduce) ? std::optional(need) : std::nullopt);
}

bool Walk::ReportBlockedStreams() {
  std::vector<BlockedStream> blocked;
  std::vector<FedTask> unrun;
  backlog_.ForEachTask([&](const FedTask& fed) {
    const Task task = fed.task;
    if (task.kind == Kind::kCallBegin)
      calls_.Announce(fed.segment->calls[task.operand], fed.number);
    const bool is_first = unrun.empty() || unrun.back().stream != fed.stream;
    unrun.push_back(fed);
    if (!is_first) return;
    blocked.push_back({fed});
    if (!IsCountTask(task.kind)) return;
    const CountOperand count = fed.segment->counts[task.operand];
    blocked.back().missing_bits = count.value & ~signals_.BitsSet(count.notify);
  });
  ReportDeadlocks(blocked, unrun, history_, log_);
  return !blocked.empty();
}

void Walk::AddEndsOfStreams() {
  for (const StreamState& stream : streams_) {
    if (stream.ends_rank) ends_.push_back(graph_.Latest(stream.lane));
  }
}

}  // namespace hcclsim::check
