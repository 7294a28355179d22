// What a custom operator asks for on the host: threads, channels, contexts and the rank graph.
#include <hccl/hccl_diag.h>
#include <hccl/hccl_res_expt.h>

#include <algorithm>

#include "simulator/runtime/client/comm.h"

using namespace hcclsim::client;

namespace {

// Asks for `count` handles.
HcclResult Acquire(const char* caller, Verb verb, const Message& request, uint32_t count,
                   uint64_t* handles) {
  if (handles == nullptr) return NullArgument(caller).hccl();
  Reply reply = Ask(caller, verb, request);
  for (uint32_t index = 0; reply.ok() && index < count; ++index) {
    handles[index] = reply.message.Take();
  }
  return reply.hccl();
}

HcclResult StagingBuffer(const char* caller, HcclComm comm, ChannelHandle channel, void** buffer,
                         uint64_t* bytes) {
  if (buffer == nullptr || bytes == nullptr) return NullArgument(caller).hccl();
  Reply reply = Ask(caller, Verb::kStagingBuffer, {NumberOf(comm), channel});
  if (!reply.ok()) return reply.hccl();
  *buffer = FromWire(reply.message.Take());
  *bytes = reply.message.Take();
  return HCCL_SUCCESS;
}

// Calls `use` with the communicator locked, unless it is null or an argument is not `given`.
template <typename Use>
HcclResult WithComm(const char* caller, HcclComm handle, std::initializer_list<bool> given,
                    Use use) {
  const std::shared_ptr<Comm> comm = FindComm(caller, handle);
  if (comm == nullptr) return HCCL_E_PTR;
  if (std::ranges::count(given, false) > 0) return NullArgument(caller).hccl();
  const std::lock_guard lock(comm->mutex);
  return use(*comm);
}

// Servers, then super-pods if there are several, then all.
uint32_t LayersOf(const Comm& comm) {
  const auto differ = [&](auto member) {
    return std::ranges::any_of(
        comm.seats, [&](const Comm::Seat& seat) { return seat.*member != comm.seats[0].*member; });
  };
  return differ(&Comm::Seat::pod) ? 3 : differ(&Comm::Seat::server) ? 2 : 1;
}

uint32_t GroupOf(const Comm& comm, uint32_t layer, uint32_t rank) {
  return layer == 0 ? comm.seats[rank].server : layer == 1 ? comm.seats[rank].pod : 0;
}

template <typename Fill>
HcclResult List(const char* caller, HcclComm handle, uint32_t layer, uint32_t** list,
                uint32_t* count, Fill fill) {
  return WithComm(caller, handle, {list != nullptr, count != nullptr}, [&](Comm& comm) {
    if (layer >= LayersOf(comm)) {
      return Refuse(caller, Outcome::kBadArgument,
                    "the communicator has no layer " + std::to_string(layer))
          .hccl();
    }
    std::vector<uint32_t>& held = comm.lists[{caller, layer}];
    if (held.empty()) fill(comm, held);
    *list = held.data();
    *count = static_cast<uint32_t>(held.size());
    return HCCL_SUCCESS;
  });
}

EndpointDesc Endpoint(const Comm::Seat& seat, CommProtocol protocol) {
  EndpointDesc endpoint{.protocol = protocol};
  endpoint.commAddr.type =
      protocol == COMM_PROTOCOL_UB_CTP ? COMM_ADDR_TYPE_EID : COMM_ADDR_TYPE_ID;
  endpoint.commAddr.id = (seat.server + 1) << 8 | seat.device;
  endpoint.loc = {ENDPOINT_LOC_TYPE_DEVICE,
                  {seat.device, endpoint.commAddr.id, seat.server, seat.pod}};
  return endpoint;
}

}  // namespace

HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count,
                             uint32_t notifies_each, ThreadHandle* threads) {
  return Acquire(__func__, Verb::kAcquireThreads,
                 {NumberOf(comm), static_cast<uint64_t>(engine), count, notifies_each}, count,
                 threads);
}

HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle* thread) {
  return Acquire(__func__, Verb::kStreamAsThread, {NumberOf(comm), NumberOf(stream), notifies}, 1,
                 thread);
}

// Here every engine can use every handle.
HcclResult HcclThreadExportToCommEngine(HcclComm comm, uint32_t count, const ThreadHandle* threads,
                                        CommEngine, ThreadHandle* exported) {
  constexpr uint32_t kMostThreads = 40;
  if (count == 0 || count > kMostThreads) {
    return Refuse(__func__, Outcome::kBadArgument, "it takes 1 to 40 threads").hccl();
  }
  return WithComm(__func__, comm, {threads != nullptr, exported != nullptr}, [&](Comm&) {
    std::copy_n(threads, count, exported);
    return HCCL_SUCCESS;
  });
}

HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* descs,
                              uint32_t count, ChannelHandle* channels) {
  if (descs == nullptr) return NullArgument(__func__).hccl();
  Message request{NumberOf(comm), static_cast<uint64_t>(engine), uint64_t{count} * 3};
  for (uint32_t index = 0; index < count; ++index) {
    request.Put(descs[index].remoteRank)
        .Put(static_cast<uint64_t>(descs[index].channelProtocol))
        .Put(descs[index].notifyNum);
  }
  return Acquire(__func__, Verb::kAcquireChannels, request, count, channels);
}

HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* bytes) {
  return StagingBuffer(__func__, comm, 0, buffer, bytes);
}

HcclResult HcclChannelGetHcclBuffer(HcclComm comm, ChannelHandle channel, void** buffer,
                                    uint64_t* bytes) {
  return channel == 0 ? NullArgument(__func__).hccl()
                      : StagingBuffer(__func__, comm, channel, buffer, bytes);
}

HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine, uint64_t bytes,
                               void** context) {
  constexpr size_t kLongestTag = 255;
  constexpr uint64_t kMostBytes = uint64_t{1} << 30;
  return WithComm(
      __func__, comm, {tag != nullptr, context != nullptr}, [&, caller = __func__](Comm& found) {
        if (bytes == 0 || bytes > kMostBytes || strlen(tag) > kLongestTag ||
            found.contexts.contains({tag, engine})) {
          return Refuse(caller, Outcome::kBadArgument,
                        "it takes 1 byte to 1 GiB, and a new tag of at most 255 characters")
              .hccl();
        }
        *context = found.contexts.try_emplace({tag, engine}, bytes).first->second.data();
        return HCCL_SUCCESS;
      });
}

HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context,
                            uint64_t* bytes) {
  return WithComm(__func__, comm, {tag != nullptr, context != nullptr, bytes != nullptr},
                  [&](Comm& found) {
                    const auto block = found.contexts.find({tag, engine});
                    if (block == found.contexts.end()) return HCCL_E_NOT_FOUND;
                    *context = block->second.data();
                    *bytes = block->second.size();
                    return HCCL_SUCCESS;
                  });
}

HcclResult HcclEngineCtxCopy(HcclComm comm, CommEngine engine, const char* tag, const void* src,
                             uint64_t bytes, uint64_t offset) {
  void* context = nullptr;
  uint64_t size = 0;
  if (const HcclResult result = HcclEngineCtxGet(comm, tag, engine, &context, &size);
      result != HCCL_SUCCESS) {
    return result;
  }
  if (offset > size ||
      memcpy_s(static_cast<char*>(context) + offset, size - offset, src, bytes) != EOK) {
    return Refuse(__func__, Outcome::kBadArgument,
                  "the source is null, or the copy leaves the context")
        .hccl();
  }
  return HCCL_SUCCESS;
}

HcclResult HcclEngineCtxDestroy(HcclComm comm, const char* tag, CommEngine engine) {
  return WithComm(__func__, comm, {tag != nullptr}, [&](Comm& found) {
    return found.contexts.erase({tag, engine}) > 0 ? HCCL_SUCCESS : HCCL_E_NOT_FOUND;
  });
}

HcclResult HcclDfxRegOpInfoByCommId(char* comm_name, void* info) {
  return comm_name == nullptr || info == nullptr ? NullArgument(__func__).hccl() : HCCL_SUCCESS;
}

HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t** layers, uint32_t* count) {
  return List(__func__, comm, 0, layers, count, [](const Comm& found, std::vector<uint32_t>& list) {
    for (uint32_t layer = 0; layer < LayersOf(found); ++layer) list.push_back(layer);
  });
}

HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t** ranks,
                                        uint32_t* count) {
  return List(__func__, comm, layer, ranks, count,
              [&](const Comm& found, std::vector<uint32_t>& list) {
                for (uint32_t rank = 0; rank < found.ranks(); ++rank) {
                  if (GroupOf(found, layer, rank) == GroupOf(found, layer, found.rank)) {
                    list.push_back(rank);
                  }
                }
              });
}

HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t** sizes,
                                               uint32_t* count) {
  return List(__func__, comm, layer, sizes, count,
              [&](const Comm& found, std::vector<uint32_t>& list) {
                std::map<uint32_t, uint32_t> groups;
                for (uint32_t rank = 0; rank < found.ranks(); ++rank) {
                  ++groups[GroupOf(found, layer, rank)];
                }
                for (const auto& [group, size] : groups) list.push_back(size);
              });
}

HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t src, uint32_t dst,
                                 CommLink** links, uint32_t* count) {
  return WithComm(
      __func__, comm, {links != nullptr, count != nullptr}, [&, caller = __func__](Comm& found) {
        if (layer >= LayersOf(found)) {
          return Refuse(caller, Outcome::kBadArgument,
                        "the communicator has no layer " + std::to_string(layer))
              .hccl();
        }
        Reply reply = Ask(caller, Verb::kLink, {found.member, src, dst});
        if (!reply.ok()) return reply.hccl();
        const uint64_t code = reply.message.Take();
        const auto together = [&](uint32_t level) {
          return GroupOf(found, level, src) == GroupOf(found, level, dst);
        };
        // UB's switched layer also joins the ranks of one server.
        *count = code != hcclsim::wire::kUnset && together(layer) &&
                         (layer == 0 || !together(layer - 1) || code == COMM_PROTOCOL_UB_CTP)
                     ? 1
                     : 0;
        *links = nullptr;
        if (*count == 0) return HCCL_SUCCESS;
        const auto protocol = static_cast<CommProtocol>(code);
        *links = &(found.links[{layer, src, dst}] = {Endpoint(found.seats[src], protocol),
                                                     Endpoint(found.seats[dst], protocol),
                                                     {protocol}});
        return HCCL_SUCCESS;
      });
}
