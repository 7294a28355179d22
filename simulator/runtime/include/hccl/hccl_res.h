/* What a custom operator acquires on the host: threads, channels, staging memory and contexts. */
#pragma once

#include "acl/acl.h"
#include "hccl/hccl_types.h"
#include "hccl/hcomm_primitives.h"
#include "hccl/hcomm_res_defs.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  HCCL_DED_THREAD_TYPE_INVALID = -1,
  HCCL_DED_THREAD_TYPE_AICPU_LAUNCH = 0,
  HCCL_DED_THREAD_TYPE_AICPU_LAUNCH_GE = 1,
  HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_OPBASE = 2,
  HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_ACLGRAPH = 3,
  HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_GE = 4,
  HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_DEVICE = 5,
} HcclDedicatedThreadType;

typedef struct {
  CommAbiHeader header;
  uint32_t remoteRank;
  CommProtocol channelProtocol;
  EndpointDesc localEndpoint;
  EndpointDesc remoteEndpoint;
  uint32_t notifyNum;
  HcclMemHandle* memHandles;
  uint32_t memHandleNum;
  uint8_t raws[128];
} HcclChannelDesc;

static inline HcclResult HcclChannelDescInit(HcclChannelDesc* descs, uint32_t count) {
  uint32_t index;
  if (!descs) return HCCL_E_PTR;
  memset(descs, 0xFF, count * sizeof(*descs));
  for (index = 0; index < count; ++index) {
    descs[index].header = HcclsimAbiHeader(0x0F0F0F0Fu, sizeof(*descs));
    descs[index].notifyNum = 0;
    descs[index].memHandles = NULL; /* NOLINT(modernize-use-nullptr): this is also C. */
    descs[index].memHandleNum = 0;
  }
  return HCCL_SUCCESS;
}

/* A thread is an ordered queue of tasks. Asking again gives the same ones. */
HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count,
                             uint32_t notifies_each, ThreadHandle* threads);
HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle* thread);
/* Returns once each peer has asked for its end. A channel is identified by its peer, engine,
   protocol and endpoints, and on the 950 by its position among the equal descriptions of one call.
   It uses the link of its endpoints, or the pair's first link if they are not set. */
HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* descs,
                              uint32_t count, ChannelHandle* channels);
HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* bytes);
HcclResult HcclChannelGetHcclBuffer(HcclComm comm, ChannelHandle channel, void** buffer,
                                    uint64_t* bytes);

/* Blocks of memory that last, by tag and engine. A miss gives HCCL_E_NOT_FOUND. */
HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine, uint64_t bytes,
                               void** context);
HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context,
                            uint64_t* bytes);
HcclResult HcclEngineCtxCopy(HcclComm comm, CommEngine engine, const char* tag, const void* src,
                             uint64_t bytes, uint64_t offset);
HcclResult HcclEngineCtxDestroy(HcclComm comm, const char* tag, CommEngine engine);

/* Not supported: it says so and fails. */
HcclResult HcclCommMemReg(HcclComm comm, const char* tag, const CommMem* memory,
                          HcclMemHandle* handle);

#ifdef __cplusplus
}
#endif
