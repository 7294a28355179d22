#include "simulator/cli/job.h"

#include <sys/stat.h>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/formats/schedule_file.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/study.h"
#include "simulator/cli/job_imports.h"
#include "simulator/cli/workload_job.h"

namespace hcclsim::cli {
namespace {

constexpr uint64_t kMostRepeats = 1'000'000;

absl::StatusOr<Job> BuildOperator(const Arguments& arguments, uint64_t repeat) {
  if (!arguments.Has("--op")) {
    return Invalid("give a file, or an operator as in --op allreduce --size 64M");
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster,
                           ReadCluster(arguments, arguments.Text("--cluster", "a2:1x8")));
  HCCLSIM_ASSIGN_OR_RETURN(BuildOptions options, ReadBuildOptions(arguments));
  options.max_tasks /= repeat;
  const auto with_repeats = [&](const absl::Status& status) {
    if (repeat == 1 || !absl::IsResourceExhausted(status)) return status;
    return At(fmt::format("--repeat: {} calls share the limit of {} tasks", repeat, kMaxTasks),
              status);
  };
  HCCLSIM_ASSIGN_OR_RETURN(const Collective collective, ReadCollective(arguments, cluster.ranks()));
  const bool searches = SameName(options.algorithm, "best");
  if (searches) {
    HCCLSIM_ASSIGN_OR_RETURN(const TimingMode timing, ReadTiming(arguments));
    HCCLSIM_ASSIGN_OR_RETURN(options, BestOptions(collective, cluster, options, timing));
  }
  absl::StatusOr<Built> built = BuildCollective(collective, cluster, options);
  HCCLSIM_RETURN_IF_ERROR(with_repeats(built.status()));
  std::string reason = searches ? "the fastest in simulation" : built->choice.reason;
  if (built->choice.uses_split_ratio) {
    reason += fmt::format("; split ratio {}", options.split_ratio);
  }
  if (cluster.chip() != Chip::kIdeal) {
    reason += fmt::format("; {} mode", NameOf(built->choice.mode));
  }
  return Job{cluster, std::move(built->schedule), built->choice.name, reason,
             std::make_shared<Collective>(collective)};
}

// A file says how many ranks it has, so "ideal" needs no number.
absl::StatusOr<Cluster> ClusterForFile(const Arguments& arguments, Rank ranks) {
  std::string spec = arguments.Text("--cluster", "ideal");
  if (Lowered(Split(spec, ",")[0]) == "ideal") {
    spec.insert(Split(spec, ",")[0].size(), fmt::format(":{}", ranks));
  }
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster, ReadCluster(arguments, spec));
  if (cluster.ranks() < ranks) {
    return Invalid("the file has {} ranks and --cluster {} has {}; use a cluster of {} or more",
                   ranks, Quoted(spec), cluster.ranks(), ranks);
  }
  return cluster;
}

Job JobOfFile(Cluster cluster, Schedule schedule, const std::string& path) {
  Job job{.cluster = std::move(cluster),
          .schedule = std::move(schedule),
          .algorithm = "file",
          .file = path};
  job.schedule.resources.sources = {{path}};
  if (job.schedule.segments.size() != 1) return job;
  const std::vector<Call>& calls = job.schedule.segments[0]->calls;
  if (calls.empty() ||
      !std::ranges::all_of(calls, [&](const Call& call) { return call.claim == calls[0].claim; })) {
    return job;
  }
  if (job.schedule.resources.comms[calls[0].comm].members.size() == job.schedule.resources.ranks) {
    job.collective = calls[0].claim;
  }
  if (!calls[0].algorithm.empty()) job.algorithm = calls[0].algorithm;
  return job;
}

absl::StatusOr<Job> LoadCase(const Arguments& arguments, const std::string& folder) {
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments,
                                      Joined({{{"--cluster"}, {"--chip"}, {"--topology"}},
                                              OperatorFlags(),
                                              SizeFlags(),
                                              BuildFlags()}),
                                      "an ns-3-UB case has its own network and traffic"));
  HCCLSIM_ASSIGN_OR_RETURN(PacketCase packets, LoadPacketCase(folder));
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster, WithFaults(arguments, packets.cluster));
  return JobOfFile(std::move(cluster), std::move(packets.schedule), folder);
}

absl::StatusOr<Schedule> ReadSchedule(const Arguments& arguments, const std::string& path,
                                      std::string_view text) {
  std::vector<Flag> fixed = Joined({OperatorFlags(), SizeFlags(), BuildFlags()});
  std::erase_if(fixed, [](const Flag& flag) { return flag.name == "--deterministic"; });
  HCCLSIM_RETURN_IF_ERROR(
      RefuseFlags(arguments, fixed, "a schedule file states its own operator and tasks"));
  std::vector<std::string> warnings;
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, At(path, ReadScheduleFile(text, warnings)));
  for (const std::string& warning : warnings) Warn(fmt::format("{}: {}", path, warning));
  return schedule;
}

absl::StatusOr<Job> LoadFile(const Arguments& arguments, const std::string& path,
                             std::optional<std::string> read) {
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    return LoadCase(arguments, path);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, read ? *std::move(read) : ReadText(path));
  const auto cluster_for = [&](Rank ranks) { return ClusterForFile(arguments, ranks); };
  if (IsWorkloadFile(text)) return OpenWorkload(arguments, path, text, cluster_for);
  HCCLSIM_ASSIGN_OR_RETURN(std::optional<Imported> imported,
                           ImportJob(arguments, path, text, cluster_for));
  if (imported) return JobOfFile(imported->cluster, std::move(imported->schedule), path);
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, ReadSchedule(arguments, path, text));
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster, ClusterForFile(arguments, schedule.resources.ranks));
  return JobOfFile(std::move(cluster), std::move(schedule), path);
}

}  // namespace

std::vector<Flag> JobFlags() {
  return Joined({{{"file", "FILE",
                   "A schedule, workload, MSCCL XML or checker dump (- is standard input), or an "
                   "ns-3-UB case folder"}},
                 OperatorFlags(),
                 SizeFlags(),
                 BuildFlags(),
                 {{"--repeat", "N", "Calls back to back; default 1"}, DumpFlag()},
                 ClusterFlags()});
}

absl::StatusOr<Job> LoadJob(const Arguments& arguments, std::optional<std::string> text) {
  HCCLSIM_ASSIGN_OR_RETURN(Job job, OpenJob(arguments, std::move(text)));
  if (job.workload != nullptr) HCCLSIM_RETURN_IF_ERROR(BuildWhole(job));
  return job;
}

absl::StatusOr<Job> OpenJob(const Arguments& arguments, std::optional<std::string> text) {
  uint64_t repeat = 1;
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--repeat", repeat, [](std::string_view text) {
    return ParseUnsigned(text, 1, kMostRepeats);
  }));
  HCCLSIM_ASSIGN_OR_RETURN(
      Job job, arguments.Has("file") ? LoadFile(arguments, arguments.Text("file"), std::move(text))
                                     : BuildOperator(arguments, repeat));
  if (job.workload != nullptr) return job;
  if (const uint64_t tasks = repeat > 1 ? CountTasks(job.schedule).tasks : 0;
      tasks * repeat > kMaxTasks) {
    return Invalid("--repeat: {} calls of {} tasks are over the limit of {} tasks; use at most {}",
                   repeat, tasks, kMaxTasks, kMaxTasks / tasks);
  }
  HCCLSIM_RETURN_IF_ERROR(At("--repeat", Repeat(job.schedule, repeat)));
  job.repeat = repeat;
  return job;
}

}  // namespace hcclsim::cli
