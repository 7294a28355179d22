#include "simulator/engine/transfers.h"

#include <limits>

namespace hcclsim::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double BytesPerPicosecond(double rate) { return rate > 0 ? rate / 1e3 : kInfinity; }

}  // namespace

Transfers::Transfers(const Resources& resources, const Fabric& fabric)
    : resources_(resources),
      fabric_(fabric),
      reduce_efficiency_(fabric.description().reduce_efficiency),
      unaligned_efficiency_(fabric.description().unaligned_efficiency),
      alignment_(static_cast<uint64_t>(fabric.description().alignment)) {
  const ClusterDescription& description = fabric.description();
  for (size_t kind = 0; kind < kLinkKinds; ++kind) {
    const LinkFigures& link = description.links[kind];
    latencies_[kind] = After(0, link.latency_us * kMicrosecond);
    for (size_t mode = 0; mode < caps_.size(); ++mode) {
      const ModeFigures& figures = description.modes[mode];
      const bool local = static_cast<LinkKind>(kind) == LinkKind::kMemory;
      caps_[mode][kind] =
          std::min(BytesPerPicosecond(link.stream_rate),
                   BytesPerPicosecond(local ? figures.copy_rate : figures.stream_rate));
    }
  }
}

inline uint32_t Transfers::IdOf(const Hop& hop) {
  const Link& link = hop.link;
  KnownLink& known = known_links_[(2 * (link.from + link.to) + (link.from < link.to ? 1 : 0)) %
                                  known_links_.size()];
  if (known.key != link.key()) [[unlikely]]
    known = {link.key(), FindOrAddLink(hop)};
  return known.id;
}

[[gnu::noinline]] uint32_t Transfers::FindOrAddLink(const Hop& hop) {
  const auto [entry, added] = link_ids_.try_emplace(hop.link.key());
  if (added) {
    entry->second = network_.AddLink(BytesPerPicosecond(hop.rate));
    hops_.resize(entry->second + 1, hop);
  }
  return entry->second;
}

[[gnu::always_inline]] inline double Transfers::LayOn(const Route& route, LinkKind kind,
                                                      size_t legs, Leg& leg) {
  const auto first_link = static_cast<uint32_t>(leg_links_.size());
  double slowest = kInfinity;
  for (const Hop& hop : route) {
    leg_links_.push_back(IdOf(hop));
    slowest = std::min(slowest, hop.rate);
  }
  leg.first_link = first_link;
  leg.links = route.size() & 0x7FFF;  // A graph has at most 8,192 switches.
  leg.alone = route.empty();
  leg.legs = static_cast<uint8_t>(legs);
  leg.kind = kind;
  return leg.rate = BytesPerPicosecond(slowest);
}

// Gives the newest channel the legs after its first, and each leg its share.
void Transfers::Spread(std::span<const Route> routes) {
  Leg& first = first_legs_.back();
  const size_t others = other_legs_.size();
  other_legs_of_.resize(first_legs_.size(), static_cast<uint32_t>(others));
  double total_rate = first.rate;
  for (const Route& route : routes.subspan(1)) {
    total_rate += LayOn(route, first.kind, routes.size(), other_legs_.emplace_back());
  }
  const auto share = [&](Leg& leg) {
    leg.share = total_rate < kInfinity ? leg.rate / total_rate : 1.0 / first.legs;
  };
  share(first);
  std::ranges::for_each(std::span(other_legs_).subspan(others), share);
}

void Transfers::Resolve() {
  first_legs_.reserve(resources_.channels.size());
  for (const Channel& channel : std::span(resources_.channels).subspan(first_legs_.size())) {
    const Path path = fabric_.PathBetween(channel.from, channel.to, channel.transport);
    const std::span<const Route> routes(path.routes.data(),
                                        std::min<size_t>(path.routes.size(), UINT8_MAX));
    Leg& first = first_legs_.emplace_back();
    if (!routes.empty()) LayOn(routes[0], path.kind, routes.size(), first);
    if (routes.size() > 1) Spread(routes);
  }
  claims_.resize(hops_.size());
  lone_flows_.resize(hops_.size());
}

bool Transfers::FindPrivateChannels(std::span<const SegmentPtr> segments) {
  std::vector<uint32_t> crossings(hops_.size());
  for (const uint32_t link : leg_links_) ++crossings[link];
  const auto has_own_links = [&](const Leg& leg) {
    return leg.legs == 1 && leg.links > 0 &&
           std::ranges::all_of(std::span(&leg_links_[leg.first_link], leg.links),
                               [&](uint32_t link) { return crossings[link] == 1; });
  };
  if (std::ranges::count(crossings, 1) == 0 || std::ranges::none_of(first_legs_, has_own_links)) {
    return false;
  }

  constexpr StreamId kSeveral = kNoId - 1;
  std::vector<StreamId> users(first_legs_.size(), kNoId);
  for (const SegmentPtr& segment : segments) {
    const auto note = [&](std::span<const Task> tasks, StreamId stream) {
      for (const Task& task : tasks) {
        if (task.kind <= Kind::kWait || !IsMove(task.kind)) continue;
        const Move& move = segment->moves[task.operand];
        // The hardware's prefetcher stops at the end of each page.
        __builtin_prefetch(&task + 256);
        __builtin_prefetch(&move + 64);
        StreamId& user = users[move.channel];
        if (user != stream) user = user == kNoId ? stream : kSeveral;
      }
    };
    for (const Run& run : segment->runs) note(segment->TasksOf(run), run.stream);
    note(segment->requests, kSeveral);
  }

  for (ChannelId channel = 0; channel < users.size(); ++channel) {
    if (users[channel] == kSeveral || !has_own_links(first_legs_[channel])) continue;
    first_legs_[channel].alone = true;
  }
  return std::ranges::all_of(first_legs_, [](const Leg& leg) { return leg.alone != 0; });
}

std::span<const Transfers::Leg> Transfers::OtherLegsOf(ChannelId channel) const {
  const size_t legs = first_legs_[channel].legs;
  if (legs <= 1) return {};
  return {&other_legs_[other_legs_of_[channel]], legs - 1};
}

void Transfers::BookOtherLegs(Picoseconds start, const Task& task, const Move& move,
                              ExpansionMode mode, uint32_t tag) {
  for (const Leg& leg : OtherLegsOf(move.channel)) BookLeg(start, leg, task, move, mode, tag);
}

void Transfers::AdvanceTo(Picoseconds now, Arena<uint32_t>& ended) {
  now_ = now;
  while (lone_ends_.Next() == now) {
    lone_ends_.Pop(due_ends_);
    size_t kept = 0;
    LoneFlow* const flows = lone_flows_.data();
    for (const uint32_t id : due_ends_) {
      if (flows[id].end != now) continue;
      flows[id].end = kNever;
      due_ends_[kept++] = flows[id].booking.tag;
    }
    ended.append({due_ends_.data(), kept});
  }
  network_.AdvanceTo(now, ended);
}

inline void Transfers::Start(const Booking& booking, Picoseconds start) {
  for (const uint32_t link : RouteOf(booking)) claims_[link].until = kNever;
  network_.Start(RouteOf(booking), {booking.bytes, booking.peak, booking.tag, booking.capped},
                 start);
}

// Hands a flow to the network, after any lone flow that has claimed one of its links.
inline void Transfers::Share(const Booking& booking) {
  for (const uint32_t link : RouteOf(booking)) {
    const Claim claim = claims_[link];
    if (claim.until <= now_ || claim.until == kNever) continue;
    LoneFlow& lone = lone_flows_[claim.flow];
    if (lone.end != claim.until) continue;
    lone.end = kNever;
    lone.start > now_ ? starts_.Push(lone.start, lone.booking) : Start(lone.booking, lone.start);
  }
  Start(booking, now_);
}

void Transfers::StartFlows() {
  while (starts_.Next() == now_) {
    starts_.Pop(due_starts_);
    const bool large = std::min(due_starts_.size(), hops_.size()) > kBatchInCache;
    for (size_t index = 0; index < due_starts_.size(); ++index) {
      if (large && index + kLookAhead < due_starts_.size()) {
        __builtin_prefetch(RouteOf(due_starts_[index + kLookAhead]).data());
        for (const uint32_t link : RouteOf(due_starts_[index + kLookAhead / 2])) {
          network_.Prefetch(link);
          __builtin_prefetch(&claims_[link]);
        }
      }
      Share(due_starts_[index]);
    }
  }
  network_.Settle();
}

std::vector<LinkKindLoad> Transfers::Loads() const {
  std::array<LinkKindLoad, kLinkKinds> by_kind;
  std::vector<double> link_bytes(hops_.size());
  for (ChannelId channel = 0; channel < first_legs_.size(); ++channel) {
    const Leg& head = first_legs_[channel];
    by_kind[static_cast<size_t>(head.kind)].bytes += head.bytes;
    const auto add = [&](const Leg& leg) {
      for (uint32_t hop = 0; hop < leg.links; ++hop) {
        link_bytes[leg_links_[leg.first_link + hop]] += static_cast<double>(head.bytes) * leg.share;
      }
    };
    add(head);
    std::ranges::for_each(OtherLegsOf(channel), add);
  }
  std::array<const Hop*, kLinkKinds> busiest = {};
  for (size_t link = 0; link < hops_.size(); ++link) {
    if (link_bytes[link] == 0) continue;
    const Hop& hop = hops_[link];
    const auto kind = static_cast<size_t>(hop.link.kind);
    LinkKindLoad& load = by_kind[kind];
    if (load.links++ == 0 || link_bytes[link] / hop.rate > load.busiest.bytes / load.busiest.rate) {
      load.busiest = {"", hop.link.kind, hop.rate, link_bytes[link]};
      busiest[kind] = &hop;
    }
  }
  std::vector<LinkKindLoad> loads;
  for (size_t kind = 0; kind < kLinkKinds; ++kind) {
    if (busiest[kind] == nullptr) continue;
    loads.emplace_back(by_kind[kind]).busiest.name = fabric_.LinkText(busiest[kind]->link);
  }
  std::ranges::stable_sort(loads, std::greater(),
                           [](const LinkKindLoad& load) { return load.busiest.busy_us(); });
  return loads;
}

}  // namespace hcclsim::internal
