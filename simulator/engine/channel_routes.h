// The routes of a schedule's channels over a cluster's links, the rate at which a move may use
// them, and a count of what each link carried.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "hccl/cluster/fabric.h"
#include "simulator/engine/engine.h"
#include "simulator/engine/network.h"

namespace hcclsim::internal {

// One route of a channel. A move is spread over all of its channel's routes, as one flow on each.
struct ChannelRoute {
  double rate = 0;     // of its slowest link, in bytes per picosecond; infinite with no link
  double share = 1;    // of the channel's bytes
  uint64_t bytes = 0;  // that the channel has carried; only on its first route
  uint32_t first_link = 0;
  uint16_t links = 0;  // A graph has at most 8,192 switches.
  uint8_t routes = 0;  // of the channel; 0 when the cluster has none
  LinkKind kind = LinkKind::kMemory;

  RouteRef ref() const { return {first_link, links}; }
  double BytesOf(const Move& move) const {
    // No buffer comes near the sign bit, and the signed conversion is one instruction.
    return static_cast<double>(static_cast<int64_t>(move.bytes)) * share;
  }
};

// What a device must do for a move whose addresses do not suit it. That is one more flow, beside
// those on the move's routes, on a link of capacity 1 that all such moves into the device share.
struct Realignment {
  RouteRef link;
  double work = 0;  // picoseconds, with all of that link; 0 if there is nothing to do
  double peak = 1;
};

class ChannelRoutes {
 public:
  // Adds the links and routes to `network` as they are needed.
  ChannelRoutes(const Resources& resources, const Fabric& fabric, Network& network);

  // Finds the routes of the channels that are new since the last call.
  void AddNewChannels();
  ChannelRoute& FirstRouteOf(ChannelId channel) { return first_routes_[channel]; }
  std::span<const ChannelRoute> OtherRoutesOf(ChannelId channel) const;

  // The links of a channel's first route. Where the mode limits the bytes in flight, one more link
  // holds all moves of the channel to that limit.
  RouteRef LinksFor(const ChannelRoute& route, ChannelId channel, ExpansionMode mode) {
    const bool limited = (limited_modes_ >> static_cast<unsigned>(mode) & 1) != 0;
    return limited ? LinksWithPairLimit(route, channel, mode) : route.ref();
  }
  Picoseconds LatencyOf(const ChannelRoute& route, ExpansionMode mode) const {
    return latencies_[static_cast<size_t>(mode)][static_cast<size_t>(route.kind)];
  }
  double AlignedPeakOf(const ChannelRoute& route, const Task& task, ExpansionMode mode) const {
    const double cap = caps_[static_cast<size_t>(mode)][static_cast<size_t>(route.kind)];
    const double peak = std::min(route.rate, route.share * cap);
    return IsReduce(task.kind) ? peak * reduce_efficiency_ : peak;
  }
  double PeakOf(const ChannelRoute& route, const Task& task, const Move& move,
                ExpansionMode mode) const {
    const double peak = AlignedPeakOf(route, task, mode);
    const bool slower =
        unaligned_efficiency_ < 1 && route.kind != LinkKind::kMemory && !IsAligned(move);
    return slower ? peak * unaligned_efficiency_ : peak;
  }
  // False if no move on `route` has a Realignment.
  bool MayRealign(const ChannelRoute& route) const {
    return (realigned_kinds_ >> static_cast<unsigned>(route.kind) & 1) != 0;
  }
  Realignment RealignmentOf(const ChannelRoute& route, const Task& task, const Move& move,
                            ExpansionMode mode) const;
  // The time of a move's bytes with nothing else on its links.
  Picoseconds TimeAlone(const ChannelRoute& route, const Task& task, const Move& move,
                        ExpansionMode mode) const {
    return After(0, route.BytesOf(move) / PeakOf(route, task, move, mode));
  }

  std::vector<LinkKindLoad> Loads() const;

 private:
  struct CachedLink {
    uint64_t key = UINT64_MAX;
    LinkId id = 0;
  };

  bool IsAligned(const Move& move) const {
    return OffsetOf(move.src) % alignment_ == 0 && OffsetOf(move.dst) % alignment_ == 0;
  }
  // Without faults the planes of a UB Clos are alike, and every move uses all of them. So a link of
  // the first plane stands for all, and a move is one flow.
  uint32_t CopiesOf(LinkKind kind) const { return kind == LinkKind::kUbClos ? planes_ : 1; }
  LinkId IdOf(const Hop& hop);
  LinkId FindOrAddLink(const Hop& hop);
  ChannelRoute AddRoute(const Route& route, LinkKind kind, size_t routes);
  void AddOtherRoutes(std::span<const Route> routes);
  RouteRef LinksWithPairLimit(const ChannelRoute& route, ChannelId channel, ExpansionMode mode);
  void AddRealignmentLink(Rank rank);
  std::vector<double> BytesByLink() const;

  const Resources& resources_;
  const Fabric& fabric_;
  Network& network_;
  // Of one move, by mode and kind.
  std::array<std::array<Picoseconds, kLinkKinds>, kExpansionModes> latencies_ = {};
  std::array<std::array<double, kLinkKinds>, kExpansionModes> caps_ = {};
  double reduce_efficiency_;
  double unaligned_efficiency_;
  uint64_t alignment_;
  uint32_t planes_;
  uint32_t realigned_kinds_ = 0;        // a bit for each LinkKind
  std::vector<RouteRef> realignments_;  // the link of each rank that has one
  uint32_t limited_modes_ = 0;          // a bit for each ExpansionMode with `in_flight_bytes`
  std::array<std::vector<RouteRef>, kExpansionModes> limited_routes_;  // by channel

  Arena<ChannelRoute> first_routes_;  // by channel
  Arena<ChannelRoute> other_routes_;
  Arena<uint32_t> other_routes_of_;                 // by channel, as far as the last that has any
  Arena<Hop> hops_;                                 // by link
  absl::flat_hash_map<uint64_t, LinkId> link_ids_;  // by Link::key
  std::array<CachedLink, 1024> cached_links_;       // of those, with room for a switch's ports
};

}  // namespace hcclsim::internal
