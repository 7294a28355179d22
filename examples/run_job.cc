// What the commands do, through simulator/job: tunes an AllReduce, saves the winner as a schedule
// file, and runs that file with an explanation.
// Run it with: bazel run //examples:run_job -- /tmp/winner.jsonl
#include "hccl/formats/schedule_file.h"
#include "simulator/job/run.h"
#include "simulator/job/sweep.h"

using namespace hcclsim;

absl::Status TuneSaveAndRun(const std::string& path) {
  constexpr uint64_t kBytes = 4 << 20;
  const job::OperatorRequest allreduce{.op = OpType::kAllReduce};
  const job::ClusterRequest cluster{.spec = "a2:2x4"};

  HCCLSIM_ASSIGN_OR_RETURN(
      const Study tuning,
      job::Tune({.collective = allreduce, .sizes = {kBytes, kBytes}, .cluster = cluster}));
  const Point& best = tuning.points.front();
  fmt::print("tuned: {:.3f} us with {}\n", best.time_us, best.algorithm);

  const job::BuildRequest winner{
      .algo = best.algorithm, .buffsize = best.buffsize, .split_ratio = best.split_ratio};
  HCCLSIM_ASSIGN_OR_RETURN(const job::Job built, job::Open({.collective = allreduce,
                                                            .size = {.bytes = kBytes},
                                                            .build = winner,
                                                            .cluster = cluster}));
  HCCLSIM_RETURN_IF_ERROR(SaveScheduleFile(*built.schedule, path));

  HCCLSIM_ASSIGN_OR_RETURN(job::Job saved,
                           job::Open({.file = job::File{path}, .cluster = cluster}));
  HCCLSIM_ASSIGN_OR_RETURN(const job::RunResult result,
                           job::Run(std::move(saved), {.explain = true}));
  if (!result.valid()) return Invalid("{}", result.findings.front().message);
  fmt::print("saved: {:.3f} us; the bound is {:.3f} us\n", *result.time_us(),
             result.explanation->bound->total_us());
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  const absl::Status status = TuneSaveAndRun(argc > 1 ? argv[1] : "winner.jsonl");
  if (!status.ok()) fmt::print(stderr, "{}\n", MessageOf(status));
  return status.ok() ? 0 : 1;
}
