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

void Transfers::Resolve() {
  while (first_legs_.size() < resources_.channels.size()) {
    const Channel& channel = resources_.channels[first_legs_.size()];
    const Path path = fabric_.PathBetween(channel.from, channel.to, channel.transport);
    const auto count = static_cast<uint8_t>(std::min<size_t>(path.routes.size(), UINT8_MAX));
    first_legs_.push_back(static_cast<uint32_t>(legs_.size()));
    if (count == 0) legs_.push_back({});
    double total_rate = 0;
    for (const Route& route : std::span(path.routes.data(), count)) {
      Leg leg{.rate = kInfinity,
              .first_link = static_cast<uint32_t>(leg_links_.size()),
              .links = static_cast<uint16_t>(route.size()),
              .legs = count,
              .kind = path.kind};
      for (const Hop& hop : route) {
        const auto [entry, added] = link_ids_.try_emplace(hop.link.key());
        if (added) {
          entry->second = network_.AddLink(BytesPerPicosecond(hop.rate));
          hops_.resize(entry->second + 1, hop);
        }
        leg_links_.push_back(entry->second);
        leg.rate = std::min(leg.rate, BytesPerPicosecond(hop.rate));
      }
      total_rate += leg.rate;
      legs_.push_back(leg);
    }
    for (Leg& leg : std::span(legs_.end() - count, count)) {
      leg.share = total_rate < kInfinity ? leg.rate / total_rate : 1.0 / count;
    }
  }
}

void Transfers::StartFlows(Picoseconds now) {
  while (starts_.Next() == now) {
    starts_.Pop(due_);
    const auto route_of = [&](const Booking& flow) {
      return std::span(&leg_links_[flow.first_link], flow.links);
    };
    for (size_t index = 0; index < due_.size(); ++index) {
      if (due_.size() > kBatchInCache && index + kLookAhead < due_.size()) {
        __builtin_prefetch(route_of(due_[index + kLookAhead]).data());
        for (const uint32_t link : route_of(due_[index + kLookAhead / 2])) network_.Prefetch(link);
      }
      const Booking& flow = due_[index];
      network_.Start(route_of(flow), flow.bytes, flow.peak, flow.capped, flow.tag);
    }
  }
}

Picoseconds Transfers::TimeAlone(const Task& task, const Move& move, ExpansionMode mode) {
  const Leg& leg = LegOf(move.channel);
  return After(0, static_cast<double>(move.bytes) * leg.share / PeakOf(leg, task, move, mode));
}

std::vector<LinkKindLoad> Transfers::Loads() const {
  std::array<LinkKindLoad, kLinkKinds> by_kind;
  std::vector<double> link_bytes(hops_.size());
  for (const uint32_t first : first_legs_) {
    const Leg& head = legs_[first];
    by_kind[static_cast<size_t>(head.kind)].bytes += head.bytes;
    for (const Leg& leg : std::span(&head, head.legs)) {
      for (uint32_t hop = 0; hop < leg.links; ++hop) {
        link_bytes[leg_links_[leg.first_link + hop]] += static_cast<double>(head.bytes) * leg.share;
      }
    }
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
