// The host's half: it acquires threads and channels once, and launches the kernel for each call.
#include <hccl/hccl.h>
#include <hccl/hccl_rank_graph.h>

#include <array>
#include <string>
#include <vector>

#include "arguments.h"

#define TRY(call)                           \
  do {                                      \
    if ((call) != 0) return HCCL_E_RUNTIME; \
  } while (false)

namespace {

// By the first link to `peer`, from the innermost layer out.
HcclResult DescribeChannel(HcclComm comm, uint32_t rank, uint32_t peer, HcclChannelDesc& channel) {
  uint32_t* layers = nullptr;
  uint32_t layer_count = 0;
  TRY(HcclChannelDescInit(&channel, 1));
  TRY(HcclRankGraphGetLayers(comm, &layers, &layer_count));
  for (uint32_t index = 0; index < layer_count; ++index) {
    CommLink* links = nullptr;
    uint32_t link_count = 0;
    TRY(HcclRankGraphGetLinks(comm, layers[index], rank, peer, &links, &link_count));
    if (link_count == 0) continue;
    channel.remoteRank = peer;
    channel.channelProtocol = links->linkAttr.linkProtocol;
    channel.localEndpoint = links->srcEndpointDesc;
    channel.remoteEndpoint = links->dstEndpointDesc;
    channel.notifyNum = kChannelNotifies;
    return HCCL_SUCCESS;
  }
  return HCCL_E_NOT_FOUND;
}

HcclResult Acquire(HcclComm comm, uint32_t ranks, Arguments& call) {
  TRY(HcclGetRankId(comm, &call.rank));
  TRY(HcclGetHcclBuffer(comm, reinterpret_cast<void**>(&call.staging), &call.staging_bytes));
  std::vector<ThreadHandle> threads(ranks);
  TRY(HcclThreadAcquire(comm, COMM_ENGINE_AICPU_TS, ranks, ranks, threads.data()));
  call.main = threads[0];
  call.peer_count = ranks - 1;
  std::vector<HcclChannelDesc> descriptions(call.peer_count);
  std::vector<ChannelHandle> channels(call.peer_count);
  for (uint32_t index = 0; index < call.peer_count; ++index) {
    TRY(DescribeChannel(comm, call.rank, (call.rank + 1 + index) % ranks, descriptions[index]));
  }
  TRY(HcclChannelAcquire(comm, COMM_ENGINE_AICPU_TS, descriptions.data(), call.peer_count,
                         channels.data()));
  for (uint32_t index = 0; index < call.peer_count; ++index) {
    Peer& peer = call.peers[index];
    peer = {descriptions[index].remoteRank, channels[index], nullptr, threads[index + 1]};
    TRY(HcclChannelGetHcclBuffer(comm, peer.channel, reinterpret_cast<void**>(&peer.staging),
                                 &call.staging_bytes));
  }
  return HCCL_SUCCESS;
}

HcclResult Launch(Arguments& call, aclrtStream stream) {
  const char* home = getenv("ASCEND_HOME_PATH");
  const std::string description = std::string(home != nullptr ? home : "") +
                                  "/opp/vendors/cust/aicpu/config/tutorial_kernel.json";
  aclrtBinHandle binary = nullptr;
  aclrtFuncHandle kernel = nullptr;
  aclrtArgsHandle arguments = nullptr;
  aclrtParamHandle parameter = nullptr;
  TRY(aclrtBinaryLoadFromFile(description.c_str(), nullptr, &binary));
  TRY(aclrtBinaryGetFunction(binary, "Gather", &kernel));
  TRY(aclrtKernelArgsInit(kernel, &arguments));
  TRY(aclrtKernelArgsAppend(arguments, &call, sizeof(call), &parameter));
  TRY(aclrtKernelArgsFinalize(arguments));
  TRY(HcommThreadNotifyRecordOnThread(call.stream, call.main, 0));
  TRY(aclrtLaunchKernelWithConfig(kernel, 1, stream, nullptr, arguments, nullptr));
  TRY(HcommThreadNotifyWaitOnThread(call.stream, 0, 0));
  return HCCL_SUCCESS;
}

}  // namespace

HcclResult HcclAllGather(void* send, void* recv, uint64_t send_count, HcclDataType type,
                         HcclComm comm, aclrtStream stream) {
  constexpr std::array<uint64_t, 13> kSizes = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16};
  uint32_t ranks = 0;
  TRY(HcclGetRankSize(comm, &ranks));
  if (ranks < 2 || ranks > kMostRanks) return HCCL_E_NOT_SUPPORT;
  void* kept = nullptr;
  uint64_t kept_bytes = 0;
  if (HcclEngineCtxGet(comm, "tutorial", COMM_ENGINE_CPU_TS, &kept, &kept_bytes) ==
      HCCL_E_NOT_FOUND) {
    TRY(HcclEngineCtxCreate(comm, "tutorial", COMM_ENGINE_CPU_TS, sizeof(Arguments), &kept));
    TRY(Acquire(comm, ranks, *static_cast<Arguments*>(kept)));
  }
  Arguments call = *static_cast<Arguments*>(kept);
  call.input = static_cast<char*>(send);
  call.output = static_cast<char*>(recv);
  call.block_bytes = send_count * (type < kSizes.size() ? kSizes[type] : 1);
  TRY(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, stream, 1, &call.stream));
  return Launch(call, stream);
}
