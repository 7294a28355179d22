// What the two CCU examples share: a channel to every rank of one server, and the handshakes at the
// start and at the end of a kernel.
#pragma once

#include <hccl/hccl_ccu_res.h>
#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>
#include <hcomm/ccu/ccu_launch.h>
#include <hcomm/ccu/ccu_res.h>

#include <array>
#include <hcomm/ccu/ccu_primitives.hpp>

namespace ccu = AscendC::ccu;

// The two kinds of result have the same numbers.
#define TRY(call)                                            \
  do {                                                       \
    const int result = (call);                               \
    if (result != 0) return static_cast<HcclResult>(result); \
  } while (false)

constexpr uint32_t kMostRanks = 8;

inline uint64_t SizeOf(HcclDataType type) {
  constexpr std::array<uint64_t, 13> kSizes = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16};
  return type < kSizes.size() ? kSizes[type] : 1;
}

// A kernel's argument. All that the kernel reads of it becomes a constant.
struct Mesh {
  uint32_t rank = 0;
  uint32_t ranks = 0;
  std::array<ChannelHandle, kMostRanks> channels = {};  // by peer
  HcclDataType type = HCCL_DATA_TYPE_FP32;
  HcclReduceOp op = HCCL_REDUCE_SUM;
};

// The channel variables. Bit i of notify 0 says that variable i has come.
enum Slot : uint8_t { kInput, kOutput, kToken, kSlots };
constexpr uint16_t kDoneBit = 1U << kSlots;

using Slots = std::array<ccu::Variable, kSlots>;

// Loads the launch arguments 0 to 2, and gives those of every rank.
inline std::vector<Slots> ExchangeAddresses(const Mesh& mesh) {
  std::vector<Slots> all(mesh.ranks);
  for (uint32_t slot = 0; slot < kSlots; ++slot) {
    ccu::LoadArg(all[mesh.rank][slot], slot);
    for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
      if (peer == mesh.rank) continue;
      ccu::WriteVariableWithNotify(mesh.channels[peer], all[mesh.rank][slot], slot, 0,
                                   static_cast<uint16_t>(1U << slot));
      all[peer][slot] = ccu::GetResByChannel<ccu::Variable>(mesh.channels[peer], slot);
    }
  }
  for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
    if (peer != mesh.rank) ccu::NotifyWait(mesh.channels[peer], 0, kDoneBit - 1);
  }
  return all;
}

// After this, no peer uses this rank's memory or reads the variables of this launch.
inline void Finish(const Mesh& mesh) {
  for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
    if (peer != mesh.rank) ccu::NotifyRecord(mesh.channels[peer], 0, kDoneBit);
  }
  for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
    if (peer != mesh.rank) ccu::NotifyWait(mesh.channels[peer], 0, kDoneBit);
  }
}

// `place` becomes a rank's input or output, from `offset` on.
template <typename Place>
void Point(const Place& place, const Slots& slots, Slot buffer, const ccu::Variable& offset) {
  place.addr = slots[buffer];
  place.addr += offset;
  place.token = slots[kToken];
}

inline HcclResult Connect(HcclComm comm, Mesh& mesh) {
  if (mesh.ranks > kMostRanks) return HCCL_E_NOT_SUPPORT;
  for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
    if (peer == mesh.rank) continue;
    CommLink* links = nullptr;
    uint32_t count = 0;
    TRY(HcclRankGraphGetLinks(comm, 0, mesh.rank, peer, &links, &count));
    if (count == 0) return HCCL_E_NOT_SUPPORT;
    HcclChannelDesc channel;
    TRY(HcclChannelDescInit(&channel, 1));
    channel.remoteRank = peer;
    channel.channelProtocol = links->linkAttr.linkProtocol;
    channel.localEndpoint = links->srcEndpointDesc;
    channel.remoteEndpoint = links->dstEndpointDesc;
    TRY(HcclChannelAcquire(comm, COMM_ENGINE_CCU, &channel, 1, &mesh.channels[peer]));
  }
  return HCCL_SUCCESS;
}

// Registers `kernel` at the first call with this `name`, and keeps its handle in the communicator.
inline HcclResult FindKernel(HcclComm comm, const std::string& name,
                             CcuResult (*kernel)(CcuKernelArg), Mesh mesh,
                             CcuKernelHandle& handle) {
  void* kept = nullptr;
  uint64_t kept_bytes = 0;
  if (HcclEngineCtxGet(comm, name.c_str(), COMM_ENGINE_CCU, &kept, &kept_bytes) == HCCL_SUCCESS) {
    handle = *static_cast<CcuKernelHandle*>(kept);
    return HCCL_SUCCESS;
  }
  CcuInsHandle instance = 0;
  uint32_t instances = 0;
  const void* argument = &mesh;
  TRY(HcclCommQueryCcuIns(comm, &instance, &instances));
  TRY(Connect(comm, mesh));
  TRY(HcommCcuKernelRegisterStart(instance));
  TRY(HcommCcuKernelRegister(instance, 0, name.c_str(), reinterpret_cast<void*>(kernel), &argument,
                             1, &handle));
  TRY(HcommCcuKernelRegisterEnd(instance));
  TRY(HcclEngineCtxCreate(comm, name.c_str(), COMM_ENGINE_CCU, sizeof(handle), &kept));
  *static_cast<CcuKernelHandle*>(kept) = handle;
  return HCCL_SUCCESS;
}

// The kernel gets `input`, `output` and their token, and then `more`.
inline HcclResult Launch(HcclComm comm, aclrtStream stream, CcuKernelHandle kernel, void* input,
                         void* output, const std::vector<uint64_t>& more) {
  std::vector<uint64_t> arguments = {reinterpret_cast<uint64_t>(input),
                                     reinterpret_cast<uint64_t>(output), 0};
  TRY(HcommCcuGetMemToken(arguments[kInput], 1, &arguments[kToken]));
  arguments.insert(arguments.end(), more.begin(), more.end());
  ThreadHandle thread = 0;
  TRY(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CCU, stream, 0, &thread));
  TRY(HcommCcuKernelLaunch(thread, kernel, arguments.data(),
                           static_cast<uint32_t>(arguments.size())));
  return HCCL_SUCCESS;
}
