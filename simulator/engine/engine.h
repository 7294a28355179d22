// Times a schedule on a cluster. docs/timing.md describes the model.
//
//   absl::StatusOr<Timing> timing = Simulate(schedule, cluster);
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hccl/cluster/cluster.h"
#include "hccl/cluster/description.h"
#include "tasks/finding.h"
#include "tasks/progress_meter.h"
#include "tasks/schedule.h"

namespace hcclsim {

// What a call's time covers: the device alone; the mean of a host's loop of calls, as hccl_test
// reports; or one call between two events.
enum class TimingMode : uint8_t { kDevice, kHostLoop, kSingleCall };

template <>
struct EnumNames<TimingMode> {
  static constexpr std::string_view kEnum = "TimingMode";
  static constexpr std::array<std::string_view, 3> kMembers = {"device", "host-loop",
                                                               "single-call"};
};

inline constexpr uint64_t kNoSpan = UINT64_MAX;

// One task, request or step as it ran. The pointers hold only during the observer's call.
struct TaskSpan {
  uint64_t id = 0;        // counts the spans of a run from 0
  StreamId stream = 0;    // for a request, that of its doorbell
  QueueId queue = kNoId;  // of a request
  const Segment* segment = nullptr;
  const Task* task = nullptr;
  Picoseconds start = 0;
  Picoseconds end = 0;
  // The span that held this one up: for a wait that blocked, the record; for a request that found
  // its queue idle, the doorbell; otherwise the one before on its stream or queue.
  uint64_t cause = kNoSpan;
  uint64_t signal = kNoSpan;  // of a wait: the record that it took, whether or not it blocked
  // Of a move: its kind of link, when its first byte left, and how long its bytes take alone.
  // Of a call's begin, `alone` is a launch that overlaps the call before, and so is not in the
  // span.
  LinkKind link = LinkKind::kMemory;
  Picoseconds first_byte = 0;
  Picoseconds alone = 0;
  Picoseconds misalignment = 0;  // what its addresses add to that
};

// Sees each span once it has ended: a stream's in order, and a cause before its effect, but not
// all in order of time. A call's launch cost is the span of its begin step.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void OnSpan(const TaskSpan& span) = 0;
};

struct EngineOptions {
  TimingMode timing = TimingMode::kDevice;
  std::vector<Observer*> observers;
  // Simulate() starts a phase on it. An Engine only lets it interrupt, since it knows no total.
  ProgressMeter* progress = nullptr;
};

struct LinkLoad {
  std::string name;  // "hccs rank 0 -> rank 1"
  LinkKind kind = LinkKind::kMemory;
  double rate = 0;  // GB/s
  double bytes = 0;

  double busy_us() const { return bytes / rate / 1e3; }
};

struct LinkKindLoad {
  uint64_t bytes = 0;  // of the moves over this kind; for memory, the local ones
  uint64_t links = 0;  // that carried any
  LinkLoad busiest;
};

struct Timing {
  Picoseconds time = 0;             // when the last caller's stream ends; 0 when there are findings
  std::vector<Finding> findings;    // a deadlock, or a link that the cluster does not have
  std::vector<LinkKindLoad> loads;  // for each kind in use, the busiest first

  bool finished() const { return findings.empty(); }
};

// Takes a schedule piece by piece, and gives the same answer as for the whole. A user stream must
// be in `resources` before the first Feed, or else wait for its start.
class Engine {
 public:
  // `resources` may grow between calls and must outlive the engine. It may not have more ranks
  // than the cluster.
  Engine(const Resources& resources, Cluster cluster, EngineOptions options = {});
  ~Engine();

  // Runs up to the first instant at which a later segment could matter, and lets go of what is
  // done.
  void Feed(SegmentPtr segment);
  // For a live program: runs all that was fed as far as it goes. Tasks fed afterwards start when
  // their stream is free, but do not contend with the transfers that were drained.
  void Drain();
  // Whether a stream has done all that it was fed, and the time that it has reached.
  bool Idle(StreamId stream) const;
  Picoseconds ClockOf(StreamId stream) const;

  // Nothing more will come, so a stream that still waits is a deadlock. Fails only when simulated
  // time passes its limit of 40 days.
  absl::StatusOr<Timing> Finish();

 private:
  friend absl::StatusOr<Timing> Simulate(const Schedule& schedule, const Cluster& cluster,
                                         EngineOptions options);

  class Core;
  std::unique_ptr<Core> core_;
};

absl::StatusOr<Timing> Simulate(const Schedule& schedule, const Cluster& cluster,
                                EngineOptions options = {});

}  // namespace hcclsim
