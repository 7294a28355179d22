#include "simulator/profile/activity.h"

#include "hccl/text/numbers.h"
#include "simulator/profile/names.h"

namespace hcclsim::profile {
namespace {

constexpr std::string_view kRangeBegin = "range_begin:";
constexpr std::string_view kRangeEnd = "range_end:";

double Bandwidth(uint64_t bytes, Interval time) {
  return time.length() > 0 ? static_cast<double>(bytes) / static_cast<double>(time.length()) : 0;
}

}  // namespace

uint64_t ActivityRecorder::Hash(const std::string& text) {
  return hashed_.try_emplace(HashId(text), text).first->first;
}

std::string ActivityRecorder::NameOfHash(uint64_t hash) const {
  return hashed_.contains(hash) ? hashed_.at(hash) : "";
}

void ActivityRecorder::OnCallBegin(const CallRecord& call) {
  if (IsEnabled(ActivityKind::kApi)) {
    subscriber_.OnApi(
        {OriginOf(call.rank, call.stream), call.launch, call.correlation, OpTypeName(call.op)});
  }
  if (!IsEnabled(ActivityKind::kHccl) && !IsEnabled(ActivityKind::kCommunication)) return;
  OpenCall& open = calls_[{call.rank, call.correlation}];
  open.in_hccl_range = hccl_ranges_open_[{call.rank, call.stream}] > 0;
  if (IsEnabled(ActivityKind::kCommunication)) open.tasks.emplace();
}

void ActivityRecorder::OnMark(const TaskRecord& mark) {
  std::string_view name = tracker_.NameOf(mark.name);
  MarkerRecord record = {.origin = OriginOf(mark.rank, mark.stream),
                         .from_host = mark.on_host,
                         .time = mark.time.start};
  const bool begins = name.starts_with(kRangeBegin);
  const auto found = begins || name.starts_with(kRangeEnd)
                         ? ranges_.find(ParseUnsigned(name.substr(name.find(':') + 1)).value_or(0))
                         : ranges_.end();
  if (found == ranges_.end()) {
    if (!IsEnabled(ActivityKind::kMarker)) return;
    record.flag = mark.on_host ? MarkerFlag::kInstantaneous : MarkerFlag::kInstantaneousWithDevice;
    record.id = ++marks_;
    record.name = name.substr(name.starts_with(kUserMark) ? kUserMark.size() : 0);
    return subscriber_.OnMarker(record);
  }
  Range& range = found->second;
  if (range.kind == ActivityKind::kHccl) {
    uint32_t& open = hccl_ranges_open_[{mark.rank, mark.stream}];
    open = begins ? open + 1 : open - 1;
    if (begins) range.start = record.time;
    const Interval time = {range.start, record.time};
    if (!begins && IsEnabled(range.kind)) {
      subscriber_.OnHccl(
          {record.origin, time, Bandwidth(range.bytes, time), range.name, range.comm_name});
    }
  } else if (IsEnabled(range.kind)) {
    record.flag = begins ? MarkerFlag::kStartWithDevice : MarkerFlag::kEndWithDevice;
    record.id = found->first;
    if (begins && mark.on_host == range.on_host) record.name = range.name;
    subscriber_.OnMarker(record);
  }
  if (--range.marks_left == 0) ranges_.erase(found);
}

void ActivityRecorder::OnTask(const TaskRecord& task) {
  if (task.kind == Kind::kMark) return OnMark(task);
  if (task.kind == Kind::kCompute) {
    const Origin origin = OriginOf(task.rank, task.stream);
    if (IsEnabled(ActivityKind::kApi) && task.launch.length() > 0) {
      subscriber_.OnApi({origin, task.launch, task.correlation, "launch"});
    }
    if (IsEnabled(ActivityKind::kKernel)) {
      subscriber_.OnKernel({origin, task.time, task.correlation, tracker_.NameOf(task.name)});
    }
    return;
  }
  if (calls_.empty() || !IsDescriptor(task.kind)) return;
  if (const auto call = calls_.find({task.rank, task.correlation});
      call != calls_.end() && call->second.tasks) {
    call->second.tasks->push_back({{},
                                   task.time,
                                   static_cast<uint16_t>(cluster_.DeviceOf(task.rank)),
                                   static_cast<uint16_t>(task.stream),
                                   task.task_id(),
                                   task.batch_id()});
  }
}

void ActivityRecorder::OnCall(const CallRecord& call) {
  auto open = calls_.extract({call.rank, call.correlation});
  if (!open) return;
  const Origin origin = OriginOf(call.rank, call.stream);
  const std::string& comm_name = resources_.comms[call.comm].name;
  if (IsEnabled(ActivityKind::kHccl) && !open.mapped().in_hccl_range) {
    subscriber_.OnHccl(
        {origin, call.time, Bandwidth(call.bytes, call.time), HcclCallName(call.op), comm_name});
  }
  std::optional<std::vector<CommunicationTask>>& tasks = open.mapped().tasks;
  if (!IsEnabled(ActivityKind::kCommunication) || !tasks || tasks->empty()) return;
  for (CommunicationTask& task : *tasks) task.host = call.launch;
  subscriber_.OnCommunication(
      {.origin = origin,
       .host = call.launch,
       .device = call.time,
       .algorithm_hash = Hash(AlgorithmName(tracker_.NameOf(call.algorithm))),
       .op_name_hash = Hash(OpTypeName(call.op)),
       .group_name_hash = Hash(comm_name),
       .data_type = call.dtype,
       .count = call.count,
       .correlation_id = call.correlation,
       .tasks = *std::move(tasks)});
}

RangeMark::RangeMark(ActivityRecorder& recorder, ScheduleWriter& writer, StreamId stream,
                     const Hccl& call)
    : writer_(writer), stream_(stream) {
  if (recorder.IsEnabled(ActivityKind::kHccl)) {
    Open(recorder,
         {ActivityKind::kHccl, std::string(call.name), std::string(call.comm_name), call.bytes});
  }
}

RangeMark::RangeMark(ActivityRecorder& recorder, ScheduleWriter& writer, StreamId stream,
                     std::string_view name, std::optional<StreamId> host)
    : writer_(writer), stream_(stream), host_(host) {
  if (recorder.IsEnabled(ActivityKind::kMarker)) {
    Open(recorder, {.name = std::string(name), .on_host = host.has_value()});
  }
}

RangeMark::~RangeMark() {
  if (id_ != 0) Append(kRangeEnd);
}

void RangeMark::Open(ActivityRecorder& recorder, ActivityRecorder::Range range) {
  id_ = ++recorder.marks_;
  range.marks_left = host_ ? 4 : 2;
  recorder.ranges_[id_] = std::move(range);
  Append(kRangeBegin);
}

void RangeMark::Append(std::string_view prefix) {
  const Task mark = writer_.ActivityTask(Kind::kMark, {fmt::format("{}{}", prefix, id_)});
  if (host_) writer_.Append(*host_, mark);
  writer_.Append(stream_, mark);
}

}  // namespace hcclsim::profile
