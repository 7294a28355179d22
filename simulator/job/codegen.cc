#include "simulator/job/codegen.h"

#include <filesystem>

#include "hccl/codegen/operator_files.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "simulator/check/checker.h"
#include "simulator/job/resolve.h"

namespace hcclsim::job {
namespace {

using namespace internal;

// g++ takes about a second for 10,000 of them.
constexpr uint64_t kMostTasks = 1'000'000;
constexpr uint64_t kMostTasksOfAllRoots = 100'000;

absl::StatusOr<double> PlannedMicroseconds(const Job& job) {
  ClusterDescription description = job.cluster.description();
  description.modes.fill(job.cluster.description().mode(ExpansionMode::kAiCpu));
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, Cluster::Create(std::move(description)));
  HCCLSIM_ASSIGN_OR_RETURN(const Timing timing, Simulate(*job.schedule, cluster));
  return ToMicroseconds(timing.time);
}

absl::Status CheckJob(const Job& job, const CodegenRequest& request, const Context& context) {
  if (job.workload || job.collective == nullptr || job.repeat > 1 ||
      job.schedule->segments[0]->calls.size() != job.ranks()) {
    return Invalid(
        "an operator is one collective call of all ranks; give an operator, or a schedule file of "
        "one call");
  }
  if (job.collective->in_place && job.collective->op != OpType::kBroadcast) {
    return Invalid("the schedule is in place; give one with separate input and output");
  }
  if (const uint64_t tasks = CountTasks(*job.schedule).tasks; tasks > kMostTasks) {
    return Invalid(
        "the job has {} tasks, and the most is {}; give a smaller {}, since the operator serves "
        "any count",
        tasks, kMostTasks, FieldName(context, "size"));
  }
  return codegen::CheckOperator(job.collective->op, request.entry);
}

// Leaves out a root for which the algorithm is not valid on this cluster.
void AddOtherRoots(JobRequest request, const Job& first, const Context& context,
                   codegen::Operator& op) {
  for (Rank root = 0; root < first.ranks(); ++root) {
    if (root == first.collective->root) continue;
    request.collective.root = root;
    const absl::StatusOr<Job> job =
        Open(request, {.progress = context.progress, .registry = context.registry});
    if (!job.ok() || HasError(Check(*job->schedule, job->cluster))) continue;
    absl::StatusOr<codegen::Program> program =
        codegen::ProgramOf(*job->schedule, *job->collective, job->cluster);
    if (program.ok()) op.programs.push_back(*std::move(program));
  }
}

absl::Status Write(const std::vector<codegen::SourceFile>& files, const CodegenRequest& request,
                   const Context& context) {
  const std::filesystem::path folder = request.folder;
  std::error_code error;
  for (const codegen::SourceFile& file : files) {
    if (request.force || !std::filesystem::exists(folder / file.name, error)) continue;
    return Invalid("{} exists; use another folder, or {} to replace it",
                   Quoted((folder / file.name).string()), FieldName(context, "force"));
  }
  std::filesystem::create_directories(folder, error);
  if (error)
    return Invalid("cannot make the folder {}: {}", Quoted(request.folder), error.message());
  for (const codegen::SourceFile& file : files) {
    HCCLSIM_RETURN_IF_ERROR(WriteFile(folder / file.name, [&](Output& out) {
      out.Write(file.text);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CodegenResult> Codegen(JobRequest job, const CodegenRequest& request,
                                      const Context& context) {
  if (job.collective.zero_copy) {
    return Invalid("{}: a custom operator reaches only its peers' CCL buffers; leave it out",
                   FieldName(context, "zero_copy"));
  }
  // An algorithm's tasks are the same in place, less the copies that then have nothing to do.
  const bool from_algorithm = !job.file;
  if (from_algorithm) job.collective.in_place = false;
  HCCLSIM_ASSIGN_OR_RETURN(const Job opened, Open(job, context));
  HCCLSIM_RETURN_IF_ERROR(CheckJob(opened, request, context));
  const Collective& collective = *opened.collective;
  CodegenResult result = {request,
                          Check(*opened.schedule, opened.cluster, {.progress = context.progress}),
                          opened.algorithm};
  if (HasError(result.findings)) return result;

  HCCLSIM_ASSIGN_OR_RETURN(result.planned_us, PlannedMicroseconds(opened));
  codegen::Operator op = {
      .entry = request.entry,
      .collective = collective,
      .cluster = opened.cluster,
      .scales = from_algorithm,
      .origin = from_algorithm ? fmt::format("{} at {}", opened.algorithm,
                                             BytesText(DataSizeOf(collective, opened.ranks())))
                               : opened.file,
      .planned_us = result.planned_us};
  absl::StatusOr<codegen::Program> program =
      codegen::ProgramOf(*opened.schedule, collective, opened.cluster);
  if (!program.ok()) return from_algorithm ? program.status() : At(opened.file, program.status());
  op.programs.push_back(*std::move(program));
  if (from_algorithm && HasRoot(collective.op) && !job.collective.root &&
      CountTasks(*opened.schedule).tasks * opened.ranks() <= kMostTasksOfAllRoots) {
    AddOtherRoots(std::move(job), opened, context, op);
  }
  const std::vector<codegen::SourceFile> files = codegen::FilesOf(op);
  HCCLSIM_RETURN_IF_ERROR(Write(files, request, context));
  for (const codegen::SourceFile& file : files) result.files.push_back(file.name);
  return result;
}

}  // namespace hcclsim::job
