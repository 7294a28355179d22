// What the programs of CCU kernels share: one rank's resources, and the usual start and end of a
// kernel. Ranks are threads.
#pragma once

#include <hccl/hccl_ccu_res.h>
#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>
#include <hcclsim/call.h>
#include <hcomm/ccu/ccu_launch.h>
#include <hcomm/ccu/ccu_res.h>
#include <unistd.h>

#include <cstdio>
#include <hcomm/ccu/ccu_primitives.hpp>
#include <map>
#include <thread>

#include "expect.h"

namespace ccu = AscendC::ccu;

using Body = std::function<void()>;

struct Device {
  uint32_t me = 0;
  uint32_t ranks = 0;
  HcclComm comm = nullptr;
  aclrtStream stream = nullptr;
  ThreadHandle thread = 0;
  CcuInsHandle instance = 0;
  std::vector<ChannelHandle> mesh;  // by peer
  uint64_t bytes = 0;               // of each of the next two
  uint64_t input = 0;
  uint64_t output = 0;
  uint64_t token = 0;

  ChannelHandle Connect(uint32_t peer, uint32_t layer) const {
    CommLink* links = nullptr;
    uint32_t count = 0;
    OK(HcclRankGraphGetLinks(comm, layer, me, peer, &links, &count));
    HcclChannelDesc description;
    OK(HcclChannelDescInit(&description, 1));
    description.remoteRank = peer;
    description.channelProtocol = COMM_PROTOCOL_UBC_CTP;
    if (count == 0) return 0;
    description.localEndpoint = links->srcEndpointDesc;
    description.remoteEndpoint = links->dstEndpointDesc;
    ChannelHandle channel = 0;
    OK(HcclChannelAcquire(comm, COMM_ENGINE_CCU, &description, 1, &channel));
    return channel;
  }
  static CcuResult Trace(CcuKernelArg body) {
    (*static_cast<Body*>(body))();
    return CCU_SUCCESS;
  }
  // Within an open round.
  CcuResult Register(Body body, CcuKernelHandle& kernel, uint32_t die = 1) const {
    const void* argument = &body;
    return HcommCcuKernelRegister(instance, die, "test", reinterpret_cast<void*>(Trace), &argument,
                                  1, &kernel);
  }
  // One round. It gives no kernel if that fails.
  std::vector<CcuKernelHandle> Round(const std::vector<Body>& bodies) const {
    std::vector<CcuKernelHandle> kernels(bodies.size());
    OK(HcommCcuKernelRegisterStart(instance));
    for (size_t index = 0; index < bodies.size(); ++index) {
      if (Register(bodies[index], kernels[index]) != CCU_SUCCESS) return {};
    }
    if (HcommCcuKernelRegisterEnd(instance) != CCU_SUCCESS) return {};
    return kernels;
  }
  // A kernel that has arguments gets the input, the output and the token.
  void Launch(CcuKernelHandle kernel, ThreadHandle on = 0) const {
    const std::vector<uint64_t> arguments = {input, output, token};
    uint32_t count = 0;
    if (HcommCcuGetTaskArgsNum(kernel, &count) != CCU_SUCCESS) return;
    HcommCcuKernelLaunch(on != 0 ? on : thread, kernel, arguments.data(), count);
  }
  bool Run(const Body& body, int launches = 1) const {
    for (const CcuKernelHandle kernel : Round({body})) {
      for (int launch = 0; launch < launches; ++launch) Launch(kernel);
    }
    return aclrtSynchronizeStream(stream) == ACL_SUCCESS;
  }
  // NOLINTBEGIN(performance-no-int-to-ptr): a kernel's addresses are numbers.
  static void* PointerTo(uint64_t address) { return reinterpret_cast<void*>(address); }
  // NOLINTEND(performance-no-int-to-ptr)
  template <typename T>
  void SetInput(const std::vector<T>& values) const {
    const size_t size = values.size() * sizeof(T);
    OK(aclrtMemcpy(PointerTo(input), bytes, values.data(), size, ACL_MEMCPY_HOST_TO_DEVICE));
  }
  template <typename T>
  std::vector<T> Output(size_t count) const {
    std::vector<T> values(count);
    const size_t size = count * sizeof(T);
    OK(aclrtMemcpy(values.data(), size, PointerTo(output), size, ACL_MEMCPY_DEVICE_TO_HOST));
    return values;
  }
};

inline ccu::Variable Constant(uint64_t value) {
  ccu::Variable variable;
  variable = value;
  return variable;
}

// Within a kernel: every rank's input, output and token.
class Peers {
 public:
  enum Slot : uint8_t { kInput, kOutput, kToken, kSlots };
  static constexpr uint16_t kAllSlots = 7;

  // It waits for the bits `awaited` of each peer.
  explicit Peers(const Device& device, uint16_t awaited = kAllSlots) : device_(device) {
    for (uint32_t slot = 0; slot < kSlots; ++slot) ccu::LoadArg(own_[slot], slot);
    ForEach([&](ChannelHandle channel) {
      for (uint32_t slot = 0; slot < kSlots; ++slot) {
        ccu::WriteVariableWithNotify(channel, own_[slot], slot, 0,
                                     static_cast<uint16_t>(1 << slot));
      }
    });
    ForEach([&](ChannelHandle channel) { ccu::NotifyWait(channel, 0, awaited); });
  }

  ccu::Variable Of(uint32_t rank, Slot slot) const {
    if (rank == device_.me) return own_[slot];
    return ccu::GetResByChannel<ccu::Variable>(device_.mesh[rank], slot);
  }
  template <typename Place = ccu::RemoteAddr>
  Place At(uint32_t rank, Slot slot, uint64_t offset = 0) const {
    Place place;
    place.addr = Of(rank, slot);
    place.addr += Constant(offset);
    const ccu::Variable token = Of(rank, kToken);
    place.token = token;
    return place;
  }
  ccu::LocalAddr Own(Slot slot, uint64_t offset = 0) const {
    return At<ccu::LocalAddr>(device_.me, slot, offset);
  }
  void Finish() const {
    ForEach([](ChannelHandle channel) { ccu::NotifyRecord(channel, 1); });
    ForEach([](ChannelHandle channel) { ccu::NotifyWait(channel, 1); });
  }

 private:
  void ForEach(const std::function<void(ChannelHandle)>& use) const {
    for (const ChannelHandle channel : device_.mesh) {
      if (channel != 0) use(channel);
    }
  }

  const Device& device_;
  ccu::Array<ccu::Variable> own_{kSlots};
};

inline void RunRanks(uint32_t ranks, uint64_t bytes, const std::function<void(Device&)>& run) {
  HcclRootInfo info;
  OK(aclInit(nullptr));
  OK(HcclGetRootInfo(&info));
  std::vector<std::thread> threads(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    threads[rank] = std::thread([&, rank] {
      Device device{rank, ranks};
      device.bytes = bytes;
      uint32_t instances = 0;
      OK(aclrtSetDevice(static_cast<int32_t>(rank)));
      OK(HcclCommInitRootInfo(ranks, &info, rank, &device.comm));
      OK(aclrtCreateStream(&device.stream));
      OK(HcclThreadAcquireWithStream(device.comm, COMM_ENGINE_CCU, device.stream, 1,
                                     &device.thread));
      OK(HcclCommQueryCcuIns(device.comm, &device.instance, &instances));
      for (uint64_t* address : {&device.input, &device.output}) {
        OK(aclrtMalloc(reinterpret_cast<void**>(address), bytes, ACL_MEM_MALLOC_HUGE_FIRST));
      }
      OK(HcommCcuGetMemToken(device.input, bytes, &device.token));
      for (uint32_t peer = 0; peer < ranks; ++peer) {
        device.mesh.push_back(peer == rank ? 0 : device.Connect(peer, 0));
      }
      run(device);
      HcclCommDestroy(device.comm);
    });
  }
  for (std::thread& thread : threads) thread.join();
}
