// The reader of each kind of cluster file.
#pragma once

#include <map>

#include "hccl/cluster/description.h"
#include "hccl/cluster_files/cluster_files.h"
#include "hccl/text/json_files.h"

namespace hcclsim {

absl::StatusOr<ClusterDescription> ReadClusterToml(std::string_view text);
// Versions 1.0 and 1.2, and the group_list form.
absl::StatusOr<ClusterDescription> ReadRankTableV1(const Json& table, const ClusterSource& source);
absl::StatusOr<ClusterDescription> ReadRankTableV2(const Json& table, const ClusterSource& source);
// One server, with a rank for each peer.
absl::StatusOr<ClusterDescription> ReadTopologyAlone(const Json& topology,
                                                     std::optional<Chip> chip);

// Values that must not repeat. The error names both entries.
class Unique {
 public:
  absl::Status Add(const Json& entry, const std::string& value);

 private:
  std::map<std::string, Json> first_;
};

// A device as a rank table lists it.
struct ListedDevice {
  Json rank_id;  // missing in the group_list form, where ranks follow the file's order
  uint64_t rank = 0;
  size_t server = 0;  // in the order of the file
  uint32_t device = 0;
};

// `servers` in the order of their ranks, with their devices. Ranks must cover 0 to N-1, and those
// of a server or of a pod must be consecutive.
absl::StatusOr<std::vector<Server>> SeatDevices(std::vector<Server> servers,
                                                std::vector<ListedDevice> devices);

// Fails unless `count`, if it is there, is the length of `list`.
absl::Status CheckCount(const Json& count, const Json& list, size_t length);
absl::Status CheckStatus(const Json& table);

}  // namespace hcclsim
