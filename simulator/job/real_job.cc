#include "simulator/job/real_job.h"

#include <filesystem>

#include "hccl/formats/task_dump.h"
#include "hccl/job_logs/folder.h"
#include "hccl/job_logs/replay.h"
#include "hccl/text/json_files.h"
#include "simulator/job/resolve.h"

namespace hcclsim::job {
namespace {

using namespace internal;
namespace fs = std::filesystem;

absl::StatusOr<job_logs::History> HistoryIn(const std::string& folder, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const job_logs::JobFiles files, job_logs::FindJobFiles(folder));
  if (files.profile.empty() && files.HasLogs()) return ReadLogs(files, context.progress);
  if (files.profile.empty()) {
    return Invalid("{}: it holds no plog file, flight-recorder dump, profile or ns-3-UB case",
                   folder);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const auto captures, ReadCaptures(files, context.progress));
  return At(folder, job_logs::HistoryOfProfile(captures));
}

// A lone file with a log's ending may also be a job file, or hold a checker dump.
bool IsJobLog(const std::string& path) {
  const std::string text = ReadText(path).value_or("");
  JsonLines lines(text);
  if (!lines.Next() || lines.text().starts_with('{') || lines.text().starts_with('<')) return false;
  return std::ranges::any_of(
             std::array{"Entry-Hccl", "Task run failed", "EI0002"},
             [&](const char* sign) { return text.find(sign) != std::string::npos; }) &&
         FindTaskDumps(text).empty();
}

}  // namespace

bool IsPacketCase(const std::string& folder) {
  return std::ranges::any_of(std::array{"node.csv", "topology.csv", "traffic.csv"},
                             [&](const char* name) {
                               std::error_code error;
                               return fs::exists(fs::path(folder) / name, error);
                             });
}

bool HoldsLogs(const JobRequest& request) {
  std::error_code error;
  if (!request.file || request.file->text || IsPacketCase(request.file->name)) return false;
  const absl::StatusOr<job_logs::JobFiles> files = job_logs::FindJobFiles(request.file->name);
  if (!files.ok() || !files->HasLogs()) return false;
  if (!fs::is_directory(request.file->name, error)) {
    const std::string name = fs::path(request.file->name).filename().string();
    return name.starts_with("plog-") || name.starts_with("hccl_trace_rank_") ||
           !files->packed.empty() || (!files->logs.empty() && IsJobLog(request.file->name));
  }
  // The profiler writes logs of its own.
  return files->profile.empty() || !files->dumps.empty() ||
         std::ranges::any_of(files->logs, [](const std::string& path) {
           return fs::path(path).filename().string().starts_with("plog");
         });
}

absl::StatusOr<job_logs::Diagnosis> Diagnose(const JobRequest& request, const Context& context) {
  if (!request.file) return Invalid("give the folder of a job's logs");
  Fields others;
  if (request.repeat != 1) others.emplace_back("repeat");
  if (request.dump) others.emplace_back("dump");
  HCCLSIM_RETURN_IF_ERROR(Refuse(context,
                                 {FieldsOf(request.cluster), FieldsOf(request.collective),
                                  FieldsOf(request.size), FieldsOf(request.build), others},
                                 "logs are checked as they are; `run` replays them on a cluster"));
  HCCLSIM_ASSIGN_OR_RETURN(const job_logs::JobFiles files,
                           job_logs::FindJobFiles(request.file->name));
  HCCLSIM_ASSIGN_OR_RETURN(const job_logs::History history, ReadLogs(files, context.progress));
  StartPhase(context, "checking", history.CountCalls());
  return job_logs::Diagnose(history, context.progress);
}

absl::StatusOr<ImportedWorkload> Import(const std::string& folder, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const job_logs::History history, HistoryIn(folder, context));
  StartPhase(context, "importing");
  // A job that failed keeps its fault. The logs of any other may end at different calls.
  const bool failed = history.source != job_logs::Source::kProfile &&
                      HasError(job_logs::Diagnose(history, context.progress).findings);
  Output out;
  HCCLSIM_ASSIGN_OR_RETURN(
      std::vector<std::string> assumptions,
      At(folder, job_logs::WriteReplay(history, /*keep_open_ends=*/failed, out)));
  return ImportedWorkload{out.text(), std::move(assumptions)};
}

}  // namespace hcclsim::job
