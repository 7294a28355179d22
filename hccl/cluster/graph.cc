#include "hccl/cluster/graph.h"

#include <algorithm>

#include "hccl/text/numbers.h"
#include "tasks/address.h"

namespace hcclsim {
namespace {

constexpr size_t kMostSwitches = 8192;

bool IsSwitch(uint32_t node) { return node >= kMaxRanks; }

}  // namespace

absl::StatusOr<std::unique_ptr<const Graph>> Graph::Create(const ClusterDescription& description,
                                                           Rank ranks) {
  auto graph = std::make_unique<Graph>();
  graph->ranks_ = ranks;
  for (size_t index = 0; index < description.graph.size(); ++index) {
    HCCLSIM_RETURN_IF_ERROR(
        At(fmt::format("link[{}]", index), graph->AddLink(description.graph[index], description)));
  }
  for (size_t index = 0; index < description.routes.size(); ++index) {
    HCCLSIM_RETURN_IF_ERROR(
        At(fmt::format("routes[{}]", index), graph->AddRoute(description.routes[index])));
  }
  graph->MeasureDistances();
  return graph;
}

const std::string& Graph::SwitchName(uint32_t node) const { return switches_[node - kMaxRanks]; }

absl::StatusOr<uint32_t> Graph::NodeNamed(const std::string& name, bool may_add) {
  if (name.find_first_not_of("-0123456789") == std::string::npos) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t rank, At("rank", ParseUnsigned(name, 0, ranks_ - 1)));
    return static_cast<uint32_t>(rank);
  }
  if (const auto known = switch_nodes_.find(Lowered(name)); known != switch_nodes_.end()) {
    if (SwitchName(known->second) == name) return known->second;
    return Invalid(
        "{} and {} differ only in letter case; spell one switch one way, or name two apart",
        Quoted(name), Quoted(SwitchName(known->second)));
  }
  if (!may_add) return Invalid("{} is on no link; name a rank or a switch", Quoted(name));
  if (switches_.size() == kMostSwitches) {
    return Invalid("{} is one switch more than the most, {}", Quoted(name), kMostSwitches);
  }
  switches_.push_back(name);
  return switch_nodes_[Lowered(name)] = static_cast<uint32_t>(kMaxRanks + switches_.size() - 1);
}

absl::Status Graph::AddLink(const GraphLink& link, const ClusterDescription& description) {
  HCCLSIM_ASSIGN_OR_RETURN(const uint32_t a, NodeNamed(link.a, true));
  HCCLSIM_ASSIGN_OR_RETURN(const uint32_t b, NodeNamed(link.b, true));
  if (a == b) return Invalid("both ends are {}; they must differ", Quoted(link.a));
  if (link.kind == LinkKind::kMemory) {
    return Invalid("the kind is memory; use a kind that joins two nodes");
  }
  const double rate = link.rate != 0 ? link.rate : description.link(link.kind).rate;
  const bool sound = rate >= 1e-3 && rate <= 1e9;
  if (!sound) {
    return Invalid("the rate is {}; give it, or {}.rate, 0.001 to 1e9 GB/s", rate,
                   NameOf(link.kind));
  }
  for (const Link& way : {Link{link.kind, a, b}, Link{link.kind, b, a}}) {
    // Parallel links act as one of their summed rate.
    std::vector<Hop>& hops = hops_[way.from];
    const auto same =
        std::ranges::find(hops, way.key(), [](const Hop& hop) { return hop.link.key(); });
    (same != hops.end() ? *same : hops.emplace_back(Hop{way, 0})).rate += rate;
  }
  return absl::OkStatus();
}

absl::Status Graph::AddRoute(const std::vector<std::string>& names) {
  std::vector<uint32_t> nodes;
  for (const std::string& name : names) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint32_t node, NodeNamed(name, false));
    if (std::ranges::find(nodes, node) != nodes.end()) {
      return Invalid("{} comes twice; a route has no loop", Quoted(name));
    }
    nodes.push_back(node);
  }
  if (nodes.size() < 2 || IsSwitch(nodes.front()) || IsSwitch(nodes.back())) {
    return Invalid("a route starts at one rank and ends at another");
  }
  Route forth;
  Route back;
  for (size_t index = 1; index < nodes.size(); ++index) {
    const std::span<const Hop> hops = HopsFrom(nodes[index - 1]);
    const auto hop =
        std::ranges::find(hops, nodes[index], [](const Hop& next) { return next.link.to; });
    if (hop == hops.end()) {
      return Invalid("no link joins {} and {}", Quoted(names[index - 1]), Quoted(names[index]));
    }
    forth.push_back(*hop);
    back.insert(back.begin(), {{hop->link.kind, hop->link.to, hop->link.from}, hop->rate});
  }
  given_routes_[{nodes.front(), nodes.back()}].push_back(forth);
  given_routes_[{nodes.back(), nodes.front()}].push_back(back);
  return absl::OkStatus();
}

std::span<const Hop> Graph::HopsFrom(uint32_t node) const {
  const auto hops = hops_.find(node);
  return hops == hops_.end() ? std::span<const Hop>() : hops->second;
}

void Graph::MeasureDistances() {
  const size_t count = switches_.size();
  distances_.assign(count * count, kApart);
  for (uint32_t start = 0; start < count; ++start) {
    uint16_t* row = &distances_[start * count];
    row[start] = 0;
    std::vector<uint32_t> reached = {start};
    for (size_t next = 0; next < reached.size(); ++next) {
      const uint32_t here = reached[next];
      for (const Hop& hop : HopsFrom(here + kMaxRanks)) {
        if (!IsSwitch(hop.link.to) || row[hop.link.to - kMaxRanks] != kApart) continue;
        row[hop.link.to - kMaxRanks] = static_cast<uint16_t>(row[here] + 1);
        reached.push_back(hop.link.to - kMaxRanks);
      }
    }
  }
}

uint32_t Graph::Distance(uint32_t node, Rank to) const {
  if (!IsSwitch(node)) return node == to ? 0 : kApart;
  uint32_t nearest = kApart;
  for (const Hop& hop : HopsFrom(to)) {
    if (!IsSwitch(hop.link.to)) continue;
    nearest = std::min(
        nearest,
        distances_[(node - kMaxRanks) * switches_.size() + (hop.link.to - kMaxRanks)] + 1U);
  }
  return nearest;
}

Path Graph::PathBetween(Rank from, Rank to, absl::FunctionRef<bool(const Link&)> usable) const {
  // The usable hops out of `node` that lead soonest to `to`.
  const auto best_hops = [&](uint32_t node, uint32_t within) {
    std::vector<Hop> best;
    for (const Hop& hop : HopsFrom(node)) {
      const uint32_t distance = Distance(hop.link.to, to);
      if (distance > within || !usable(hop.link)) continue;
      if (distance < within) best.clear();
      within = distance;
      best.push_back(hop);
    }
    return best;
  };
  Path path;
  if (const auto given = given_routes_.find({from, to}); given != given_routes_.end()) {
    for (const Route& route : given->second) {
      if (std::ranges::all_of(route, [&](const Hop& hop) { return usable(hop.link); })) {
        path.routes.push_back(route);
      }
    }
  } else {
    for (const Hop& first : best_hops(from, kApart - 1)) {
      Route route = {first};
      while (route.back().link.to != to) {
        const uint32_t node = route.back().link.to;
        const std::vector<Hop> onward = best_hops(node, Distance(node, to) - 1);
        if (onward.empty()) break;
        route.push_back(onward[(to + path.routes.size()) % onward.size()]);
      }
      const bool same_kind = path.routes.empty() || first.link.kind == path.routes[0][0].link.kind;
      if (route.back().link.to == to && same_kind) path.routes.push_back(route);
    }
  }
  if (!path.routes.empty()) path.kind = path.routes[0][0].link.kind;
  return path;
}

}  // namespace hcclsim
