// Puts a schedule's moves on a cluster's links, and keeps count of what each link carried.
//
// Most flows never meet another. One that finds its links idle therefore only *claims* them until
// its end, and the network never hears of it. It joins the network if another flow comes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "hccl/cluster/fabric.h"
#include "simulator/engine/engine.h"
#include "simulator/engine/network.h"

namespace hcclsim::internal {

class Transfers {
 public:
  // One route of a channel. The first leg speaks for all.
  struct Leg {
    double rate = 0;   // of its slowest link, in bytes per picosecond; infinite with no link
    double share = 1;  // of the channel's bytes
    uint64_t bytes = 0;
    uint32_t first_link = 0;
    uint16_t links : 15 = 0;
    uint16_t alone : 1 = 0;  // nothing can meet its flows, so they need no event
    uint8_t legs = 0;        // 0: the cluster has no such route
    LinkKind kind = LinkKind::kMemory;
  };

  Transfers(const Resources& resources, const Fabric& fabric);

  // Finds the routes of the channels that are new since the last call.
  void Resolve();
  // Marks the channels that have their links to themselves and serve one stream, given all of a
  // schedule. Says whether there are some, and all others have no link.
  bool FindPrivateChannels(std::span<const SegmentPtr> segments);
  Leg& LegOf(ChannelId channel) { return first_legs_[channel]; }
  const uint32_t* LinksOf(const Leg& leg) const { return leg_links_.data() + leg.first_link; }
  Picoseconds LatencyOf(const Leg& leg) const { return latencies_[static_cast<size_t>(leg.kind)]; }
  // The time of a move's bytes with nothing else on its links.
  Picoseconds TimeAlone(const Leg& leg, const Task& task, const Move& move,
                        ExpansionMode mode) const {
    return After(0, BytesOn(leg, move) / PeakOf(leg, task, move, mode));
  }

  // Books one flow on each leg of a move's channel to start at `time`, all with `tag`. All that the
  // start needs is worked out here, while the move is in cache.
  [[gnu::always_inline]] void Book(Picoseconds time, const Leg& first, const Task& task,
                                   const Move& move, ExpansionMode mode, uint32_t tag) {
    BookLeg(time, first, task, move, mode, tag);
    if (first.legs > 1) [[unlikely]] {
      BookOtherLegs(time, task, move, mode, tag);
    }
  }
  // The next instant at which a flow starts or ends.
  Picoseconds Next() const {
    return std::min({starts_.Next(), lone_ends_.Next(), network_.NextEnd()});
  }
  // Moves to `now`, which is at most Next(), and appends the tags of the flows that end there.
  // Time may go back only while there is no flow.
  void AdvanceTo(Picoseconds now, Arena<uint32_t>& ended);
  // Starts the flows that are booked for the present. Call it last in every instant.
  void StartFlows();

  std::vector<LinkKindLoad> Loads() const;

 private:
  struct Booking {
    double bytes;
    double peak;
    uint32_t tag;
    uint32_t first_link;
    uint16_t links;
    bool capped;
  };
  struct LoneFlow {
    Picoseconds end = kNever;  // kNever once it has ended or joined the network
    Picoseconds start = 0;
    Booking booking = {};
  };
  struct Claim {
    Picoseconds until = 0;  // kNever: the network has had a flow here since the last claim
    uint32_t flow = 0;      // a lone flow is known by its first link
  };

  struct KnownLink {
    uint64_t key = UINT64_MAX;
    uint32_t id = 0;
  };

  std::span<const uint32_t> RouteOf(const Booking& booking) const {
    return {&leg_links_[booking.first_link], booking.links};
  }
  std::span<const Leg> OtherLegsOf(ChannelId channel) const;
  uint32_t IdOf(const Hop& hop);
  uint32_t FindOrAddLink(const Hop& hop);
  double LayOn(const Route& route, LinkKind kind, size_t legs, Leg& leg);  // gives its rate
  void Spread(std::span<const Route> routes);

  [[gnu::always_inline]] void BookLeg(Picoseconds start, const Leg& leg, const Task& task,
                                      const Move& move, ExpansionMode mode, uint32_t tag) {
    const double peak = PeakOf(leg, task, move, mode);
    const double bytes = BytesOn(leg, move);
    const Booking booking{bytes, peak, tag, leg.first_link, leg.links, peak < leg.rate};
    const std::span<const uint32_t> route = RouteOf(booking);
    Claim* const claims = claims_.data();
    for (const uint32_t link : route) {
      if (claims[link].until > now_ && (claims[link].until != kNever || !network_.Idle(link))) {
        starts_.Push(start, booking);
        return;
      }
    }
    const uint32_t flow = route.front();
    const Picoseconds end = After(start, bytes / peak);
    lone_flows_[flow] = {end, start, booking};
    for (const uint32_t link : route) claims[link] = {end, flow};
    lone_ends_.Push(end, flow);
  }
  void BookOtherLegs(Picoseconds start, const Task& task, const Move& move, ExpansionMode mode,
                     uint32_t tag);
  void Start(const Booking& booking, Picoseconds start);
  void Share(const Booking& booking);

  static double BytesOn(const Leg& leg, const Move& move) {
    // No buffer comes near the sign bit, and the signed conversion is one instruction.
    return static_cast<double>(static_cast<int64_t>(move.bytes)) * leg.share;
  }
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

  Picoseconds now_ = 0;
  Network network_;
  Instants<Booking> starts_;
  Instants<uint32_t> lone_ends_;
  Arena<Booking> due_starts_;  // scratch
  Arena<uint32_t> due_ends_;   // scratch
  Arena<Leg> first_legs_;      // by channel
  Arena<Leg> other_legs_;
  Arena<uint32_t> other_legs_of_;  // by channel, as far as the last that has any
  Arena<uint32_t> leg_links_;
  absl::flat_hash_map<uint64_t, uint32_t> link_ids_;  // by Link::key
  std::array<KnownLink, 1024> known_links_;  // a cache of it, with room for the ports of a switch
  // By the network's link id.
  Arena<Hop> hops_;
  Arena<Claim> claims_;
  Arena<LoneFlow> lone_flows_;
};

}  // namespace hcclsim::internal
