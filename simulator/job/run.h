// Checks a job, or checks and times it. A fault of the job is a finding in the result; an error
// status means that the request itself is wrong.
//
//   absl::StatusOr<job::RunResult> result = job::Run(*opened, {.explain = true});
//
// A workload's tasks are made, used and dropped segment by segment, unless a request needs them
// all.
#pragma once

#include <cstddef>

#include "simulator/analysis/bound.h"
#include "simulator/analysis/critical_path.h"
#include "simulator/data/data_check.h"
#include "simulator/job/job.h"

namespace hcclsim::profile {
struct Exposure;  // simulator/profile/exposure.h
}

namespace hcclsim::job {

struct CheckRequest {
  bool data = false;  // also run it on real bytes, and compare with a reference
  bool draw = false;
  // If set, also run it on these bytes: the input of each rank's one call.
  std::optional<std::vector<std::vector<std::byte>>> inputs;
};

struct CheckResult {
  std::string file;                              // empty for an operator
  std::shared_ptr<const Collective> collective;  // as in the job
  Rank ranks = 0;
  uint64_t tasks = 0;
  bool result_checked = false;  // some call claims a result
  std::vector<Finding> findings;
  std::optional<DataCheck> data;
  std::string drawing;  // the tasks around the first finding, for Graphviz
  // For `inputs`: each rank's output. Empty if the job hangs.
  std::vector<std::vector<std::byte>> outputs;

  bool valid() const { return !HasError(findings); }
};

absl::StatusOr<CheckResult> Check(Job job, const CheckRequest& request = {},
                                  const Context& context = {});

struct ProfileRequest {
  std::optional<std::string> folder;   // gets a folder for each rank, as Ascend's profiler writes
  std::optional<std::string> trace;    // the path of one Perfetto trace of all ranks
  std::optional<std::string> summary;  // the name of an msprof summary, for RunResult::summary
  std::vector<Rank> ranks;             // by default all for a folder, and else rank 0
  bool force = false;                  // replace an existing profile or trace
};

struct RunRequest {
  bool check = true;
  bool explain = false;
  ProfileRequest profile;
  bool keep_schedule = false;
  bool list_calls = false;
  bool list_tasks = false;
  bool exposure = false;  // also of a workload that is too long to get one by default
};

// The most that any one rank needs.
struct RankNeeds {
  uint32_t streams = 0;
  uint32_t notifies = 0;
  uint32_t queues = 0;
};

// In GB/s, as hccl_test counts them.
struct Bandwidth {
  double algorithm = 0;
  double bus = 0;
};

struct Explanation {
  CriticalPath critical_path;
  std::optional<Bound> bound;  // if the job is one collective
  // If unaligned addresses slow an operator down: the nearest size at which they do not, as
  // hccl_test counts it.
  std::optional<uint64_t> aligned_size;
};

// Four of five measurements should fall between the two.
struct TimeRange {
  double low_us = 0;
  double high_us = 0;
};

// One rank's part in a call. Times have whole nanoseconds, as in a profile.
struct TimedCall {
  Rank rank = 0;
  uint32_t stream = 0;
  std::string comm;
  std::optional<OpType> op;  // empty if it claims no result
  std::string algorithm;
  uint64_t count = 0;
  uint64_t bytes = 0;
  double start_us = 0;
  double end_us = 0;
};

// A descriptor, a request, a compute step or a mark.
struct TimedTask {
  Rank rank = 0;
  uint32_t stream = 0;
  Kind kind = Kind::kMark;
  std::string name;  // of a compute step or a mark
  std::optional<Rank> peer;
  uint64_t bytes = 0;
  double start_us = 0;
  double end_us = 0;
};

struct RunResult {
  // As it ran. It has no workload, and a schedule only with `keep_schedule`.
  Job job;
  Rank ranks = 0;
  TaskCounts counts;
  RankNeeds needs;
  bool checked = false;
  std::vector<Finding> findings;  // the checker's, or else the engine's
  bool complete = true;           // false if faults between calls left some without tasks
  Timing timing;
  std::optional<Bandwidth> bandwidth;      // if the job is one collective
  std::string note;                        // says so if no measurement stands behind the time
  std::optional<Explanation> explanation;  // with `explain`, if the job finishes
  std::string summary;                     // CSV
  std::vector<TimedCall> calls;            // with `list_calls`, by rank and start
  std::vector<TimedTask> tasks;            // with `list_tasks`, by rank and start
  std::string failure;  // if a program made the tasks: its crash, or its status other than 0
  std::optional<TimeRange> time_range;  // empty where no measurement supports one; `note` says why
  // Of a workload that finishes: each call's time, and the part of it that compute does not hide.
  std::shared_ptr<const profile::Exposure> exposure;

  bool valid() const { return !HasError(findings); }
  // Empty if the job never finishes.
  std::optional<double> time_us() const {
    return timing.finished() ? std::optional(ToMicroseconds(timing.time)) : std::nullopt;
  }
};

absl::StatusOr<RunResult> Run(Job job, const RunRequest& request = {}, const Context& context = {});

}  // namespace hcclsim::job
