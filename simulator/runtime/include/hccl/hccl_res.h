/* What a custom operator acquires on the host: threads, channels, staging memory and contexts. */
#pragma once

#include <arpa/inet.h>

#include "acl/acl.h"
#include "hccl/hccl_types.h"
#include "hccl/hcomm_primitives.h"
#include "securec.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  COMM_ENGINE_RESERVED = -1,
  COMM_ENGINE_CPU = 0,
  COMM_ENGINE_CPU_TS = 1,
  COMM_ENGINE_AICPU = 2,
  COMM_ENGINE_AICPU_TS = 3,
  COMM_ENGINE_AIV = 4,
  COMM_ENGINE_CCU = 5,
} CommEngine;

typedef enum {
  COMM_PROTOCOL_RESERVED = -1,
  COMM_PROTOCOL_HCCS = 0,
  COMM_PROTOCOL_ROCE = 1,
  COMM_PROTOCOL_PCIE = 2,
  COMM_PROTOCOL_SIO = 3,
  COMM_PROTOCOL_UB_CTP = 4,
  COMM_PROTOCOL_UBC_CTP = 4,
  COMM_PROTOCOL_UBC_TP = 5,
  COMM_PROTOCOL_UB_MEM = 6,
  COMM_PROTOCOL_UBOE = 7,
  COMM_PROTOCOL_HCCS_ONLY = 8,
  COMM_PROTOCOL_UB_RTP = 9,
  COMM_PROTOCOL_UBG = 9,
} CommProtocol;

typedef enum {
  COMM_ADDR_TYPE_RESERVED = -1,
  COMM_ADDR_TYPE_IP_V4 = 0,
  COMM_ADDR_TYPE_IP_V6 = 1,
  COMM_ADDR_TYPE_ID = 2,
  COMM_ADDR_TYPE_EID = 3,
} CommAddrType;

typedef enum {
  ENDPOINT_LOC_TYPE_RESERVED = -1,
  ENDPOINT_LOC_TYPE_DEVICE = 0,
  ENDPOINT_LOC_TYPE_HOST = 1,
} EndpointLocType;

typedef struct {
  CommAddrType type;
  union {
    struct in_addr addr;
    struct in6_addr addr6;
    uint32_t id;
    uint8_t eid[16];
  };
} CommAddr;

typedef struct {
  EndpointLocType locType;
  struct {
    uint32_t devPhyId;
    uint32_t superDevId;
    uint32_t serverIdx;
    uint32_t superPodIdx;
  } device;
} EndpointLoc;

typedef struct {
  CommProtocol protocol;
  CommAddr commAddr;
  EndpointLoc loc;
} EndpointDesc;

typedef struct {
  uint32_t remoteRank;
  CommProtocol channelProtocol;
  EndpointDesc localEndpoint;
  EndpointDesc remoteEndpoint;
  uint32_t notifyNum;
  HcclMemHandle* memHandles;
  uint32_t memHandleNum;
} HcclChannelDesc;

static inline HcclResult HcclChannelDescInit(HcclChannelDesc* descs, uint32_t count) {
  uint32_t index;
  if (!descs) return HCCL_E_PTR;
  memset(descs, 0xFF, count * sizeof(*descs));
  for (index = 0; index < count; ++index) {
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
/* Returns once each peer has asked for its end. */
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
HcclResult HcclCommMemReg(HcclComm comm, const char* tag, const void* memory,
                          HcclMemHandle* handle);

#ifdef __cplusplus
}
#endif
