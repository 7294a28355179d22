#include "hccl/job_logs/folder.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>

#include "hccl/job_logs/plog.h"
#include "hccl/job_logs/plog_line.h"
#include "hccl/job_logs/recorder.h"
#include "hccl/text/file.h"
#include "hccl/text/json.h"

namespace hcclsim::job_logs {
namespace {

namespace fs = std::filesystem;

bool EndsWithAny(std::string_view name, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return name.ends_with(end); });
}

std::string NameOfFile(const std::string& path) {
  return Lowered(fs::path(path).filename().string());
}

std::optional<Rank> RankAtEnd(std::string_view stem) {
  const std::optional<uint64_t> rank =
      Decimal(stem.substr(stem.find_last_not_of("0123456789") + 1));
  return rank && *rank < kMaxRanks ? std::optional(static_cast<Rank>(*rank)) : std::nullopt;
}

std::optional<Rank> RankOfDump(std::string_view name) {
  return RankAtEnd(EndsWithAny(name, {".json", ".pkl", ".pickle"}) ? name.substr(0, name.rfind('.'))
                                                                   : name);
}

// Reads at most `most` bytes into `bytes`, whose memory serves the next file too.
absl::Status ReadBytes(const std::string& path, size_t most, std::string& bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (file == nullptr || error)
    return Invalid("cannot open {}: {}", Quoted(path), std::strerror(errno));
  if (std::min(size, most) > kMaxFileBytes)
    return Invalid("{} is over the limit of 4 GiB", Quoted(path));
  bytes.resize(std::min(size, most));
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  return std::ferror(file.get()) == 0
             ? absl::OkStatus()
             : Invalid("cannot read {}: {}", Quoted(path), std::strerror(errno));
}

// A dump's name is any prefix and a rank, so under another prefix than the default its start
// decides.
bool IsDump(const std::string& path, const std::string& name) {
  if (!RankOfDump(name)) return false;
  if (name.find("trace_rank") != std::string::npos) return true;
  std::string start;
  ReadBytes(path, 4096, start).IgnoreError();
  return (start.starts_with('\x80') || start.starts_with('{')) &&
         (start.find("pg_config") != std::string::npos ||
          start.find("collective_seq_id") != std::string::npos ||
          start.find("frames") != std::string::npos);
}

// The files of a profile, in the order in which they are read.
enum class Part : uint8_t {
  kTrace,
  kDatabase,
  kCommunication,
  kMatrix,
  kKernels,
  kMetadata,
  kRank,
  kNone
};

Part PartOf(std::string_view name) {
  const bool msprof = name.starts_with("msprof_") && name.size() > 7 && Decimal(name.substr(7, 1));
  if (name == "trace_view.json" || (msprof && name.ends_with(".json"))) return Part::kTrace;
  if ((msprof || name.starts_with("ascend_pytorch_profiler")) && name.ends_with(".db"))
    return Part::kDatabase;
  if (name == "communication.json") return Part::kCommunication;
  if (name == "communication_matrix.json") return Part::kMatrix;
  if (name == "kernel_details.csv") return Part::kKernels;
  if (name == "profiler_metadata.json") return Part::kMetadata;
  return name.starts_with("profiler_info_") || name.starts_with("info.json.") ? Part::kRank
                                                                              : Part::kNone;
}

void Sort(const std::string& path, JobFiles& files) {
  const std::string name = NameOfFile(path);
  if (name.starts_with("._")) return;  // macOS adds these to an archive.
  if (PartOf(name) != Part::kNone) {
    files.profile.push_back(path);
  } else if (EndsWithAny(name, {".gz", ".zip", ".xz", ".tgz", ".zst", ".bz2", ".tar"})) {
    files.packed.push_back(path);
  } else if (name.starts_with("plog") || EndsWithAny(name, {".log", ".txt", ".out", ".err"})) {
    files.logs.push_back(path);
  } else if (IsDump(path, name)) {
    files.dumps.push_back(path);
  }
}

// The path below the root, without the folders that CANN itself makes.
std::string HostFolderOf(const std::string& path, const std::string& root) {
  fs::path host;
  for (const fs::path& part : fs::path(path).parent_path().lexically_relative(root)) {
    const std::string name = Lowered(part.string());
    const bool made =
        name == "run" || name == "debug" || name == "plog" || name.starts_with("device-");
    if (!made && !name.starts_with('.')) host /= part;
  }
  if (host.filename() == "log" && host.parent_path().filename() == "ascend") {
    host = host.parent_path().parent_path();
  }
  return host.string();
}

// Logs that are gathered twice leave copies such as "plog-1_2 (1).log". A log's first line has its
// process and its microsecond, so files of one host that share it are one file. The longest stays.
absl::StatusOr<std::vector<std::string>> LogsWithoutCopies(const JobFiles& files) {
  constexpr size_t kLongestLine = 1024;
  std::vector<std::string> kept;
  std::map<std::pair<std::string, std::string>, size_t> by_first_line;
  std::string start;
  for (const std::string& path : files.logs) {
    HCCLSIM_RETURN_IF_ERROR(ReadBytes(path, kLongestLine, start));
    start.resize(std::min(start.find('\n'), start.size()));
    const auto [entry, is_new] =
        by_first_line.try_emplace({HostFolderOf(path, files.root), start}, kept.size());
    std::error_code error;
    if (is_new || !NameOfFile(path).starts_with("plog") || start.find("):") == std::string::npos) {
      kept.push_back(path);
    } else if (fs::file_size(path, error) > fs::file_size(kept[entry->second], error)) {
      kept[entry->second] = path;
    }
  }
  return kept;
}

absl::StatusOr<std::optional<History>> ReadPlogs(const JobFiles& files, ProgressMeter* progress) {
  // A process's files follow each other by the time in their names. Its errors come after its
  // calls.
  std::vector<std::tuple<std::string, bool, std::string, std::string>> ordered;
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<std::string> logs, LogsWithoutCopies(files));
  ordered.reserve(logs.size());
  for (const std::string& path : logs) {
    ordered.emplace_back(HostFolderOf(path, files.root), path.find("debug/") != std::string::npos,
                         NameOfFile(path), path);
  }
  std::ranges::sort(ordered);
  PlogReader reader;
  std::string text;
  for (const auto& [host, is_debug, name, path] : ordered) {
    HCCLSIM_RETURN_IF_ERROR(ReadBytes(path, SIZE_MAX, text));
    // Only UTF-16 needs decoding. A crash leaves zero bytes, which DecodeText would refuse.
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
      HCCLSIM_ASSIGN_OR_RETURN(text, At(path, DecodeText(text)));
    }
    reader.Read(text, path, host);
    if (progress != nullptr) progress->Advance(1);
  }
  if (reader.empty()) return std::nullopt;
  HCCLSIM_ASSIGN_OR_RETURN(History history, At(files.root, std::move(reader).Finish()));
  return history;
}

// One rank's damaged dump must not hide what the others show.
absl::StatusOr<History> ReadDumps(const JobFiles& files, ProgressMeter* progress) {
  std::vector<RankLog> dumps;
  std::vector<std::string> damage;
  std::string bytes;
  for (const std::string& path : files.dumps) {
    HCCLSIM_RETURN_IF_ERROR(ReadBytes(path, SIZE_MAX, bytes));
    absl::StatusOr<RankLog> dump =
        At(path, ReadRecorderDump(bytes, path, RankOfDump(NameOfFile(path)).value_or(0)));
    if (dump.ok()) {
      dumps.push_back(*std::move(dump));
    } else if (absl::IsPermissionDenied(dump.status())) {
      return dump.status();
    } else {
      damage.push_back(MessageOf(dump.status()));
    }
    if (progress != nullptr) progress->Advance(1);
  }
  if (dumps.empty()) return Invalid("{}", damage[0]);
  HCCLSIM_ASSIGN_OR_RETURN(History history, At(files.root, HistoryOfDumps(std::move(dumps))));
  if (!damage.empty()) {
    history.notes.insert(history.notes.begin(),
                         fmt::format("{} of the dumps cannot be read; the first is {}",
                                     damage.size(), Plain(damage[0])));
  }
  return history;
}

// The folder of one rank: above those that the profiler makes inside it.
fs::path RankFolderOf(const std::string& path) {
  fs::path folder = fs::path(path).parent_path();
  const std::string name = folder.filename().string();
  if (name == "ASCEND_PROFILER_OUTPUT" || name == "mindstudio_profiler_output" ||
      name == "analyze" || name.starts_with("device_")) {
    folder = folder.parent_path();
  }
  std::error_code error;
  const bool nested = folder.filename().string().starts_with("PROF_") &&
                      fs::exists(folder.parent_path() / "ASCEND_PROFILER_OUTPUT", error);
  return nested ? folder.parent_path() : folder;
}

// HCCL's own kernels run its calls, so their time includes waiting.
bool IsPartOfCall(const Kernel& kernel) {
  return kernel.name.find("AivKernel") != std::string::npos ||
         kernel.name.find("AicpuKernel") != std::string::npos;
}

absl::Status ReadPart(Part part, const std::string& path, Capture& capture) {
  const std::string name = NameOfFile(path);
  if (part == Part::kRank && name.starts_with("profiler_info_")) {
    capture.rank = RankAtEnd(name.substr(0, name.rfind('.')));
    return absl::OkStatus();
  }
  if (part <= Part::kCommunication && capture.calls.empty()) capture.file = path;
  if (part == Part::kDatabase)
    return capture.calls.empty() ? At(path, ReadDatabase(path, capture)) : absl::OkStatus();
  if (part == Part::kKernels && !capture.kernels.empty()) return absl::OkStatus();
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  if (part == Part::kRank) {
    JsonParser parser;
    HCCLSIM_ASSIGN_OR_RETURN(const Json info, At(path, parser.Parse(text)));
    const absl::StatusOr<uint64_t> rank = info["rank_id"].Unsigned(0, kMaxRanks - 1);
    if (rank.ok()) capture.rank = static_cast<Rank>(*rank);
    return absl::OkStatus();
  }
  const auto read = part == Part::kMatrix     ? ReadCommunicationMatrix
                    : part == Part::kKernels  ? ReadKernelDetails
                    : part == Part::kMetadata ? ReadProfilerMetadata
                                              : ReadProfileJson;
  return At(path, read(text, capture));
}

}  // namespace

absl::StatusOr<JobFiles> FindJobFiles(const std::string& path) {
  JobFiles files = {path};
  std::error_code error;
  if (fs::is_regular_file(path, error)) {
    Sort(path, files);
    return files;
  }
  std::vector<std::string> paths;
  // People link each host's folder into one. Every folder is entered once.
  std::set<fs::path> entered = {fs::canonical(path, error)};
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code broken_link;
    if (entry->is_regular_file(broken_link)) {
      paths.push_back(entry->path().string());
    } else if (!entered.insert(fs::canonical(entry->path(), broken_link)).second) {
      entry.disable_recursion_pending();
    }
  }
  if (error) return Invalid("cannot read {}: {}", Quoted(path), error.message());
  std::ranges::sort(paths);
  for (const std::string& each : paths) Sort(each, files);
  return files;
}

absl::StatusOr<History> ReadLogs(const JobFiles& files, ProgressMeter* progress) {
  if (progress != nullptr) progress->StartPhase("reading", files.logs.size() + files.dumps.size());
  HCCLSIM_ASSIGN_OR_RETURN(std::optional<History> history, ReadPlogs(files, progress));
  if (!files.dumps.empty() && history && history->CountCalls() > 0) {
    history->notes.emplace_back("the plog files hold calls, so the dumps are not read");
  } else if (!files.dumps.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(History dumped, ReadDumps(files, progress));
    if (history) dumped.reports = std::move(history->reports);
    if (!history || dumped.CountCalls() > 0) history = std::move(dumped);
  }
  const std::string packed =
      files.packed.empty() ? ""
                           : fmt::format("compressed files, such as {}, are not read; unpack them",
                                         Quoted(files.packed[0]));
  if (!history) {
    return Invalid(
        "{}: {}", files.root,
        !packed.empty()
            ? packed
            : "no file has an HCCL line of a communicator, a call or an error; give the plog "
              "folders of all hosts, from a run with HCCL_ENTRY_LOG_ENABLE=1");
  }
  if (!packed.empty()) history->notes.push_back(packed);
  return *std::move(history);
}

absl::StatusOr<std::vector<Capture>> ReadCaptures(const JobFiles& files, ProgressMeter* progress) {
  // Each part is read from the first file that has it. The profiler writes most of them twice.
  std::map<fs::path, std::map<Part, std::string>> folders;
  for (const std::string& path : files.profile) {
    const std::string name = NameOfFile(path);
    // Databases that were gathered into one folder are still one for each rank.
    const bool gathered = name.starts_with("ascend_pytorch_profiler_") &&
                          fs::path(path).parent_path().filename() != "ASCEND_PROFILER_OUTPUT";
    folders[gathered ? fs::path(path) : RankFolderOf(path)].try_emplace(PartOf(name), path);
  }
  if (progress != nullptr) progress->StartPhase("reading", folders.size());
  std::vector<Capture> captures;
  for (const auto& [folder, parts] : folders) {
    if (parts.begin()->first > Part::kCommunication) continue;
    Capture& capture = captures.emplace_back();
    for (const auto& [part, path] : parts) HCCLSIM_RETURN_IF_ERROR(ReadPart(part, path, capture));
    std::erase_if(capture.kernels, IsPartOfCall);
    if (progress != nullptr) progress->Advance(1);
  }
  if (std::ranges::all_of(captures, [](const Capture& capture) { return capture.calls.empty(); })) {
    return Invalid(
        "{}: the profile holds no HCCL call; give a trace_view.json, a communication.json "
        "or a database, from a profile at Level1 or above",
        files.root);
  }
  std::ranges::stable_sort(captures, {}, &Capture::rank);
  return captures;
}

}  // namespace hcclsim::job_logs
