// The built-in operators.
#include <hccl/hccl_inner.h>
#include <hcclsim/call.h>

#include "simulator/runtime/client/comm.h"

using namespace hcclsim::client;

namespace {

HcclResult Queue(const HcclsimCall& call, HcclComm comm, aclrtStream stream) {
  return HcclsimQueueCall(&call, comm, stream);
}

const uint64_t* List(const void* numbers) { return static_cast<const uint64_t*>(numbers); }

HcclResult NullList(const char* caller) {
  return Refuse(caller, Outcome::kBadPointer, "a list is null").hccl();
}
HcclResult Unequal(const char* caller) {
  return Refuse(caller, Outcome::kBadArgument,
                "what is sent and what is received differ in type or count")
      .hccl();
}

// Whether a rank's own count is its entry in the list.
bool IsOwnCount(uint64_t count, const void* counts, HcclComm comm) {
  uint32_t rank = 0;
  return HcclGetRankId(comm, &rank) != HCCL_SUCCESS || List(counts)[rank] == count;
}

}  // namespace

HcclResult HcclAllReduceInner(void* send, void* recv, uint64_t count, HcclDataType type,
                              HcclReduceOp op, HcclComm comm, aclrtStream stream) {
  return Queue({HCCL_CMD_ALLREDUCE, send, recv, count, type, op}, comm, stream);
}

HcclResult HcclReduceInner(void* send, void* recv, uint64_t count, HcclDataType type,
                           HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream) {
  return Queue({HCCL_CMD_REDUCE, send, recv, count, type, op, root}, comm, stream);
}

HcclResult HcclBroadcastInner(void* buffer, uint64_t count, HcclDataType type, uint32_t root,
                              HcclComm comm, aclrtStream stream) {
  return Queue({.op = HCCL_CMD_BROADCAST,
                .send = buffer,
                .recv = buffer,
                .count = count,
                .type = type,
                .root = root},
               comm, stream);
}

HcclResult HcclAllGatherInner(void* send, void* recv, uint64_t send_count, HcclDataType type,
                              HcclComm comm, aclrtStream stream) {
  return Queue({HCCL_CMD_ALLGATHER, send, recv, send_count, type}, comm, stream);
}

HcclResult HcclAllGatherVInner(void* send, uint64_t send_count, void* recv, const void* counts,
                               const void* offsets, HcclDataType type, HcclComm comm,
                               aclrtStream stream) {
  if (counts == nullptr || offsets == nullptr) return NullList("HcclAllGatherV");
  if (!IsOwnCount(send_count, counts, comm)) return Unequal("HcclAllGatherV");
  return Queue({.op = HCCL_CMD_ALLGATHER_V,
                .send = send,
                .recv = recv,
                .type = type,
                .counts = List(counts),
                .offsets = List(offsets)},
               comm, stream);
}

HcclResult HcclReduceScatterInner(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                                  HcclReduceOp op, HcclComm comm, aclrtStream stream) {
  return Queue({HCCL_CMD_REDUCE_SCATTER, send, recv, recv_count, type, op}, comm, stream);
}

HcclResult HcclReduceScatterVInner(void* send, const void* counts, const void* offsets, void* recv,
                                   uint64_t recv_count, HcclDataType type, HcclReduceOp op,
                                   HcclComm comm, aclrtStream stream) {
  if (counts == nullptr || offsets == nullptr) return NullList("HcclReduceScatterV");
  if (!IsOwnCount(recv_count, counts, comm)) return Unequal("HcclReduceScatterV");
  return Queue({.op = HCCL_CMD_REDUCE_SCATTER_V,
                .send = send,
                .recv = recv,
                .type = type,
                .reduce = op,
                .counts = List(counts),
                .offsets = List(offsets)},
               comm, stream);
}

HcclResult HcclScatterInner(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                            uint32_t root, HcclComm comm, aclrtStream stream) {
  return Queue({.op = HCCL_CMD_SCATTER,
                .send = send,
                .recv = recv,
                .count = recv_count,
                .type = type,
                .root = root},
               comm, stream);
}

HcclResult HcclAlltoAllInner(const void* send, uint64_t send_count, HcclDataType send_type,
                             const void* recv, uint64_t recv_count, HcclDataType recv_type,
                             HcclComm comm, aclrtStream stream) {
  if (send_count != recv_count || send_type != recv_type) return Unequal("HcclAlltoAll");
  return Queue({HCCL_CMD_ALLTOALL, send, recv, send_count, send_type}, comm, stream);
}

HcclResult HcclAlltoAllVInner(const void* send, const void* send_counts, const void* send_offsets,
                              HcclDataType send_type, const void* recv, const void* recv_counts,
                              const void* recv_offsets, HcclDataType recv_type, HcclComm comm,
                              aclrtStream stream) {
  if (send_counts == nullptr || send_offsets == nullptr || recv_counts == nullptr ||
      recv_offsets == nullptr) {
    return NullList("HcclAlltoAllV");
  }
  if (send_type != recv_type) return Unequal("HcclAlltoAllV");
  return Queue({.op = HCCL_CMD_ALLTOALLV,
                .send = send,
                .recv = recv,
                .type = send_type,
                .counts = List(send_counts),
                .offsets = List(send_offsets),
                .recv_counts = List(recv_counts),
                .recv_offsets = List(recv_offsets)},
               comm, stream);
}

HcclResult HcclAlltoAllVCInner(const void* send, const void* matrix, HcclDataType send_type,
                               const void* recv, HcclDataType recv_type, HcclComm comm,
                               aclrtStream stream) {
  if (matrix == nullptr) return NullList("HcclAlltoAllVC");
  if (send_type != recv_type) return Unequal("HcclAlltoAllVC");
  return Queue({.op = HCCL_CMD_ALLTOALLVC,
                .send = send,
                .recv = recv,
                .type = send_type,
                .counts = List(matrix)},
               comm, stream);
}

HcclResult HcclSendInner(void* buffer, uint64_t count, HcclDataType type, uint32_t peer,
                         HcclComm comm, aclrtStream stream) {
  const HcclSendRecvItem item{HCCL_SEND, buffer, count, type, peer};
  return Queue({.op = HCCL_CMD_SEND, .count = 1, .items = &item}, comm, stream);
}

HcclResult HcclRecvInner(void* buffer, uint64_t count, HcclDataType type, uint32_t peer,
                         HcclComm comm, aclrtStream stream) {
  const HcclSendRecvItem item{HCCL_RECV, buffer, count, type, peer};
  return Queue({.op = HCCL_CMD_RECEIVE, .count = 1, .items = &item}, comm, stream);
}

HcclResult HcclBatchSendRecvInner(HcclSendRecvItem* items, uint32_t count, HcclComm comm,
                                  aclrtStream stream) {
  if (items == nullptr) return NullList("HcclBatchSendRecv");
  return Queue({.op = HCCL_CMD_BATCH_SEND_RECV, .count = count, .items = items}, comm, stream);
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream) {
  constexpr size_t kCount = 8;
  float* memory = nullptr;
  const HcclResult result = WithComm(__func__, comm, {}, [&](Comm& found) {
    if (found.barrier_memory == nullptr) {
      aclrtMalloc(&found.barrier_memory, 2 * kCount * sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST);
    }
    memory = static_cast<float*>(found.barrier_memory);
    return memory != nullptr ? HCCL_SUCCESS : HCCL_E_MEMORY;
  });
  if (result != HCCL_SUCCESS) return result;
  return HcclAllReduceInner(memory, memory + kCount, kCount, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM,
                            comm, stream);
}
