// Takes segments in, hands their pieces to lanes, and runs the event loop.
#include "simulator/engine/core.h"

namespace hcclsim {

using internal::After;
using internal::kNever;

Engine::Core::Core(const Resources& resources, Cluster cluster, EngineOptions options)
    : resources_(resources),
      cluster_(std::move(cluster)),
      options_(std::move(options)),
      observed_(!options_.observers.empty()),
      transfers_(resources, cluster_.fabric()) {
  const ClusterDescription& description = cluster_.description();
  const auto time = [](double microseconds) { return After(0, microseconds * kMicrosecond); };
  const double extra = options_.timing == TimingMode::kSingleCall ? description.single_call_us : 0;
  const double pace = options_.timing == TimingMode::kHostLoop ? description.host_loop_us : 0;
  for (size_t mode = 0; mode < costs_.size(); ++mode) {
    const ModeFigures& figures = description.modes[mode];
    costs_[mode] = {time(figures.launch_us + extra),
                    time(std::max(figures.floor_us + extra, pace))};
    task_costs_[0][mode] = time(figures.task_us);
  }
  for (size_t kind = 0; kind < kLinkKinds; ++kind) {
    signal_latencies_[kind] = time(description.links[kind].signal_us);
  }
}

void Engine::Core::AdoptResources() {
  const std::vector<LateRank>& late_ranks = cluster_.description().late_ranks;
  stream_lanes_.reserve(resources_.streams.size());
  lanes_.reserve(resources_.streams.size() + resources_.queues.size());
  for (auto id = static_cast<StreamId>(stream_lanes_.size()); id < resources_.streams.size();
       ++id) {
    const Stream& stream = resources_.streams[id];
    stream_lanes_.push_back(static_cast<LaneId>(lanes_.size()));
    Lane& lane = lanes_.emplace_back();
    lane.sender = SenderOf(stream.rank, std::nullopt);
    lane.source = id;
    lane.may_get_work = stream.role == StreamRole::kUser;
    for (const LateRank& late : late_ranks) {
      if (late.rank == stream.rank) lane.clock = After(0, late.delay_us * kMicrosecond);
    }
    if (stream.role == StreamRole::kUser) starved_.push_back(stream_lanes_.back());
  }
  for (auto id = static_cast<QueueId>(queue_lanes_.size()); id < resources_.queues.size(); ++id) {
    queue_lanes_.push_back(static_cast<LaneId>(lanes_.size()));
    const Queue& queue = resources_.queues[id];
    Lane& lane = lanes_.emplace_back();
    lane.sender = SenderOf(queue.rank, queue.transport);
    lane.source = id;
    lane.is_queue = true;
  }

  notifies_.append(
      std::span(resources_.notifies).subspan(notifies_.size()),
      [](const Notify& notify) { return Flag{.sender = Flag::kUnsent + notify.owner}; });
  event_flags_.resize(resources_.events);
  if (observed_) {
    traces_.resize(lanes_.size());
    notify_spans_.resize(notifies_.size(), kNoSpan);
    event_spans_.resize(event_flags_.size(), kNoSpan);
  }
  transfers_.Resolve();
}

// The segment is let go when its last piece is done, so it must get at least one.
uint32_t Engine::Core::Hold(SegmentPtr segment) {
  if (spare_held_.empty()) {
    spare_held_.push_back(static_cast<uint32_t>(held_.size()));
    held_.emplace_back();
  }
  const uint32_t held = spare_held_.back();
  spare_held_.pop_back();
  held_[held].segment = std::move(segment);
  return held;
}

[[gnu::always_inline]] inline void Engine::Core::OpenPiece(LaneId id, const Piece& piece) {
  Lane& lane = lanes_[id];
  lane.next = piece.tasks;
  lane.end = piece.tasks + piece.count;
  lane.segment = held_[piece.held].segment.get();
  lane.held = piece.held;
  lane.mode = piece.mode;
  lane.descriptors += piece.count;
  if (!lane.is_queue) return;
  lane.ringer = piece.ringer;
  lane.holds_ringer = piece.holds_ringer;
  if (piece.release >= lane.clock) {
    lane.clock = piece.release;
    if (observed_) traces_[id].last_span = piece.cause;
  }
}

void Engine::Core::AddPiece(LaneId id, const Piece& piece) {
  ++held_[piece.held].pieces;
  Lane& lane = lanes_[id];
  if (lane.idle()) {
    OpenPiece(id, piece);
    ready_.push_back(id);
    return;
  }
  if (spare_piece_ == kNoId) {
    spare_piece_ = static_cast<uint32_t>(pieces_.size());
    pieces_.push_back({.next = kNoId});
  }
  const uint32_t slot = std::exchange(spare_piece_, pieces_[spare_piece_].next);
  pieces_[slot] = piece;
  pieces_[slot].next =
      lane.last_piece == kNoId ? slot : std::exchange(pieces_[lane.last_piece].next, slot);
  lane.last_piece = slot;
}

bool Engine::Core::NextPiece(LaneId id) {
  Lane& lane = lanes_[id];
  if (lane.holds_ringer) {
    Complete(lane.ringer, lane.clock, observed_ ? traces_[id].last_span : kNoSpan, true);
    ready_.push_back(lane.ringer);
  }
  if (--held_[lane.held].pieces == 0) {
    held_[lane.held].segment.reset();
    spare_held_.push_back(lane.held);
  }
  if (lane.last_piece != kNoId) {
    const uint32_t first = pieces_[lane.last_piece].next;
    pieces_[lane.last_piece].next = pieces_[first].next;
    if (first == lane.last_piece) lane.last_piece = kNoId;
    pieces_[first].next = std::exchange(spare_piece_, first);
    OpenPiece(id, pieces_[first]);
    return true;
  }
  lane.held = kNoId;
  if (lane.may_get_work && !draining_) horizon_ = std::min(horizon_, lane.clock);
  if (lane.may_get_work) starved_.push_back(id);
  return false;
}

void Engine::Core::Foresee(std::span<const SegmentPtr> segments) {
  AdoptResources();
  moves_need_no_event_ = transfers_.FindPrivateChannels(segments);
}

void Engine::Core::Feed(SegmentPtr segment) {
  AdoptResources();
  for (const StreamId stream : segment->closed) lanes_[stream_lanes_[stream]].may_get_work = false;
  if (!segment->runs.empty()) {
    const uint32_t held = Hold(std::move(segment));
    const Segment& fed = *held_[held].segment;
    for (const hcclsim::Run& run : fed.runs) {
      AddPiece(stream_lanes_[run.stream], {fed.TasksOf(run).data(), run.tasks, kNoId, held, kNoId,
                                           0, kNoSpan, run.mode, false});
    }
  }
  std::erase_if(starved_,
                [&](LaneId id) { return !lanes_[id].idle() || !lanes_[id].may_get_work; });
  horizon_ = kNever;
  for (const LaneId id : starved_) horizon_ = std::min(horizon_, lanes_[id].clock);
  RunUntilHorizon();
}

void Engine::Core::RunUntilHorizon() {
  RunReadyLanes();
  for (;;) {
    const Picoseconds next = std::min(events_.Next(), transfers_.Next());
    if (next >= horizon_) return;
    now_ = next;
    ended_.clear();
    transfers_.AdvanceTo(now_, ended_);
    EndFlows();
    RunReadyLanes();
    while (events_.Next() == now_) {
      events_.Pop(due_events_);
      for (const uint32_t event : due_events_) {
        if (event < kDeliver) {
          ready_.push_back(event);
        } else {
          Deliver(event - kDeliver);
        }
      }
      RunReadyLanes();
    }
    transfers_.StartFlows();
  }
}

void Engine::Core::Drain() {
  AdoptResources();
  draining_ = true;
  horizon_ = kNever;
  RunUntilHorizon();
  draining_ = false;
  // Nothing is in flight, so later work may start at its own lanes' clocks.
  now_ = 0;
  transfers_.AdvanceTo(0, ended_);
}

bool Engine::Core::Idle(StreamId stream) const {
  return stream >= stream_lanes_.size() || lanes_[stream_lanes_[stream]].idle();
}

Picoseconds Engine::Core::ClockOf(StreamId stream) const {
  return stream < stream_lanes_.size() ? lanes_[stream_lanes_[stream]].clock : 0;
}

absl::StatusOr<Timing> Engine::Core::Finish() {
  Drain();
  Timing timing{.findings = std::move(findings_), .loads = transfers_.Loads()};
  if (timing.finished()) {
    if (std::optional<Finding> deadlock = FindDeadlock()) {
      timing.findings.push_back(*std::move(deadlock));
    }
  }
  if (!timing.finished()) return timing;
  for (StreamId id = 0; id < stream_lanes_.size(); ++id) {
    const Stream& stream = resources_.streams[id];
    const bool callers = (id < open_calls_.size() && open_calls_[id].has_steps) ||
                         (stream.role == StreamRole::kUser && stream.number == 0);
    if (callers) timing.time = std::max(timing.time, ClockOf(id));
  }
  if (timing.time >= internal::kEndOfTime) {
    return Invalid("simulated time passes its limit of 40 days; use less data or faster links");
  }
  return timing;
}

Engine::Engine(const Resources& resources, Cluster cluster, EngineOptions options)
    : core_(std::make_unique<Core>(resources, std::move(cluster), std::move(options))) {}
Engine::~Engine() = default;
void Engine::Feed(SegmentPtr segment) { core_->Feed(std::move(segment)); }
void Engine::Drain() { core_->Drain(); }
bool Engine::Idle(StreamId stream) const { return core_->Idle(stream); }
Picoseconds Engine::ClockOf(StreamId stream) const { return core_->ClockOf(stream); }
absl::StatusOr<Timing> Engine::Finish() { return core_->Finish(); }

absl::StatusOr<Timing> Simulate(const Schedule& schedule, const Cluster& cluster,
                                EngineOptions options) {
  if (schedule.resources.ranks > cluster.ranks()) {
    return Invalid("the schedule has {0} ranks and the cluster {1}; use a cluster of {0}",
                   schedule.resources.ranks, cluster.ranks());
  }
  Engine engine(schedule.resources, cluster, std::move(options));
  engine.core_->Foresee(schedule.segments);
  for (const SegmentPtr& segment : schedule.segments) engine.Feed(segment);
  return engine.Finish();
}

}  // namespace hcclsim
