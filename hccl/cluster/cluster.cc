#include "hccl/cluster/cluster.h"

#include "hccl/cluster/fabric.h"

namespace hcclsim {

absl::StatusOr<Cluster> Cluster::Create(ClusterDescription description) {
  HCCLSIM_ASSIGN_OR_RETURN(std::shared_ptr<const Fabric> fabric,
                           Fabric::Create(std::move(description)));
  return Cluster(std::move(fabric));
}

Cluster Cluster::Ideal(Rank ranks) {
  ClusterDescription description = ChipDefaults(Chip::kIdeal);
  description.servers = {ServerOfSize(ranks)};
  return Create(std::move(description)).value();
}

const ClusterDescription& Cluster::description() const { return fabric_->description(); }
Chip Cluster::chip() const { return description().chip; }
Rank Cluster::ranks() const { return fabric_->ranks(); }
uint32_t Cluster::servers() const { return static_cast<uint32_t>(description().servers.size()); }
uint32_t Cluster::ServerOf(Rank rank) const { return fabric_->SeatOf(rank).server; }
uint32_t Cluster::PodOf(Rank rank) const { return fabric_->SeatOf(rank).pod; }
uint32_t Cluster::DeviceOf(Rank rank) const { return fabric_->SeatOf(rank).device; }
const Limits& Cluster::limits() const { return description().limits; }

std::optional<Transport> Cluster::TransportBetween(Rank a, Rank b) const {
  const std::optional<LinkKind> kind = fabric_->KindBetween(a, b, std::nullopt);
  return kind ? std::optional(TransportOf(*kind)) : std::nullopt;
}

bool Cluster::Connects(Rank a, Rank b, Transport transport) const {
  return fabric_->KindBetween(a, b, transport).has_value();
}

}  // namespace hcclsim
