// A job is what every command works on: an operator or a file, opened on a cluster.
//
//   absl::StatusOr<job::Job> opened = job::Open({.collective = {.op = OpType::kAllReduce},
//                                                .size = {.bytes = 64 << 20},
//                                                .cluster = {.spec = "a2:2x8"}});
//
// run.h checks and times it.
#pragma once

#include <memory>

#include "hccl/workload/build.h"
#include "simulator/engine/engine.h"
#include "simulator/job/request.h"

namespace hcclsim::job {

inline constexpr uint64_t kMostRepeats = 1'000'000;

struct JobRequest {
  // A schedule, a workload, MSCCL XML or a log with checker dumps, told apart by content; or the
  // folder of an ns-3-UB case, or of a real job's logs or profile. Without it, the job is the
  // operator of `collective` and `size`.
  std::optional<File> file;
  OperatorRequest collective;
  SizeRequest size;
  BuildRequest build;
  ClusterRequest cluster;  // for a file, the default is "ideal"
  TimingMode timing = TimingMode::kDevice;
  uint64_t repeat = 1;              // calls back to back
  std::optional<std::string> dump;  // in a log with several: its number, or the name of its test
};

// Exactly one of `schedule` and `workload` is set. Copies share the schedule.
struct Job {
  Cluster cluster;
  std::shared_ptr<const Schedule> schedule;  // with its repeats
  std::optional<Workload> workload;          // its tasks are made while it runs
  WorkloadOptions options;                   // how the tasks were built, or will be
  TimingMode timing = TimingMode::kDevice;
  std::string file;  // empty for an operator
  std::string algorithm;
  std::string reason;                            // for that algorithm; empty for a file
  std::shared_ptr<const Collective> collective;  // null unless the job is one claimed collective
  uint64_t repeat = 1;
  std::string hccl_algorithm;  // HCCL's own name for `algorithm`, where HCCL's rules picked it
  // Of a workload that was imported from logs or a profile: what these did not say.
  std::vector<std::string> assumptions;

  Rank ranks() const { return workload ? workload->ranks() : schedule->resources.ranks; }
};

absl::StatusOr<Job> Open(JobRequest request, const Context& context = {});
// The job of a schedule that the caller has made. Fails if the cluster has too few ranks.
absl::StatusOr<Job> FromSchedule(Schedule schedule, Cluster cluster);

struct BuiltJob {
  Cluster cluster;
  std::shared_ptr<const Schedule> schedule;
  std::vector<Finding> findings;  // why it lacks some of a workload's calls; empty if it has all
};

// All of a job's tasks at once.
absl::StatusOr<BuiltJob> Build(Job job, const Context& context = {});

}  // namespace hcclsim::job
