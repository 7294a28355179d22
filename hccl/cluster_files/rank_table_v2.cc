// Rank table 2.0 and its topology file, as a graph. Neither gives a rate, so each port counts as
// one port of the 950 preset.
#include <algorithm>
#include <set>

#include "hccl/cluster_files/readers.h"
#include "tasks/address.h"

namespace hcclsim {
namespace {

constexpr uint64_t kSpareDevice = 64;
constexpr uint64_t kLastLayer = 7;
constexpr double kPortsInPresetPlane = 2;  // what ub_clos.rate stands for

struct Edge {
  uint64_t layer = 0;
  uint64_t instance = 0;
  uint32_t a = 0;
  std::optional<uint32_t> b;  // empty: to a switch
  LinkKind kind = LinkKind::kUbMesh;
  std::set<std::string> ports;

  friend auto operator<=>(const Edge&, const Edge&) = default;
};

struct ServerTopology {
  std::vector<uint32_t> peers;
  std::set<Edge> edges;  // a repeated edge counts once
};

absl::StatusOr<uint32_t> PeerOf(const Json& id, const std::vector<uint32_t>& peers) {
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t peer, id.Unsigned(0, kSpareDevice));
  if (std::ranges::find(peers, peer) == peers.end()) return id.Refuse("a local_id of peer_list");
  return static_cast<uint32_t>(peer);
}

absl::StatusOr<Edge> ReadEdge(const Json& json, const std::vector<uint32_t>& peers) {
  static constexpr auto kTypes = std::to_array<std::string_view>({"PEER2PEER", "PEER2NET"});
  static constexpr auto kProtocols = std::to_array<std::string_view>(
      {"UB_CTP", "UB_TP", "UB_MEM", "UBOE", "UB_RTP", "UBG", "ROCE", "TCP", "HCCS", "PCIE"});
  Edge edge;
  HCCLSIM_ASSIGN_OR_RETURN(edge.layer, json["net_layer"].Unsigned(0, kLastLayer));
  if (json["topo_instance_id"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(edge.instance, json["topo_instance_id"].Unsigned());
  }
  const absl::StatusOr<size_t> type = ParseChoice(json["link_type"].Text(), kTypes);
  if (!type.ok()) return json["link_type"].Refuse("PEER2PEER or PEER2NET");
  const bool direct = *type == 0;
  HCCLSIM_ASSIGN_OR_RETURN(edge.a, PeerOf(json["local_a"], peers));
  if (direct) {
    HCCLSIM_ASSIGN_OR_RETURN(edge.b, PeerOf(json["local_b"], peers));
    if (edge.b == edge.a) return json["local_b"].Refuse("a device other than local_a");
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> protocols, json["protocols"].Items());
  size_t best = kProtocols.size();
  for (const Json& protocol : protocols) {
    const absl::StatusOr<size_t> index = ParseChoice(protocol.Text(), kProtocols);
    if (!index.ok()) return At(protocol.Path(), index.status());
    best = std::min(best, *index);
  }
  if (best == kProtocols.size()) {
    return Invalid("{} is empty; name at least one protocol", json["protocols"].Path());
  }
  const bool ub = kProtocols[best].starts_with("UB");
  const bool over_network = kProtocols[best] == "ROCE" || kProtocols[best] == "TCP";
  edge.kind = ub                           ? (direct ? LinkKind::kUbMesh : LinkKind::kUbClos)
              : over_network               ? LinkKind::kRoce
              : kProtocols[best] == "HCCS" ? LinkKind::kHccs
                                           : LinkKind::kPcie;
  HCCLSIM_ASSIGN_OR_RETURN(
      const std::vector<Json> ports,
      json[direct && edge.b < edge.a ? "local_b_ports" : "local_a_ports"].Items());
  for (const Json& port : ports) edge.ports.insert(port.Text());
  if (direct && edge.b < edge.a) std::swap(edge.a, *edge.b);
  return edge;
}

absl::StatusOr<ServerTopology> ReadTopology(const Json& file) {
  if (file["version"].Real().value_or(0) != 2.0) return file["version"].Refuse("\"2.0\"");
  ServerTopology topology;
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> peers, file["peer_list"].Items());
  HCCLSIM_RETURN_IF_ERROR(CheckCount(file["peer_count"], file["peer_list"], peers.size()));
  Unique ids;
  for (const Json& peer : peers) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t id, peer["local_id"].Unsigned(0, kSpareDevice));
    HCCLSIM_RETURN_IF_ERROR(ids.Add(peer["local_id"], std::to_string(id)));
    topology.peers.push_back(static_cast<uint32_t>(id));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> edges, file["edge_list"].Items());
  HCCLSIM_RETURN_IF_ERROR(CheckCount(file["edge_count"], file["edge_list"], edges.size()));
  for (const Json& json : edges) {
    HCCLSIM_ASSIGN_OR_RETURN(Edge edge, ReadEdge(json, topology.peers));
    topology.edges.insert(std::move(edge));
  }
  return topology;
}

// The network that a rank belongs to on each of its layers.
using Networks = std::map<uint64_t, std::string>;

void AddLinks(const ServerTopology& topology, const std::vector<Networks>& networks,
              ClusterDescription& description) {
  size_t first_rank = 0;
  for (const Server& server : description.servers) {
    const auto rank_of = [&](uint32_t device) {
      return first_rank + static_cast<size_t>(std::ranges::find(server.devices, device) -
                                              server.devices.begin());
    };
    const size_t end_rank = first_rank + server.devices.size();
    for (const Edge& edge : topology.edges) {
      const size_t a = rank_of(edge.a);
      if (a == end_rank || !networks[a].contains(edge.layer) ||
          (edge.b && rank_of(*edge.b) == end_rank)) {
        continue;
      }
      const double preset = description.link(edge.kind).rate;
      const double port_rate =
          edge.kind == LinkKind::kUbClos ? preset / kPortsInPresetPlane : preset;
      const std::string other = edge.b ? std::to_string(rank_of(*edge.b))
                                       : fmt::format("layer{}/{}/{}", edge.layer,
                                                     networks[a].at(edge.layer), edge.instance);
      description.graph.push_back(
          {std::to_string(a), other, edge.kind,
           port_rate * static_cast<double>(std::max<size_t>(edge.ports.size(), 1))});
    }
    first_rank = end_rank;
  }
}

absl::StatusOr<Networks> ReadLevels(const Json& list) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> levels, list.Items());
  Networks networks;
  for (const Json& level : levels) {
    const uint64_t least = networks.empty() ? 0 : networks.rbegin()->first + 1;
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t layer,
                             level["net_layer"].Unsigned(least, networks.empty() ? 0 : kLastLayer));
    if (!level["net_instance_id"].present()) {
      return level["net_instance_id"].Refuse("the name of this layer's network");
    }
    networks[layer] = level["net_instance_id"].Text();
  }
  if (networks.empty()) return Invalid("{} is empty; give net_layer 0", list.Path());
  return networks;
}

}  // namespace

absl::StatusOr<ClusterDescription> ReadTopologyAlone(const Json& file, std::optional<Chip> chip) {
  HCCLSIM_ASSIGN_OR_RETURN(const ServerTopology topology, ReadTopology(file));
  ClusterDescription description = ChipDefaults(chip.value_or(Chip::k950));
  description.servers = {{.devices = topology.peers}};
  Networks every_layer;
  for (uint64_t layer = 0; layer <= kLastLayer; ++layer) every_layer[layer] = "server";
  AddLinks(topology, std::vector(topology.peers.size(), every_layer), description);
  return description;
}

absl::StatusOr<ClusterDescription> ReadRankTableV2(const Json& table, const ClusterSource& source) {
  HCCLSIM_RETURN_IF_ERROR(CheckStatus(table));
  if (table["version"].Real().value_or(0) != 2.0) {
    return table["version"].Refuse("\"2.0\" with a rank_list");
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> ranks, table["rank_list"].Items());
  HCCLSIM_RETURN_IF_ERROR(CheckCount(table["rank_count"], table["rank_list"], ranks.size()));
  ServerTopology topology;
  if (!source.topology.empty()) {
    JsonParser parser;
    HCCLSIM_ASSIGN_OR_RETURN(const Json file,
                             At("the topology file", parser.Parse(source.topology)));
    HCCLSIM_RETURN_IF_ERROR(At("the topology file", RefuseRepeatedKeys(file)));
    HCCLSIM_ASSIGN_OR_RETURN(topology, At("the topology file", ReadTopology(file)));
  }
  std::vector<Server> servers;
  std::vector<Unique> local_ids;
  std::map<std::string, size_t> server_by_name;
  std::map<std::string, uint32_t> pod_by_name;
  std::vector<ListedDevice> devices;
  std::vector<Networks> networks(ranks.size());
  for (const Json& rank : ranks) {
    if (!rank["device_id"].present() && table["rank_count"].is_string()) {
      return Invalid(
          "{} is missing and rank_count is a string: this is an obsolete draft of version 2.0; use "
          "device_id, local_id and net_layer",
          rank["device_id"].Path());
    }
    HCCLSIM_RETURN_IF_ERROR(rank["device_id"].Unsigned(0, kSpareDevice).status());
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t id, rank["rank_id"].Unsigned(0, ranks.size() - 1));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t local, rank["local_id"].Unsigned(0, kSpareDevice));
    if (local == kSpareDevice) {
      HCCLSIM_RETURN_IF_ERROR(rank["replaced_local_id"].Unsigned(0, kSpareDevice - 1).status());
    }
    if (!source.topology.empty()) {
      HCCLSIM_RETURN_IF_ERROR(PeerOf(rank["local_id"], topology.peers).status());
    }
    HCCLSIM_ASSIGN_OR_RETURN(networks[id], ReadLevels(rank["level_list"]));
    const auto [server, added] = server_by_name.try_emplace(networks[id].at(0), servers.size());
    if (added) {
      const std::string pod = networks[id].contains(1) ? networks[id].at(1) : "";
      servers.push_back(
          {server->first, pod_by_name.try_emplace(pod, pod_by_name.size()).first->second, {}});
      local_ids.emplace_back();
    }
    HCCLSIM_RETURN_IF_ERROR(local_ids[server->second].Add(rank["local_id"], std::to_string(local)));
    devices.push_back({rank["rank_id"], id, server->second, static_cast<uint32_t>(local)});
  }
  if (source.warnings != nullptr && source.chip.value_or(Chip::k950) != Chip::k950) {
    source.warnings->emplace_back(
        "a rank table of version 2.0 is for the 950; HCCL on other chips needs version 1.0 or 1.2");
  }
  ClusterDescription description = ChipDefaults(source.chip.value_or(Chip::k950));
  HCCLSIM_ASSIGN_OR_RETURN(description.servers,
                           SeatDevices(std::move(servers), std::move(devices)));
  AddLinks(topology, networks, description);
  if (!source.topology.empty() && description.graph.empty() && ranks.size() > 1) {
    return Invalid(
        "no edge of the topology file joins these ranks on their layers; use the topology file of "
        "this table");
  }
  return description;
}

}  // namespace hcclsim
