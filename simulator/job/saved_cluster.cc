#include "simulator/job/saved_cluster.h"

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/formats/schedule_file.h"

namespace hcclsim::job::internal {

std::string PresetOf(const Cluster& cluster) {
  const uint32_t servers = cluster.servers();
  const uint32_t pods = cluster.PodOf(cluster.ranks() - 1) + 1;
  const Rank devices = cluster.ranks() / servers;
  const std::string text = ClusterFileText(cluster);
  for (const std::string& shape :
       {cluster.chip() == Chip::kIdeal ? std::to_string(cluster.ranks())
                                       : fmt::format("{}x{}", servers, devices),
        fmt::format("{}x{}x{}", pods, servers / pods, devices)}) {
    std::string spec = fmt::format("{}:{}", NameOf(cluster.chip()), shape);
    const absl::StatusOr<Cluster> preset = Cluster::FromPreset(spec);
    if (preset.ok() && ClusterFileText(*preset) == text) return spec;
  }
  return "";
}

std::string SavedClusterText(const Cluster& cluster) {
  const std::string preset = PresetOf(cluster);
  if (preset.empty()) return ClusterFileText(cluster);
  return cluster.chip() == Chip::kIdeal ? "" : preset;
}

absl::StatusOr<ClusterRequest> OrSavedCluster(ClusterRequest request, std::string_view file) {
  if (request.spec || request.loaded || request.topology || request.chip) return request;
  HCCLSIM_ASSIGN_OR_RETURN(const std::string saved, ClusterOfScheduleFile(file));
  if (saved.empty()) return request;
  // Never a path, so that a file cannot make its reader open another.
  absl::StatusOr<Cluster> cluster =
      saved.find('\n') == std::string::npos ? Cluster::FromPreset(saved) : ReadCluster(saved);
  if (!cluster.ok()) return At("the cluster of the first line", cluster.status());
  request.loaded = *std::move(cluster);
  return request;
}

}  // namespace hcclsim::job::internal
