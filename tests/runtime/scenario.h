// What the scenarios of the test program share.
#pragma once

#include <hccl/hccl.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "expect.h"

constexpr size_t kCount = 50;
constexpr size_t kRoom = 4096;
constexpr HcclDataType kInt = HCCL_DATA_TYPE_INT32;
constexpr HcclReduceOp kSum = HCCL_REDUCE_SUM;

inline int Element(size_t rank, size_t index) { return static_cast<int>(10000 * rank + index + 1); }

struct Rank {
  uint32_t me = 0;
  uint32_t ranks = 0;
  HcclComm comm = nullptr;
  aclrtStream stream = nullptr;
  int* send = nullptr;
  int* recv = nullptr;

  int Sum(size_t index) const {
    return static_cast<int>(5000 * ranks * (ranks - 1) + ranks * (index + 1));
  }
  HcclResult AllReduce(size_t count = kCount) const {
    return HcclAllReduce(send, recv, count, kInt, kSum, comm, stream);
  }
  std::vector<int> Received() const {
    std::vector<int> host(kRoom);
    OK(aclrtMemcpy(host.data(), 4 * kRoom, recv, 4 * kRoom, ACL_MEMCPY_DEVICE_TO_HOST));
    return host;
  }
  void Fill(int* buffer) const {
    std::vector<int> host(kRoom);
    for (size_t index = 0; index < kRoom; ++index) host[index] = Element(me, index);
    OK(aclrtMemcpy(buffer, 4 * kRoom, host.data(), 4 * kRoom, ACL_MEMCPY_HOST_TO_DEVICE));
  }
  // Checks the first `count` elements that a call leaves, and clears them.
  void Yields(int line, HcclResult result, size_t count,
              const std::function<int(size_t)>& wanted) const {
    Expect(result == HCCL_SUCCESS && aclrtSynchronizeStream(stream) == ACL_SUCCESS, line);
    const std::vector<int> host = Received();
    for (size_t index = 0; index < count; ++index) Expect(host[index] == wanted(index), line);
    OK(aclrtMemset(recv, 4 * kRoom, 0, 4 * kRoom));
  }
};

using Scenarios = std::map<std::string, std::function<void(const Rank&)>>;

// What HCCL's own library needs of the layer below it.
Scenarios LibraryScenarios();
