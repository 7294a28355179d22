// Takes segments in, hands their batches to lanes, and runs the event loop.
#include "simulator/engine/core.h"

namespace hcclsim {

using internal::After;
using internal::kNever;

Engine::Core::Core(const Resources& resources, Cluster cluster, EngineOptions options)
    : resources_(resources),
      cluster_(std::move(cluster)),
      options_(std::move(options)),
      observed_(!options_.observers.empty()),
      routes_(resources, cluster_.fabric(), network_) {
  const ClusterDescription& description = cluster_.description();
  const auto time = [](double microseconds) { return After(0, microseconds * kMicrosecond); };
  const std::array<std::pair<double, double>, 3> constants_and_floors = {
      // by TimingMode
      {{description.device_constant_us, description.device_floor_us},
       {description.host_loop_constant_us, description.host_loop_us},
       {description.single_call_us, description.single_call_floor_us}}};
  const auto [constant, floor] = constants_and_floors[static_cast<size_t>(options_.timing)];
  for (size_t mode = 0; mode < costs_.size(); ++mode) {
    const ModeFigures& figures = description.modes[mode];
    const bool overlaps = figures.interval_us > 0 && options_.timing != TimingMode::kSingleCall;
    costs_[mode] = {time((overlaps ? 0 : figures.launch_us) + constant),
                    time(std::max(figures.floor_us + constant, floor)),
                    time(overlaps ? figures.launch_us : 0),
                    time(std::max(figures.interval_us, figures.launch_us) + constant)};
    task_costs_[0][mode] = {time(figures.task_us), time(figures.ForkMicroseconds())};
    for (size_t kind = 0; kind < kLinkKinds; ++kind) {
      signal_latencies_[mode][kind] =
          time(SignalMicroseconds(description, figures, static_cast<LinkKind>(kind)));
    }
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
    lane.sender = SenderOf(stream.rank);
    lane.source = id;
    lane.may_get_work = stream.role == StreamRole::kUser;
    for (const LateRank& late : late_ranks) {
      if (late.rank == stream.rank) lane.clock = After(0, late.delay_us * kMicrosecond);
    }
    if (stream.role == StreamRole::kUser) idle_user_lanes_.push_back(stream_lanes_.back());
  }
  for (auto id = static_cast<QueueId>(queue_lanes_.size()); id < resources_.queues.size(); ++id) {
    queue_lanes_.push_back(static_cast<LaneId>(lanes_.size()));
    const Queue& queue = resources_.queues[id];
    Lane& lane = lanes_.emplace_back();
    lane.sender = SenderOf(queue);
    lane.source = id;
    lane.is_queue = true;
  }

  notifies_.append(std::span(resources_.notifies).subspan(notifies_.size()),
                   [](const Notify& notify) {
                     return BinaryNotify{.sender = SenderOf(notify.owner) & kSenderMask};
                   });
  stream_events_.resize(resources_.events);
  if (observed_) {
    traces_.resize(lanes_.size());
    notify_spans_.resize(notifies_.size(), kNoSpan);
    event_spans_.resize(stream_events_.size(), kNoSpan);
  }
  routes_.AddNewChannels();
}

// The segment is let go when its last batch is done, so it must get at least one.
uint32_t Engine::Core::KeepSegment(SegmentPtr segment) {
  if (free_segment_slots_.empty()) {
    free_segment_slots_.push_back(static_cast<uint32_t>(segments_.size()));
    segments_.emplace_back();
  }
  const uint32_t segment_slot = free_segment_slots_.back();
  free_segment_slots_.pop_back();
  segments_[segment_slot].segment = std::move(segment);
  return segment_slot;
}

void Engine::Core::AddBatch(LaneId id, const Batch& batch) {
  ++segments_[batch.segment_slot].batches;
  Lane& lane = lanes_[id];
  if (lane.idle()) {
    OpenBatch(id, batch);
    ready_.push_back(id);
    return;
  }
  if (free_batch_ == kNoId) {
    free_batch_ = static_cast<uint32_t>(batches_.size());
    batches_.push_back({.next = kNoId});
  }
  const uint32_t slot = std::exchange(free_batch_, batches_[free_batch_].next);
  batches_[slot] = batch;
  batches_[slot].next =
      lane.last_batch == kNoId ? slot : std::exchange(batches_[lane.last_batch].next, slot);
  lane.last_batch = slot;
}

bool Engine::Core::NextBatch(LaneId id) {
  Lane& lane = lanes_[id];
  if (lane.blocks_doorbell_lane) {
    Complete(lane.doorbell_lane, lane.clock, observed_ ? traces_[id].last_span : kNoSpan, true);
    ready_.push_back(lane.doorbell_lane);
  }
  if (--segments_[lane.segment_slot].batches == 0) {
    segments_[lane.segment_slot].segment.reset();
    free_segment_slots_.push_back(lane.segment_slot);
  }
  if (lane.last_batch != kNoId) {
    const uint32_t first = batches_[lane.last_batch].next;
    batches_[lane.last_batch].next = batches_[first].next;
    if (first == lane.last_batch) lane.last_batch = kNoId;
    batches_[first].next = std::exchange(free_batch_, first);
    OpenBatch(id, batches_[first]);
    return true;
  }
  lane.segment_slot = kNoId;
  if (lane.may_get_work && !draining_) horizon_ = std::min(horizon_, lane.clock);
  if (lane.may_get_work) idle_user_lanes_.push_back(id);
  return false;
}

void Engine::Core::Feed(SegmentPtr segment) {
  AdoptResources();
  for (const StreamId stream : segment->closed) lanes_[stream_lanes_[stream]].may_get_work = false;
  if (!segment->runs.empty()) {
    const uint32_t segment_slot = KeepSegment(std::move(segment));
    const Segment& fed = *segments_[segment_slot].segment;
    for (const hcclsim::Run& run : fed.runs) {
      AddBatch(stream_lanes_[run.stream], {.tasks = fed.TasksOf(run).data(),
                                           .count = run.tasks,
                                           .segment_slot = segment_slot,
                                           .mode = run.mode});
    }
  }
  std::erase_if(idle_user_lanes_,
                [&](LaneId id) { return !lanes_[id].idle() || !lanes_[id].may_get_work; });
  horizon_ = kNever;
  for (const LaneId id : idle_user_lanes_) horizon_ = std::min(horizon_, lanes_[id].clock);
  RunUntilHorizon();
}

inline void Engine::Core::RunInstant() {
  ended_.clear();
  network_.AdvanceTo(now_, ended_);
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
  network_.StartFlows();
}

void Engine::Core::RunUntilHorizon() {
  RunReadyLanes();
  for (;;) {
    if (options_.progress != nullptr) {
      options_.progress->Advance(moves_are_progress_ ? std::exchange(moves_begun_, 0) : 0);
    }
    const Picoseconds next = std::min(events_.Next(), network_.NextEvent());
    if (next >= horizon_) return;
    now_ = next;
    RunInstant();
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
  network_.AdvanceTo(0, ended_);
}

bool Engine::Core::Idle(StreamId stream) const {
  return stream >= stream_lanes_.size() || lanes_[stream_lanes_[stream]].idle();
}

Picoseconds Engine::Core::ClockOf(StreamId stream) const {
  return stream < stream_lanes_.size() ? lanes_[stream_lanes_[stream]].clock : 0;
}

absl::StatusOr<Timing> Engine::Core::Finish() {
  Drain();
  Timing timing{.findings = std::move(findings_), .loads = routes_.Loads()};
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
  if (options.progress != nullptr) {
    uint64_t moves = 0;
    for (const SegmentPtr& segment : schedule.segments) moves += segment->moves.size();
    options.progress->StartPhase("timing", moves);
  }
  Engine engine(schedule.resources, cluster, std::move(options));
  engine.core_->CountMovesAsProgress();
  for (const SegmentPtr& segment : schedule.segments) engine.Feed(segment);
  return engine.Finish();
}

}  // namespace hcclsim
