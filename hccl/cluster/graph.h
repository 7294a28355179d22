// Routing over a custom graph of ranks and switches. Only switches forward.
#pragma once

#include <absl/functional/function_ref.h>

#include "hccl/cluster/fabric.h"

namespace hcclsim {

class Graph {
 public:
  static absl::StatusOr<std::unique_ptr<const Graph>> Create(const ClusterDescription& description,
                                                             Rank ranks);

  // The pair's given routes, or else one shortest route for each link out of `from` that starts
  // one.
  Path PathBetween(Rank from, Rank to, absl::FunctionRef<bool(const Link&)> usable) const;
  const std::string& SwitchName(uint32_t node) const;

 private:
  static constexpr uint16_t kApart = UINT16_MAX;

  absl::StatusOr<uint32_t> NodeNamed(const std::string& name, bool may_add);
  absl::Status AddLink(const GraphLink& link, const ClusterDescription& description);
  absl::Status AddRoute(const std::vector<std::string>& names);
  void MeasureDistances();
  std::span<const Hop> HopsFrom(uint32_t node) const;
  // Hops from `node` to rank `to`, forwarding through switches alone.
  uint32_t Distance(uint32_t node, Rank to) const;

  Rank ranks_ = 0;
  std::vector<std::string> switches_;
  absl::flat_hash_map<std::string, uint32_t> switch_nodes_;
  absl::flat_hash_map<uint32_t, std::vector<Hop>> hops_;  // by the node that they leave
  std::vector<uint16_t> distances_;                       // switch x switch
  absl::flat_hash_map<std::pair<Rank, Rank>, std::vector<Route>> given_routes_;
};

}  // namespace hcclsim
