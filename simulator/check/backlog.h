// The tasks that each stream has been fed and has not yet run.
#pragma once

#include "simulator/check/history.h"

namespace hcclsim::check {

// What is left of a run.
struct Stretch {
  const Segment* segment = nullptr;
  TaskNumber first_number = 0;  // of the segment
  uint32_t next = 0;
  uint32_t end = 0;
  uint32_t later = kNoId;  // the stream's next stretch, among those that the backlog has queued
};

class Backlog {
 public:
  void Grow(size_t streams) { streams_.resize(streams); }
  // True if the stream had nothing to run.
  bool Add(StreamId stream, Stretch stretch);
  Stretch& Current(StreamId stream) { return streams_[stream].current; }
  // Goes on from a current stretch that is done. False if the stream has no other.
  bool Next(Stretch& current) const {
    if (current.later == kNoId) return false;
    current = queued_[current.later];
    return true;
  }

  // Visits the stretches that are not done, stream by stream and in order.
  void ForEachStretch(absl::FunctionRef<void(StreamId, Stretch&)> visit);
  void ForEachTask(absl::FunctionRef<void(const FedTask&)> visit);
  void DropFinishedStretches();

 private:
  struct StreamStretches {
    Stretch current;
    uint32_t last = kNoId;  // of its stretches after `current`
  };

  Arena<StreamStretches> streams_;
  Arena<Stretch> queued_;
};

}  // namespace hcclsim::check
