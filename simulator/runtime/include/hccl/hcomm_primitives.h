/* The tasks of a custom operator. Each call queues on `thread` and returns at once, 0 on success.
   Timeouts are ignored: a wait that can never pass is reported as a deadlock. */
#pragma once

#include "acl/acl_rt.h"
#include "hccl/hcomm_res_defs.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HCOMM_TIMEOUT_FLOAT_TYPE 1

typedef enum {
  HCOMM_DATA_TYPE_INT8 = 0,
  HCOMM_DATA_TYPE_INT16 = 1,
  HCOMM_DATA_TYPE_INT32 = 2,
  HCOMM_DATA_TYPE_FP16 = 3,
  HCOMM_DATA_TYPE_FP32 = 4,
  HCOMM_DATA_TYPE_INT64 = 5,
  HCOMM_DATA_TYPE_UINT64 = 6,
  HCOMM_DATA_TYPE_UINT8 = 7,
  HCOMM_DATA_TYPE_UINT16 = 8,
  HCOMM_DATA_TYPE_UINT32 = 9,
  HCOMM_DATA_TYPE_FP64 = 10,
  HCOMM_DATA_TYPE_BFP16 = 11,
  HCOMM_DATA_TYPE_INT128 = 12,
  HCOMM_DATA_TYPE_HIF8 = 14,
  HCOMM_DATA_TYPE_FP8E4M3 = 15,
  HCOMM_DATA_TYPE_FP8E5M2 = 16,
  HCOMM_DATA_TYPE_FP8E8M0 = 17,
  HCOMM_DATA_TYPE_RESERVED = 255,
} HcommDataType;

typedef enum {
  HCOMM_REDUCE_SUM = 0,
  HCOMM_REDUCE_PROD = 1,
  HCOMM_REDUCE_MAX = 2,
  HCOMM_REDUCE_MIN = 3,
  HCOMM_REDUCE_RESERVED = 255,
} HcommReduceOp;

typedef enum {
  HCOMM_TRANSFER_TYPE_WRITE = 0,
  HCOMM_TRANSFER_TYPE_WRITE_REDUCE = 1,
  HCOMM_TRANSFER_TYPE_WRITE_WITH_NOTIFY = 2,
  HCOMM_TRANSFER_TYPE_WRITE_REDUCE_WITH_NOTIFY = 3,
  HCOMM_TRANSFER_TYPE_READ = 4,
  HCOMM_TRANSFER_TYPE_READ_REDUCE = 5,
  HCOMM_TRANSFER_TYPE_NOTIFY_RECORD = 6,
} HcommTransferType;

typedef struct {
  HcommTransferType transType;
  union {
    struct {
      uint64_t len;
      void* dst;
      void* src;
    } write, read;
    struct {
      uint64_t count;
      void* dst;
      void* src;
      HcommReduceOp reduceOp;
      HcommDataType dataType;
    } reduce;
    struct {
      uint32_t notifyIdx;
    } notifyRecord;
    struct {
      uint64_t len;
      void* dst;
      void* src;
      uint32_t notifyIdx;
    } writeWithNotify;
    struct {
      uint64_t count;
      void* dst;
      void* src;
      HcommReduceOp reduceOp;
      HcommDataType dataType;
      uint32_t notifyIdx;
    } writeReduceWithNotify;
    uint8_t raws[56];
  } transferInfo;
} HcommBatchTransferDesc;

/* Within one rank. A notify's index belongs to the thread that waits. */
int32_t HcommLocalCopyOnThread(ThreadHandle thread, void* dst, const void* src, uint64_t bytes);
int32_t HcommLocalReduceOnThread(ThreadHandle thread, void* dst, const void* src, uint64_t count,
                                 HcommDataType type, HcommReduceOp op);
int32_t HcommThreadNotifyRecordOnThread(ThreadHandle thread, ThreadHandle target, uint32_t index);
int32_t HcommThreadNotifyWaitOnThread(ThreadHandle thread, uint32_t index, uint32_t seconds);
int32_t HcommThreadNotifyWaitOnThreadWithDefaultTimeout(ThreadHandle thread, uint32_t index);
/* `notify` is from aclrtGetNotifyId. */
int32_t HcommAclrtNotifyRecordOnThread(ThreadHandle thread, uint64_t notify);
int32_t HcommAclrtNotifyWaitOnThread(ThreadHandle thread, uint64_t notify, uint32_t seconds);

/* Between two ranks. A write's `dst` and a read's `src` lie in the peer's staging buffer. */
int32_t HcommWriteOnThread(ThreadHandle thread, ChannelHandle channel, void* dst, const void* src,
                           uint64_t bytes);
int32_t HcommReadOnThread(ThreadHandle thread, ChannelHandle channel, void* dst, const void* src,
                          uint64_t bytes);
int32_t HcommWriteReduceOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                 const void* src, uint64_t count, HcommDataType type,
                                 HcommReduceOp op);
int32_t HcommReadReduceOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                const void* src, uint64_t count, HcommDataType type,
                                HcommReduceOp op);
int32_t HcommWriteWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                     const void* src, uint64_t bytes, uint32_t remote_index);
int32_t HcommWriteReduceWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                           const void* src, uint64_t count, HcommDataType type,
                                           HcommReduceOp op, uint32_t remote_index);
int32_t HcommBatchTransferOnThread(ThreadHandle thread, ChannelHandle channel,
                                   const HcommBatchTransferDesc* transfers, uint32_t count);
int32_t HcommChannelNotifyRecordOnThread(ThreadHandle thread, ChannelHandle channel,
                                         uint32_t remote_index);
int32_t HcommChannelNotifyWaitOnThread(ThreadHandle thread, ChannelHandle channel,
                                       uint32_t local_index, uint32_t seconds);
/* The fence does nothing except on the 950. The drain serves every chip. */
int32_t HcommChannelFenceOnThread(ThreadHandle thread, ChannelHandle channel);
int32_t HcommChannelDrainOnThread(ThreadHandle thread, ChannelHandle channel);
HcommResult HcommChannelGetNotifyNum(ChannelHandle channel, uint32_t* notifies);

int32_t HcommBatchModeStart(const char* tag);
int32_t HcommBatchModeEnd(const char* tag);
/* These two do nothing on the host. */
int32_t HcommAcquireComm(const char* name);
int32_t HcommReleaseComm(const char* name);

/* Not supported: each call says so and fails. */
int32_t HcommFenceOnThread(ThreadHandle thread);
int32_t HcommWriteNbiOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                              const void* src, uint64_t bytes);
int32_t HcommReadNbiOnThread(ThreadHandle thread, ChannelHandle channel, void* dst, const void* src,
                             uint64_t bytes);

#ifdef __cplusplus
}
#endif
