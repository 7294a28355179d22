// The places in a program from which it calls the runtime. Each is a source of the schedule.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "simulator/runtime/server/debug_info.h"
#include "simulator/runtime/wire.h"
#include "tasks/schedule_writer.h"

namespace hcclsim::runtime {

// 0 is the place that is not known.
using SiteId = uint32_t;

class CallSites {
 public:
  explicit CallSites(ScheduleWriter& writer) : writer_(writer) {}

  // Reads a kDefineSite request. Equal stacks of different processes give one site.
  SiteId Define(wire::Message& request);
  SiteId Known(uint64_t site) const { return site < sites_.size() ? static_cast<SiteId>(site) : 0; }

  TaskOrigin OriginOf(SiteId site) const { return sites_[site].origin; }
  // The function of the API that is called there.
  const std::string& CalleeOf(SiteId site) const { return sites_[site].callee; }
  // A call that is no task, for a finding.
  TaskPlace PlaceOf(SiteId site, Rank rank, std::string text) const;
  // ", acquired at op.cc:46" for the verb "acquired". Empty without debug information.
  std::string Where(std::string_view verb, SiteId site) const;

 private:
  struct Site {
    TaskOrigin origin;
    std::string callee;
  };
  using Stack = std::vector<std::pair<std::string, uint64_t>>;  // modules and addresses

  ScheduleWriter& writer_;
  DebugInfo debug_info_;
  std::vector<Site> sites_ = {Site()};
  absl::flat_hash_map<std::pair<std::string, Stack>, SiteId> ids_;
};

}  // namespace hcclsim::runtime
