// Clusters from presets and files. docs/clusters.md describes each form.
#pragma once

#include <optional>
#include <string>

#include "hccl/cluster/cluster.h"
#include "tasks/schedule.h"

namespace hcclsim {

struct ClusterSource {
  std::optional<Chip> chip;  // for a rank table; by default its version decides
  std::string topology;      // the text of a 2.0 topology file, or empty
  // If set, gets what reads here but would fail in HCCL.
  std::vector<std::string>* warnings = nullptr;
};

// `spec` is a preset, or the path of a cluster file, a rank table or a topology file.
absl::StatusOr<Cluster> LoadCluster(const std::string& spec, const ClusterSource& source = {});
// The same for the text of such a file, told apart by its content.
absl::StatusOr<Cluster> ReadCluster(std::string_view text, const ClusterSource& source = {});

// A cluster file that reads back as the same cluster.
std::string ClusterFileText(const Cluster& cluster);

// The folder of an ns-3-UB packet simulation: its network, and its traffic as a schedule.
struct PacketCase {
  Cluster cluster;
  Schedule schedule;
};
absl::StatusOr<PacketCase> LoadPacketCase(const std::string& folder);

}  // namespace hcclsim
