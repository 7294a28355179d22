/* The built-in operators, under the names to which a libhccl.so forwards the calls that it does not
 * serve itself. */
#pragma once

#include "hccl/hccl_comm.h"

#ifdef __cplusplus
extern "C" {
#endif

HcclResult HcclAllReduceInner(void* send, void* recv, uint64_t count, HcclDataType type,
                              HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceInner(void* send, void* recv, uint64_t count, HcclDataType type,
                           HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream);
HcclResult HcclBroadcastInner(void* buffer, uint64_t count, HcclDataType type, uint32_t root,
                              HcclComm comm, aclrtStream stream);
HcclResult HcclAllGatherInner(void* send, void* recv, uint64_t send_count, HcclDataType type,
                              HcclComm comm, aclrtStream stream);
HcclResult HcclAllGatherVInner(void* send, uint64_t send_count, void* recv, const void* counts,
                               const void* offsets, HcclDataType type, HcclComm comm,
                               aclrtStream stream);
HcclResult HcclReduceScatterInner(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                                  HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatterVInner(void* send, const void* counts, const void* offsets, void* recv,
                                   uint64_t recv_count, HcclDataType type, HcclReduceOp op,
                                   HcclComm comm, aclrtStream stream);
HcclResult HcclScatterInner(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                            uint32_t root, HcclComm comm, aclrtStream stream);
HcclResult HcclAlltoAllInner(const void* send, uint64_t send_count, HcclDataType send_type,
                             const void* recv, uint64_t recv_count, HcclDataType recv_type,
                             HcclComm comm, aclrtStream stream);
HcclResult HcclAlltoAllVInner(const void* send, const void* send_counts, const void* send_offsets,
                              HcclDataType send_type, const void* recv, const void* recv_counts,
                              const void* recv_offsets, HcclDataType recv_type, HcclComm comm,
                              aclrtStream stream);
HcclResult HcclAlltoAllVCInner(const void* send, const void* matrix, HcclDataType send_type,
                               const void* recv, HcclDataType recv_type, HcclComm comm,
                               aclrtStream stream);
HcclResult HcclSendInner(void* buffer, uint64_t count, HcclDataType type, uint32_t peer,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclRecvInner(void* buffer, uint64_t count, HcclDataType type, uint32_t peer,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclBatchSendRecvInner(HcclSendRecvItem* items, uint32_t count, HcclComm comm,
                                  aclrtStream stream);

#ifdef __cplusplus
}
#endif
