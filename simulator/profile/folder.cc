// The *_ascend_pt layout of one rank. No name from a user becomes part of a path.
#include <absl/strings/str_join.h>

#include <filesystem>
#include <set>

#include "hccl/text/json.h"
#include "simulator/profile/rank_profile.h"

namespace hcclsim::profile {
namespace {

// Simulated time starts at the epoch, which also makes runs repeat.
constexpr std::string_view kStamp = "19700101000000";
constexpr size_t kRowsInSlice = 1'000'000;

using Writer = std::function<void(Output&)>;

Writer Csv(const std::string& header, std::span<const std::string> rows,
           std::string_view line_end) {
  return [&header, rows, line_end](Output& out) {
    out.Print("{}{}", header, line_end);
    for (const std::string& row : rows) {
      out.Write(row);
      out.Write(line_end);
    }
  };
}

// Keeps the first failure, and writes nothing after it.
class Files {
 public:
  void Folder(const std::string& path) {
    std::error_code error;
    if (status_.ok()) std::filesystem::create_directories(path, error);
    if (error) status_ = Invalid("cannot make {}: {}", path, error.message());
  }
  void Write(const std::string& path, const Writer& write) {
    if (!status_.ok()) return;
    status_ = WriteFile(path, [&](Output& out) {
      write(out);
      return absl::OkStatus();
    });
  }
  void Write(const std::string& path, std::string_view text) {
    Write(path, [&](Output& out) { out.Print("{}\n", text); });
  }
  // No data means no file, as with the real profiler.
  void WriteTorchCsv(const std::string& path, const Table& table) {
    if (!table.rows.empty()) Write(path, Csv(table.header, table.rows, "\r\n"));
  }

  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

std::string Metadata(const RankProfile& profile) {
  std::set<CommId> seen;
  std::vector<std::string> groups;
  for (const CallRecord& call : profile.calls) {
    if (!seen.insert(call.comm).second) continue;
    const Communicator& comm = profile.resources.comms[call.comm];
    groups.push_back(fmt::format(
        R"({0}:{{"group_name":{0},"group_rank":{1},"global_ranks":[{2}]}})", JsonString(comm.name),
        profile.PositionOf(call, profile.rank), absl::StrJoin(comm.members, ",")));
  }
  return fmt::format(
      R"({{"simulated":true,"simulated_by":"hcclsim","ENV_VARIABLES":{{}},"parallel_group_info":{{{}}}}})",
      absl::StrJoin(groups, ","));
}

std::string Info(const RankProfile& profile) {
  return fmt::format(
      R"({{"simulated":true,"simulated_by":"hcclsim","config":{{"common_config":{{"activities":["ProfilerActivity.NPU"],"schedule":{{"wait":0,"active":{0},"warmup":0,"repeat":1,"skip_first":0}}}},"experimental_config":{{"_profiler_level":"Level1","_export_type":"text"}}}},"start_info":{{"syscnt_enable":false,"freq":0,"start_cnt":0,"start_monotonic":0}},"end_info":{{"collectionTimeEnd":{1},"MonotonicTimeEnd":{1}}},"rank_id":{2}}})",
      profile.steps.size(), profile.steps.back().time.end, profile.rank);
}

}  // namespace

absl::Status WriteRankFolder(const RankProfile& profile, const std::string& folder) {
  const std::string torch = folder + "/ASCEND_PROFILER_OUTPUT";
  const std::string msprof = fmt::format("{}/PROF_000001_{}000_SIMULATED", folder, kStamp);
  const std::string summaries = msprof + "/mindstudio_profiler_output";
  const std::string analysis = msprof + "/analyze";
  const std::string device = fmt::format("{}/device_{}", msprof, profile.device);
  Files files;
  for (const std::string& path : {torch, summaries, analysis, device, folder + "/FRAMEWORK"}) {
    files.Folder(path);
  }
  files.Write(fmt::format("{}/profiler_info_{}.json", folder, profile.rank), Info(profile));
  files.Write(folder + "/profiler_metadata.json", Metadata(profile));
  files.Write(fmt::format("{}/info.json.{}", device, profile.device),
              fmt::format(R"({{"simulated":true,"rank_id":{}}})", profile.rank));

  for (const Summary& summary : Summaries()) {
    const Table table = summary.make(profile);
    const std::span<const std::string> rows = table.rows;
    for (size_t first = 0; first < rows.size(); first += kRowsInSlice) {
      const std::string slice =
          rows.size() > kRowsInSlice ? fmt::format("_slice_{}", first / kRowsInSlice) : "";
      files.Write(fmt::format("{}/{}{}_{}.csv", summaries, summary.stem, slice, kStamp),
                  Csv(table.header,
                      rows.subspan(first, std::min(kRowsInSlice, rows.size() - first)), "\n"));
    }
    if (summary.stem == "op_statistic" || summary.stem == "api_statistic") {
      files.WriteTorchCsv(fmt::format("{}/{}.csv", torch, summary.stem), table);
    }
  }
  files.WriteTorchCsv(torch + "/kernel_details.csv", KernelDetails(profile));
  files.WriteTorchCsv(torch + "/npu_module_mem.csv", ModuleMemoryInMegabytes(profile));
  files.WriteTorchCsv(torch + "/step_trace_time.csv", StepTraceTime(profile));
  for (const Nesting nesting : {Nesting::kByStep, Nesting::kFlat}) {
    const std::string& place = nesting == Nesting::kFlat ? analysis : torch;
    files.Write(place + "/communication.json",
                [&](Output& out) { WriteCommunication(profile, nesting, out); });
    files.Write(place + "/communication_matrix.json",
                [&](Output& out) { WriteCommunicationMatrix(profile, nesting, out); });
  }

  const Writer timeline = [&](Output& out) { WriteTimeline(profile, out); };
  const std::string second_name = fmt::format("{}/msprof_{}.json", summaries, kStamp);
  files.Write(torch + "/trace_view.json", timeline);
  std::error_code cannot_link;
  std::filesystem::create_hard_link(torch + "/trace_view.json", second_name, cannot_link);
  if (cannot_link) files.Write(second_name, timeline);
  return files.status();
}

}  // namespace hcclsim::profile
