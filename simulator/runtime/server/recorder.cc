#include "simulator/runtime/server/recorder.h"

namespace hcclsim::runtime {
namespace {

constexpr uint32_t kHostStream = UINT16_MAX;

}  // namespace

Recorder::Recorder(const Cluster& cluster, WqeMode wqe_mode, DataMode data, Heap& heap)
    : heap_(heap),
      moves_bytes_(data != DataMode::kNone),
      builder_(cluster, wqe_mode),
      engine_(resources(), cluster, {.observers = {this}}),
      claims_(resources(), data, [this](Range range) { return BytesWithin(range); }),
      ranks_(cluster.ranks()) {}

Thread Recorder::NewThread(Rank rank) {
  std::vector<Thread>& threads = ranks_[rank].threads;
  return threads.emplace_back(builder_.UserThread(rank, static_cast<uint32_t>(threads.size())));
}

EventId Recorder::NewEvent() {
  passed_.push_back(false);
  times_.push_back(0);
  return writer_.AddEvent();
}

Address Recorder::DiscardBuffer(Thread thread, uint64_t bytes) {
  Address& base = discard_buffers_[thread];
  if (base == 0) {
    base = writer_.AddBuffer(RankOf(thread),
                             fmt::format("discard{}", resources().streams[thread].number), bytes,
                             /*user=*/false);
    without_bytes_.insert(BufferOf(base));
  }
  writer_.GrowBuffer(BufferOf(base), bytes);
  return base;
}

void Recorder::AppendToHost(Rank rank, Task task) {
  RankState& state = ranks_[rank];
  if (state.host == kNoId) state.host = writer_.AddStream(rank, kHostStream, StreamRole::kHost);
  marks_.Mark(state.host, site_);
  writer_.Append(state.host, task);
  state.mark = kNoId;
}

void Recorder::HostAccesses(Kind kind, Range range) {
  AppendToHost(resources().BufferAt(range.address).rank, writer_.AccessTask(kind, range));
}

void Recorder::HostSpends(Rank rank, Picoseconds time) {
  if (time > 0) AppendToHost(rank, writer_.ActivityTask(Kind::kCompute, {"launch", time}));
}

// The wait is written only once it has passed, so a host's other threads are never held behind it.
void Recorder::HostWaits(Rank rank, EventId passed) {
  AppendToHost(rank, ScheduleWriter::EventTask(Kind::kEventWait, passed));
}

void Recorder::FollowHost(Thread thread) {
  RankState& state = ranks_[RankOf(thread)];
  if (state.mark == kNoId) {
    const EventId mark = NewEvent();
    AppendToHost(RankOf(thread), ScheduleWriter::EventTask(Kind::kEventRecord, mark));
    state.mark = mark;
  }
  Follow(thread, state.mark);
}

void Recorder::QueueEventTask(Thread thread, Kind kind, EventId event) {
  queue_.Submit(issuer_.Hold(thread, site_, [kind, event](ScheduleBuilder& builder, Thread own) {
    builder.writer().Append(own, ScheduleWriter::EventTask(kind, event));
  }));
}

void Recorder::Follow(Thread thread, EventId event) {
  if (std::exchange(followed_.try_emplace(thread, kNoId).first->second, event) != event) {
    QueueEventTask(thread, Kind::kEventWait, event);
  }
}

void Recorder::Record(Thread thread, EventId event) {
  QueueEventTask(thread, Kind::kEventRecord, event);
}

void Recorder::FollowThread(Thread thread, Thread other) {
  const EventId event = NewEvent();
  Record(other, event);
  Follow(thread, event);
}

void Recorder::Queue(Thread thread, ExpansionMode mode, Work work) {
  queue_.Submit(issuer_.Hold(thread, site_,
                             [mode, work = std::move(work)](ScheduleBuilder& builder, Thread own) {
                               builder.writer().SetMode(mode);
                               work(builder, own);
                             }));
}

void Recorder::QueueClaim(Thread thread, Kind begin_or_end, Call call, ExpansionMode mode,
                          std::optional<CallNote> note) {
  Queue(thread, mode,
        [this, begin_or_end, call = std::move(call), note = std::move(note)](ScheduleBuilder&,
                                                                             Thread own) {
          writer_.Append(own, writer_.CallTask(begin_or_end, call));
          if (begin_or_end == Kind::kCallEnd) return;
          const uint64_t ordinal = issuer_.CountCall(own);
          if (note) issuer_.notes()[{own, ordinal}] = *note;
        });
}

const std::vector<SegmentPtr>& Recorder::SettleSegments() {
  for (const SegmentPtr& segment : segments_) {
    // The recorder made these segments, and has not yet handed them out.
    for (Call& call : std::const_pointer_cast<Segment>(segment)->calls) {
      claims_.Settle(call, issuer_.notes());
    }
  }
  return segments_;
}

// The data plane runs a stream on until it waits, so no other move falls between the two events.
void Recorder::ComputeInstead(Thread thread, const std::function<void()>& append,
                              std::function<void()> compute) {
  if (!moves_bytes_) return append();
  const auto on_passing = [&](std::function<void()> action) {
    const EventId event = NewEvent();
    on_passing_[event] = std::move(action);
    writer_.Append(thread, ScheduleWriter::EventTask(Kind::kEventRecord, event));
  };
  on_passing([this, compute = std::move(compute)] {
    compute();
    skips_moves_ = true;
  });
  append();
  on_passing([this] { skips_moves_ = false; });
}

void Recorder::OpenToPeers(BufferId buffer) {
  // The writer is the recorder's own, and the checker reads this only when the run has ended.
  if (std::exchange(const_cast<Buffer&>(resources().buffers[buffer]).user, false)) {
    opened_.insert(buffer);
  }
}

void Recorder::EndSegment() {
  if (SegmentPtr segment = marks_.TakeSegment(); !segment->runs.empty()) {
    data_.Feed(segments_.emplace_back(std::move(segment)));
  }
}

std::optional<Finding> Recorder::Advance() {
  const absl::Status status = queue_.Advance();
  issuer_.Tidy();
  EndSegment();
  if (status.ok()) return std::nullopt;
  return issuer_.mismatch().value_or(
      Finding{.kind = FindingKind::kUnsupported, .message = MessageOf(status)});
}

void Recorder::CatchUpClocks() {
  if (timed_segments_ == segments_.size()) return;
  for (; timed_segments_ < segments_.size(); ++timed_segments_) {
    engine_.Feed(segments_[timed_segments_]);
  }
  engine_.Drain();
}

std::optional<Finding> Recorder::StuckCalls() const {
  std::optional<Finding> stuck = queue_.Stuck();
  if (stuck) issuer_.Locate(*stuck);
  return stuck;
}

bool Recorder::WaitsOnNotify(Rank rank) const {
  return std::ranges::any_of(ranks_[rank].threads, [&](Thread thread) {
    const Task* wait = data_.BlockedAt(thread);
    return wait != nullptr && (wait->kind == Kind::kWait || wait->kind == Kind::kWaitBits);
  });
}

bool Recorder::WaitsForEvent(Thread thread, EventId event) const {
  const Task* wait = data_.BlockedAt(thread);
  return wait != nullptr && wait->kind == Kind::kEventWait && wait->operand == event;
}

std::byte* Recorder::BytesOf(BufferId buffer) {
  if (!moves_bytes_ || skips_moves_ || without_bytes_.contains(buffer)) return nullptr;
  // The builder's own staging buffers get their place here, with room to grow.
  const Heap::Block* block =
      heap_.Place(buffer, resources().buffers[buffer].bytes, 2 * kDefaultBuffsize);
  return block == nullptr || block->freed ? nullptr : heap_.BytesOf(*block);
}

std::span<std::byte> Recorder::BytesWithin(Range range) {
  if (range.bytes == 0) return {};
  const uint64_t size = resources().BufferAt(range.address).bytes;
  const uint64_t offset = std::min(OffsetOf(range.address), size);
  std::byte* bytes = BytesOf(BufferOf(range.address));
  if (bytes == nullptr) return {};
  return {bytes + offset, std::min(range.bytes, size - offset)};
}

void Recorder::OnStep(StreamId stream, const Segment& segment, const Task& task) {
  if (task.kind == Kind::kEventRecord) {
    passed_[task.operand] = true;
    if (const auto action = on_passing_.extract(task.operand)) action.mapped()();
  }
  if (task.kind == Kind::kCallBegin) {
    claims_.OnBegin(segment.calls[task.operand], {stream, calls_passed_[stream]++});
  }
  if (task.kind == Kind::kCallEnd) claims_.OnEnd(segment.calls[task.operand]);
}

void Recorder::OnSpan(const TaskSpan& span) {
  if (span.task->kind == Kind::kEventRecord) times_[span.task->operand] = span.end;
}

Schedule Recorder::TakeSchedule() {
  return {std::move(builder_).Finish().resources, std::move(segments_)};
}

}  // namespace hcclsim::runtime
