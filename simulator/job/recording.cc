#include "simulator/job/recording.h"

#include <sys/stat.h>

#include "simulator/job/resolve.h"

namespace hcclsim::job::internal {
namespace {

double Microseconds(profile::Nanoseconds time) { return static_cast<double>(time) / 1e3; }

template <typename Row>
std::vector<Row> ByRankAndStart(std::vector<Row> rows) {
  std::ranges::stable_sort(rows, {},
                           [](const Row& row) { return std::pair(row.rank, row.start_us); });
  return rows;
}

std::optional<Bound> BoundOf(const Job& job, Rank ranks) {
  if (job.collective == nullptr) return std::nullopt;
  Bound bound = LowerBound(*job.collective, job.cluster, ranks);
  bound.bandwidth_us *= static_cast<double>(job.repeat);
  return bound;
}

bool SuffersFromAlignment(const CriticalPath& path, Picoseconds time) {
  return 100 * path.expenses[static_cast<size_t>(Expense::kAlignment)] > time;
}

// Rounds an operator's count to ever coarser units, until a run of it no longer suffers.
std::optional<uint64_t> AlignedSizeOf(const Job& job, Rank ranks) {
  if (job.reason.empty() || job.collective->count == 0) return std::nullopt;
  const ClusterDescription& description = job.cluster.description();
  BuildOptions options = job.options.build;
  if (SameName(options.algorithm, "best")) options.algorithm = job.algorithm;
  const double coarse = std::max(description.alignment, description.shift_modulus);
  for (const double bytes : {description.alignment, coarse, coarse * ranks}) {
    Collective rounded = *job.collective;
    const uint64_t unit =
        std::max<uint64_t>(1, static_cast<uint64_t>(bytes) / SizeOf(rounded.dtype));
    rounded.count = std::max<uint64_t>(1, (rounded.count + unit / 2) / unit) * unit;
    if (rounded.count == job.collective->count) continue;
    const absl::StatusOr<Built> built = BuildCollective(rounded, job.cluster, options);
    if (!built.ok()) continue;
    CriticalPathFinder finder(built->schedule.resources);
    const absl::StatusOr<Timing> timing =
        Simulate(built->schedule, job.cluster, {job.timing, {&finder}});
    if (timing.ok() && timing->finished() && !SuffersFromAlignment(finder.Find(), timing->time)) {
      return DataSizeOf(rounded, ranks);
    }
  }
  return std::nullopt;
}

bool IsFileWithContent(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

}  // namespace

bool WantsProfile(const ProfileRequest& request) {
  return request.folder || request.trace || request.summary;
}

absl::Status CheckProfileRequest(const ProfileRequest& request, Rank ranks,
                                 const Context& context) {
  if (!request.ranks.empty() && !request.folder && !request.summary) {
    return Invalid("{} needs {} or {}", FieldName(context, "profile_ranks"),
                   FieldName(context, "profile"), FieldName(context, "summary"));
  }
  for (const Rank rank : request.ranks) {
    if (rank < ranks) continue;
    return Invalid("{}: there is no rank {}; use 0 to {}", FieldName(context, "profile_ranks"),
                   rank, ranks - 1);
  }
  if (request.summary) {
    HCCLSIM_RETURN_IF_ERROR(
        At(FieldName(context, "summary"), profile::ParseSummaryName(*request.summary).status()));
  }
  if (request.force) return absl::OkStatus();
  if (request.folder) HCCLSIM_RETURN_IF_ERROR(profile::CheckNoProfileIn(*request.folder));
  if (request.trace && IsFileWithContent(*request.trace)) {
    return Invalid("{} already exists; give another file, or {} to replace it",
                   Quoted(*request.trace), FieldName(context, "force"));
  }
  return absl::OkStatus();
}

class Recording::Lists : public profile::RecordSink {
 public:
  Lists(const RunRequest& request, const Resources& resources, const CallNotes* notes)
      : request_(request), resources_(resources), tracker_(resources, notes, *this) {}

  Observer& observer() { return tracker_; }

  void OnTask(const profile::TaskRecord& task) override {
    if (!request_.list_tasks) return;
    const bool named = task.kind == Kind::kCompute || task.kind == Kind::kMark;
    tasks_.push_back({task.rank, task.stream, task.kind, named ? tracker_.NameOf(task.name) : "",
                      task.peer != kEveryRank ? std::optional(task.peer) : std::nullopt, task.bytes,
                      Microseconds(task.time.start), Microseconds(task.time.end)});
  }

  void OnCall(const profile::CallRecord& call) override {
    if (!request_.list_calls) return;
    calls_.push_back({call.rank, call.stream, resources_.comms[call.comm].name,
                      call.op != OpType::kInvalid ? std::optional(call.op) : std::nullopt,
                      tracker_.NameOf(call.algorithm), call.count, call.bytes,
                      Microseconds(call.time.start), Microseconds(call.time.end)});
  }

  void MoveTo(RunResult& result) {
    tracker_.Finish();
    result.calls = ByRankAndStart(std::move(calls_));
    result.tasks = ByRankAndStart(std::move(tasks_));
  }

 private:
  const RunRequest& request_;
  const Resources& resources_;
  profile::CallTracker tracker_;
  std::vector<TimedCall> calls_;
  std::vector<TimedTask> tasks_;
};

Recording::Recording(const RunRequest& request, const Resources& resources, const Cluster& cluster,
                     profile::ProfileOptions options, const Context& context)
    : request_(request), context_(context) {
  if (request.explain) finder_.emplace(resources);
  if (request.list_calls || request.list_tasks) {
    lists_ = std::make_unique<Lists>(request, resources, options.notes);
  }
  if (!WantsProfile(request.profile)) return;
  options.ranks = request.profile.ranks;
  if (options.ranks.empty() && !request.profile.folder) options.ranks = {0};
  options.whole_trace = request.profile.trace.has_value();
  options.progress = context.progress;
  profile_.emplace(resources, cluster, std::move(options));
}

Recording::~Recording() = default;

std::vector<Observer*> Recording::Observers() {
  std::vector<Observer*> observers;
  if (profile_) observers.push_back(&profile_->observer());
  if (finder_) observers.push_back(&*finder_);
  if (lists_ != nullptr) observers.push_back(&lists_->observer());
  return observers;
}

absl::Status Recording::Finish(RunResult& result) {
  if (finder_ && result.timing.finished()) {
    result.explanation = {finder_->Find(), BoundOf(result.job, result.ranks)};
    if (SuffersFromAlignment(result.explanation->critical_path, result.timing.time)) {
      result.explanation->aligned_size = AlignedSizeOf(result.job, result.ranks);
    }
  }
  if (lists_ != nullptr) lists_->MoveTo(result);
  return profile_ ? WriteProfile(result) : absl::OkStatus();
}

absl::Status Recording::WriteProfile(RunResult& result) {
  const ProfileRequest& wanted = request_.profile;
  StartPhase(context_, "writing the profile");
  if (wanted.folder) HCCLSIM_RETURN_IF_ERROR(profile_->WriteFolders(*wanted.folder, wanted.force));
  if (wanted.trace) {
    HCCLSIM_RETURN_IF_ERROR(
        WriteFile(*wanted.trace, [&](Output& file) { return profile_->WriteTrace(file); }));
  }
  if (!wanted.summary) return absl::OkStatus();
  Output summary;
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t rows, profile_->WriteSummary(*wanted.summary, summary));
  result.summary = summary.text();
  if (rows == 0) {
    Warn(context_,
         fmt::format("this run has no rows for {}; docs/profiles.md says what each summary needs",
                     *wanted.summary));
  }
  return absl::OkStatus();
}

}  // namespace hcclsim::job::internal
