// Records a run and writes it as the files of Ascend's profiler, or as one Perfetto trace.
//
//   Profile profile(schedule.resources, cluster);
//   Simulate(schedule, cluster, {.observers = {&profile.observer()}});
//   profile.WriteFolders("profile");
//
// Records wait in a temporary file, so memory holds only one rank's at a time.
#pragma once

#include <memory>

#include "hccl/text/file.h"
#include "simulator/profile/tracker.h"

namespace hcclsim::profile {

struct ProfileOptions {
  std::vector<Rank> ranks;   // that get a folder; empty: all
  bool whole_trace = false;  // also keep the other ranks, for WriteTrace
  std::string model_name = "hcclsim";
  const CallNotes* notes = nullptr;
  ProgressMeter* progress = nullptr;  // advances by one for each rank that is written
};

class Profile {
 public:
  // `resources` and the notes may grow during the run, and must outlive the profile.
  Profile(const Resources& resources, Cluster cluster, ProfileOptions options = {});
  ~Profile();

  Observer& observer();

  // The rest is for after the run.

  // A rank<N>_ascend_pt folder for each rank that did anything. Nothing appears until all are
  // complete. With `force` they replace the folders of an earlier profile; other files in `folder`
  // are never touched.
  absl::Status WriteFolders(const std::string& folder, bool force = false);
  absl::Status WriteTrace(Output& out);
  // One of the nine summaries as CSV, for the chosen ranks. Gives how many rows it has.
  absl::StatusOr<uint64_t> WriteSummary(std::string_view name, Output& out);

 private:
  class Store;
  std::unique_ptr<Store> store_;
};

// The stem of a summary's file, from that stem or its name in msprof's factory.
absl::StatusOr<std::string_view> ParseSummaryName(std::string_view name);

// Fails if writing there would replace a profile; for use before a long run.
absl::Status CheckNoProfileIn(const std::string& folder);

// "0,3,8-15" as sorted ranks, each below `ranks`.
absl::StatusOr<std::vector<Rank>> ParseRanks(std::string_view text, Rank ranks);

}  // namespace hcclsim::profile
