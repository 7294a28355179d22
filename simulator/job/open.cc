// Opens an operator, or tells the kinds of file apart and opens one.
#include <filesystem>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/collectives/hccl_algo.h"
#include "hccl/formats/schedule_file.h"
#include "simulator/analysis/study.h"
#include "simulator/job/imports.h"
#include "simulator/job/job.h"
#include "simulator/job/real_job.h"
#include "simulator/job/resolve.h"
#include "simulator/job/saved_cluster.h"

namespace hcclsim::job {
namespace {

using namespace internal;

absl::StatusOr<std::shared_ptr<const Schedule>> Repeated(Schedule schedule, uint64_t repeat,
                                                         const Context& context) {
  if (repeat > 1) {
    const std::string field = FieldName(context, "repeat");
    if (const uint64_t tasks = CountTasks(schedule).tasks; tasks * repeat > kMaxTasks) {
      return Invalid("{}: {} calls of {} tasks are over the limit of {} tasks; use at most {}",
                     field, repeat, tasks, kMaxTasks, kMaxTasks / tasks);
    }
    HCCLSIM_RETURN_IF_ERROR(At(field, Repeat(schedule, repeat)));
  }
  return std::make_shared<const Schedule>(std::move(schedule));
}

std::string ReasonText(const Choice& choice, bool searched, const BuildOptions& options,
                       Chip chip) {
  std::string reason = searched ? "the fastest in simulation" : choice.reason;
  if (choice.uses_split_ratio) reason += fmt::format("; split ratio {}", options.split_ratio);
  if (chip != Chip::kIdeal) reason += fmt::format("; {} mode", NameOf(choice.mode));
  return reason;
}

absl::StatusOr<Job> OpenOperator(const JobRequest& request, const Context& context) {
  if (!request.collective.op) {
    return Invalid("give a file, or an operator as in {} allreduce {} 64M",
                   FieldName(context, "op"), FieldName(context, "size"));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, OpenCluster(request.cluster, context));
  HCCLSIM_ASSIGN_OR_RETURN(Collective collective, CollectiveOf(request.collective, request.size,
                                                               cluster.ranks(), context));
  BuildOptions options = OptionsOf(request.build, context);
  options.max_tasks /= request.repeat;
  const bool searches = SameName(options.algorithm, "best");
  if (searches) {
    HCCLSIM_ASSIGN_OR_RETURN(options, BestOptions(collective, cluster, options, request.timing));
  }
  absl::StatusOr<Built> built = BuildCollective(collective, cluster, options);
  if (request.repeat > 1 && absl::IsResourceExhausted(built.status())) {
    return At(fmt::format("{}: {} calls share the limit of {} tasks", FieldName(context, "repeat"),
                          request.repeat, kMaxTasks),
              built.status());
  }
  HCCLSIM_RETURN_IF_ERROR(built.status());
  if (!built->choice.refusal.empty()) Warn(context, built->choice.refusal);
  Job job{.cluster = cluster,
          .algorithm = built->choice.name,
          .reason = ReasonText(built->choice, searches, options, cluster.chip()),
          .collective = std::make_shared<Collective>(std::move(collective)),
          .repeat = request.repeat,
          .hccl_algorithm = built->choice.hccl_name};
  HCCLSIM_ASSIGN_OR_RETURN(job.schedule,
                           Repeated(std::move(built->schedule), request.repeat, context));
  return job;
}

// Sets the collective and the algorithm of `job`, if all calls of `schedule` claim the same.
void ReadClaim(const Schedule& schedule, Job& job) {
  if (schedule.segments.size() != 1) return;
  const std::vector<Call>& calls = schedule.segments[0]->calls;
  if (calls.empty() ||
      !std::ranges::all_of(calls, [&](const Call& call) { return call.claim == calls[0].claim; })) {
    return;
  }
  if (schedule.resources.comms[calls[0].comm].members.size() == schedule.resources.ranks) {
    job.collective = calls[0].claim;
  }
  if (!calls[0].algorithm.empty()) job.algorithm = calls[0].algorithm;
}

absl::StatusOr<Job> JobOfFile(Imported imported, const JobRequest& request,
                              const Context& context) {
  Job job{.cluster = std::move(imported.cluster),
          .file = request.file->name,
          .algorithm = "file",
          .repeat = request.repeat};
  imported.schedule.resources.sources = {{job.file}};
  ReadClaim(imported.schedule, job);
  HCCLSIM_ASSIGN_OR_RETURN(job.schedule,
                           Repeated(std::move(imported.schedule), request.repeat, context));
  return job;
}

absl::StatusOr<Imported> ImportCase(const JobRequest& request, const Context& context) {
  HCCLSIM_RETURN_IF_ERROR(Refuse(context,
                                 {FieldsOf(request.cluster), FieldsOf(request.collective),
                                  FieldsOf(request.size), FieldsOf(request.build)},
                                 "an ns-3-UB case has its own network and traffic",
                                 {"slow_link", "dead_link", "late_rank"}));
  StartPhase(context, "reading");
  HCCLSIM_ASSIGN_OR_RETURN(PacketCase packets, LoadPacketCase(request.file->name));
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster, WithFaults(request.cluster, packets.cluster));
  return Imported{std::move(cluster), std::move(packets.schedule)};
}

absl::StatusOr<Imported> ImportSchedule(const JobRequest& request, std::string_view text,
                                        const Context& context) {
  HCCLSIM_RETURN_IF_ERROR(Refuse(
      context, {FieldsOf(request.collective), FieldsOf(request.size), FieldsOf(request.build)},
      "a schedule file states its own operator and tasks", {"deterministic"}));
  const std::string& name = request.file->name;
  std::vector<std::string> warnings;
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule,
                           At(name, ReadScheduleFile(text, warnings, context.progress)));
  WarnOfFile(context, name, warnings);
  HCCLSIM_ASSIGN_OR_RETURN(const ClusterRequest wanted,
                           At(name, OrSavedCluster(request.cluster, text)));
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster,
                           ClusterForFile(wanted, schedule.resources.ranks, context));
  return Imported{std::move(cluster), std::move(schedule)};
}

// A workload need not have a call that would use the algorithm, and so find it wrong.
absl::Status CheckAlgorithmName(const BuildRequest& request, const Context& context) {
  if (!request.algo || SameName(*request.algo, "auto") || SameName(*request.algo, "best") ||
      SameName(*request.algo, "synth")) {
    return absl::OkStatus();
  }
  if (IsHcclAlgo(*request.algo)) {
    return At(FieldName(context, "algo"),
              ParseHcclAlgo(*request.algo, OpType::kAllReduce).status());
  }
  for (const std::string_view name : Split(*request.algo, "+")) {
    if (context.registry->Find(name) != nullptr) continue;
    return Invalid(
        "{}: {} is not an algorithm; use auto, best, an HCCL_ALGO string, or a name from `hcclsim "
        "algorithms`",
        FieldName(context, "algo"), Quoted(name));
  }
  return absl::OkStatus();
}

absl::StatusOr<Job> OpenWorkload(const JobRequest& request, std::string_view text,
                                 const Context& context) {
  HCCLSIM_RETURN_IF_ERROR(Refuse(context, {FieldsOf(request.collective), FieldsOf(request.size)},
                                 "a workload states its own calls",
                                 {"deterministic", "zero_copy"}));
  const std::string& name = request.file->name;
  std::vector<std::string> warnings;
  HCCLSIM_ASSIGN_OR_RETURN(Workload workload, At(name, ReadWorkloadFile(text, warnings)));
  WarnOfFile(context, name, warnings);
  HCCLSIM_RETURN_IF_ERROR(CheckAlgorithmName(request.build, context));
  const uint64_t repeat = workload.settings().repeat *= request.repeat;
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster,
                           ClusterForFile(request.cluster, workload.ranks(), context));
  return Job{.cluster = std::move(cluster),
             .workload = std::move(workload),
             .file = name,
             .repeat = repeat};
}

// Findings name the lines that `import` writes.
absl::StatusOr<Job> OpenReplay(JobRequest& request, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(ImportedWorkload imported, Import(request.file->name, context));
  request.file->name += " (imported)";
  HCCLSIM_ASSIGN_OR_RETURN(Job job, OpenWorkload(request, imported.text, context));
  job.assumptions = std::move(imported.assumptions);
  return job;
}

// Takes the file's text out of `request`.
absl::StatusOr<Job> OpenFile(JobRequest& request, const Context& context) {
  File& file = *request.file;
  if (std::error_code error; !file.text && std::filesystem::is_directory(file.name, error)) {
    if (!IsPacketCase(file.name)) return OpenReplay(request, context);
    HCCLSIM_ASSIGN_OR_RETURN(Imported packets, ImportCase(request, context));
    return JobOfFile(std::move(packets), request, context);
  }
  if (HoldsLogs(request)) return OpenReplay(request, context);
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text,
                           TextOf({file.name, std::move(file.text)}, context));
  StartPhase(context, "reading");
  if (IsWorkloadFile(text)) return OpenWorkload(request, text, context);
  HCCLSIM_ASSIGN_OR_RETURN(std::optional<Imported> imported, ImportForeign(request, text, context));
  if (!imported) {
    HCCLSIM_ASSIGN_OR_RETURN(imported, ImportSchedule(request, text, context));
  }
  return JobOfFile(*std::move(imported), request, context);
}

}  // namespace

absl::StatusOr<Job> Open(JobRequest request, const Context& context) {
  if (request.repeat < 1 || request.repeat > kMostRepeats) {
    return Invalid("{}: \"{}\" is not a whole number from 1 to {}", FieldName(context, "repeat"),
                   request.repeat, kMostRepeats);
  }
  HCCLSIM_ASSIGN_OR_RETURN(
      Job job, request.file ? OpenFile(request, context) : OpenOperator(request, context));
  job.options = {.build = OptionsOf(request.build, {.registry = context.registry}),
                 .zero_copy = request.collective.zero_copy,
                 .deterministic = request.collective.deterministic};
  job.timing = request.timing;
  return job;
}

absl::StatusOr<Job> FromSchedule(Schedule schedule, Cluster cluster) {
  const Rank ranks = schedule.resources.ranks;
  if (ranks == 0 || ranks > cluster.ranks()) {
    return Invalid("the schedule has {} ranks; use 1 to the cluster's {}", ranks, cluster.ranks());
  }
  Job job{.cluster = std::move(cluster)};
  ReadClaim(schedule, job);
  job.schedule = std::make_shared<const Schedule>(std::move(schedule));
  return job;
}

}  // namespace hcclsim::job
