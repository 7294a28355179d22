// The order of a workload's work, and the streams and events that keep it. Private to this package.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <functional>

#include "hccl/builder/builder.h"
#include "hccl/workload/call_queue.h"
#include "hccl/workload/matching.h"

namespace hcclsim::internal {

inline constexpr uint32_t kHostStream = UINT16_MAX;

class WorkloadStreams {
 public:
  // All three must outlive it.
  WorkloadStreams(const Workload& workload, const Buckets& buckets, ScheduleBuilder& builder)
      : workload_(workload), buckets_(buckets), builder_(builder) {}

  // Makes the streams and events, and appends the host's steps. Call it before the rest.
  void Prepare();
  // Visits every rank's work in the order made, and calls `go_on` after each entry.
  void Walk(const std::function<void(const QueuedCall&)>& visit,
            const std::function<bool()>& go_on);

  const Workload::Entry& EntryOf(const QueuedCall& work) const {
    return workload_.entries()[work.tag[0]];
  }
  Thread ThreadOf(const QueuedCall& work) const {
    return lanes_.at({work.rank, work.stream}).thread;
  }
  // Null unless `call` stands for fused AllReduces.
  const Bucket* BucketOf(const RankCall* call) const;

  // Makes the stream wait for its host, and for the communicator's call before.
  void Before(const QueuedCall& work);
  void After(const QueuedCall& work);

 private:
  // One half of a StreamWait: the record on one stream, or the wait on the other.
  struct EventStep {
    uint64_t work_before = 0;  // on its stream
    Task task;
  };
  struct Lane {
    Thread thread = kNoId;
    uint64_t work = 0;  // calls, compute steps and marks
    uint64_t issued = 0;
    std::deque<EventStep> event_steps;
  };
  struct Member {
    std::optional<uint32_t> stream;  // of its latest call
    bool changes_stream = false;
    EventId latest_end = kNoId;
  };

  // QueuedCall::tag holds the entry's index, and then the event that the work waits for or records.
  // Events count from 0.
  static EventId EventOf(const QueuedCall& work) { return static_cast<EventId>(work.tag[1]); }

  bool HasHost() const;
  void AppendHostStep(const QueuedCall& work, StreamId& host);
  void AppendEventSteps(Lane& lane);

  const Workload& workload_;
  const Buckets& buckets_;
  ScheduleBuilder& builder_;
  ScheduleWriter& writer_ = builder_.writer();
  absl::flat_hash_map<const RankCall*, const Bucket*> bucket_of_;
  absl::flat_hash_map<std::pair<Rank, uint32_t>, Lane> lanes_;
  absl::flat_hash_map<std::pair<CommId, Rank>, Member> members_;
  absl::flat_hash_set<EventId> half_appended_;  // events of which one EventStep is still to come
};

}  // namespace hcclsim::internal
