/* The simulator's own additions, which CANN does not have. */
#pragma once

#include "hccl/hccl_res.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One rank's arguments to an operator. Unused members are zero. */
typedef struct {
  HcclCMDType op;
  const void* send;
  const void* recv;
  uint64_t count;
  HcclDataType type;
  HcclReduceOp reduce;
  uint32_t root;
  const uint64_t* counts; /* one for each rank; the matrix of AlltoAllVC */
  const uint64_t* offsets;
  const uint64_t* recv_counts; /* of AlltoAllV */
  const uint64_t* recv_offsets;
  const HcclSendRecvItem* items; /* `count` of them, for sends and receives */
} HcclsimCall;

/* Queues a built-in operator. */
HcclResult HcclsimQueueCall(const HcclsimCall* call, HcclComm comm, aclrtStream stream);

/* Claims that what every rank queues on its stream between these two is that operator, so that the
   result of a custom one is proved. For the all-to-all and point-to-point operators with uneven
   counts, `counts` is the whole matrix, row = sender, and blocks are packed. */
HcclResult HcclsimBeginClaim(const HcclsimCall* call, HcclComm comm, aclrtStream stream);
HcclResult HcclsimEndClaim(HcclComm comm, aclrtStream stream);

#ifdef __cplusplus
}
#endif
