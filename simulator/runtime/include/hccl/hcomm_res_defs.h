/* The types that the host and the kernels of an operator share. */
#pragma once

#include <arpa/inet.h>
#include <stddef.h>
#include <stdint.h>

#include "securec.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t ThreadHandle;
typedef uint64_t ChannelHandle;
typedef int32_t HcommResult;

typedef struct {
  uint32_t version;
  uint32_t magicWord;
  uint32_t size;
  uint32_t reserved;
} CommAbiHeader;

static inline CommAbiHeader HcclsimAbiHeader(uint32_t magic_word, uint32_t size) {
  const CommAbiHeader header = {1, magic_word, size, 0};
  return header;
}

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

#define COMM_ADDR_EID_LEN 16u

typedef struct {
  CommAddrType type;
  union {
    struct in_addr addr;
    struct in6_addr addr6;
    uint32_t id;
    uint8_t eid[COMM_ADDR_EID_LEN];
    uint8_t raws[36];
  };
} CommAddr;

typedef struct {
  uint32_t devPhyId;
  uint32_t superDevId;
  uint32_t serverIdx;
  uint32_t superPodIdx;
} HcclsimDeviceLoc;

typedef struct {
  uint32_t id;
} HcclsimHostLoc;

typedef struct {
  EndpointLocType locType;
  union {
    HcclsimDeviceLoc device;
    HcclsimHostLoc host;
    uint8_t raws[60];
  };
} EndpointLoc;

typedef struct {
  CommProtocol protocol;
  CommAddr commAddr;
  EndpointLoc loc;
  uint8_t raws[52];
} EndpointDesc;

/* Every byte 0xFF, which makes each enum its RESERVED. */
static inline HcommResult EndpointDescInit(EndpointDesc* endpoints, uint32_t count) {
  if (!endpoints) return 2; /* HCCL_E_PTR */
  memset(endpoints, 0xFF, count * sizeof(*endpoints));
  return 0;
}

typedef enum {
  COMM_MEM_TYPE_INVALID = -1,
  COMM_MEM_TYPE_DEVICE = 0,
  COMM_MEM_TYPE_HOST = 1,
} CommMemType;

typedef struct {
  CommMemType type;
  void* addr;
  uint64_t size;
} CommMem;

typedef enum { THREAD_TYPE_INVALID = -1, THREAD_TYPE_TS = 0 } ThreadType;

typedef struct {
  CommAbiHeader header;
  uint16_t notifyNumPerThread;
  uint8_t reserved[14];
} ThreadConfig;

static inline HcommResult ThreadConfigInit(ThreadConfig* configs, uint32_t count) {
  uint32_t index;
  if (!configs) return 2; /* HCCL_E_PTR */
  memset(configs, 0, count * sizeof(*configs));
  for (index = 0; index < count; ++index) {
    configs[index].header = HcclsimAbiHeader(0x0F0F0F2Fu, sizeof(*configs));
  }
  return 0;
}

#ifdef __cplusplus
}
#endif
