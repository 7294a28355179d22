#include "simulator/profile/profile.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "hccl/text/numbers.h"
#include "simulator/profile/rank_profile.h"
#include "simulator/profile/spill.h"

namespace hcclsim::profile {
namespace {

namespace fs = std::filesystem;

std::string FolderName(Rank rank) { return fmt::format("rank{}_ascend_pt", rank); }

// The entries of `folder` that are named as a rank's folder is.
std::vector<fs::path> RankFoldersIn(const std::string& folder) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with("rank") &&
        name == FolderName(static_cast<Rank>(
                    ParseUnsigned(name.substr(4, name.find('_') - 4)).value_or(0)))) {
      found.push_back(entry->path());
    }
  }
  return found;
}

// Moves all of `paths` into `folder`, or else none.
absl::Status MoveAll(const std::vector<fs::path>& paths, const fs::path& folder) {
  for (size_t moved = 0; moved < paths.size(); ++moved) {
    std::error_code error;
    fs::rename(paths[moved], folder / paths[moved].filename(), error);
    if (!error) continue;
    const absl::Status failure =
        Invalid("cannot move {}: {}", paths[moved].string(), error.message());
    for (size_t index = 0; index < moved; ++index) {
      fs::rename(folder / paths[index].filename(), paths[index], error);
    }
    return failure;
  }
  return absl::OkStatus();
}

}  // namespace

class Profile::Store : public RecordSink {
 public:
  Store(const Resources& resources, Cluster cluster, ProfileOptions options)
      : resources_(resources),
        cluster_(std::move(cluster)),
        options_(std::move(options)),
        kept_(resources.ranks, options_.ranks.empty() || options_.whole_trace) {
    if (options_.ranks.empty()) {
      options_.ranks.resize(resources.ranks);
      std::iota(options_.ranks.begin(), options_.ranks.end(), 0);
    }
    std::erase_if(options_.ranks, [&](Rank rank) { return rank >= resources.ranks; });
    for (const Rank rank : options_.ranks) kept_[rank] = true;
  }

  void OnTask(const TaskRecord& task) override {
    if (kept_[task.rank]) tasks_.Add(task.rank, task);
    if (task.reads && kept_[task.peer]) reads_.Add(task.peer, task);
  }
  void OnCall(const CallRecord& call) override {
    if (kept_[call.rank]) calls_.Add(call.rank, call);
  }

  absl::StatusOr<RankProfile> Load(Rank rank) {
    if (options_.progress != nullptr) options_.progress->Advance(1);
    if (hccl_bytes_.empty()) {
      tracker_.Finish();
      hccl_bytes_.resize(resources_.ranks);
      for (const Buffer& buffer : resources_.buffers) {
        hccl_bytes_[buffer.rank] += buffer.user ? 0 : buffer.bytes;
      }
    }
    RankProfile profile = {
        resources_,       tracker_, options_.model_name, rank, cluster_.DeviceOf(rank),
        hccl_bytes_[rank]};
    HCCLSIM_ASSIGN_OR_RETURN(profile.calls, calls_.Load(rank));
    HCCLSIM_ASSIGN_OR_RETURN(profile.tasks, tasks_.Load(rank));
    HCCLSIM_ASSIGN_OR_RETURN(profile.read_by_peers, reads_.Load(rank));
    return profile;
  }

  absl::StatusOr<RankProfile> Analysed(Rank rank) {
    HCCLSIM_ASSIGN_OR_RETURN(RankProfile profile, Load(rank));
    std::ranges::sort(profile.calls, {}, [](const CallRecord& call) {
      return std::pair(call.time.start, call.correlation);
    });
    std::ranges::sort(profile.tasks, {},
                      [](const TaskRecord& task) { return std::pair(task.time.start, task.span); });
    profile.Analyse();
    return profile;
  }

  CallTracker& tracker() { return tracker_; }
  const std::vector<Rank>& chosen() const { return options_.ranks; }
  const std::vector<bool>& kept() const { return kept_; }

 private:
  const Resources& resources_;
  Cluster cluster_;
  ProfileOptions options_;
  std::vector<bool> kept_;
  CallTracker tracker_{resources_, options_.notes, *this};
  Spill<CallRecord> calls_{resources_.ranks};
  Spill<TaskRecord> tasks_{resources_.ranks};
  Spill<TaskRecord> reads_{resources_.ranks};
  std::vector<uint64_t> hccl_bytes_;  // by rank, once the run is over
};

Profile::Profile(const Resources& resources, Cluster cluster, ProfileOptions options)
    : store_(std::make_unique<Store>(resources, std::move(cluster), std::move(options))) {}
Profile::~Profile() = default;

Observer& Profile::observer() { return store_->tracker(); }

absl::Status Profile::WriteFolders(const std::string& folder, bool force) {
  if (!force) HCCLSIM_RETURN_IF_ERROR(CheckNoProfileIn(folder));
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  std::string staging = folder + "/.partial-XXXXXX";
  if (!error && mkdtemp(staging.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) return Invalid("cannot write a profile in {}: {}", Quoted(folder), error.message());
  const absl::Cleanup tidy = [&] {
    fs::remove_all(staging, error);
    if (made) fs::remove(folder, error);  // It goes only if it is empty.
  };
  for (const Rank rank : store_->chosen()) {
    HCCLSIM_ASSIGN_OR_RETURN(const RankProfile profile, store_->Analysed(rank));
    if (profile.calls.empty() && profile.tasks.empty()) continue;
    HCCLSIM_RETURN_IF_ERROR(WriteRankFolder(profile, staging + "/" + FolderName(rank)));
  }
  const std::string replaced = staging + "/replaced";
  fs::create_directory(replaced, error);
  HCCLSIM_RETURN_IF_ERROR(MoveAll(RankFoldersIn(folder), replaced));
  absl::Status status = MoveAll(RankFoldersIn(staging), folder);
  if (!status.ok()) status.Update(MoveAll(RankFoldersIn(replaced), folder));
  return status;
}

absl::Status Profile::WriteTrace(Output& out) {
  out.Write(
      R"json({"displayTimeUnit":"ns","otherData":{"simulated_by":"hcclsim"},"traceEvents":[{"name":"process_sort_index","ph":"M","pid":1,"args":{"sort_index":0}})json");
  uint64_t rows_used = store_->kept().size();  // Row ids stay clear of process ids.
  for (Rank rank = 0; rank < store_->kept().size() && !out.failed(); ++rank) {
    if (!store_->kept()[rank]) continue;
    HCCLSIM_ASSIGN_OR_RETURN(const RankProfile profile, store_->Load(rank));
    WritePerfettoEvents(profile, rows_used, out);
  }
  out.Write("]}\n");
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Profile::WriteSummary(std::string_view name, Output& out) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::string_view stem, ParseSummaryName(name));
  const Summary& summary = *std::ranges::find(Summaries(), stem, &Summary::stem);
  std::string header;
  uint64_t rows = 0;
  for (const Rank rank : store_->chosen()) {
    HCCLSIM_ASSIGN_OR_RETURN(const RankProfile profile, store_->Analysed(rank));
    const Table table = summary.make(profile);
    if (!table.rows.empty() && std::exchange(header, table.header) != table.header) {
      out.Print("{}\n", header);
    }
    for (const std::string& row : table.rows) out.Print("{}\n", row);
    rows += table.rows.size();
  }
  return rows;
}

absl::StatusOr<std::string_view> ParseSummaryName(std::string_view name) {
  std::vector<std::string_view> stems;
  for (const Summary& summary : Summaries()) {
    if (SameName(name, summary.factory_name)) return summary.stem;
    stems.push_back(summary.stem);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ParseChoice(name, stems));
  return stems[index];
}

absl::Status CheckNoProfileIn(const std::string& folder) {
  if (RankFoldersIn(folder).empty()) return absl::OkStatus();
  return Invalid("{} already holds a profile; give another folder, or --force to replace it",
                 Quoted(folder));
}

absl::StatusOr<std::vector<Rank>> ParseRanks(std::string_view text, Rank ranks) {
  std::vector<bool> chosen(ranks, text == "all");
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(text == "all" ? "0" : text), ',');
  for (const std::string_view part : parts) {
    const size_t dash = part.find('-', 1);
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t first,
                             ParseUnsigned(Trimmed(part.substr(0, dash)), 0, ranks - 1));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t last,
                             dash == std::string_view::npos
                                 ? first
                                 : ParseUnsigned(Trimmed(part.substr(dash + 1)), first, ranks - 1));
    for (uint64_t rank = first; rank <= last; ++rank) chosen[rank] = true;
  }
  std::vector<Rank> list;
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (chosen[rank]) list.push_back(rank);
  }
  return list;
}

}  // namespace hcclsim::profile
