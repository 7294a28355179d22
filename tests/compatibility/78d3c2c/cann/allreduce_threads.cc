// An AllReduce with a thread for each device.
//
//   g++ allreduce_threads.cc $(hcclsim flags) -o allreduce_threads
//   hcclsim exec --cluster a2:1x8 -- ./allreduce_threads
#include <thread>

#include "allreduce_rank.h"

int main() {
  uint32_t devices = 0;
  HcclRootInfo info;
  MUST(aclInit(nullptr));
  MUST(aclrtGetDeviceCount(&devices));
  MUST(aclrtSetDevice(0));
  MUST(HcclGetRootInfo(&info));
  std::vector<std::thread> threads;
  threads.reserve(devices);
  for (uint32_t rank = 0; rank < devices; ++rank) {
    threads.emplace_back(AllReduceOnRank, info, devices, rank, rank);
  }
  for (std::thread& thread : threads) thread.join();
  MUST(aclFinalize());
}
