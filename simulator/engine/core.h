// The engine's state, and its model.
//
// A *lane* is a stream or a send queue. It runs its tasks one after another on a clock of its own,
// and gets them in *batches*: a run of a segment, or the requests of one doorbell.
//
// - A record, a wait or a doorbell costs its lane a fixed time. A signal carries the time at which
//   it arrives, and a wait ends no earlier. So a lane runs ahead until it waits for a notify that
//   is not yet set, and a handshake needs no event.
// - A move waits for its link's latency and then becomes a flow on each route of its channel.
//   Network shares the links max-min fairly, and the lane goes on when the last flow has ended.
// - Only what depends on other lanes at the same instant goes through the event loop, in order of
//   time: flows, count notifies, and a signal for a notify that is still set.
// - The loop stops at the *horizon*, the earliest clock of a user stream that has run out of tasks
//   and may get more, since a later segment could change anything after that.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "simulator/engine/channel_routes.h"
#include "simulator/engine/engine.h"

namespace hcclsim {

class Engine::Core {
 public:
  Core(const Resources& resources, Cluster cluster, EngineOptions options);

  // From now on each move advances EngineOptions::progress by one.
  void CountMovesAsProgress() { moves_are_progress_ = true; }
  void Feed(SegmentPtr segment);
  void Drain();
  bool Idle(StreamId stream) const;
  Picoseconds ClockOf(StreamId stream) const;
  absl::StatusOr<Timing> Finish();

 private:
  using LaneId = uint32_t;
  // Set in the id of a waiter whose `next_waiter` holds, so that waking the only one reads no lane.
  static constexpr LaneId kMoreWaiters = 1U << 31;

  // The same for all lanes whose signals take the same links: a rank's streams, or its queues of
  // one transport and layer.
  using SenderId = uint32_t;
  static constexpr uint32_t kSendersOfRank = 8;
  static constexpr SenderId kSenderMask = (1U << 27) - 1;
  static SenderId SenderOf(Rank rank) { return rank * kSendersOfRank; }
  static SenderId SenderOf(const Queue& queue) {
    return SenderOf(queue.rank) + 1 + static_cast<uint32_t>(queue.transport) +
           (queue.over_switch ? 4 : 0);
  }

  struct Lane {
    const Task* next = nullptr;  // the rest of its current batch
    const Task* end = nullptr;
    const Segment* segment = nullptr;
    Picoseconds clock = 0;
    SenderId sender = 0;
    uint32_t segment_slot = kNoId;  // of its current batch; kNoId when it has nothing to do
    uint32_t last_batch = kNoId;    // of the circular list of those that wait
    LaneId next_waiter = kNoId;
    uint32_t source = 0;           // its StreamId or QueueId
    LaneId doorbell_lane = kNoId;  // as in its current batch
    uint32_t descriptors = 0;      // up to `end`, less the steps that it has done
    ExpansionMode mode = ExpansionMode::kHost;
    bool is_queue = false;
    uint8_t flows = 0;              // in flight
    bool may_get_work : 1 = false;  // a user stream that is not closed
    bool blocks_doorbell_lane : 1 = false;

    const Move& move() const { return segment->moves[next->operand]; }
    bool idle() const { return segment_slot == kNoId; }
    Rank rank() const { return sender / kSendersOfRank; }
  };

  struct Batch {
    const Task* tasks = nullptr;
    uint32_t count = 0;
    uint32_t next = kNoId;  // in its lane's list, or in the list of free ones
    uint32_t segment_slot = kNoId;
    // The next three, and `blocks_doorbell_lane`, are for a doorbell's requests.
    LaneId doorbell_lane = kNoId;
    Picoseconds release = 0;  // when the doorbell rang
    uint64_t cause = kNoSpan;
    ExpansionMode mode = ExpansionMode::kHost;
    bool blocks_doorbell_lane = false;  // until the last request has ended
  };

  struct LiveSegment {
    SegmentPtr segment;
    uint64_t batches = 0;  // that have yet to end
  };

  // Also serves for an event between streams.
  struct BinaryNotify {
    static constexpr LaneId kSet = kNoId - 1;

    Picoseconds time = 0;   // when it was set; when clear, when it was last taken
    LaneId waiter = kNoId;  // kSet while it is set, since nothing waits then
    // The way of the last remote signal, so that the next one needs no look at the cluster. Before
    // the first, `sender` is the owner's, which saves a cache miss in the resources.
    SenderId sender : 27 = 0;
    uint32_t has_link : 1 = 0;
    uint32_t link : 4 = 0;  // a LinkKind

    bool set() const { return waiter == kSet; }
    bool KnowsLinkFrom(SenderId from) const { return has_link != 0 && sender == from; }
  };
  static_assert(kLinkKinds <= 16);

  struct CountNotify {
    uint32_t value = 0;
    LaneId waiter = kNoId;
    uint64_t span = kNoSpan;
  };

  // A signal that must arrive in the global order of time.
  struct Signal {
    Kind kind;
    CountOperand operand;
    uint64_t span;
  };

  struct OpenCall {
    Picoseconds begin = 0;
    uint32_t depth = 0;
    bool has_steps = false;
  };

  struct ModeCosts {
    Picoseconds launch = 0;
    Picoseconds floor = 0;
    // A launch that overlaps the call before: it adds to a call until that takes `interval`.
    Picoseconds overlapped_launch = 0;
    Picoseconds interval = 0;
  };

  struct TaskCosts {
    Picoseconds task = 0;
    Picoseconds fork = 0;  // a record or wait between the streams of one rank
  };

  // An event holds its kind above a lane's or a signal's id.
  enum EventKind : uint32_t { kResume = 0, kDeliver = 1U << 31 };

  // engine.cc: batches and the event loop.
  void AdoptResources();
  uint32_t KeepSegment(SegmentPtr segment);
  void AddBatch(LaneId id, const Batch& batch);
  void OpenBatch(LaneId id, const Batch& batch);
  bool NextBatch(LaneId id);
  void RunUntilHorizon();
  void RunInstant();

  // Defined below, for both of the next two files.
  // Ends the lane's current task at `end`, and gives its span's id.
  uint64_t Complete(LaneId id, Picoseconds end, uint64_t signal = kNoSpan, bool blocked = false);
  static void Block(LaneId id, Lane& lane, LaneId& waiter);
  void WakeAll(LaneId& waiter);
  bool Set(BinaryNotify& notify, Picoseconds time);

  // run_lanes.cc: the hot loop. Here and below, a task's function says whether the lane goes on.
  void RunReadyLanes();
  template <bool kObserved>
  void RunRounds();
  void TakeReadyLanes();
  void PrefetchOperands(const Lane& lane) const;
  template <bool kObserved>
  void RunTasks(LaneId id);
  template <bool kObserved>
  bool RunRecordsAndWaits(LaneId id, Lane& lane);
  template <bool kObserved>
  bool RingDoorbell(LaneId id);
  bool SignalThroughQueue(const Segment& segment, Task task, Picoseconds rung);
  bool FindLinkOfSignal(LaneId id, NotifyId notify);
  bool BeginMove(LaneId id);
  void EndFlows();
  TaskCosts CostsOf(const Lane& lane) const {
    return task_costs_[lane.is_queue ? 1 : 0][static_cast<size_t>(lane.mode)];
  }
  Picoseconds CostOf(const Lane& lane) const { return CostsOf(lane).task; }
  Picoseconds SignalLatencyOf(const Lane& lane, size_t link_kind) const {
    return signal_latencies_[static_cast<size_t>(lane.mode)][link_kind];
  }

  // execute.cc: the rarer tasks.
  bool Execute(LaneId id, Picoseconds cost);
  void DecodeDirectSend(const Lane& lane, Batch& batch);
  bool Post(LaneId id, Picoseconds cost);
  bool WaitForCount(LaneId id, Picoseconds cost);
  bool Step(LaneId id);
  bool WaitForEvent(LaneId id);
  void RecordEvent(LaneId id);
  Picoseconds EndOfCallStep(const Lane& lane, OpenCall& call) const;
  void SendSignal(Picoseconds arrival, Signal signal);
  void Deliver(uint32_t signal);
  std::optional<LinkKind> SignalLink(LaneId id, NotifyId notify);
  uint64_t Report(LaneId id, Picoseconds end, uint64_t signal, bool blocked);

  // deadlock.cc: why a schedule did not finish.
  void ReportNoLink(LaneId id, Rank from, Rank to, std::string_view what);
  TaskPlace PlaceOf(LaneId id) const;
  std::optional<NotifyId> AwaitedNotify(LaneId id) const;
  absl::flat_hash_map<NotifyId, LaneId> FindSignallers() const;
  std::optional<Finding> FindDeadlock() const;

  const Resources& resources_;
  Cluster cluster_;
  EngineOptions options_;
  bool observed_;
  std::array<ModeCosts, kExpansionModes> costs_;
  std::array<std::array<TaskCosts, kExpansionModes>, 2> task_costs_;  // of streams and of queues
  std::array<std::array<Picoseconds, kLinkKinds>, kExpansionModes> signal_latencies_ = {};
  internal::Network network_;
  internal::ChannelRoutes routes_;

  Picoseconds now_ = 0;
  Picoseconds horizon_ = internal::kNever;  // the earliest clock among `idle_user_lanes_`
  bool draining_ = false;
  bool moves_are_progress_ = false;
  uint64_t moves_begun_ = 0;  // since the last report of progress
  internal::EventQueue<uint32_t> events_;
  Arena<LaneId> ready_;
  std::vector<LaneId> idle_user_lanes_;  // user streams that have run out of tasks
  Arena<LaneId> running_;                // scratch
  Arena<uint64_t> is_running_;           // scratch: a bit for each lane
  Arena<LaneId> ended_;                  // scratch
  Arena<uint32_t> due_events_;           // scratch

  Arena<Lane> lanes_;
  Arena<LaneId> stream_lanes_;
  Arena<LaneId> queue_lanes_;
  Arena<OpenCall> open_calls_;  // by stream, as far as the last that has made a step
  Arena<Batch> batches_;
  uint32_t free_batch_ = kNoId;
  std::vector<LiveSegment> segments_;
  std::vector<uint32_t> free_segment_slots_;
  Arena<BinaryNotify> notifies_;
  Arena<BinaryNotify> stream_events_;
  absl::flat_hash_map<NotifyId, CountNotify> counters_;
  std::vector<Signal> signals_;
  std::vector<uint32_t> free_signals_;
  std::vector<Finding> findings_;

  // Kept only for observers.
  struct LaneTrace {
    uint64_t last_span = kNoSpan;
    Picoseconds first_byte = 0;
  };
  uint64_t spans_ = 0;
  Arena<LaneTrace> traces_;  // by lane
  Arena<uint64_t> notify_spans_;
  Arena<uint64_t> event_spans_;
};

[[gnu::always_inline]] inline void Engine::Core::OpenBatch(LaneId id, const Batch& batch) {
  Lane& lane = lanes_[id];
  lane.next = batch.tasks;
  lane.end = batch.tasks + batch.count;
  lane.segment = segments_[batch.segment_slot].segment.get();
  lane.segment_slot = batch.segment_slot;
  lane.mode = batch.mode;
  lane.descriptors += batch.count;
  if (!lane.is_queue) return;
  lane.doorbell_lane = batch.doorbell_lane;
  lane.blocks_doorbell_lane = batch.blocks_doorbell_lane;
  if (batch.release >= lane.clock) {
    lane.clock = batch.release;
    if (observed_) traces_[id].last_span = batch.cause;
  }
}

inline uint64_t Engine::Core::Complete(LaneId id, Picoseconds end, uint64_t signal, bool blocked) {
  const uint64_t span = observed_ ? Report(id, end, signal, blocked) : kNoSpan;
  lanes_[id].clock = end;
  ++lanes_[id].next;
  return span;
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
    ready_.push_back(id);
    if (id == next) return;
    next = lanes_[id].next_waiter;
  }
}

[[gnu::always_inline]] inline bool Engine::Core::Set(BinaryNotify& notify, Picoseconds time) {
  // A waiter that ran ahead has already taken, at a later time, the signal that this one joins.
  if (time < notify.time) return false;
  notify.time = time;
  WakeAll(notify.waiter);
  notify.waiter = BinaryNotify::kSet;
  return true;
}

}  // namespace hcclsim
