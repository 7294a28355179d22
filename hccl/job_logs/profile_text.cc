// The profiler's JSON and CSV files.
#include <algorithm>
#include <cmath>

#include "hccl/job_logs/plog_line.h"
#include "hccl/job_logs/profile.h"
#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "hccl/text/json.h"
#include "hccl/text/numbers.h"

namespace hcclsim::job_logs {
namespace {

using Members = std::vector<std::pair<std::string_view, Json>>;

// A double would lose the nanoseconds of a time since 1970.
std::optional<Nanoseconds> NanosecondsOf(const std::string& microseconds) {
  char* end = nullptr;
  const long double time = std::strtold(microseconds.c_str(), &end) * 1000;
  const bool in_range = time >= 0 && time < 4e18L;
  if (microseconds.empty() || *end != '\0' || !in_range) return std::nullopt;
  return std::llround(time);
}

// A missing time is 0.
absl::StatusOr<Nanoseconds> TimeIn(const Json& value) {
  if (!value.present()) return 0;
  if (const std::optional<Nanoseconds> time = NanosecondsOf(value.Text())) return *time;
  return value.Refuse("a number of microseconds, from 0");
}

absl::StatusOr<double> RealIn(const Json& value) { return value.present() ? value.Real() : 0.0; }

std::optional<Rank> RankIn(const Json& value) {
  const absl::StatusOr<uint64_t> rank = value.present() ? value.Unsigned() : UINT64_MAX;
  return rank.ok() && *rank < kMaxRanks ? std::optional(static_cast<Rank>(*rank)) : std::nullopt;
}

bool IsCall(std::string_view name) { return Lowered(name.substr(0, 5)) == "hcom_"; }

bool IsKernelType(std::string_view type) {
  return std::ranges::any_of(
      std::to_array<std::string_view>({"AI", "MIX_", "DSA", "DVPP", "KERNEL_"}),
      [&](std::string_view start) { return type.starts_with(start); });
}

// "hcom_allReduce__586_2_1" and "hcom_allReduce_AicpuKernel_586_2_1" give "586".
std::string DigitsOfGroup(std::string_view name) {
  const std::vector<std::string_view> words = Split(name.substr(0, name.find('@')), "_");
  return words.size() > 3 && !Decimal(words[2]) ? std::string(words[3]) : "";
}

class TraceReader {
 public:
  explicit TraceReader(Capture& capture) : capture_(capture) {}

  absl::Status Read(const std::vector<Json>& events) {
    for (const Json& event : events) {
      if (event["ph"].Text() != "M" || event["name"].Text() != "thread_name") continue;
      const std::string row = event["args"]["name"].Text();
      constexpr std::string_view kStart = "Group ";
      constexpr std::string_view kEnd = " Communication";
      if (row.size() < kStart.size() + kEnd.size() || !row.starts_with(kStart) ||
          !row.ends_with(kEnd)) {
        continue;
      }
      rows_[RowOf(event)].name =
          row.substr(kStart.size(), row.size() - kStart.size() - kEnd.size());
    }
    for (const Json& event : events) {
      if (SameName(event["ph"].Text(), "X") && event["args"]["count"].present()) {
        HCCLSIM_RETURN_IF_ERROR(AddCall(event));
      }
    }
    for (auto& [place, row] : rows_) {
      std::ranges::stable_sort(row.calls, {},
                               [&](size_t call) { return capture_.calls[call].start; });
    }
    for (const Json& event : events) {
      if (event["ph"].Text() != "X") continue;
      const Json args = event["args"];
      if (args["src rank"].present()) {
        HCCLSIM_ASSIGN_OR_RETURN(const Nanoseconds start, TimeIn(event["ts"]));
        AddCommunicationTask(event, args, start);
      } else if (args["Task Type"].present()) {
        HCCLSIM_ASSIGN_OR_RETURN(const Times times, TimesOf(event));
        AddDeviceTask(event, args, times);
      }
    }
    return absl::OkStatus();
  }

 private:
  using Row = std::pair<uint64_t, uint64_t>;          // pid and tid
  using Times = std::pair<Nanoseconds, Nanoseconds>;  // start and end
  struct GroupRow {
    std::string name;
    std::vector<size_t> calls;
  };

  static Row RowOf(const Json& event) {
    return {event["pid"].Unsigned().value_or(0), event["tid"].Unsigned().value_or(0)};
  }
  static absl::StatusOr<Times> TimesOf(const Json& event) {
    HCCLSIM_ASSIGN_OR_RETURN(const Nanoseconds start, TimeIn(event["ts"]));
    HCCLSIM_ASSIGN_OR_RETURN(const Nanoseconds duration, TimeIn(event["dur"]));
    return Times(start, start + duration);
  }

  absl::Status AddCall(const Json& event) {
    const Json args = event["args"];
    ProfiledCall call = {.name = event["name"].Text(),
                         .dtype = args["data_type"].Text(),
                         .group_size = RankIn(args["rank_size"]).value_or(0)};
    if (!IsCall(call.name)) return absl::OkStatus();
    if (const absl::StatusOr<uint64_t> count = args["count"].Unsigned(); count.ok()) {
      call.count = *count;
    }
    HCCLSIM_ASSIGN_OR_RETURN(std::tie(call.start, call.end), TimesOf(event));
    GroupRow& row = rows_[RowOf(event)];
    // The rows of early 2025 have an index for a name.
    call.group = GroupKey(row.name);
    const bool named = !row.name.empty() && call.group.ends_with(DigitsOfGroup(call.name));
    if (!named) call.group = DigitsOfGroup(call.name);
    capture_.groups[call.group].name = named ? row.name : "";
    row.calls.push_back(capture_.calls.size());
    if (args["connection_id"].present()) {
      by_connection_.emplace(args["connection_id"].Text(), capture_.calls.size());
    }
    capture_.calls.push_back(std::move(call));
    return absl::OkStatus();
  }

  // It lies on a plane below its group's row, inside its call.
  void AddCommunicationTask(const Json& event, const Json& args, Nanoseconds start) {
    auto row = rows_.upper_bound(RowOf(event));
    if (row == rows_.begin()) return;
    --row;
    if (row->first.first != RowOf(event).first) return;
    const std::vector<size_t>& calls = row->second.calls;
    const auto after = std::ranges::upper_bound(
        calls, start, {}, [&](size_t call) { return capture_.calls[call].start; });
    if (after == calls.begin()) return;
    ProfiledCall& call = capture_.calls[*std::prev(after)];
    AddTask({start, RankIn(args["src rank"]), RankIn(args["dst rank"]),
             args["transport type"].Text(), args["size(Byte)"].Unsigned().value_or(0)},
            call, capture_.groups[call.group]);
  }

  void AddDeviceTask(const Json& event, const Json& args, Times times) {
    const auto [start, end] = times;
    const auto stream = static_cast<uint32_t>(RowOf(event).second);
    const std::string name = event["name"].Text();
    const std::string connection = args["connection_id"].Text();
    const auto [first, last] = by_connection_.equal_range(connection);
    for (auto entry = first; entry != last; ++entry) {
      // A call's own stream waits for all others, so it has the last task.
      const std::pair own(-end, stream);
      auto& latest = last_tasks_.try_emplace(entry->second, own).first->second;
      latest = std::min(latest, own);
      capture_.calls[entry->second].stream = latest.second;
    }
    if (first != last) return;
    if (name == "EVENT_WAIT" || name == "EVENT_RECORD") {
      capture_.events.push_back({name == "EVENT_WAIT", stream, start, end,
                                 static_cast<int64_t>(Decimal(connection).value_or(0))});
    } else if (IsKernelType(args["Task Type"].Text())) {
      capture_.kernels.push_back({name, stream, start, end});
    }
  }

  Capture& capture_;
  std::map<Row, GroupRow> rows_;
  std::multimap<std::string, size_t> by_connection_;
  std::map<size_t, std::pair<Nanoseconds, uint32_t>> last_tasks_;  // by call: -end, and stream
};

// These files nest their entries under steps and kinds, or not at all. An entry's key has an '@'.
void CollectEntries(const Json& node, Members& entries) {
  for (const auto& [key, value] : node.Members().value_or(Members())) {
    if (key.find('@') != std::string_view::npos || IsCall(key)) {
      entries.emplace_back(key, value);
    } else {
      CollectEntries(value, entries);
    }
  }
}

std::pair<std::string, std::string> NameAndGroup(std::string_view key) {
  const size_t at = key.find('@');
  return {std::string(key.substr(0, at)),
          at == std::string_view::npos ? DigitsOfGroup(key) : std::string(key.substr(at + 1))};
}

// After a trace, it only gives the whole hash to a group that has just its digits.
absl::Status ReadCommunication(const Json& root, Capture& capture) {
  Members entries;
  CollectEntries(root, entries);
  const bool traced = !capture.calls.empty();
  std::map<std::string, std::set<std::string>> hashes;
  for (const auto& [key, value] : entries) {
    auto [name, group] = NameAndGroup(key);
    const Json times = value["Communication Time Info"];
    if (!IsCall(name) || !times.present()) continue;
    hashes[DigitsOfGroup(name)].insert(group);
    if (traced) continue;
    const Json links = value["Communication Bandwidth Info"];
    HCCLSIM_ASSIGN_OR_RETURN(const double sdma_mb, RealIn(links["SDMA"]["Transit Size(MB)"]));
    HCCLSIM_ASSIGN_OR_RETURN(const double rdma_mb, RealIn(links["RDMA"]["Transit Size(MB)"]));
    HCCLSIM_ASSIGN_OR_RETURN(const Nanoseconds start, TimeIn(times["Start Timestamp(us)"]));
    HCCLSIM_ASSIGN_OR_RETURN(const double elapsed_ms, RealIn(times["Elapse Time(ms)"]));
    capture.groups.try_emplace(group);
    capture.calls.push_back({.name = std::move(name),
                             .group = std::move(group),
                             .start = start,
                             .end = start + std::llround(std::clamp(elapsed_ms, 0.0, 1e9) * 1e6),
                             .sdma_bytes = sdma_mb * 1e6,
                             .rdma_bytes = rdma_mb * 1e6});
  }
  for (ProfiledCall& call : capture.calls) {
    const auto found = hashes.find(call.group);
    if (found == hashes.end() || found->second.size() != 1) continue;
    if (auto group = capture.groups.extract(call.group)) {
      group.key() = *found->second.begin();
      capture.groups.insert(std::move(group));
    }
    call.group = *found->second.begin();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadProfileJson(std::string_view text, Capture& capture) {
  JsonParser parser;
  HCCLSIM_ASSIGN_OR_RETURN(const Json root, parser.Parse(text));
  const Json events = root.is_array() ? root : root["traceEvents"];
  if (events.present()) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> items, events.Items());
    HCCLSIM_RETURN_IF_ERROR(TraceReader(capture).Read(items));
  } else {
    HCCLSIM_RETURN_IF_ERROR(ReadCommunication(root, capture));
  }
  std::ranges::stable_sort(capture.calls, {}, &ProfiledCall::start);
  return absl::OkStatus();
}

absl::Status ReadCommunicationMatrix(std::string_view text, Capture& capture) {
  JsonParser parser;
  HCCLSIM_ASSIGN_OR_RETURN(const Json root, parser.Parse(text));
  Members entries;
  CollectEntries(root, entries);
  std::map<std::pair<std::string, std::string>, ProfiledCall*> calls;
  for (ProfiledCall& call : capture.calls) calls[{call.name, call.group}] = &call;
  for (const auto& [key, links] : entries) {
    const auto [name, hash] = NameAndGroup(key);
    const auto group = capture.groups.find(hash);
    if (group == capture.groups.end()) continue;
    for (const auto& [ends, link] : links.Members().value_or(Members())) {
      const std::vector<std::string_view> pair = Split(ends, "-");
      const std::optional<uint64_t> from = Decimal(pair[0]);
      const std::optional<uint64_t> to = Decimal(pair.back());
      if (!from || !to || *from >= kMaxRanks || *to >= kMaxRanks) continue;
      // Pooled entries name one of their calls.
      const auto call =
          calls.find({link["Op Name"].present() ? link["Op Name"].Text() : name, hash});
      if (from == to) {
        group->second.position = static_cast<Rank>(*from);
        if (call != calls.end())
          call->second->local_bytes = link["Transit Size(MB)"].Real().value_or(0) * 1e6;
        continue;
      }
      const auto peer = static_cast<Rank>(to == group->second.position ? *from : *to);
      group->second.AddPeer(peer, link["Transport Type"].Text() == "RDMA");
      if (call != calls.end()) call->second->peer = peer;
    }
  }
  return absl::OkStatus();
}

absl::Status ReadKernelDetails(std::string_view text, Capture& capture) {
  static constexpr auto kColumns =
      std::to_array<std::string_view>({"Name", "StreamID", "StartTime(us)", "Duration(us)"});
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<CsvRow> rows, ReadCsvColumns(text, kColumns));
  for (const CsvRow& row : rows) {
    // A collective has "N/A" for its stream.
    if (IsCall(row.cells[0]) || row.cells[1] == "N/A") continue;
    if (Lowered(row.cells[2]).find("e+") != std::string::npos) {
      return Invalid(
          "line {}: the start {} has lost digits, as in a spreadsheet; use the file as the "
          "profiler wrote it",
          row.line, Quoted(row.cells[2]));
    }
    const absl::StatusOr<uint64_t> stream = ParseUnsigned(row.cells[1]);
    const std::optional<Nanoseconds> start = NanosecondsOf(row.cells[2]);
    const std::optional<Nanoseconds> duration = NanosecondsOf(row.cells[3]);
    if (!stream.ok() || !start || !duration) {
      return Invalid("line {}: its stream, start and duration are {}, {} and {}; use plain numbers",
                     row.line, Quoted(row.cells[1]), Quoted(row.cells[2]), Quoted(row.cells[3]));
    }
    capture.kernels.push_back(
        {row.cells[0], static_cast<uint32_t>(*stream), *start, *start + *duration});
  }
  return absl::OkStatus();
}

absl::Status ReadProfilerMetadata(std::string_view text, Capture& capture) {
  JsonParser parser;
  HCCLSIM_ASSIGN_OR_RETURN(const Json root, parser.Parse(text));
  capture.world_size = RankIn(root["distributed_args"]["world_size"]).value_or(0);
  for (const auto& [name, info] : root["parallel_group_info"].Members().value_or(Members())) {
    const std::string hash = GroupKey(name);
    auto found = capture.groups.find(hash);
    if (found == capture.groups.end() && hash.size() >= 3) {
      found = capture.groups.find(hash.substr(hash.size() - 3));
    }
    if (found == capture.groups.end()) continue;
    ProfiledGroup& group = found->second;
    group.name = name;
    group.position = RankIn(info["group_rank"]);
    group.world_ranks.clear();
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> members, info["global_ranks"].Items());
    for (const Json& member : members) {
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t rank, member.Unsigned(0, kMaxRanks - 1));
      group.world_ranks.push_back(static_cast<Rank>(rank));
    }
  }
  return absl::OkStatus();
}

}  // namespace hcclsim::job_logs
