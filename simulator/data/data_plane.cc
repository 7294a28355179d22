#include "simulator/data/data_plane.h"

#include <cstring>

#include "simulator/data/reduce.h"

namespace hcclsim {

DataPlane::DataPlane(const Resources& resources, DataHost& host, std::optional<uint32_t> seed)
    : resources_(resources), host_(host) {
  if (seed) random_.emplace(*seed);
}

void DataPlane::Feed(const SegmentPtr& segment) {
  while (streams_.size() < resources_.streams.size()) {
    streams_.push_back({.stream = static_cast<StreamId>(streams_.size())});
  }
  queues_.resize(resources_.queues.size());
  notifies_.resize(resources_.notifies.size());
  events_.resize(resources_.events);
  for (const Run& run : segment->runs) Give(streams_[run.stream], segment, segment->TasksOf(run));
  while (!ready_.empty()) {
    if (random_) std::swap(ready_.back(), ready_[(*random_)() % ready_.size()]);
    Lane& lane = *ready_.back();
    ready_.pop_back();
    // Turns of every length, from one task to hundreds, let some lanes get far ahead.
    Advance(lane, random_ ? size_t{1} << ((*random_)() % 3 * ((*random_)() % 5)) : SIZE_MAX);
  }
}

const Task* DataPlane::BlockedAt(StreamId stream) const {
  if (stream >= streams_.size() || streams_[stream].idle()) return nullptr;
  return streams_[stream].work[streams_[stream].first].next;
}

void DataPlane::Give(Lane& lane, const SegmentPtr& segment, std::span<const Task> tasks) {
  if (tasks.empty()) return;
  if (lane.idle()) ready_.push_back(&lane);
  lane.work.push_back({segment, tasks.data(), tasks.data() + tasks.size()});
}

void DataPlane::Advance(Lane& lane, size_t most_tasks) {
  for (; lane.first < lane.work.size(); lane.work[lane.first++].segment.reset()) {
    for (Stretch& stretch = lane.work[lane.first]; stretch.next != stretch.end; ++stretch.next) {
      if (most_tasks-- == 0) return ready_.push_back(&lane);
      if (Lane** waiters = Execute(lane, stretch.segment, *stretch.next)) {
        lane.next_waiter = std::exchange(*waiters, &lane);
        return;
      }
    }
  }
  lane.work.clear();
  lane.first = 0;
  Wake(lane.waiters);
}

void DataPlane::Wake(Lane*& waiters) {
  for (; waiters != nullptr; waiters = waiters->next_waiter) ready_.push_back(waiters);
}

void DataPlane::Set(Signal& signal, uint32_t bits) {
  signal.bits = bits;
  Wake(signal.waiters);
}

DataPlane::Lane** DataPlane::Take(Signal& signal, uint32_t bits, bool exactly) {
  if ((exactly ? signal.bits : signal.bits & bits) != bits) return &signal.waiters;
  Set(signal, signal.bits & ~bits);
  return nullptr;
}

DataPlane::Lane** DataPlane::Execute(Lane& lane, const SegmentPtr& segment, const Task& task) {
  const Kind kind = task.kind;
  if (IsMove(kind)) {
    MoveBytes(*segment, task);
  } else if (kind == Kind::kWait) {
    return Take(notifies_[task.operand], 1, /*exactly=*/false);
  } else if (IsCountTask(kind)) {
    const auto [notify, value] = segment->counts[task.operand];
    Signal& signal = notifies_[notify];
    if (kind == Kind::kWaitValue || kind == Kind::kWaitBits) {
      return Take(signal, value, kind == Kind::kWaitValue);
    }
    Set(signal, kind == Kind::kPostBits ? signal.bits | value : value);
  } else if (IsDoorbell(kind)) {
    const Doorbell& doorbell = segment->doorbells[task.operand];
    Lane& queue = queues_[doorbell.queue];
    if (!lane.rung) Give(queue, segment, segment->RequestsOf(doorbell));
    lane.rung = task.complete && !queue.idle();
    if (lane.rung) return &queue.waiters;
  } else if (kind <= Kind::kNotify) {
    Set(notifies_[task.operand], 1);
  } else {
    if (kind == Kind::kEventWait && events_[task.operand].bits == 0) {
      return &events_[task.operand].waiters;
    }
    if (kind == Kind::kEventRecord) Set(events_[task.operand], 1);
    host_.OnStep(lane.stream, *segment, task);
  }
  return nullptr;
}

std::byte* DataPlane::Resolve(Address address, uint64_t bytes) {
  const Buffer& buffer = resources_.BufferAt(address);
  if (bytes > buffer.bytes || OffsetOf(address) > buffer.bytes - bytes) return nullptr;
  std::byte* memory = host_.BytesOf(BufferOf(buffer.storage));
  return memory == nullptr ? nullptr : memory + OffsetOf(resources_.StorageOf(address));
}

// A move that leaves its buffer is skipped. The checker reports it.
void DataPlane::MoveBytes(const Segment& segment, const Task& task) {
  const Move& move = segment.moves[task.operand];
  if (move.bytes == 0) return;
  const std::byte* src = Resolve(move.src, move.bytes);
  std::byte* dst = Resolve(move.dst, move.bytes);
  const std::byte* second = task.kind == Kind::kLocalReduce
                                ? Resolve(segment.second_sources[move.second_source], move.bytes)
                                : dst;
  if (src == nullptr || dst == nullptr || second == nullptr) return;
  if (!IsReduce(task.kind)) {
    std::memmove(dst, src, move.bytes);
  } else if (SizeOf(task.dtype) > 0) {
    ReduceElements(task.dtype, task.reduce, dst, second, src, move.bytes / SizeOf(task.dtype));
  }
}

}  // namespace hcclsim
