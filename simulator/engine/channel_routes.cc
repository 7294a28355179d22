#include "simulator/engine/channel_routes.h"

#include <bit>
#include <limits>

namespace hcclsim::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double BytesPerPicosecond(double rate) { return rate > 0 ? rate / 1e3 : kInfinity; }

uint32_t PlanesAlike(const ClusterDescription& description) {
  const bool alike = description.graph.empty() && description.link_faults.empty();
  return alike ? static_cast<uint32_t>(description.planes) : 1;
}

}  // namespace

ChannelRoutes::ChannelRoutes(const Resources& resources, const Fabric& fabric, Network& network)
    : resources_(resources),
      fabric_(fabric),
      network_(network),
      reduce_efficiency_(fabric.description().reduce_efficiency),
      unaligned_efficiency_(fabric.description().unaligned_efficiency),
      alignment_(static_cast<uint64_t>(fabric.description().alignment)),
      planes_(PlanesAlike(fabric.description())) {
  const ClusterDescription& description = fabric.description();
  for (size_t kind = 0; kind < kLinkKinds; ++kind) {
    const LinkFigures& link = description.links[kind];
    const bool realigns = description.shifted_rate > 0 || description.unaligned_reduce_rate > 0;
    if (realigns && static_cast<LinkKind>(kind) != LinkKind::kMemory &&
        TransportOf(static_cast<LinkKind>(kind)) == Transport::kSdma) {
      realigned_kinds_ |= 1U << kind;
    }
    for (size_t mode = 0; mode < caps_.size(); ++mode) {
      const ModeFigures& figures = description.modes[mode];
      if (figures.in_flight_bytes > 0) limited_modes_ |= 1U << mode;
      const bool local = static_cast<LinkKind>(kind) == LinkKind::kMemory;
      // The memory's latency is that of starting the SDMA engine, which a vector core does not use.
      const bool by_core = local && static_cast<ExpansionMode>(mode) == ExpansionMode::kAiv;
      latencies_[mode][kind] = by_core ? 0 : After(0, link.latency_us * kMicrosecond);
      caps_[mode][kind] =
          std::min(BytesPerPicosecond(link.stream_rate),
                   BytesPerPicosecond(local ? figures.copy_rate : figures.StreamRateOn(link)));
    }
  }
}

inline LinkId ChannelRoutes::IdOf(const Hop& hop) {
  const Link& link = hop.link;
  const size_t port = size_t{2} * (link.from + link.to) + (link.from < link.to ? 1 : 0);
  CachedLink& cached = cached_links_[port % cached_links_.size()];
  if (cached.key != link.key()) cached = {link.key(), FindOrAddLink(hop)};
  return cached.id;
}

[[gnu::noinline]] LinkId ChannelRoutes::FindOrAddLink(const Hop& hop) {
  const auto [entry, added] = link_ids_.try_emplace(hop.link.key());
  if (added) {
    entry->second = network_.AddLink(BytesPerPicosecond(hop.rate * CopiesOf(hop.link.kind)));
    hops_.push_back(hop);
  }
  return entry->second;
}

[[gnu::always_inline]] inline ChannelRoute ChannelRoutes::AddRoute(const Route& route,
                                                                   LinkKind kind, size_t routes) {
  RouteRef links;
  double slowest = kInfinity;
  for (const Hop& hop : route) {
    network_.ExtendRoute(links, IdOf(hop));
    slowest = std::min(slowest, hop.rate * CopiesOf(hop.link.kind));
  }
  return {.rate = BytesPerPicosecond(slowest),
          .first_link = links.first,
          .links = static_cast<uint16_t>(links.links),
          .routes = static_cast<uint8_t>(routes),
          .kind = kind};
}

// Gives the newest channel the routes after its first, and each route its share.
void ChannelRoutes::AddOtherRoutes(std::span<const Route> routes) {
  ChannelRoute& first = first_routes_.back();
  const size_t others = other_routes_.size();
  other_routes_of_.resize(first_routes_.size(), static_cast<uint32_t>(others));
  double total_rate = first.rate;
  for (const Route& route : routes.subspan(1)) {
    other_routes_.push_back(AddRoute(route, first.kind, routes.size()));
    total_rate += other_routes_.back().rate;
  }
  const auto set_share = [&](ChannelRoute& route) {
    route.share = total_rate < kInfinity ? route.rate / total_rate : 1.0 / first.routes;
  };
  set_share(first);
  std::ranges::for_each(std::span(other_routes_).subspan(others), set_share);
}

RouteRef ChannelRoutes::LinksWithPairLimit(const ChannelRoute& route, ChannelId channel,
                                           ExpansionMode mode) {
  const ClusterDescription& description = fabric_.description();
  const double rate = description.mode(mode).PairRateOn(description.link(route.kind));
  if (route.kind == LinkKind::kMemory || rate == 0) return route.ref();
  std::vector<RouteRef>& routes = limited_routes_[static_cast<size_t>(mode)];
  routes.resize(first_routes_.size());
  RouteRef& links = routes[channel];
  if (links.links > 0) return links;
  // By index, since each new link may move the others.
  for (size_t index = 0; index < route.links; ++index) {
    network_.ExtendRoute(links, network_.LinksOf(route.ref())[index]);
  }
  network_.ExtendRoute(links, network_.AddLink(BytesPerPicosecond(rate) * route.share));
  hops_.push_back({});
  return links;
}

void ChannelRoutes::AddRealignmentLink(Rank rank) {
  realignments_.resize(fabric_.ranks());
  if (realignments_[rank].links > 0) return;
  network_.ExtendRoute(realignments_[rank], network_.AddLink(1));
  hops_.push_back({});
}

Realignment ChannelRoutes::RealignmentOf(const ChannelRoute& route, const Task& task,
                                         const Move& move, ExpansionMode mode) const {
  constexpr uint64_t kLeastPiece = 16;
  constexpr double kLead = 1 + 1e-6;  // where nothing holds it back, it ends before the move
  // A vector core does not use the SDMA engine.
  if (!MayRealign(route) || route.routes == UINT8_MAX || mode == ExpansionMode::kAiv) return {};
  const ClusterDescription& description = fabric_.description();
  const uint64_t src = OffsetOf(move.src);
  const uint64_t dst = OffsetOf(move.dst);
  const auto modulus = static_cast<uint64_t>(description.shift_modulus);
  double shared = BytesPerPicosecond(src % modulus != dst % modulus ? description.shifted_rate : 0);
  double own = kInfinity;
  if (IsReduce(task.kind) && !IsAligned(move)) {
    const uint64_t piece = std::max(kLeastPiece, uint64_t{1} << std::countr_zero(src | dst));
    const double scale = static_cast<double>(piece) / kLeastPiece;
    shared = std::min(shared, BytesPerPicosecond(scale * description.unaligned_reduce_rate));
    own = BytesPerPicosecond(scale * description.unaligned_reduce_stream_rate);
  }
  if (shared == kInfinity) return {};
  own = std::min(own, kLead * PeakOf(route, task, move, mode) / route.share);
  return {realignments_[resources_.channels[move.channel].to],
          static_cast<double>(move.bytes) / shared, std::min(1.0, own / shared)};
}

void ChannelRoutes::AddNewChannels() {
  first_routes_.reserve(resources_.channels.size());
  for (const Channel& channel : std::span(resources_.channels).subspan(first_routes_.size())) {
    const Path path =
        fabric_.PathBetween(channel.from, channel.to, channel.transport, channel.over_switch);
    const size_t most_routes = CopiesOf(path.kind) > 1 ? 1 : UINT8_MAX;
    const std::span<const Route> routes(path.routes.data(),
                                        std::min(path.routes.size(), most_routes));
    first_routes_.emplace_back() =
        routes.empty() ? ChannelRoute() : AddRoute(routes[0], path.kind, routes.size());
    if (routes.size() > 1) AddOtherRoutes(routes);
    if (MayRealign(first_routes_.back())) AddRealignmentLink(channel.to);
  }
}

std::span<const ChannelRoute> ChannelRoutes::OtherRoutesOf(ChannelId channel) const {
  const size_t routes = first_routes_[channel].routes;
  if (routes <= 1) return {};
  return {&other_routes_[other_routes_of_[channel]], routes - 1};
}

std::vector<double> ChannelRoutes::BytesByLink() const {
  std::vector<double> link_bytes(hops_.size());
  for (ChannelId channel = 0; channel < first_routes_.size(); ++channel) {
    const auto bytes = static_cast<double>(first_routes_[channel].bytes);
    const auto add = [&](const ChannelRoute& route) {
      for (const LinkId link : network_.LinksOf(route.ref()))
        link_bytes[link] += bytes * route.share;
    };
    add(first_routes_[channel]);
    std::ranges::for_each(OtherRoutesOf(channel), add);
  }
  return link_bytes;
}

std::vector<LinkKindLoad> ChannelRoutes::Loads() const {
  std::array<LinkKindLoad, kLinkKinds> by_kind;
  for (const ChannelRoute& route : first_routes_) {
    by_kind[static_cast<size_t>(route.kind)].bytes += route.bytes;
  }
  const std::vector<double> link_bytes = BytesByLink();
  std::array<const Hop*, kLinkKinds> busiest = {};
  for (size_t link = 0; link < hops_.size(); ++link) {
    if (link_bytes[link] == 0) continue;
    const Hop& hop = hops_[link];
    const auto kind = static_cast<size_t>(hop.link.kind);
    LinkKindLoad& load = by_kind[kind];
    const double bytes = link_bytes[link] / CopiesOf(hop.link.kind);
    const bool is_first = load.links == 0;
    load.links += CopiesOf(hop.link.kind);
    if (is_first || bytes / hop.rate > load.busiest.bytes / load.busiest.rate) {
      load.busiest = {"", hop.link.kind, hop.rate, bytes};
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
