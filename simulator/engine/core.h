// The engine's state. A *lane* is a stream or a send queue.
//
// A lane has its own clock and runs on until it blocks. Signals carry their time of arrival, so a
// handshake needs no event: only the start and the end of a flow, where lanes contend, go through
// the global order of time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "simulator/engine/engine.h"
#include "simulator/engine/transfers.h"

namespace hcclsim {

class Engine::Core {
 public:
  Core(const Resources& resources, Cluster cluster, EngineOptions options);

  // Shows it all that will be fed.
  void Foresee(std::span<const SegmentPtr> segments);
  void Feed(SegmentPtr segment);
  void Drain();
  bool Idle(StreamId stream) const;
  Picoseconds ClockOf(StreamId stream) const;
  absl::StatusOr<Timing> Finish();

 private:
  using LaneId = uint32_t;
  // Set in the id of a waiter whose `next_waiter` holds, so that waking the only one reads no lane.
  static constexpr LaneId kMoreWaiters = 1U << 31;

  struct Lane {
    const Task* next = nullptr;  // the rest of its current piece
    const Task* end = nullptr;
    const Segment* segment = nullptr;
    Picoseconds clock = 0;
    uint32_t sender = 0;          // the same for lanes whose signals take the same links
    uint32_t held = kNoId;        // for its current piece; kNoId when it has nothing to do
    uint32_t last_piece = kNoId;  // of the ring of those that wait
    LaneId next_waiter = kNoId;
    uint32_t source = 0;       // its StreamId or QueueId
    LaneId ringer = kNoId;     // as in its current piece
    uint32_t descriptors = 0;  // up to `end`, less the steps that it has done
    ExpansionMode mode = ExpansionMode::kHost;
    bool is_queue = false;
    uint8_t flows = 0;              // in flight
    bool may_get_work : 1 = false;  // a user stream that is not closed
    bool holds_ringer : 1 = false;

    bool idle() const { return held == kNoId; }
    Rank rank() const { return sender / (4 * (kLinkKindMask + 1)) - 1; }
  };

  // A run of a stream, or the requests of one doorbell.
  struct Piece {
    const Task* tasks;
    uint32_t count;
    uint32_t next;
    uint32_t held;
    LaneId ringer;        // the stream of the doorbell
    Picoseconds release;  // when the doorbell rang
    uint64_t cause;
    ExpansionMode mode;
    bool holds_ringer;
  };

  struct Held {
    SegmentPtr segment;
    uint64_t pieces = 0;
  };

  // A binary notify, or an event.
  struct Flag {
    static constexpr LaneId kSet = kNoId - 1;
    static constexpr uint32_t kUnsent = 1U << 31;

    Picoseconds time = 0;   // when it was set; when clear, when it was last taken
    LaneId waiter = kNoId;  // kSet while it is set, since nothing waits then
    // That of the last remote lane plus the LinkKind that joins them, or else kUnsent plus the
    // owner.
    uint32_t sender = 0;

    bool set() const { return waiter == kSet; }
  };

  struct Counter {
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
  };

  // Leaves the low bits for a LinkKind, and is never 0.
  static constexpr uint32_t kLinkKindMask = 15;
  static_assert(kLinkKinds <= kLinkKindMask);
  static uint32_t SenderOf(Rank rank, std::optional<Transport> queue) {
    return ((rank + 1) * 4 + (queue ? static_cast<uint32_t>(*queue) + 1 : 0)) * (kLinkKindMask + 1);
  }

  // An event holds its kind above a lane's or a signal's id.
  enum EventKind : uint32_t { kResume = 0, kDeliver = 1U << 31 };

  // engine.cc: pieces and the event loop.
  void AdoptResources();
  uint32_t Hold(SegmentPtr segment);
  void AddPiece(LaneId id, const Piece& piece);
  void OpenPiece(LaneId id, const Piece& piece);
  bool NextPiece(LaneId id);
  void RunUntilHorizon();

  // Defined below, for both of the next two files.
  // Ends the lane's current task at `end`, and gives its span's id.
  uint64_t Complete(LaneId id, Picoseconds end, uint64_t signal = kNoSpan, bool blocked = false);
  static void Block(LaneId id, Lane& lane, LaneId& waiter);
  void WakeAll(LaneId& waiter);
  bool Set(Flag& notify, Picoseconds time);

  // run_lanes.cc: the hot loop. Here and below, a task's function says whether the lane goes on.
  void RunReadyLanes();
  void SortCrowd();
  void RunCrowd();
  void RunInWindows();
  void PrefetchFor(std::span<const LaneId> group) const;
  void PrefetchNotifies(const Lane& lane) const;
  void PrefetchOperands(const Lane& lane) const;
  enum class Moves : uint8_t { kAtOnce, kTogether };  // The latter wait in `moving_`.
  void Run(LaneId id, Moves moves);
  template <bool kObserved>
  void RunTasks(LaneId id, Moves moves);
  template <bool kObserved>
  bool Handshake(LaneId id, Lane& lane, Picoseconds cost);
  bool BeginMove(LaneId id);
  void BeginMoves();
  void EndFlows();
  Picoseconds CostOf(const Lane& lane) const {
    return task_costs_[lane.is_queue ? 1 : 0][static_cast<size_t>(lane.mode)];
  }

  // execute.cc: the rarer tasks.
  bool Execute(LaneId id, Picoseconds cost);
  bool Ring(LaneId id, Picoseconds cost);
  bool Post(LaneId id, Picoseconds cost);
  bool WaitForCount(LaneId id, Picoseconds cost);
  bool Step(LaneId id);
  void SendSignal(Picoseconds arrival, Signal signal);
  void Deliver(uint32_t signal);
  std::optional<LinkKind> SignalLink(LaneId id, NotifyId notify);
  uint64_t Report(LaneId id, Picoseconds end, uint64_t signal, bool blocked);

  // stall.cc: why a schedule did not finish.
  void ReportNoLink(LaneId id, Rank from, Rank to, std::string_view what);
  TaskPlace PlaceOf(LaneId id) const;
  std::optional<NotifyId> AwaitedNotify(LaneId id) const;
  absl::flat_hash_map<NotifyId, LaneId> FindSignallers() const;
  std::optional<Finding> FindDeadlock() const;

  const Resources& resources_;
  Cluster cluster_;
  EngineOptions options_;
  bool observed_;
  std::array<ModeCosts, 3> costs_;
  std::array<std::array<Picoseconds, 4>, 2> task_costs_ =
      {};  // on a stream and on a queue, by mode
  std::array<Picoseconds, kLinkKinds> signal_latencies_ = {};
  internal::Transfers transfers_;

  Picoseconds now_ = 0;
  Picoseconds horizon_ = internal::kNever;  // the earliest clock among `starved_`
  bool draining_ = false;
  bool moves_need_no_event_ = false;
  internal::Instants<uint32_t> events_;
  Arena<LaneId> ready_;
  Arena<LaneId> moving_;         // lanes that have come to a move
  std::vector<LaneId> starved_;  // user streams that have run out of tasks
  Arena<LaneId> crowd_;          // scratch
  Arena<uint64_t> in_crowd_;     // scratch: a bit for each lane
  Arena<LaneId> put_off_;        // scratch: ready lanes outside the window, and some that were
  Arena<bool> is_put_off_;       // scratch, by lane
  Arena<LaneId> ended_;          // scratch
  Arena<uint32_t> due_events_;   // scratch

  Arena<Lane> lanes_;
  Arena<LaneId> stream_lanes_;
  Arena<LaneId> queue_lanes_;
  Arena<OpenCall> open_calls_;  // by stream, as far as the last that has made a step
  Arena<Piece> pieces_;
  uint32_t spare_piece_ = kNoId;
  std::vector<Held> held_;
  std::vector<uint32_t> spare_held_;
  Arena<Flag> notifies_;
  Arena<Flag> event_flags_;
  absl::flat_hash_map<NotifyId, Counter> counters_;
  std::vector<Signal> signals_;
  std::vector<uint32_t> spare_signals_;
  std::vector<Finding> findings_;

  // Kept only for observers.
  struct Trace {
    uint64_t last_span = kNoSpan;
    Picoseconds first_byte = 0;
  };
  uint64_t spans_ = 0;
  Arena<Trace> traces_;  // by lane
  Arena<uint64_t> notify_spans_;
  Arena<uint64_t> event_spans_;
};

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

}  // namespace hcclsim
