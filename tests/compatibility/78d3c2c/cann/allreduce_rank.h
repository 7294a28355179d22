// One rank's part in an AllReduce of 1 MiB, from its device to its printed verdict.
#pragma once

#include <hccl/hccl.h>

#include <vector>

#include "must.h"

inline void AllReduceOnRank(const HcclRootInfo& info, uint32_t ranks, uint32_t rank,
                            int32_t device) {
  constexpr size_t kCount = 1 << 18;
  constexpr size_t kBytes = kCount * sizeof(float);
  HcclComm comm = nullptr;
  aclrtStream stream = nullptr;
  aclrtEvent start = nullptr;
  aclrtEvent end = nullptr;
  void* data = nullptr;
  MUST(aclrtSetDevice(device));
  MUST(HcclCommInitRootInfo(ranks, &info, rank, &comm));
  MUST(aclrtCreateStream(&stream));
  MUST(aclrtCreateEvent(&start));
  MUST(aclrtCreateEvent(&end));
  MUST(aclrtMalloc(&data, kBytes, ACL_MEM_MALLOC_HUGE_FIRST));

  std::vector<float> host(kCount);
  for (size_t index = 0; index < kCount; ++index) {
    host[index] = static_cast<float>(rank + index % 100);
  }
  MUST(aclrtMemcpy(data, kBytes, host.data(), kBytes, ACL_MEMCPY_HOST_TO_DEVICE));
  MUST(aclrtRecordEvent(start, stream));
  MUST(HcclAllReduce(data, data, kCount, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, comm, stream));
  MUST(aclrtRecordEvent(end, stream));
  MUST(aclrtSynchronizeStream(stream));
  MUST(aclrtMemcpy(host.data(), kBytes, data, kBytes, ACL_MEMCPY_DEVICE_TO_HOST));

  const size_t sum_of_ranks = ranks * (ranks - 1) / 2;
  size_t wrong = 0;
  for (size_t index = 0; index < kCount; ++index) {
    wrong += host[index] != static_cast<float>(sum_of_ranks + ranks * (index % 100)) ? 1 : 0;
  }
  float milliseconds = 0;
  MUST(aclrtEventElapsedTime(&milliseconds, start, end));
  std::printf("rank %u: %zu wrong elements, %.2f us\n", rank, wrong, milliseconds * 1000);

  MUST(aclrtFree(data));
  MUST(aclrtDestroyEvent(start));
  MUST(aclrtDestroyEvent(end));
  MUST(aclrtDestroyStream(stream));
  MUST(HcclCommDestroy(comm));
  MUST(aclrtResetDevice(device));
}
