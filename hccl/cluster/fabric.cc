#include "hccl/cluster/fabric.h"

#include <algorithm>
#include <cmath>

#include "hccl/cluster/graph.h"
#include "tasks/address.h"

namespace hcclsim {
namespace {

// The switches of the chips' own wiring. A UB plane p is kSwitch + p, and RoCE leaf l is kLeaf + l.
constexpr uint32_t kSwitch = kMaxRanks;
constexpr uint32_t kLeaf = kSwitch + 64;

template <LinkKind... kListed>
constexpr std::array kKinds = {kListed...};

// push_back would pass it through the stack, which is several times slower.
inline void AddHop(Route& route, Link link, double rate) {
  Hop& hop = route.emplace_back();
  hop.link.kind = link.kind;
  hop.link.from = link.from;
  hop.link.to = link.to;
  hop.rate = rate;
}

// Out of line, so that its caller's common case needs no room for a path.
[[gnu::noinline]] std::optional<LinkKind> KindOfPath(const Fabric& fabric, Rank from, Rank to,
                                                     std::optional<Transport> transport,
                                                     bool over_switch) {
  const Path path = fabric.PathBetween(from, to, transport, over_switch);
  return path.routes.empty() ? std::nullopt : std::optional(path.kind);
}

absl::Status CheckFigures(ClusterDescription& description) {
  for (const Figure& figure : FiguresOf(description)) {
    const double value = *figure.value;
    const bool too_slow = figure.name.ends_with("rate") && value > 0 && value < 1e-3;
    if (std::isnan(value) || value < figure.least || value > figure.most || too_slow ||
        (figure.whole && value != std::floor(value))) {
      return Invalid("{} is {}; use a {}number from {} to {}", figure.name, value,
                     figure.whole ? "whole " : "", too_slow ? 1e-3 : figure.least, figure.most);
    }
  }
  return absl::OkStatus();
}

}  // namespace

Transport TransportOf(LinkKind kind) {
  if (kind == LinkKind::kRoce) return Transport::kRdma;
  return kind == LinkKind::kUbMesh || kind == LinkKind::kUbClos ? Transport::kUb : Transport::kSdma;
}

double SignalMicroseconds(const ClusterDescription& description, const ModeFigures& mode,
                          LinkKind kind) {
  const bool by_mode =
      mode.signal_us > 0 && kind != LinkKind::kMemory && TransportOf(kind) == Transport::kSdma;
  return by_mode ? mode.signal_us : description.link(kind).signal_us;
}

uint64_t ClosPorts(const ClusterDescription& description) {
  const double mesh = description.link(LinkKind::kUbMesh).rate;
  const double clos = description.link(LinkKind::kUbClos).rate * description.planes;
  return mesh > 0 ? static_cast<uint64_t>(std::max(std::round(clos / mesh), 1.0)) : 1;
}

Fabric::Fabric(ClusterDescription description) : description_(std::move(description)) {}
Fabric::~Fabric() = default;

absl::StatusOr<std::shared_ptr<const Fabric>> Fabric::Create(ClusterDescription description) {
  HCCLSIM_RETURN_IF_ERROR(CheckFigures(description));
  std::shared_ptr<Fabric> fabric(new Fabric(std::move(description)));
  HCCLSIM_RETURN_IF_ERROR(fabric->SeatRanks());
  if (!fabric->description_.graph.empty() || !fabric->description_.routes.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(fabric->graph_, Graph::Create(fabric->description_, fabric->ranks()));
  }
  HCCLSIM_RETURN_IF_ERROR(fabric->ApplyFaults());
  return fabric;
}

absl::Status Fabric::SeatRanks() {
  const std::vector<Server>& servers = description_.servers;
  const Chip chip = description_.chip;
  const uint32_t most = description_.graph.empty() ? MostDevices(chip) : kMaxRanks;
  const auto per_leaf = static_cast<uint32_t>(description_.servers_per_leaf);
  if (servers.empty()) return Invalid("the cluster has no server; give at least one");
  if (chip == Chip::k300I && servers.size() > 1) {
    return Invalid("a 300i cluster has {} servers; use 1", servers.size());
  }
  for (uint32_t index = 0; index < servers.size(); ++index) {
    const Server& server = servers[index];
    if (server.devices.empty() || server.devices.size() > most) {
      return Invalid("server {} has {} devices; one of {} has 1 to {}", index,
                     server.devices.size(), NameOf(chip), most);
    }
    if (seats_.size() + server.devices.size() > kMaxRanks) {
      return Invalid("the cluster has over {} ranks, which is the most", kMaxRanks);
    }
    if (index > 0 && server.pod < servers[index - 1].pod) {
      return Invalid("server {} is in pod {}, after one in pod {}; list pods in order", index,
                     server.pod, servers[index - 1].pod);
    }
    std::vector<uint32_t> sorted = server.devices;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      return Invalid("server {} has device {} twice; devices must differ", index, *twice);
    }
    for (const uint32_t device : server.devices) seats_.push_back({index, server.pod, device});
    if (per_leaf > 0) {
      leaf_ranks_.resize(index / per_leaf + 1);
      leaf_ranks_.back() += static_cast<uint32_t>(server.devices.size());
    }
  }
  return absl::OkStatus();
}

absl::Status Fabric::ApplyFaults() {
  for (const LateRank& late : description_.late_ranks) {
    if (late.rank >= ranks()) {
      return Invalid("the late rank is {}; use 0 to {}", late.rank, ranks() - 1);
    }
    if (std::isnan(late.delay_us) || late.delay_us < 0 || late.delay_us > 3.6e9) {
      return Invalid("rank {} is {} us late; use 0 to an hour", late.rank, late.delay_us);
    }
  }
  for (const LinkFault& fault : description_.link_faults) {
    const std::string place = fmt::format("faulty link {}-{}", fault.a, fault.b);
    if (std::max(fault.a, fault.b) >= ranks() || fault.a == fault.b) {
      return Invalid("{}: use two different ranks from 0 to {}", place, ranks() - 1);
    }
    const bool slow = fault.factor >= 1e-3 && fault.factor <= 1;
    if (fault.factor != 0 && !slow) {
      return Invalid("{}: the factor is {}; use 0.001 to 1, or 0 for a dead link", place,
                     fault.factor);
    }
    const Path path = PathBetween(fault.a, fault.b, std::nullopt);
    if (path.routes.empty()) return Invalid("{}: no working link joins these ranks", place);
    const Route& route = path.routes.front();
    const auto first = std::ranges::find_if(
        route, [](const Hop& hop) { return hop.link.kind != LinkKind::kMemory; });
    if (first == route.end()) {
      return Invalid("{}: that link has no rate to lose; give it one", place);
    }
    fault_factors_[first->link.key()] = fault.factor;
    fault_factors_[Link{first->link.kind, first->link.to, first->link.from}.key()] = fault.factor;
  }
  return absl::OkStatus();
}

[[gnu::always_inline]] inline std::span<const LinkKind> Fabric::WiredKinds(Rank from, Rank to,
                                                                           bool over_switch) const {
  using enum LinkKind;
  const Seat& a = seats_[from];
  const Seat& b = seats_[to];
  const auto together = [&](uint32_t devices) {
    return a.server == b.server && a.device / devices == b.device / devices;
  };
  switch (description_.chip) {
    case Chip::kIdeal:
      return kKinds<kPort>;
    case Chip::k910A:
      if (a.server != b.server) return kKinds<kRoce>;
      if (together(4)) return kKinds<kHccs, kRoce>;
      return kKinds<kPcie, kRoce>;
    case Chip::kA2:
      if (together(8)) return kKinds<kHccs, kRoce>;
      if (a.server == b.server && a.device % 8 == b.device % 8) return kKinds<kPcie, kRoce>;
      return kKinds<kRoce>;
    case Chip::kA3:
      if (together(2) && !over_switch) return kKinds<kSio, kHccsSwitch, kRoce>;
      if (a.pod == b.pod) return kKinds<kHccsSwitch, kRoce>;
      return kKinds<kRoce>;
    case Chip::k950:
      if (a.server == b.server && !over_switch) return kKinds<kUbMesh, kUbClos, kRoce>;
      if (a.pod == b.pod) return kKinds<kUbClos, kRoce>;
      return kKinds<kRoce>;
    case Chip::k300I:
      if (together(2)) return kKinds<kHccs>;
      return kKinds<kPcie>;
  }
  return {};
}

[[gnu::flatten, gnu::always_inline]] inline void Fabric::AddWiredRoutes(Rank from, Rank to,
                                                                        Path& path) const {
  using enum LinkKind;
  const LinkKind kind = path.kind;
  const double rate = description_.link(kind).rate;
  const auto planes = kind == kUbClos ? static_cast<uint32_t>(description_.planes) : 1;
  for (uint32_t plane = 0; plane < planes; ++plane) {
    Route& route = path.routes.emplace_back();
    if (rate == 0) continue;
    if (kind == kHccs || kind == kSio || kind == kUbMesh) {
      AddHop(route, {kind, from, to}, rate);
    } else if (kind == kRoce && !leaf_ranks_.empty()) {
      const auto per_leaf = static_cast<uint32_t>(description_.servers_per_leaf);
      const uint32_t up = seats_[from].server / per_leaf;
      const uint32_t down = seats_[to].server / per_leaf;
      const double uplink_share = rate / description_.oversubscription;
      AddHop(route, {kind, from, kLeaf + up}, rate);
      if (up != down) {
        AddHop(route, {kind, kLeaf + up, kSwitch}, uplink_share * leaf_ranks_[up]);
        AddHop(route, {kind, kSwitch, kLeaf + down}, uplink_share * leaf_ranks_[down]);
      }
      AddHop(route, {kind, kLeaf + down, to}, rate);
    } else {
      AddHop(route, {kind, from, kSwitch + plane}, rate);
      AddHop(route, {kind, kSwitch + plane, to}, rate);
    }
  }
}

void Fabric::SlowOrDropFaultyRoutes(Path& path) const {
  const auto dead = [&](Route& route) {
    for (Hop& hop : route) {
      const auto fault = fault_factors_.find(hop.link.key());
      if (fault != fault_factors_.end()) hop.rate *= fault->second;
    }
    return std::ranges::any_of(route, [](const Hop& hop) { return hop.rate == 0; });
  };
  decltype(path.routes) alive;
  for (Route& route : path.routes) {
    if (!dead(route)) alive.push_back(route);
  }
  path.routes = std::move(alive);
}

inline bool Fabric::Carries(LinkKind kind, std::optional<Transport> transport) const {
  // SDMA reaches a UB peer through its mapped memory.
  return !transport || kind == LinkKind::kPort || TransportOf(kind) == *transport ||
         (TransportOf(kind) == Transport::kUb && *transport == Transport::kSdma);
}

std::optional<LinkKind> Fabric::KindBetween(Rank from, Rank to, std::optional<Transport> transport,
                                            bool over_switch) const {
  if (from == to) return LinkKind::kMemory;
  if (graph_ == nullptr && fault_factors_.empty()) {
    for (const LinkKind kind : WiredKinds(from, to, over_switch)) {
      if (Carries(kind, transport)) return kind;
    }
    return std::nullopt;
  }
  return KindOfPath(*this, from, to, transport, over_switch);
}

Path Fabric::PathBetween(Rank from, Rank to, std::optional<Transport> transport,
                         bool over_switch) const {
  Path path;
  if (from == to) {
    path.routes.emplace_back();
  } else if (graph_ != nullptr) {
    path = graph_->PathBetween(from, to, [&](const Link& link) {
      const auto fault = fault_factors_.find(link.key());
      return Carries(link.kind, transport) && (fault == fault_factors_.end() || fault->second > 0);
    });
    if (!fault_factors_.empty()) SlowOrDropFaultyRoutes(path);
  } else {
    for (const LinkKind kind : WiredKinds(from, to, over_switch)) {
      if (!path.routes.empty() || !Carries(kind, transport)) continue;
      path.kind = kind;
      AddWiredRoutes(from, to, path);
      if (!fault_factors_.empty()) SlowOrDropFaultyRoutes(path);
    }
  }
  if (const double memory = description_.link(LinkKind::kMemory).rate; memory > 0) {
    for (Route& route : path.routes) {
      AddHop(route, {LinkKind::kMemory, from, kSwitch}, memory);
      AddHop(route, {LinkKind::kMemory, kSwitch, to}, memory);
    }
  }
  return path;
}

std::string Fabric::LinkText(const Link& link) const {
  if (link.kind == LinkKind::kMemory) {
    return fmt::format("memory {} of rank {}", link.to == kSwitch ? "reads" : "writes",
                       std::min(link.from, link.to));
  }
  const auto node = [&](uint32_t id) -> std::string {
    if (id < kSwitch) return fmt::format("rank {}", id);
    if (graph_ != nullptr) return Quoted(graph_->SwitchName(id));
    if (id >= kLeaf) return fmt::format("leaf {}", id - kLeaf);
    if (link.kind == LinkKind::kUbClos) return fmt::format("plane {}", id - kSwitch);
    return link.kind == LinkKind::kRoce && !leaf_ranks_.empty() ? "spine" : "switch";
  };
  return fmt::format("{} {} -> {}", NameOf(link.kind), node(link.from), node(link.to));
}

}  // namespace hcclsim
