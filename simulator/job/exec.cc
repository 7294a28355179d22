#include "simulator/job/exec.h"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "hccl/collectives/sizes.h"
#include "hccl/formats/schedule_file.h"
#include "hccl/text/numbers.h"
#include "simulator/job/recording.h"
#include "simulator/job/resolve.h"
#include "simulator/job/run_facts.h"
#include "simulator/job/saved_cluster.h"
#include "simulator/job/study_plan.h"
#include "simulator/runtime/run.h"

namespace hcclsim::job {
namespace {

using namespace internal;
using runtime::ProgramRun;
using runtime::RunOptions;

// Also fails on what is wrong with the outputs, since the run may be long.
absl::StatusOr<RunOptions> Prepare(const ExecRequest& request, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, OpenCluster(request.cluster, context));
  HCCLSIM_RETURN_IF_ERROR(CheckProfileRequest(request.run.profile, cluster.ranks(), context));
  const std::filesystem::path folder =
      std::filesystem::path(request.save.value_or("")).parent_path();
  if (!folder.empty() && access(folder.c_str(), W_OK) != 0) {
    return Invalid("{}: cannot write in {}", FieldName(context, "save"), Quoted(folder.string()));
  }
  const double launch_us = request.launch_us.value_or(cluster.description().host_loop_us);
  return RunOptions{
      .cluster = cluster,
      .toolkit = request.toolkit,
      .build = OptionsOf(request.build, {.registry = context.registry}),
      .fixed_buffsize = request.build.buffsize.has_value(),
      .deterministic = request.deterministic,
      .data = request.no_data ? runtime::DataMode::kNone : runtime::DataMode::kCompare,
      .launch = std::llround(launch_us * kMicrosecond),
      .hang_seconds = request.hang_seconds,
      .output_to_error = request.output_to_error,
      .quiet = request.quiet,
      .draw = request.draw,
      .on_failure = request.on_failure};
}

absl::StatusOr<ProgramRun> UnlessSignalled(absl::StatusOr<ProgramRun> run,
                                           const ExecRequest& request) {
  if (!run.ok() || run->interruption == 0) return run;
  if (request.on_signal) request.on_signal(run->interruption);
  return absl::CancelledError(fmt::format("signal {} ended the run", run->interruption));
}

bool StopsTheProgram(const Finding& finding) {
  return finding.kind == FindingKind::kDeadlock || finding.kind == FindingKind::kMismatch;
}

// `job` has the cluster, and the collective of a custom operator.
absl::StatusOr<ExecResult> ResultOf(ProgramRun run, const Job& job, const ExecRequest& request,
                                    const Context& context) {
  const Cluster& cluster = job.cluster;
  const auto schedule = std::make_shared<const Schedule>(std::move(run.schedule));
  if (request.save) {
    HCCLSIM_RETURN_IF_ERROR(
        SaveScheduleFile(*schedule, SavedClusterText(cluster), *request.save, context.progress));
  }
  ExecResult result{{.job = job,
                     .ranks = run.ranks,
                     .counts = CountTasks(*schedule),
                     .checked = true,
                     .findings = std::move(run.findings),
                     .failure = std::move(run.failure)},
                    std::move(run.drawing),
                    std::nullopt,
                    run.declined};
  if (request.run.keep_schedule) result.job.schedule = schedule;
  if (result.ranks != cluster.ranks()) result.job.collective = nullptr;
  Recording recording(request.run, schedule->resources, cluster, {.notes = &run.notes}, context);
  HCCLSIM_ASSIGN_OR_RETURN(
      result.timing, Simulate(*schedule, cluster,
                              {.observers = recording.Observers(), .progress = context.progress}));
  result.complete = std::ranges::none_of(result.findings, StopsTheProgram);
  if (!result.complete) result.timing = {.findings = result.findings};
  AddFacts(schedule->resources, result);
  if (result.timing.finished() && result.ranks > 0) {
    HCCLSIM_RETURN_IF_ERROR(recording.Finish(result));
  } else if (WantsProfile(request.run.profile)) {
    Warn(context, "no profile is written, since the run did not finish any work");
  }
  return result;
}

absl::StatusOr<ExecResult> Exec(
    const ExecRequest& request, const Context& context,
    const std::function<absl::StatusOr<ProgramRun>(const RunOptions&)>& start) {
  HCCLSIM_ASSIGN_OR_RETURN(const RunOptions options, Prepare(request, context));
  StartPhase(context, "running the program");
  HCCLSIM_ASSIGN_OR_RETURN(ProgramRun run, UnlessSignalled(start(options), request));
  return ResultOf(std::move(run), {.cluster = options.cluster, .algorithm = "program"}, request,
                  context);
}

Baseline BaselineOf(const Job& job, BuildOptions options) {
  const Bound bound = LowerBound(*job.collective, job.cluster, job.cluster.ranks());
  Baseline baseline{.bound_us =
                        bound.bandwidth_us * static_cast<double>(job.repeat) + bound.latency_us};
  options.algorithm = "auto";
  absl::StatusOr<Built> built = BuildCollective(*job.collective, job.cluster, options);
  if (!built.ok() || !Repeat(built->schedule, job.repeat).ok()) return baseline;
  if (const auto timing = Simulate(built->schedule, job.cluster);
      timing.ok() && timing->finished()) {
    baseline.auto_us = ToMicroseconds(timing->time);
    baseline.auto_algorithm = built->choice.name;
  }
  return baseline;
}

absl::Status CheckDriverRequest(const CustomOperator& custom, const ExecRequest& request,
                                const Context& context) {
  return Refuse(context,
                {custom.collective.zero_copy ? Fields{"zero_copy"} : Fields{},
                 request.launch_us ? Fields{"launch"} : Fields{}},
                "the driver times one call on the device, with staging");
}

}  // namespace

absl::StatusOr<ExecResult> ExecProgram(const std::vector<std::string>& command,
                                       const ExecRequest& request, const Context& context) {
  if (command.empty()) return Invalid("give a command, as in hcclsim exec -- ./my_program");
  return Exec(request, context,
              [&](const RunOptions& options) { return runtime::RunProgram(command, options); });
}

absl::StatusOr<ExecResult> ServeProgram(int socket, const ExecRequest& request,
                                        const Context& context) {
  return Exec(request, context,
              [&](const RunOptions& options) { return runtime::ServeProgram(socket, options); });
}

absl::StatusOr<ExecResult> ExecOperator(const CustomOperator& custom, const SizeRequest& size,
                                        const ExecRequest& request, const Context& context) {
  HCCLSIM_RETURN_IF_ERROR(CheckDriverRequest(custom, request, context));
  HCCLSIM_ASSIGN_OR_RETURN(const RunOptions options, Prepare(request, context));
  HCCLSIM_ASSIGN_OR_RETURN(Collective collective,
                           CollectiveOf(custom.collective, size, options.cluster.ranks(), context));
  const Job job{.cluster = options.cluster,
                .algorithm = custom.entry,
                .collective = std::make_shared<const Collective>(std::move(collective)),
                .repeat = custom.repeat};
  StartPhase(context, "running the program");
  HCCLSIM_ASSIGN_OR_RETURN(
      ProgramRun run,
      UnlessSignalled(runtime::RunOperator({custom.library, custom.entry, custom.repeat},
                                           *job.collective, options),
                      request));
  HCCLSIM_ASSIGN_OR_RETURN(ExecResult result, ResultOf(std::move(run), job, request, context));
  if (custom.with_baseline && result.right()) result.baseline = BaselineOf(job, options.build);
  return result;
}

absl::StatusOr<std::variant<Study, ExecResult>> SweepOperator(const CustomOperator& custom,
                                                              const SizeRange& sizes,
                                                              const ExecRequest& request,
                                                              const Context& context) {
  HCCLSIM_RETURN_IF_ERROR(CheckDriverRequest(custom, request, context));
  HCCLSIM_ASSIGN_OR_RETURN(RunOptions options, Prepare(request, context));
  HCCLSIM_ASSIGN_OR_RETURN(
      StudyPlan plan,
      PlanOf({custom.collective, sizes, request.build, {.loaded = options.cluster}}, context));
  options.build.algorithm = "auto";
  StartPhase(context, "running the operator", plan.sizes.size());
  for (const uint64_t bytes : plan.sizes) {
    HCCLSIM_ASSIGN_OR_RETURN(const Collective collective,
                             CompactWithDataSize(plan.collective, plan.cluster.ranks(), bytes));
    HCCLSIM_ASSIGN_OR_RETURN(
        ProgramRun run,
        UnlessSignalled(runtime::RunOperator({custom.library, custom.entry, custom.repeat},
                                             collective, options),
                        request));
    if (HasError(run.findings) || !run.failure.empty()) {
      Warn(context,
           fmt::format("the sweep stops at {}, where the operator goes wrong", BytesText(bytes)));
      return ResultOf(std::move(run), {.cluster = plan.cluster}, request, context);
    }
    plan.entrants.push_back(
        {custom.entry, std::make_shared<Schedule>(std::move(run.schedule)), bytes});
    if (context.progress != nullptr) context.progress->Advance(1);
  }
  return hcclsim::Sweep(plan);
}

}  // namespace hcclsim::job
