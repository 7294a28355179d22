// Puts a schedule's moves on a cluster's links, and keeps count of what each link carried.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "hccl/cluster/fabric.h"
#include "simulator/engine/engine.h"
#include "simulator/engine/network.h"

namespace hcclsim::internal {

class Transfers {
 public:
  // One route of a channel. A channel's legs are consecutive, and the first speaks for all.
  struct Leg {
    double rate = 0;   // of its slowest link, in bytes per picosecond; infinite with no link
    double share = 1;  // of the channel's bytes
    uint64_t bytes = 0;
    uint32_t first_link = 0;
    uint16_t links = 0;
    uint8_t legs = 0;  // 0: the cluster has no such route
    LinkKind kind = LinkKind::kMemory;
  };

  Transfers(const Resources& resources, const Fabric& fabric);

  // Finds the routes of the channels that are new since the last call.
  void Resolve();
  Leg& LegOf(ChannelId channel) { return legs_[first_legs_[channel]]; }
  Picoseconds LatencyOf(const Leg& leg) const { return latencies_[static_cast<size_t>(leg.kind)]; }
  // The time of a move's bytes with nothing else on its links.
  Picoseconds TimeAlone(const Task& task, const Move& move, ExpansionMode mode);

  // Books one flow on each leg to start at `time`, all with `tag`. All that the start needs is
  // worked out here, while the move is in cache.
  void Book(Picoseconds time, const Leg& first, const Task& task, const Move& move,
            ExpansionMode mode, uint32_t tag) {
    for (const Leg& leg : std::span(&first, first.legs)) {
      const double peak = PeakOf(leg, task, move, mode);
      starts_.Push(time, {static_cast<double>(move.bytes) * leg.share, peak, leg.first_link, tag,
                          leg.links, peak < leg.rate});
    }
  }
  Picoseconds NextStart() const { return starts_.Next(); }
  // Starts the flows that are booked for the network's present.
  void StartFlows(Picoseconds now);

  Network& network() { return network_; }
  std::vector<LinkKindLoad> Loads() const;

 private:
  struct Booking {
    double bytes;
    double peak;
    uint32_t first_link;
    uint32_t tag;
    uint16_t links;
    bool capped;
  };

  double PeakOf(const Leg& leg, const Task& task, const Move& move, ExpansionMode mode) const {
    double peak = std::min(
        leg.rate, leg.share * caps_[static_cast<size_t>(mode)][static_cast<size_t>(leg.kind)]);
    if (IsReduce(task.kind)) peak *= reduce_efficiency_;
    if (unaligned_efficiency_ < 1 && leg.kind != LinkKind::kMemory &&
        (OffsetOf(move.src) % alignment_ != 0 || OffsetOf(move.dst) % alignment_ != 0)) {
      peak *= unaligned_efficiency_;
    }
    return peak;
  }

  const Resources& resources_;
  const Fabric& fabric_;
  std::array<Picoseconds, kLinkKinds> latencies_ = {};
  std::array<std::array<double, kLinkKinds>, 3> caps_ = {};  // on one move, by mode and kind
  double reduce_efficiency_;
  double unaligned_efficiency_;
  uint64_t alignment_;

  Network network_;
  Instants<Booking> starts_;
  std::vector<Booking> due_;
  Arena<uint32_t> first_legs_;  // by channel
  Arena<Leg> legs_;
  Arena<uint32_t> leg_links_;
  absl::flat_hash_map<uint64_t, uint32_t> link_ids_;  // by Link::key
  Arena<Hop> hops_;                                   // by the network's link id
};

}  // namespace hcclsim::internal
