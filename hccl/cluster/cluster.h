// A machine to run on: its ranks, where they sit, and how they reach each other.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tasks/chip.h"
#include "tasks/collective.h"

namespace hcclsim {

struct ClusterDescription;
class Fabric;

// Immutable and cheap to copy.
class Cluster {
 public:
  static absl::StatusOr<Cluster> Create(ClusterDescription description);
  // A preset such as "a2:2x8", "a3:2x2x16", "a2:8+4" or "ideal:16,latency=2us".
  static absl::StatusOr<Cluster> FromPreset(std::string_view spec);
  // The textbook machine with its default figures; `ranks` is 1 to kMaxRanks.
  static Cluster Ideal(Rank ranks);

  Chip chip() const;
  Rank ranks() const;
  uint32_t servers() const;
  uint32_t ServerOf(Rank rank) const;
  uint32_t PodOf(Rank rank) const;
  uint32_t DeviceOf(Rank rank) const;  // its physical index in its server
  const Limits& limits() const;

  // The engine that HCCL uses between two ranks; empty when no link joins them.
  std::optional<Transport> TransportBetween(Rank a, Rank b) const;
  // Whether `transport` can carry data or a signal between them at all.
  bool Connects(Rank a, Rank b, Transport transport) const;

  const ClusterDescription& description() const;
  const Fabric& fabric() const { return *fabric_; }

 private:
  explicit Cluster(std::shared_ptr<const Fabric> fabric) : fabric_(std::move(fabric)) {}

  std::shared_ptr<const Fabric> fabric_;
};

}  // namespace hcclsim
