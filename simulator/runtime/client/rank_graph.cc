// The rank graph: layer 0 is the server, layer 1 the super-pod, and layer 2 joins super-pods.
#include "simulator/runtime/client/comm.h"

using namespace hcclsim::client;

namespace {

// An endpoint's address holds its device's super device id, and after that this byte, which is its
// layer + 1.
constexpr size_t kLayerByte = sizeof(uint32_t);
constexpr uint32_t kLinkMagicWord = 0x0F0E0F0F;

uint32_t LayersOf(const Comm& comm) {
  const auto differ = [&](auto member) {
    return std::ranges::any_of(
        comm.seats, [&](const Seat& seat) { return seat.*member != comm.seats[0].*member; });
  };
  return differ(&Seat::pod) ? 3 : differ(&Seat::server) ? 2 : 1;
}

// The number of the instance that holds `rank` on `layer`.
uint32_t InstanceOf(const Comm& comm, uint32_t layer, uint32_t rank) {
  return layer == 0 ? comm.seats[rank].server : layer == 1 ? comm.seats[rank].pod : 0;
}

std::vector<uint32_t> RanksOnLayer(const Comm& comm, uint32_t layer) {
  std::vector<uint32_t> ranks;
  for (uint32_t rank = 0; rank < comm.ranks(); ++rank) {
    if (InstanceOf(comm, layer, rank) == InstanceOf(comm, layer, comm.rank)) ranks.push_back(rank);
  }
  return ranks;
}

EndpointDesc Endpoint(const Seat& seat, uint32_t layer, CommProtocol protocol) {
  EndpointDesc endpoint;
  memset(&endpoint, 0, sizeof(endpoint));
  endpoint.protocol = protocol;
  endpoint.commAddr.type =
      protocol == COMM_PROTOCOL_UB_CTP ? COMM_ADDR_TYPE_EID : COMM_ADDR_TYPE_ID;
  endpoint.commAddr.id = seat.SuperDeviceId();
  endpoint.commAddr.raws[kLayerByte] = static_cast<uint8_t>(layer + 1);
  endpoint.loc.locType = ENDPOINT_LOC_TYPE_DEVICE;
  endpoint.loc.device = {seat.device, seat.SuperDeviceId(), seat.server, seat.pod};
  return endpoint;
}

HcclResult BadArgument(const char* caller, const std::string& reason) {
  return Refuse(caller, Outcome::kBadArgument, reason).hccl();
}

// A query about one layer, and perhaps about this rank's instance on it.
struct Query {
  const char* caller = nullptr;
  HcclComm comm = nullptr;
  uint32_t layer = 0;
  std::optional<uint32_t> instance;
};

template <typename Use>
HcclResult WithLayer(const Query& query, std::initializer_list<bool> given, Use use) {
  return WithComm(query.caller, query.comm, given, [&](Comm& comm) {
    if (query.layer >= LayersOf(comm)) {
      return BadArgument(query.caller,
                         "the communicator has no layer " + std::to_string(query.layer));
    }
    const uint32_t own = InstanceOf(comm, query.layer, comm.rank);
    if (query.instance.value_or(own) != own) {
      return BadArgument(query.caller, "the instance is " + std::to_string(*query.instance) +
                                           "; this rank's on that layer is " + std::to_string(own));
    }
    return use(comm);
  });
}

template <typename Value, typename Make>
HcclResult GiveValue(const Query& query, Value* value, Make make) {
  return WithLayer(query, {value != nullptr}, [&](const Comm& comm) {
    *value = static_cast<Value>(make(comm));
    return HCCL_SUCCESS;
  });
}

template <typename Make>
HcclResult GiveList(const Query& query, uint32_t** list, uint32_t* count, Make make) {
  return WithLayer(query, {list != nullptr, count != nullptr}, [&](Comm& comm) {
    std::vector<uint32_t>& held = comm.lists[{query.caller, query.layer}];
    if (held.empty()) held = make(comm, query.layer);
    *list = held.data();
    *count = static_cast<uint32_t>(held.size());
    return HCCL_SUCCESS;
  });
}

}  // namespace

std::optional<uint32_t> hcclsim::client::LayerOfEndpoint(const Comm& comm, uint32_t rank,
                                                         const EndpointDesc& endpoint) {
  const uint32_t layer = endpoint.commAddr.raws[kLayerByte] - 1U;
  const bool known = rank < comm.ranks() &&
                     endpoint.commAddr.id == comm.seats[rank].SuperDeviceId() &&
                     layer < LayersOf(comm);
  return known ? std::optional(layer) : std::nullopt;
}

HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t** layers, uint32_t* count) {
  return GiveList({__func__, comm}, layers, count, [](const Comm& found, uint32_t) {
    std::vector<uint32_t> all = {0, 1, 2};
    all.resize(LayersOf(found));
    return all;
  });
}

HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t** ranks,
                                        uint32_t* count) {
  return GiveList({__func__, comm, layer}, ranks, count, RanksOnLayer);
}

HcclResult HcclRankGraphGetRankSizeByLayer(HcclComm comm, uint32_t layer, uint32_t* count) {
  return GiveValue({__func__, comm, layer}, count,
                   [&](const Comm& found) { return RanksOnLayer(found, layer).size(); });
}

HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t** sizes,
                                               uint32_t* count) {
  return GiveList({__func__, comm, layer}, sizes, count, [&](const Comm& found, uint32_t) {
    std::map<uint32_t, uint32_t> instances;
    for (uint32_t rank = 0; rank < found.ranks(); ++rank)
      ++instances[InstanceOf(found, layer, rank)];
    std::vector<uint32_t> list;
    list.reserve(instances.size());
    for (const auto& [instance, size] : instances) list.push_back(size);
    return list;
  });
}

HcclResult HcclRankGraphGetTopoTypeByLayer(HcclComm comm, uint32_t layer, CommTopo* type) {
  return GiveValue({__func__, comm, layer}, type, [&](const Comm& found) {
    return layer == 0 ? static_cast<CommTopo>(found.wiring.server_topology) : COMM_TOPO_CLOS;
  });
}

HcclResult HcclGetHeterogMode(HcclComm comm, HcclHeterogMode* mode) {
  return GiveValue({__func__, comm}, mode,
                   [](const Comm&) { return HCCL_HETEROG_MODE_HOMOGENEOUS; });
}

HcclResult HcclRankGraphGetTopoInstsByLayer(HcclComm comm, uint32_t layer, uint32_t** instances,
                                            uint32_t* count) {
  return GiveList({__func__, comm, layer}, instances, count, [&](const Comm& found, uint32_t) {
    return std::vector{InstanceOf(found, layer, found.rank)};
  });
}

HcclResult HcclRankGraphGetTopoType(HcclComm comm, uint32_t layer, uint32_t instance,
                                    CommTopo* type) {
  return GiveValue({__func__, comm, layer, instance}, type,
                   [&](const Comm&) { return layer == 0 ? COMM_TOPO_1DMESH : COMM_TOPO_CLOS; });
}

HcclResult HcclRankGraphGetRanksByTopoInst(HcclComm comm, uint32_t layer, uint32_t instance,
                                           uint32_t** ranks, uint32_t* count) {
  return GiveList({__func__, comm, layer, instance}, ranks, count, RanksOnLayer);
}

HcclResult HcclRankGraphGetEndpointNum(HcclComm comm, uint32_t layer, uint32_t instance,
                                       uint32_t* count) {
  return GiveValue({__func__, comm, layer, instance}, count, [](const Comm&) { return 1; });
}

HcclResult HcclRankGraphGetEndpointDesc(HcclComm comm, uint32_t layer, uint32_t instance,
                                        uint32_t* count, EndpointDesc* endpoints) {
  const Query query{__func__, comm, layer, instance};
  return WithLayer(query, {count != nullptr, endpoints != nullptr}, [&](const Comm& found) {
    if (*count == 0)
      return BadArgument(query.caller, "there is room for 0 endpoints; give room for 1");
    *count = 1;
    *endpoints = Endpoint(found.seats[found.rank], layer,
                          static_cast<CommProtocol>(found.wiring.protocols[layer]));
    return HCCL_SUCCESS;
  });
}

HcclResult HcclRankGraphGetEndpointInfo(HcclComm comm, uint32_t rank, const EndpointDesc* endpoint,
                                        EndpointAttr attribute, uint32_t bytes, void* info) {
  const char* caller = __func__;
  return WithComm(caller, comm, {endpoint != nullptr, info != nullptr}, [&](const Comm& found) {
    const std::optional<uint32_t> layer = LayerOfEndpoint(found, rank, *endpoint);
    if (!layer) {
      return BadArgument(caller,
                         "the rank graph has no such endpoint of rank " + std::to_string(rank));
    }
    // In an ordinary 950 server, the mesh leaves from die 1 and the Clos from die 0.
    const bool ub = endpoint->protocol == COMM_PROTOCOL_UB_CTP;
    const std::array<uint32_t, 3> values = {
        ub && *layer > 0 ? static_cast<uint32_t>(found.wiring.switch_ports) : 1U,
        ub && *layer == 0 ? 1U : 0U, ENDPOINT_LOC_TYPE_DEVICE};
    const auto index = static_cast<size_t>(attribute);
    if (index >= values.size() || bytes != sizeof(uint32_t)) {
      return BadArgument(caller, "the attribute is " + std::to_string(attribute) +
                                     " and the length " + std::to_string(bytes) +
                                     "; use 0 to 2, and 4");
    }
    memcpy(info, &values[index], bytes);
    return HCCL_SUCCESS;
  });
}

HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t src, uint32_t dst,
                                 CommLink** links, uint32_t* count) {
  const Query query{__func__, comm, layer};
  return WithLayer(query, {links != nullptr, count != nullptr}, [&](Comm& found) {
    Reply reply = Ask(query.caller, Verb::kLink, {found.member, src, dst, layer > 0});
    if (!reply.ok()) return reply.hccl();
    const uint64_t code = reply.message.Take();
    const auto together = [&](uint32_t level) {
      return InstanceOf(found, level, src) == InstanceOf(found, level, dst);
    };
    // UB's switched layer also joins the ranks of one server.
    const bool linked = code != hcclsim::wire::kUnset && together(layer) &&
                        (layer == 0 || !together(layer - 1) || code == COMM_PROTOCOL_UB_CTP);
    *count = linked ? 1 : 0;
    *links = nullptr;
    if (!linked) return HCCL_SUCCESS;
    const auto protocol = static_cast<CommProtocol>(code);
    *links = &(found.links[{layer, src, dst}] = {HcclsimAbiHeader(kLinkMagicWord, sizeof(CommLink)),
                                                 Endpoint(found.seats[src], layer, protocol),
                                                 Endpoint(found.seats[dst], layer, protocol),
                                                 {protocol, /*hop=*/1}});
    return HCCL_SUCCESS;
  });
}
