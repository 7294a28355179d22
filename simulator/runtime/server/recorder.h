// Makes a schedule of what a running program queues, and keeps its bytes and its clocks up to date.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "simulator/data/data_plane.h"
#include "simulator/engine/engine.h"
#include "simulator/runtime/server/claims.h"
#include "simulator/runtime/server/heap.h"
#include "simulator/runtime/server/issuer.h"

namespace hcclsim::runtime {

class Recorder final : DataHost, Observer {
 public:
  Recorder(const Cluster& cluster, WqeMode wqe_mode, DataMode data, Heap& heap);

  // For resources only. Tasks go through the methods below, which keep them in order.
  ScheduleBuilder& builder() { return builder_; }
  const Resources& resources() const { return writer_.resources(); }
  Thread NewThread(Rank rank);
  Rank RankOf(Thread thread) const { return resources().streams[thread].rank; }
  EventId NewEvent();
  CommId CommOf(CommId parent, const std::vector<Rank>& ranks, uint32_t copy = 0) {
    return issuer_.CommOf(parent, ranks, copy);
  }
  // Memory that only `thread` writes and nothing reads. It holds no real bytes.
  Address DiscardBuffer(Thread thread, uint64_t bytes);
  Claims& claims() { return claims_; }
  CallSites& sites() { return sites_; }
  const CallSites& sites() const { return sites_; }
  // Of all that the methods below are given from here on.
  void SetSite(SiteId site) { site_ = site; }

  // What a rank's host does. Only the last two move its clock.
  void HostAccesses(Kind kind, Range range);
  void HostSpends(Rank rank, Picoseconds time);
  void HostWaits(Rank rank, EventId passed);

  // What is queued on a thread.
  void FollowHost(Thread thread);  // all that its host has done so far
  void Follow(Thread thread, EventId event);
  void Record(Thread thread, EventId event);
  void FollowThread(Thread thread, Thread other);  // all that is queued on it so far
  void Queue(Thread thread, ExpansionMode mode, Work work);
  void QueueCall(Thread thread, ProgramCall call) {
    queue_.Submit(issuer_.Hold(thread, site_, std::move(call)));
  }
  void QueueClaim(Thread thread, Kind begin_or_end, Call call, ExpansionMode mode,
                  std::optional<CallNote> note = std::nullopt);

  // For tasks that are appended to the builder at once, on threads that get nothing from the above.
  void MarkSite(Thread thread, SiteId site) { marks_.Mark(thread, site); }
  // The moves that `append` gives `thread` are proved and timed, but `compute` makes their bytes.
  void ComputeInstead(Thread thread, const std::function<void()>& append,
                      std::function<void()> compute);
  // Lets other ranks touch a buffer of the caller, as a token of the CCU does.
  void OpenToPeers(BufferId buffer);
  bool IsUserBuffer(BufferId buffer) const {
    return resources().buffers[buffer].user || opened_.contains(buffer);
  }
  // Moves the bytes of all that has been appended.
  void EndSegment();

  // Issues what can be issued and moves its bytes. After a finding, nothing more runs.
  std::optional<Finding> Advance();
  bool Passed(EventId event) const { return event < passed_.size() && passed_[event]; }
  // Times all that has been issued, so that TimeOf knows each event that has passed.
  void CatchUpClocks();
  Picoseconds TimeOf(EventId event) const { return times_[event]; }

  const CallQueue& queue() const { return queue_; }
  // If calls are left, the deadlock that they are once no more will come.
  std::optional<Finding> StuckCalls() const;
  bool WaitsOnNotify(Rank rank) const;
  bool WaitsForEvent(Thread thread, EventId event) const;
  // The record, with each claim in its final form. Nothing may run afterwards.
  const std::vector<SegmentPtr>& SettleSegments();
  // These two end the recorder's life.
  CallNotes TakeNotes() { return std::move(issuer_.notes()); }
  Schedule TakeSchedule();

 private:
  struct RankState {
    StreamId host = kNoId;
    EventId mark = kNoId;  // recorded after the host's latest step
    std::vector<Thread> threads;
  };

  std::byte* BytesOf(BufferId buffer) override;
  std::span<std::byte> BytesWithin(Range range);
  void OnStep(StreamId stream, const Segment& segment, const Task& task) override;
  void OnSpan(const TaskSpan& span) override;
  void AppendToHost(Rank rank, Task task);
  void QueueEventTask(Thread thread, Kind kind, EventId event);

  Heap& heap_;
  const bool moves_bytes_;
  ScheduleBuilder builder_;
  ScheduleWriter& writer_ = builder_.writer();
  CallSites sites_{writer_};
  SiteId site_ = 0;
  OriginMarks marks_{writer_, sites_};
  Issuer issuer_{builder_, marks_, [this](Rank rank) { return NewThread(rank); }};
  CallQueue queue_{resources().comms, issuer_};
  DataPlane data_{resources(), *this};
  Engine engine_;
  Claims claims_;
  absl::flat_hash_map<Thread, uint64_t> calls_passed_;
  absl::flat_hash_map<Thread, Address> discard_buffers_;
  absl::flat_hash_set<BufferId> without_bytes_;
  absl::flat_hash_set<BufferId> opened_;
  absl::flat_hash_map<EventId, std::function<void()>> on_passing_;
  bool skips_moves_ = false;
  std::vector<RankState> ranks_;
  absl::flat_hash_map<Thread, EventId> followed_;  // the latest event that each waits for
  std::vector<bool> passed_;
  std::vector<Picoseconds> times_;
  std::vector<SegmentPtr> segments_;
  size_t timed_segments_ = 0;
};

}  // namespace hcclsim::runtime
