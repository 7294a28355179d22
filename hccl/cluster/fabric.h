// The links of a cluster, and the routes between two ranks, worked out when asked for.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hccl/cluster/description.h"

namespace hcclsim {

// One direction of one link. A node below kMaxRanks is a rank; the rest are switches.
struct Link {
  LinkKind kind = LinkKind::kMemory;
  uint32_t from = 0;
  uint32_t to = 0;

  uint64_t key() const {
    return uint64_t{static_cast<uint8_t>(kind)} << 56 | uint64_t{from} << 28 | to;
  }
};

struct Hop {
  Link link;
  double rate = 0;  // GB/s, above 0
};

using Route = absl::InlinedVector<Hop, 6>;

// How data goes from one rank to another. A transfer is spread over all of the routes. A route
// with no hop has no limit on its rate.
struct Path {
  LinkKind kind = LinkKind::kMemory;
  absl::InlinedVector<Route, 1> routes;
};

Transport TransportOf(LinkKind kind);
// From a remote record over `kind` to its notify.
double SignalMicroseconds(const ClusterDescription& description, const ModeFigures& mode,
                          LinkKind kind);

// The rate of a device's Clos endpoint in whole mesh links, which HCCL takes as its ports.
uint64_t ClosPorts(const ClusterDescription& description);

class Graph;

class Fabric {
 public:
  static absl::StatusOr<std::shared_ptr<const Fabric>> Create(ClusterDescription description);
  ~Fabric();

  struct Seat {
    uint32_t server = 0;
    uint32_t pod = 0;
    uint32_t device = 0;
  };

  const ClusterDescription& description() const { return description_; }
  Rank ranks() const { return static_cast<Rank>(seats_.size()); }
  const Seat& SeatOf(Rank rank) const { return seats_[rank]; }

  // The kind of link that joins two ranks, among those that carry `transport` if one is given.
  // `over_switch` passes over a direct link, where the chip's wiring also has a switched one.
  std::optional<LinkKind> KindBetween(Rank from, Rank to, std::optional<Transport> transport,
                                      bool over_switch = false) const;
  // Without routes when there is no such link.
  Path PathBetween(Rank from, Rank to, std::optional<Transport> transport,
                   bool over_switch = false) const;

  std::string LinkText(const Link& link) const;  // "hccs 0 -> 1"

 private:
  explicit Fabric(ClusterDescription description);

  absl::Status SeatRanks();
  absl::Status ApplyFaults();
  // The kinds that the chip's wiring offers between two ranks, the preferred one first.
  std::span<const LinkKind> WiredKinds(Rank from, Rank to, bool over_switch) const;
  void AddWiredRoutes(Rank from, Rank to, Path& path) const;
  void SlowOrDropFaultyRoutes(Path& path) const;
  bool Carries(LinkKind kind, std::optional<Transport> transport) const;

  ClusterDescription description_;
  std::vector<Seat> seats_;
  std::vector<uint32_t> leaf_ranks_;  // how many ranks hang on each RoCE leaf
  std::unique_ptr<const Graph> graph_;
  absl::flat_hash_map<uint64_t, double> fault_factors_;  // by Link::key
};

}  // namespace hcclsim
