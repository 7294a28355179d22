// Activity records as mspti makes them, delivered to a subscriber while the engine runs.
//
//   ActivityRecorder recorder(schedule.resources, cluster, subscriber);
//   recorder.Enable(ActivityKind::kCommunication);
//   Simulate(schedule, cluster, {.observers = recorder.Observers()});
//
// Each rank is a process with one thread, whose ids are the rank. Times are simulated nanoseconds.
#pragma once

#include <optional>

#include "simulator/profile/tracker.h"
#include "tasks/schedule_writer.h"

namespace hcclsim::profile {

// With mspti's numbers.
enum class ActivityKind : uint8_t {
  kMarker = 1,
  kKernel = 2,
  kApi = 3,
  kHccl = 4,
  kCommunication = 9
};
enum class MarkerFlag : uint8_t {
  kInstantaneous = 1,
  kStart = 2,
  kEnd = 4,
  kInstantaneousWithDevice = 8,
  kStartWithDevice = 16,
  kEndWithDevice = 32
};

struct Origin {
  Rank rank = 0;
  uint32_t thread_id = 0;
  uint32_t device_id = 0;
  uint32_t stream_id = 0;
};

struct MarkerRecord {
  Origin origin;
  MarkerFlag flag = MarkerFlag::kInstantaneous;
  bool from_host = false;
  Nanoseconds time = 0;
  uint64_t id = 0;
  std::string name;  // only on a mark's first record: the host's start, if it has one
};

// A compute step on the device, or a launch on the host.
struct TimedRecord {
  Origin origin;
  Interval time;
  uint64_t correlation_id = 0;
  std::string name;
};

struct HcclRecord {
  Origin origin;
  Interval time;
  double bandwidth = 0;  // GB/s, with no bus factor
  std::string name;      // "HcclAllReduce"
  std::string comm_name;
};

struct CommunicationTask {
  Interval host;  // that of the whole launch, since tasks are not launched one by one
  Interval device;
  uint16_t device_id = 0;
  uint16_t stream_id = 0;
  uint16_t task_id = 0;   // wraps
  uint64_t batch_id = 0;  // counts the wraps
};

struct CommunicationRecord {
  Origin origin;
  Interval host;
  Interval device;
  uint64_t algorithm_hash = 0;
  uint64_t op_name_hash = 0;
  uint64_t group_name_hash = 0;
  DataType data_type = DataType::kInvalid;
  uint64_t count = 0;
  uint64_t correlation_id = 0;
  bool aging = true;  // always: there are no captured graphs
  std::vector<CommunicationTask> tasks;
};

class ActivitySubscriber {
 public:
  virtual ~ActivitySubscriber() = default;
  virtual void OnMarker(const MarkerRecord& /*record*/) {}
  virtual void OnKernel(const TimedRecord& /*record*/) {}
  virtual void OnApi(const TimedRecord& /*record*/) {}
  virtual void OnHccl(const HcclRecord& /*record*/) {}
  virtual void OnCommunication(const CommunicationRecord& /*record*/) {}
};

class ActivityRecorder : private RecordSink {
 public:
  // All kinds start off. `resources`, `subscriber` and `notes` must outlive the recorder.
  ActivityRecorder(const Resources& resources, Cluster cluster, ActivitySubscriber& subscriber,
                   const CallNotes* notes = nullptr)
      : resources_(resources),
        cluster_(std::move(cluster)),
        subscriber_(subscriber),
        tracker_(resources, notes, *this) {}

  void Enable(ActivityKind kind) { enabled_ |= Bit(kind); }
  void Disable(ActivityKind kind) { enabled_ &= ~Bit(kind); }
  bool IsEnabled(ActivityKind kind) const { return (enabled_ & Bit(kind)) != 0; }

  // For EngineOptions. With every kind off there is none, and the engine runs its unobserved loop.
  std::vector<Observer*> Observers() {
    return enabled_ == 0 ? std::vector<Observer*>() : std::vector<Observer*>{&tracker_};
  }
  // To give the engine in place of those when the first kind is enabled during the run.
  Observer& observer() { return tracker_; }

  // The text behind a hash in a record; empty for an unknown one.
  std::string NameOfHash(uint64_t hash) const;

 private:
  friend class RangeMark;

  struct Range {
    ActivityKind kind = ActivityKind::kMarker;
    std::string name;
    std::string comm_name;
    uint64_t bytes = 0;
    bool on_host = false;
    uint32_t marks_left = 0;
    Nanoseconds start = 0;
  };

  static constexpr uint32_t Bit(ActivityKind kind) { return 1U << static_cast<int>(kind); }

  void OnCallBegin(const CallRecord& call) override;
  void OnTask(const TaskRecord& task) override;
  void OnCall(const CallRecord& call) override;
  void OnMark(const TaskRecord& mark);
  Origin OriginOf(Rank rank, uint32_t stream) const {
    return {rank, rank, cluster_.DeviceOf(rank), stream};
  }
  uint64_t Hash(const std::string& text);

  struct OpenCall {
    bool in_hccl_range = false;
    std::optional<std::vector<CommunicationTask>> tasks;
  };

  const Resources& resources_;
  Cluster cluster_;
  ActivitySubscriber& subscriber_;
  CallTracker tracker_;
  uint32_t enabled_ = 0;
  uint64_t marks_ = 0;
  absl::flat_hash_map<uint64_t, Range> ranges_;
  absl::flat_hash_map<std::pair<Rank, uint32_t>, uint32_t> hccl_ranges_open_;  // by stream number
  absl::flat_hash_map<std::pair<Rank, uint64_t>, OpenCall> calls_;
  absl::flat_hash_map<uint64_t, std::string> hashed_;
};

// Marks the tasks that are appended to a stream during its life. It does nothing, and appends
// nothing, while its kind is off. Every call gives an HCCL record by itself unless an HCCL range
// holds it.
class RangeMark {
 public:
  struct Hccl {
    std::string_view name;
    std::string_view comm_name;
    uint64_t bytes = 0;
  };

  // Gives one HCCL record, and no marker.
  RangeMark(ActivityRecorder& recorder, ScheduleWriter& writer, StreamId stream, const Hccl& call);
  // A user's range: a start and an end marker from the stream, and from the `host` stream if given.
  RangeMark(ActivityRecorder& recorder, ScheduleWriter& writer, StreamId stream,
            std::string_view name, std::optional<StreamId> host = std::nullopt);
  RangeMark(const RangeMark&) = delete;
  RangeMark& operator=(const RangeMark&) = delete;
  ~RangeMark();

 private:
  void Open(ActivityRecorder& recorder, ActivityRecorder::Range range);
  void Append(std::string_view prefix);

  ScheduleWriter& writer_;
  StreamId stream_;
  std::optional<StreamId> host_;
  uint64_t id_ = 0;  // 0: off
};

}  // namespace hcclsim::profile
