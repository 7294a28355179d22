// Turns the engine's spans into records of calls and tasks, and works out whose each task is.
//
// A task belongs to the call that is open on its stream. A stream with no call of its own works for
// the call that last woke it from the same rank, and a request for the call of its doorbell.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "hccl/workload/notes.h"
#include "simulator/engine/engine.h"

namespace hcclsim::profile {

// Records hold whole nanoseconds, as the hardware's do, so that sums agree across all files.
using Nanoseconds = int64_t;

struct Interval {
  Nanoseconds start = 0;
  Nanoseconds end = 0;

  Nanoseconds length() const { return end - start; }
};

constexpr bool IsWait(Kind kind) {
  return kind == Kind::kWait || kind == Kind::kWaitValue || kind == Kind::kWaitBits;
}

// A descriptor, request, compute step or mark.
struct TaskRecord {
  Interval time;
  Interval launch;  // of a compute step, on the host; empty when that is not modelled
  Nanoseconds first_byte = 0;
  uint64_t span = 0;
  uint64_t signal = kNoSpan;  // of a wait: the span of its record
  uint64_t correlation = 0;   // of its call or compute step; 0 for none
  uint64_t number = 0;        // on its stream; a request has its doorbell's
  uint64_t bytes = 0;
  Rank rank = 0;
  Rank peer = kEveryRank;  // none
  uint32_t stream = 0;     // Stream::number
  uint32_t queue = kNoId;  // Queue::number, of a request
  uint32_t notify = 0;     // Notify::number
  uint32_t name = 0;       // of a compute step or mark
  Kind kind = Kind::kMark;
  DataType dtype = DataType::kInvalid;
  LinkKind link = LinkKind::kMemory;
  Transport transport = Transport::kSdma;
  bool reads = false;  // the data comes from `peer`
  bool on_host = false;

  uint16_t task_id() const { return static_cast<uint16_t>(number); }
  uint64_t batch_id() const { return number >> 16; }
};

// One rank's part in an HCCL call.
struct CallRecord {
  Interval time;
  Interval launch;  // the host's step, or else the launch cost of the call's expansion mode
  uint64_t correlation = 0;
  uint64_t number = 0;  // among this rank's calls on its communicator
  uint64_t count = 0;
  uint64_t bytes = 0;  // as mspti counts them for a bandwidth
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;
  const CallNote* note = nullptr;
  Rank rank = 0;
  uint32_t stream = 0;  // Stream::number
  CommId comm = 0;
  uint32_t algorithm = 0;        // a name
  OpType op = OpType::kInvalid;  // of a call that claims nothing
  DataType dtype = DataType::kInvalid;
  bool in_place = false;
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void OnCallBegin(const CallRecord& /*call*/) {}
  virtual void OnTask(const TaskRecord& task) = 0;
  // Once the call has ended and its requests have finished.
  virtual void OnCall(const CallRecord& call) = 0;
};

class CallTracker : public Observer {
 public:
  // `notes` may be null. All three must outlive the tracker.
  CallTracker(const Resources& resources, const CallNotes* notes, RecordSink& sink)
      : resources_(resources), notes_(notes), sink_(sink) {}

  void OnSpan(const TaskSpan& span) override;
  // Ends the calls that are still open, as after a hang, at their last task.
  void Finish();

  const std::string& NameOf(uint32_t name) const { return names_[name]; }

 private:
  // A rank and one of its correlation ids.
  using CallKey = std::pair<Rank, uint64_t>;

  struct OpenCall {
    CallRecord record;
    uint64_t unfinished = 1;  // its end, and its requests
  };
  struct Rung {
    uint64_t correlation = 0;
    uint64_t number = 0;
    uint32_t requests = 0;
  };
  struct StreamState {
    uint64_t correlation = 0;
    uint64_t tasks = 0;
    uint64_t calls = 0;
    uint32_t depth = 0;
    bool owns_call = false;
    Interval launch;
  };
  struct RankState {
    uint64_t correlations = 0;
    uint64_t latest_call = 0;
  };
  struct Sender {
    Rank rank = kEveryRank;
    uint64_t correlation = 0;
  };

  uint32_t Intern(const std::string& name);
  OpenCall* Find(Rank rank, uint64_t correlation);
  void Release(Rank rank, uint64_t correlation);
  void Begin(const TaskSpan& span, StreamState& state, Interval time);
  void Step(const TaskSpan& span, StreamState& state, TaskRecord& record);
  void Signal(const TaskSpan& span, StreamState& state, TaskRecord& record);

  const Resources& resources_;
  const CallNotes* notes_;
  RecordSink& sink_;
  std::vector<StreamState> streams_;
  std::vector<RankState> ranks_;
  std::vector<Sender> senders_;  // of each notify's latest record
  absl::flat_hash_map<QueueId, std::deque<Rung>> rung_;
  absl::flat_hash_map<CallKey, OpenCall> open_;
  absl::flat_hash_map<std::pair<Rank, CommId>, uint64_t> calls_made_;
  absl::flat_hash_map<EventId, uint64_t> forks_;  // events recorded inside a call
  absl::flat_hash_map<EventId, Interval> launches_;
  absl::flat_hash_map<std::string, uint32_t> name_ids_;
  std::vector<std::string> names_;
};

}  // namespace hcclsim::profile
