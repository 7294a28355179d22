// The ring's host side: it acquires a thread and two channels, and launches the kernel. It looks
// for ring_allgather_kernel.json, and so for the kernel, in the current folder.
//
//   g++ -shared -fPIC ring_allgather_host.cc $(hcclsim flags) -o libring_allgather.so
//   hcclsim exec --op allgather --size 8M --entry RingAllGather ./libring_allgather.so
#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>

#include <array>

#include "ring_allgather.h"

#define TRY(call)                                                                     \
  do {                                                                                \
    const int result = (call);                                                        \
    if (result != 0)                                                                  \
      return result <= HCCL_E_OOM ? static_cast<HcclResult>(result) : HCCL_E_RUNTIME; \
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
    channel.notifyNum = kRingNotifies;
    return HCCL_SUCCESS;
  }
  return HCCL_E_NOT_FOUND;
}

HcclResult Acquire(HcclComm comm, RingArguments& ring) {
  TRY(HcclGetRankId(comm, &ring.rank));
  TRY(HcclGetRankSize(comm, &ring.ranks));
  TRY(HcclThreadAcquire(comm, COMM_ENGINE_AICPU_TS, 1, 1, &ring.thread));
  std::array<HcclChannelDesc, 2> descriptions;
  std::array<ChannelHandle, 2> channels;
  TRY(DescribeChannel(comm, ring.rank, (ring.rank + 1) % ring.ranks, descriptions[0]));
  TRY(DescribeChannel(comm, ring.rank, (ring.rank + ring.ranks - 1) % ring.ranks, descriptions[1]));
  TRY(HcclChannelAcquire(comm, COMM_ENGINE_AICPU_TS, descriptions.data(), 2, channels.data()));
  ring.next = channels[0];
  ring.previous = channels[1];
  TRY(HcclGetHcclBuffer(comm, reinterpret_cast<void**>(&ring.staging), &ring.staging_bytes));
  return HcclChannelGetHcclBuffer(comm, ring.next, reinterpret_cast<void**>(&ring.next_staging),
                                  &ring.staging_bytes);
}

HcclResult Launch(RingArguments& ring, aclrtStream stream) {
  aclrtBinHandle binary = nullptr;
  aclrtFuncHandle kernel = nullptr;
  aclrtArgsHandle arguments = nullptr;
  aclrtParamHandle parameter = nullptr;
  TRY(aclrtBinaryLoadFromFile("ring_allgather_kernel.json", nullptr, &binary));
  TRY(aclrtBinaryGetFunction(binary, "RingKernel", &kernel));
  TRY(aclrtKernelArgsInit(kernel, &arguments));
  TRY(aclrtKernelArgsAppend(arguments, &ring, sizeof(ring), &parameter));
  TRY(aclrtKernelArgsFinalize(arguments));
  TRY(HcommThreadNotifyRecordOnThread(ring.stream, ring.thread, 0));
  TRY(aclrtLaunchKernelWithConfig(kernel, 1, stream, nullptr, arguments, nullptr));
  TRY(HcommThreadNotifyWaitOnThread(ring.stream, 0, 0));
  return HCCL_SUCCESS;
}

}  // namespace

HcclResult RingAllGather(void* send, void* recv, uint64_t count, HcclDataType type, HcclComm comm,
                         aclrtStream stream) {
  constexpr std::array<uint64_t, 13> kSizes = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16};
  // What the first call acquires is kept in the communicator.
  void* kept = nullptr;
  uint64_t kept_bytes = 0;
  if (HcclEngineCtxGet(comm, "ring", COMM_ENGINE_CPU_TS, &kept, &kept_bytes) == HCCL_E_NOT_FOUND) {
    TRY(HcclEngineCtxCreate(comm, "ring", COMM_ENGINE_CPU_TS, sizeof(RingArguments), &kept));
    TRY(Acquire(comm, *static_cast<RingArguments*>(kept)));
  }
  RingArguments ring = *static_cast<RingArguments*>(kept);
  ring.input = static_cast<char*>(send);
  ring.output = static_cast<char*>(recv);
  ring.block_bytes = count * (type < kSizes.size() ? kSizes[type] : 1);
  TRY(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, stream, 1, &ring.stream));
  return Launch(ring, stream);
}
