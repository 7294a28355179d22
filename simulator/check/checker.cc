// Runs the schedule once, in any legal order, and requires as it goes the orderings that make every
// other order give the same outcome.
#include "simulator/check/checker.h"

#include "simulator/check/calls.h"
#include "simulator/check/deadlock.h"
#include "simulator/check/drawing.h"
#include "simulator/check/signals.h"
#include "simulator/check/task_rules.h"

namespace hcclsim {

using namespace check;

class Checker::Walk {
 public:
  Walk(const Resources& resources, Cluster cluster, CheckOptions options)
      : resources_(resources),
        rules_(resources, std::move(cluster), log_),
        calls_(memory_, values_, orderings_, resources, log_, options.deterministic) {}

  void Feed(SegmentPtr fed) {
    Grow();
    const Segment& segment = *fed;
    const TaskNumber first = history_.Add(std::move(fed));
    if (inspected_.insert(&segment).second) rules_.CheckSegment(segment, first);
    for (const Run& run : segment.runs) {
      if (run.tasks > 0) {
        Enqueue(run.stream, {&segment, first, run.first_task, run.first_task + run.tasks});
      }
    }
    std::ranges::reverse(ready_);
    while (!ready_.empty()) {
      const StreamId stream = ready_.back();
      ready_.pop_back();
      Advance(stream);
    }
  }

  std::vector<Finding> Finish() {
    Grow();
    rules_.CheckTotals();
    orderings_.Settle();
    if (!ReportBlockedStreams()) {
      signals_.ReportUnconsumed();
      for (const StreamState& stream : streams_) {
        if (stream.ends_rank) ends_.push_back(graph_.Latest(stream.lane));
      }
      orderings_.RequireMovesBefore(ends_);
    }
    calls_.ReportAbsentRanks();
    findings_ = log_.Finish();
    return findings_;
  }

  std::string Drawing() const {
    return DrawAround(log_.FirstTasks(), findings_.empty() ? nullptr : findings_.data(), history_,
                      graph_);
  }

 private:
  // What is left of a run.
  struct Stretch {
    const Segment* segment = nullptr;
    TaskNumber first_number = 0;  // of the segment
    uint32_t next = 0;
    uint32_t end = 0;
    uint32_t later = kNoId;  // the stream's next stretch, in `stretches_`
  };
  struct StreamState {
    Stretch now;
    uint32_t last = kNoId;  // of its stretches after `now`
    Lane lane = 0;
    StreamId next_waiter = kNoId;
    bool ends_rank = false;  // the caller sees this stream finish
  };
  struct QueueState {
    Lane lane = kNoId;
    Node latest_doorbell = kNoNode;
  };

  void Grow() {
    for (size_t id = streams_.size(); id < resources_.streams.size(); ++id) {
      const Stream& stream = resources_.streams[id];
      streams_.push_back({.lane = graph_.AddLane(stream.rank),
                          .ends_rank = stream.number == 0 || stream.role == StreamRole::kHost});
      if (stream.role == StreamRole::kHost) host_lanes_.insert(streams_.back().lane);
    }
    queues_.resize(resources_.queues.size());
    notify_waiters_.resize(resources_.notifies.size(), kNoId);
    event_waiters_.resize(resources_.events, kNoId);
    signals_.Grow();
    memory_.Grow();
  }

  void Enqueue(StreamId id, Stretch stretch) {
    StreamState& stream = streams_[id];
    if (stream.now.next == stream.now.end) {
      stream.now = stretch;
      ready_.push_back(id);
      return;
    }
    const auto index = static_cast<uint32_t>(stretches_.size());
    stretches_.push_back(stretch);
    (stream.now.later == kNoId ? stream.now : stretches_[stream.last]).later = index;
    stream.last = index;
  }

  void Advance(StreamId id) {
    Stretch& now = streams_[id].now;
    // Too many streams take turns for the hardware's prefetcher, here and among the moves.
    __builtin_prefetch(now.segment->tasks.data() + now.next + 16);
    for (;; now = stretches_[now.later]) {
      for (; now.next < now.end; ++now.next) {
        if (!Execute(id, *now.segment, now.segment->tasks[now.next], now.first_number + now.next)) {
          return;
        }
      }
      if (now.later == kNoId) return;
    }
  }

  bool Block(StreamId stream, StreamId& waiters) {
    streams_[stream].next_waiter = std::exchange(waiters, stream);
    return false;
  }

  void Wake(StreamId& waiters) {
    for (; waiters != kNoId; waiters = streams_[waiters].next_waiter) ready_.push_back(waiters);
  }

  // False if the task has to wait.
  bool Execute(StreamId stream, const Segment& segment, const Task& task, TaskNumber number) {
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

  void ExecuteAtOnce(Lane lane, const Segment& segment, const Task& task, TaskNumber number) {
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

  // Requests never wait, so they can run at their doorbell, on the queue's lane.
  void Ring(Lane lane, const Segment& segment, const Task& task, TaskNumber number) {
    const Doorbell& doorbell = segment.doorbells[task.operand];
    QueueState& queue = queues_[doorbell.queue];
    if (queue.lane == kNoId) queue.lane = graph_.AddLane(resources_.queues[doorbell.queue].rank);
    const Node rung = graph_.AddSignal(lane, number);
    orderings_.Require(
        {std::exchange(queue.latest_doorbell, rung), rung, Need::kDoorbells, doorbell.queue});
    graph_.AddWait(queue.lane, number, rung);
    for (const Task& request : segment.RequestsOf(doorbell)) {
      ExecuteAtOnce(queue.lane, segment, request, number);
    }
    if (task.complete) graph_.AddWait(lane, number, graph_.AddSignal(queue.lane, number));
  }

  void ExecuteMove(Lane lane, const Segment& segment, const Task& task, TaskNumber number) {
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
      result_.assign(1,
                     {{dst.address}, dst.bytes});  // Nothing is claimed, so values do not matter.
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

  bool ReportBlockedStreams() {
    std::vector<BlockedStream> blocked;
    std::vector<FedTask> unrun;
    for (StreamId id = 0; id < streams_.size(); ++id) {
      const size_t first = unrun.size();
      for (Stretch rest = streams_[id].now;; rest = stretches_[rest.later]) {
        for (; rest.next < rest.end; ++rest.next) {
          const Task task = rest.segment->tasks[rest.next];
          unrun.push_back({rest.first_number + rest.next, id, rest.segment, task});
          if (task.kind == Kind::kCallBegin) {
            calls_.Announce(rest.segment->calls[task.operand], unrun.back().number);
          }
        }
        if (rest.later == kNoId) break;
      }
      if (unrun.size() == first) continue;
      const FedTask& wait = blocked.emplace_back(BlockedStream{unrun[first]}).wait;
      if (!IsCountTask(wait.task.kind)) continue;
      const CountOperand count = wait.segment->counts[wait.task.operand];
      blocked.back().missing_bits = count.value & ~signals_.BitsSet(count.notify);
    }
    ReportDeadlocks(blocked, unrun, history_, log_);
    return !blocked.empty();
  }

  const Resources& resources_;
  History history_{resources_};
  FindingLog log_{history_};
  OrderGraph graph_;
  Orderings orderings_{graph_, history_, log_};
  Signals signals_{graph_, orderings_, resources_, log_};
  Memory memory_{graph_, orderings_, resources_};
  Values values_{resources_.ranks};
  TaskRules rules_;
  Calls calls_;

  Arena<StreamState> streams_;
  Arena<QueueState> queues_;
  Arena<Stretch> stretches_;
  Arena<StreamId> notify_waiters_;  // the first of a list through StreamState::next_waiter
  Arena<StreamId> event_waiters_;
  std::vector<StreamId> ready_;  // a stack, so that the walk stays with data that is in cache
  absl::flat_hash_set<const Segment*> inspected_;
  absl::flat_hash_set<Lane> host_lanes_;
  std::vector<Node> ends_;
  Pieces source_;
  Pieces second_source_;
  Pieces result_;
  std::vector<Finding> findings_;
};

Checker::Checker(const Resources& resources, Cluster cluster, CheckOptions options)
    : walk_(std::make_unique<Walk>(resources, std::move(cluster), options)) {}
Checker::~Checker() = default;

void Checker::Feed(SegmentPtr segment) { walk_->Feed(std::move(segment)); }
std::vector<Finding> Checker::Finish() { return walk_->Finish(); }
std::string Checker::Drawing() const { return walk_->Drawing(); }

std::vector<Finding> Check(const Schedule& schedule, const Cluster& cluster, CheckOptions options) {
  Checker checker(schedule.resources, cluster, options);
  for (const SegmentPtr& segment : schedule.segments) checker.Feed(segment);
  return checker.Finish();
}

}  // namespace hcclsim
