// The observers of one run: all that its request wants to know besides the time. Private to this
// package.
#pragma once

#include "simulator/job/run.h"
#include "simulator/profile/profile.h"

namespace hcclsim::job::internal {

// Fails on all that can be known before a long run.
absl::Status CheckProfileRequest(const ProfileRequest& request, Rank ranks, const Context& context);
bool WantsProfile(const ProfileRequest& request);

class Recording {
 public:
  // All references must outlive it. `request.profile` has passed CheckProfileRequest.
  Recording(const RunRequest& request, const Resources& resources, const Cluster& cluster,
            profile::ProfileOptions options, const Context& context);
  ~Recording();

  std::vector<Observer*> Observers();
  // After the run, whose timing `result` holds: writes the profile, and fills in the summary, the
  // explanation and the lists.
  absl::Status Finish(RunResult& result);

 private:
  class Lists;

  absl::Status WriteProfile(RunResult& result);

  const RunRequest& request_;
  const Context& context_;
  std::optional<profile::Profile> profile_;
  std::optional<CriticalPathFinder> finder_;
  std::unique_ptr<Lists> lists_;
};

}  // namespace hcclsim::job::internal
