// msprof's nine summaries, and PyTorch's forms of them.
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "simulator/profile/rank_profile.h"

namespace hcclsim::profile {
namespace {

constexpr uint32_t kNoModel = UINT32_MAX;

// The tab keeps a spreadsheet from rounding an absolute time.
std::string Instant(Nanoseconds time) { return Micros(time) + "\t"; }
double InMicros(Nanoseconds time) { return static_cast<double>(time) / 1e3; }

struct Durations {
  std::vector<Nanoseconds> each;

  Nanoseconds total() const { return std::accumulate(each.begin(), each.end(), Nanoseconds{0}); }
  std::string Total() const { return Short(InMicros(total())); }
  std::string Least() const { return Short(InMicros(std::ranges::min(each))); }
  std::string Most() const { return Short(InMicros(std::ranges::max(each))); }
  double mean() const {
    return std::round(static_cast<double>(total()) / static_cast<double>(each.size())) / 1e3;
  }
};

// `groups` are keyed by their cells.
std::vector<std::string> StatisticRows(const RankProfile& profile,
                                       const std::map<std::string, Durations>& groups) {
  std::vector<std::pair<Nanoseconds, const std::string*>> order;
  Nanoseconds sum = 0;
  for (const auto& [cells, durations] : groups) {
    sum += order.emplace_back(durations.total(), &cells).first;
  }
  std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.first; });
  std::vector<std::string> rows;
  for (const auto& [total, cells] : order) {
    const Durations& durations = groups.at(*cells);
    rows.push_back(fmt::format("{},{},{},{},{},{},{},{}", profile.device, *cells,
                               durations.each.size(), durations.Total(), durations.Least(),
                               Short(durations.mean()), durations.Most(),
                               Short(sum == 0 ? 0 : 100 * InMicros(total) / InMicros(sum))));
  }
  return rows;
}

// Compute steps and calls by start, each as the cells from Device_id to the first block count.
struct OpRow {
  Interval time;
  bool computes = false;
  std::string cells;
};

std::vector<OpRow> OpRows(const RankProfile& profile) {
  std::vector<OpRow> rows;
  rows.reserve(profile.calls.size());
  for (const CallRecord& call : profile.calls) {
    rows.push_back({call.time, false,
                    fmt::format("N/A,N/A,{},{},N/A,COMMUNICATION", OpName(profile.resources, call),
                                OpTypeName(call.op))});
  }
  for (const TaskRecord& task : profile.tasks) {
    if (task.kind != Kind::kCompute) continue;
    rows.push_back({task.time, true,
                    fmt::format("{0},{1},{2},{2},N/A,AI_CORE", task.task_id(), task.stream,
                                TextCell(profile.names.NameOf(task.name)))});
  }
  std::ranges::stable_sort(rows, {}, [](const OpRow& row) { return row.time.start; });
  for (size_t index = 0; index < rows.size(); ++index) {
    OpRow& row = rows[index];
    const std::string wait =
        index == 0
            ? "0"
            : Micros(std::max<Nanoseconds>(0, row.time.start - rows[index - 1].time.end)) + "000";
    row.cells = fmt::format("{},{},{},{},{},{},0", profile.device, kNoModel, row.cells,
                            Instant(row.time.start), Micros(row.time.length()), wait);
  }
  return rows;
}

constexpr std::string_view kTensorColumns =
    "HF32 Eligible,Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data "
    "Types,Output Formats,Context ID";

std::string TensorCells(const OpRow& row) {
  return fmt::format(",{},N/A,N/A,N/A,N/A,N/A,N/A,N/A,N/A", row.computes ? "0" : "N/A");
}

Table OpSummary(const RankProfile& profile) {
  const std::vector<OpRow> rows = OpRows(profile);
  const bool computes = std::ranges::any_of(rows, &OpRow::computes);
  Table table = {
      "Device_id,Model ID,Task ID,Stream ID,Op Name,OP Type,OP State,Task Type,Task Start "
      "Time(us),Task Duration(us),Task Wait Time(us),"};
  table.header +=
      computes ? fmt::format("Block Num,Mix Block Num,{}", kTensorColumns) : "Context ID";
  for (const OpRow& row : rows) {
    table.rows.push_back(row.cells + (computes ? TensorCells(row) : ""));
  }
  return table;
}

// The bytes of the caller's buffers that calls hold, after each change.
std::map<Nanoseconds, uint64_t> CallerBytes(const RankProfile& profile) {
  std::map<Nanoseconds, uint64_t> changes = {{0, 0}};
  for (const CallRecord& call : profile.calls) {
    const uint64_t bytes = call.in_place ? std::max(call.input_bytes, call.output_bytes)
                                         : call.input_bytes + call.output_bytes;
    changes[call.time.start] += bytes;
    changes[call.time.end] -= bytes;
  }
  std::erase_if(changes, [](const auto& change) { return change.first > 0 && change.second == 0; });
  uint64_t held = 0;
  for (auto& [time, bytes] : changes) bytes = held += bytes;
  return changes;
}

Table NpuMem(const RankProfile& profile) {
  Table table = {"Device_id,event,ddr(KB),hbm(KB),memory(KB),timestamp(us)"};
  for (const auto& [time, bytes] : CallerBytes(profile)) {
    table.rows.push_back(fmt::format("{0},APP,0,{1},{1},{2}", profile.device,
                                     (bytes + profile.hccl_bytes) / 1024, Instant(time)));
  }
  return table;
}

Table ModuleMemory(const RankProfile& profile, bool megabytes) {
  Table table = {fmt::format("Device_id,Component,Timestamp(us),Total Reserved({}),Device",
                             megabytes ? "MB" : "KB")};
  const auto add = [&](std::string_view module, Nanoseconds time, uint64_t bytes) {
    const uint64_t kilobytes = bytes / 1024;
    const std::string size = megabytes ? fmt::format("{}", static_cast<double>(kilobytes) / 1024)
                                       : fmt::format("{}", kilobytes);
    table.rows.push_back(
        fmt::format("{0},{1},{2},{3},NPU:{0}", profile.device, module, Instant(time), size));
  };
  add("HCCL", 0, profile.hccl_bytes);
  for (const auto& [time, bytes] : CallerBytes(profile)) add("APP", time, bytes);
  return table;
}

Table NpuModuleMem(const RankProfile& profile) {
  return ModuleMemory(profile, /*megabytes=*/false);
}

Table ApiStatistic(const RankProfile& profile) {
  std::map<std::string, Durations> apis;
  for (const CallRecord& call : profile.calls) {
    if (call.launch.length() == 0) continue;
    apis[OpTypeName(call.op)].each.push_back(call.launch.length());
    apis["launch"].each.push_back(call.launch.length());
  }
  for (const TaskRecord& task : profile.tasks) {
    if (task.launch.length() > 0) apis["launch"].each.push_back(task.launch.length());
  }
  Table table = {"Device_id,Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance"};
  for (const auto& [name, durations] : apis) {
    const double mean = durations.mean();
    double squares = 0;
    for (const Nanoseconds time : durations.each) squares += std::pow(InMicros(time) - mean, 2);
    table.rows.push_back(
        fmt::format("host,{},{},{},{},{},{},{},{}", name == "launch" ? "node" : "acl", name,
                    durations.Total(), durations.each.size(), Short(mean), durations.Least(),
                    durations.Most(), Short(squares / static_cast<double>(durations.each.size()))));
  }
  return table;
}

Table FusionOp(const RankProfile& profile) {
  Table table = {
      "Device_id,Model Name,Model ID,Fusion Op,Original Ops,Memory Input(KB),Memory "
      "Output(KB),Memory Weight(KB),Memory Workspace(KB),Memory Total(KB)"};
  for (const CallRecord& call : profile.calls) {
    if (call.note == nullptr || call.note->fused.empty()) continue;
    const auto kilobytes = [](uint64_t bytes) {
      return Short(static_cast<double>(bytes) / 1024, 10);
    };
    table.rows.push_back(
        fmt::format("host,{},{},{},{},{},{},0,{},{}", TextCell(profile.model_name), kNoModel,
                    OpName(profile.resources, call), TextCell(absl::StrJoin(call.note->fused, ";")),
                    kilobytes(call.input_bytes), kilobytes(call.output_bytes),
                    kilobytes(call.note->staging_bytes),
                    kilobytes(call.input_bytes + call.output_bytes + call.note->staging_bytes)));
  }
  return table;
}

Table TaskTime(const RankProfile& profile) {
  Table table = {
      "Device_id,kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),task_stop("
      "us)"};
  Line line;
  for (const TaskRecord& task : profile.tasks) {
    if (!IsDescriptor(task.kind) && task.kind != Kind::kCompute) continue;
    line << profile.device << ","
         << (task.kind == Kind::kCompute ? TextCell(profile.names.NameOf(task.name)) : "N/A") << ","
         << HardwareType(task) << "," << task.stream << "," << task.task_id() << ","
         << Line::Time{task.time.length()} << "," << Line::Time{task.time.start} << "\t,"
         << Line::Time{task.time.end} << "\t";
    table.rows.emplace_back(line.Take());
  }
  return table;
}

Table StepTrace(const RankProfile& profile) {
  std::vector<std::vector<Interval>> reduces(profile.steps.size());
  size_t most = 0;
  for (const CallRecord& call : profile.calls) {
    const size_t step = profile.StepAt(call.time.start);
    if (call.op != OpType::kAllReduce || !profile.steps[step].marked) continue;
    reduces[step].push_back(call.time);
    most = std::max(most, reduces[step].size());
  }
  Table table = {
      "Device_id,Iteration ID,FP Start(us),BP End(us),Iteration End(us),Iteration Time(us),FP to "
      "BP Time(us),Iteration Refresh(us),Data Aug Bound(us),Model ID"};
  for (size_t pair = 0; pair < most; ++pair) {
    table.header += ",Reduce Start(us),Reduce Duration(us)";
  }
  using Maybe = std::optional<Nanoseconds>;
  const auto instant = [](Maybe time) { return time ? Instant(*time) : "N/A"; };
  const auto between = [](Maybe from, Maybe to) {
    return from && to && *to >= *from ? Micros(*to - *from) : "N/A";
  };
  for (size_t index = 0; index < profile.steps.size() && profile.steps[index].marked; ++index) {
    const Step& step = profile.steps[index];
    std::string row = fmt::format(
        "{},{},{},{},{},{},{},{},{},{}", profile.device, index + 1, instant(step.forward_start),
        instant(step.backward_end), Instant(step.time.end), Micros(step.time.length()),
        between(step.forward_start, step.backward_end), between(step.backward_end, step.time.end),
        index == 0 ? "N/A" : between(step.time.start, step.forward_start), kNoModel);
    for (const Interval reduce : reduces[index]) {
      row += fmt::format(",{},{}", Instant(reduce.start), Micros(reduce.length()));
    }
    for (size_t pair = reduces[index].size(); pair < most; ++pair) row += ",N/A,N/A";
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table CommunicationStatistic(const RankProfile& profile) {
  std::map<std::string, Durations> types;
  for (const CallRecord& call : profile.calls) {
    types[OpTypeName(call.op)].each.push_back(call.time.length());
  }
  return {"Device_id,OP Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)",
          StatisticRows(profile, types)};
}

Table OpStatistic(const RankProfile& profile) {
  std::map<std::string, Durations> types;
  for (const TaskRecord& task : profile.tasks) {
    if (task.kind == Kind::kCompute) {
      types[TextCell(profile.names.NameOf(task.name)) + ",AI_CORE"].each.push_back(
          task.time.length());
    }
  }
  return {
      "Device_id,OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max "
      "Time(us),Ratio(%)",
      StatisticRows(profile, types)};
}

}  // namespace

std::span<const Summary> Summaries() {
  static constexpr std::array<Summary, 9> kSummaries = {{
      {"op_summary", "OP_SUMMARY", OpSummary},
      {"npu_mem", "NPU_MEM", NpuMem},
      {"npu_module_mem", "NPU_MODULE_MEM", NpuModuleMem},
      {"api_statistic", "API", ApiStatistic},
      {"fusion_op", "FUSION_OP", FusionOp},
      {"task_time", "TASK_TIME_SUMMARY", TaskTime},
      {"step_trace", "STEP_TRACE", StepTrace},
      {"communication_statistic", "COMMUNICATION_STATISTIC", CommunicationStatistic},
      {"op_statistic", "OP_STATISTIC", OpStatistic},
  }};
  return kSummaries;
}

Table KernelDetails(const RankProfile& profile) {
  Table table = {
      fmt::format("Step Id,Device_id,Model ID,Task ID,Stream ID,Name,Type,OP State,Accelerator "
                  "Core,Start Time(us),Duration(us),Wait Time(us),Block Dim,Mix Block Dim,{}",
                  kTensorColumns)};
  for (const OpRow& row : OpRows(profile)) {
    table.rows.push_back(fmt::format(
        "{},{}{}", profile.has_steps() ? fmt::format("{}", profile.StepAt(row.time.start) + 1) : "",
        row.cells, TensorCells(row)));
  }
  return table;
}

Table ModuleMemoryInMegabytes(const RankProfile& profile) {
  return ModuleMemory(profile, /*megabytes=*/true);
}

Table StepTraceTime(const RankProfile& profile) {
  Intervals receives;
  for (const CallRecord& call : profile.calls) {
    if (call.op == OpType::kRecv) receives.push_back(call.time);
  }
  receives = Union(std::move(receives));
  const Overlap& overlap = profile.overlap;
  const Intervals exposed = Minus(overlap.not_overlapped, receives);
  Table table = {
      "Device_id,Step,Computing,Communication(Not "
      "Overlapped),Overlapped,Communication,Free,Stage,Bubble,Communication(Not Overlapped and "
      "Exclude Receive),Preparing"};
  for (size_t index = 0; index < profile.steps.size(); ++index) {
    const Interval time = profile.steps[index].time;
    const Nanoseconds computing = LengthWithin(overlap.computing, time);
    const Nanoseconds communication = LengthWithin(overlap.communication, time);
    const Nanoseconds not_overlapped = LengthWithin(overlap.not_overlapped, time);
    const Nanoseconds free = LengthWithin(overlap.free, time);
    const Nanoseconds bubble = LengthWithin(receives, time);
    std::string row = fmt::format("{},{}", profile.device,
                                  profile.has_steps() ? fmt::format("{}", index + 1) : "");
    for (const Nanoseconds length :
         {computing, not_overlapped, communication - not_overlapped, communication, free,
          time.length() - bubble, bubble, LengthWithin(exposed, time),
          index == 0 ? time.length() - computing - not_overlapped - free : 0}) {
      row += "," + Short(InMicros(length));
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace hcclsim::profile
