// Runs a schedule on real bytes. It knows nothing of time, and proves nothing: it follows one
// interleaving, with notifies that behave as the hardware's do.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <random>
#include <vector>

#include "tasks/schedule.h"

namespace hcclsim {

// Where the bytes are, and whoever acts at the steps that are not descriptors.
class DataHost {
 public:
  virtual ~DataHost() = default;
  // The memory of a buffer that is no alias. Null when it has none, and moves that touch it are
  // skipped.
  virtual std::byte* BytesOf(BufferId buffer) = 0;
  // A call's begin or end, a mark, compute, host access or event, as its stream passes it.
  virtual void OnStep(StreamId stream, const Segment& segment, const Task& task) = 0;
};

class DataPlane {
 public:
  // With a seed, streams and queues take turns at random. `resources` may grow between segments.
  DataPlane(const Resources& resources, DataHost& host,
            std::optional<uint32_t> seed = std::nullopt);

  // Runs until every stream is done or waits, and lets go of what is done.
  void Feed(const SegmentPtr& segment);
  // The wait at which a stream stands; null when it has done all that it was fed.
  const Task* BlockedAt(StreamId stream) const;

 private:
  struct Stretch {
    SegmentPtr segment;
    const Task* next = nullptr;
    const Task* end = nullptr;
  };
  // A stream or a queue.
  struct Lane {
    std::vector<Stretch> work;
    size_t first = 0;  // of `work`, the one that is not finished
    StreamId stream = kNoId;
    bool rung = false;  // its next task is a doorbell that now waits for its queue
    Lane* next_waiter = nullptr;
    Lane* waiters = nullptr;  // for this queue to finish

    bool idle() const { return work.empty(); }
  };
  struct Signal {
    uint32_t bits = 0;
    Lane* waiters = nullptr;
  };

  void Give(Lane& lane, const SegmentPtr& segment, std::span<const Task> tasks);
  void Advance(Lane& lane, size_t most_tasks);
  // Null when the task is done; otherwise the list on which its lane has to wait.
  Lane** Execute(Lane& lane, const SegmentPtr& segment, const Task& task);
  Lane** Take(Signal& signal, uint32_t bits, bool exactly);
  void Set(Signal& signal, uint32_t bits);
  void Wake(Lane*& waiters);
  void MoveBytes(const Segment& segment, const Task& task);
  std::byte* Resolve(Address address, uint64_t bytes);

  const Resources& resources_;
  DataHost& host_;
  std::optional<std::mt19937> random_;
  std::deque<Lane> streams_;
  std::deque<Lane> queues_;
  std::vector<Signal> notifies_;
  std::vector<Signal> events_;
  std::vector<Lane*> ready_;
};

}  // namespace hcclsim
