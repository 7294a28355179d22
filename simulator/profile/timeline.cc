// One rank's timeline, as msprof writes it.
#include <cmath>
#include <map>
#include <set>

#include "hccl/text/json.h"
#include "simulator/profile/rank_profile.h"

namespace hcclsim::profile {
namespace {

using Time = Line::Time;

// The vendor's fixed formula, in microseconds. It is no measurement.
double Estimate(const TaskRecord& task) {
  const auto bytes = static_cast<double>(task.bytes);
  if (IsRequest(task.kind)) return bytes / 12000 + 7;
  if (task.kind == Kind::kLocalReduce) return bytes / 10000 + 0.6;
  if (IsMove(task.kind)) {
    return bytes / 19300 + (!IsReduce(task.kind) && task.bytes > 512 << 10 ? 1.5 : 0.6);
  }
  return IsWait(task.kind) ? 0.02 : 1;
}

// Written with three decimals, as a time is.
Time Thousandths(double value) { return {std::llround(value * 1e3)}; }

class TimelineWriter {
 public:
  TimelineWriter(const RankProfile& profile, Output& out) : profile_(profile), out_(out) {}

  void Write() {
    out_.Write("[");
    Process(host_, "CANN", 7);
    Process(hardware_, "Ascend Hardware", 14);
    Process(communication_, "Communication", 16);
    Process(overlap_, "Overlap Analysis", 31);
    Row(host_, profile_.rank, fmt::format("Thread {}", profile_.rank));
    WriteHardware();
    WriteCommunication();
    const Overlap& overlap = profile_.overlap;
    WriteOverlap(0, "Computing", overlap.computing);
    WriteOverlap(1, "Communication", overlap.communication);
    WriteOverlap(2, "Communication(Not Overlapped)", overlap.not_overlapped);
    WriteOverlap(3, "Free", overlap.free);
    out_.Write("]\n");
  }

 private:
  // A stream, or a queue.
  using Lane = std::pair<bool, uint32_t>;
  static Lane LaneOf(const TaskRecord& task) {
    return {IsRequest(task.kind), IsRequest(task.kind) ? task.queue : task.stream};
  }

  uint64_t PidOf(uint64_t sort_index, uint32_t device) const {
    return (uint64_t{profile_.rank + 1} << 10) + (sort_index << 5) + device % 32;
  }

  void Metadata(std::string_view name, uint64_t pid, uint64_t tid, std::string_view args) {
    out_.Print(R"({}{{"name":"{}","pid":{},"tid":{},"args":{{{}}},"ph":"M"}})",
               std::exchange(comma_, ",\n"), name, pid, tid, args);
  }

  void Process(uint64_t pid, std::string_view name, int sort_index) {
    Metadata("process_name", pid, 0, fmt::format(R"("name":"{}")", name));
    Metadata(
        "process_labels", pid, 0,
        pid == host_ ? R"("labels":"CPU")" : fmt::format(R"("labels":"NPU {}")", profile_.device));
    Metadata("process_sort_index", pid, 0,
             fmt::format(R"("sort_index":{},"simulated_by":"hcclsim")", sort_index));
  }

  void Row(uint64_t pid, uint64_t tid, std::string_view name) {
    Metadata("thread_name", pid, tid, "\"name\":" + JsonString(name));
    Metadata("thread_sort_index", pid, tid, fmt::format(R"("sort_index":{})", tid));
  }

  // `name` is the inside of a JSON string.
  Line& Begin(std::string_view name, uint64_t pid, uint64_t tid, Interval time) {
    return line_ << ",\n{\"name\":\"" << name << R"(","pid":)" << pid << R"(,"tid":)" << tid
                 << R"(,"ts":")" << Time{time.start} << R"(","dur":)" << Time{time.length()}
                 << R"(,"ph":"X")";
  }

  void WriteLaunch(Interval launch, std::string_view item, uint64_t correlation, bool is_call,
                   uint64_t pid, uint64_t tid, Nanoseconds start) {
    if (launch.length() == 0) return;
    const Rank thread = profile_.rank;
    if (is_call) {
      Begin(fmt::format("AscendCL@{}", item), host_, thread, launch)
          << R"(,"args":{"Thread Id":)" << thread << R"(,"Mode":"HOST_HCCL","level":"acl","id":")"
          << item << R"(","item_id":")" << item << R"(","connection_id":)" << correlation << "}}";
    }
    Begin("Node@launch", host_, thread, launch)
        << R"(,"args":{"Thread Id":)" << thread
        << R"(,"Mode":"launch","level":"node","id":"0","item_id":")" << item
        << R"(","connection_id":)" << correlation << "}}";
    const std::string flow = fmt::format(
        ",\n{{\"name\":\"HostToDevice{0}\",\"cat\":\"HostToDevice\",\"id\":\"{0}\",\"pid\":",
        correlation << 32);
    line_ << flow << host_ << R"(,"tid":)" << thread << R"(,"ts":")" << Time{launch.start}
          << R"(","ph":"s"})";
    line_ << flow << pid << R"(,"tid":)" << tid << R"(,"ts":")" << Time{start}
          << R"(","ph":"f","bp":"e"})";
    out_.Write(line_.Take());
  }

  void WriteHardware() {
    std::set<uint32_t> streams;
    for (const TaskRecord& task : profile_.tasks) {
      if (!IsDescriptor(task.kind) && task.kind != Kind::kCompute) continue;
      if (streams.insert(task.stream).second) {
        Row(hardware_, task.stream, fmt::format("Stream {}", task.stream));
      }
      std::string_view name = HardwareType(task);
      std::string quoted;
      if (task.kind == Kind::kCompute) {
        quoted = JsonString(profile_.names.NameOf(task.name));
        name = std::string_view(quoted).substr(1, quoted.size() - 2);
        WriteLaunch(task.launch, name, task.correlation, /*is_call=*/false, hardware_, task.stream,
                    task.time.start);
      }
      Begin(name, hardware_, task.stream, task.time)
          << R"(,"args":{"Model Id":4294967295,"Task Type":")" << HardwareType(task)
          << R"(","Physic Stream Id":)" << task.stream << R"(,"Task Id":)" << task.task_id()
          << R"(,"Batch Id":)" << task.batch_id() << R"(,"Subtask Id":4294967295,"connection_id":)"
          << task.correlation << "}}";
      out_.Write(line_.Take());
    }
  }

  void WriteTask(const CallRecord& call, Rank position, const TaskRecord& task, uint64_t tid) {
    const uint64_t notify =
        IsMove(task.kind) ? (IsReduce(task.kind) ? 0 : UINT64_MAX) : task.notify;
    const double rate = task.time.length() == 0 ? 0
                                                : static_cast<double>(task.bytes) /
                                                      static_cast<double>(task.time.length());
    Begin(TaskName(task), communication_, tid, task.time)
        << R"(,"args":{"notify_id":")" << notify << R"json(","duration estimated(us)":)json"
        << Thousandths(Estimate(task)) << R"(,"stream id":)" << task.stream << R"(,"task id":)"
        << task.task_id() << R"(,"context id":4294967295,"task type":")" << TaskName(task)
        << R"(","src rank":)" << position << R"(,"dst rank":)"
        << profile_.PositionOf(call, task.peer) << R"(,"transport type":")" << TransportName(task)
        << R"json(","size(Byte)":)json" << task.bytes << R"(,"data type":")"
        << (IsReduce(task.kind) ? NameOf(task.dtype) : "INVALID_TYPE") << R"(","link type":")"
        << LinkName(task) << R"json(","bandwidth(GB/s)":)json" << Thousandths(rate)
        << R"(,"model id":4294967295}})";
    out_.Write(line_.Take());
  }

  // A call's own stream is Plane 0, and every other stream or queue of its group has a plane of its
  // own.
  void WriteCommunication() {
    std::map<CommId, std::vector<size_t>> groups;
    for (size_t index = 0; index < profile_.calls.size(); ++index) {
      groups[profile_.calls[index].comm].push_back(index);
    }
    uint64_t group_row = 0;
    for (const auto& [id, calls] : groups) {
      const Communicator& comm = profile_.resources.comms[id];
      Row(communication_, group_row, fmt::format("Group {} Communication", comm.name));
      Row(communication_, group_row + 1, "Plane 0");
      absl::flat_hash_map<Lane, uint64_t> planes;
      for (const size_t index : calls) {
        const CallRecord& call = profile_.calls[index];
        Begin(OpName(profile_.resources, call), communication_, group_row, call.time)
            << R"(,"args":{"rank_size":)" << comm.members.size() << R"(,"connection_id":)"
            << call.correlation << R"(,"model id":4294967295,"data_type":")"
            << (SizeOf(call.dtype) > 0 ? NameOf(call.dtype) : "N/A") << R"(","alg_type":)"
            << JsonString(AlgorithmName(profile_.names.NameOf(call.algorithm))) << R"(,"count":)"
            << call.count << R"(,"relay":"no","retry":"no"}})";
        out_.Write(line_.Take());
        WriteLaunch(call.launch, OpTypeName(call.op), call.correlation, /*is_call=*/true,
                    communication_, group_row, call.time.start);
        const Rank position = profile_.PositionOf(call, profile_.rank);
        for (const TaskRecord* task : profile_.tasks_of_call[index]) {
          if (IsDoorbell(task->kind)) continue;  // Its requests stand for it.
          uint64_t plane = 0;
          if (LaneOf(*task) != Lane(false, call.stream)) {
            const auto [entry, added] = planes.try_emplace(LaneOf(*task), planes.size() + 1);
            plane = entry->second;
            if (added) Row(communication_, group_row + 1 + plane, fmt::format("Plane {}", plane));
          }
          WriteTask(call, position, *task, group_row + 1 + plane);
        }
      }
      group_row += planes.size() + 2;
    }
  }

  void WriteOverlap(uint64_t tid, std::string_view name, const Intervals& intervals) {
    Row(overlap_, tid, name);
    for (const Interval interval : intervals) {
      out_.Write((Begin(name, overlap_, tid, interval) << "}").Take());
    }
  }

  const RankProfile& profile_;
  Output& out_;
  Line line_;
  std::string_view comma_;
  const uint64_t host_ = PidOf(7, 31);
  const uint64_t hardware_ = PidOf(14, profile_.device);
  const uint64_t communication_ = PidOf(16, profile_.device);
  const uint64_t overlap_ = PidOf(31, profile_.device);
};

}  // namespace

void WriteTimeline(const RankProfile& profile, Output& out) {
  TimelineWriter(profile, out).Write();
}

}  // namespace hcclsim::profile
