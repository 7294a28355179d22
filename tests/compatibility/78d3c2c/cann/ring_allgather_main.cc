// Calls the custom ring from one thread for each device, and claims its result so that it is
// proved. With the argument "mismatch", rank 1 passes another count than the rest.
//
//   g++ ring_allgather_main.cc ./libring_allgather.so $(hcclsim flags) -o ring_allgather
//   hcclsim exec --cluster 950:1x4 -- ./ring_allgather
#include <hccl/hccl_comm.h>
#include <hcclsim/call.h>

#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "must.h"
#include "ring_allgather.h"

namespace {

void RunRank(const HcclRootInfo& info, uint32_t ranks, uint32_t rank, uint64_t count) {
  const size_t bytes = count * sizeof(int32_t);
  HcclComm comm = nullptr;
  aclrtStream stream = nullptr;
  void* send = nullptr;
  void* recv = nullptr;
  MUST(aclrtSetDevice(static_cast<int32_t>(rank)));
  MUST(HcclCommInitRootInfo(ranks, &info, rank, &comm));
  MUST(aclrtCreateStream(&stream));
  MUST(aclrtMalloc(&send, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  MUST(aclrtMalloc(&recv, ranks * bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  std::vector<int32_t> all(ranks * count);
  std::iota(all.begin(), all.end(), 0);
  MUST(aclrtMemcpy(send, bytes, &all[rank * count], bytes, ACL_MEMCPY_HOST_TO_DEVICE));

  const HcclsimCall claim = {HCCL_CMD_ALLGATHER, send, recv, count, HCCL_DATA_TYPE_INT32};
  MUST(HcclsimBeginClaim(&claim, comm, stream));
  MUST(RingAllGather(send, recv, count, HCCL_DATA_TYPE_INT32, comm, stream));
  MUST(HcclsimEndClaim(comm, stream));
  MUST(aclrtSynchronizeStream(stream));

  std::vector<int32_t> gathered(all.size());
  MUST(aclrtMemcpy(gathered.data(), ranks * bytes, recv, ranks * bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  std::printf("rank %u: %s\n", rank, gathered == all ? "right" : "wrong");
  MUST(HcclCommDestroy(comm));
}

}  // namespace

int main(int argc, char** argv) {
  const bool mismatch = argc > 1 && std::string(argv[1]) == "mismatch";
  uint32_t devices = 0;
  HcclRootInfo info;
  MUST(aclInit(nullptr));
  MUST(aclrtGetDeviceCount(&devices));
  MUST(HcclGetRootInfo(&info));
  std::vector<std::thread> threads;
  threads.reserve(devices);
  for (uint32_t rank = 0; rank < devices; ++rank) {
    threads.emplace_back(RunRank, info, devices, rank, mismatch && rank == 1 ? 1000 : 1024);
  }
  for (std::thread& thread : threads) thread.join();
  MUST(aclFinalize());
}
