/* Communicators. */
#pragma once

#include "acl/acl.h"
#include "hccl/hccl_launch.h"
#include "hccl/hccl_res.h"
#include "hccl/hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

static inline void HcclCommConfigInit(HcclCommConfig* config) {
  const struct {
    uint64_t size;
    uint32_t magic_word;
    uint32_t version;
  } header = {sizeof(HcclCommConfig), 0xF0F0F0F0u, 11};
  if (!config) return;
  memset(config, 0, sizeof(*config));
  memcpy(config->reserved, &header, sizeof(header));
  config->hcclBufferSize = HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET;
  config->hcclDeterministic = HCCL_COMM_DETERMINISTIC_CONFIG_NOT_SET;
  config->hcclRdmaTrafficClass = UINT32_MAX;
  config->hcclRdmaServiceLevel = UINT32_MAX;
  config->hcclExecTimeOut = -1;
  config->hcclQos = UINT32_MAX;
  config->hcclSymWinMaxMemSizePerRank = 16;
  config->hcclChannelSqDepth = UINT32_MAX;
}

HcclResult HcclGetRootInfo(HcclRootInfo* info);
/* Each of these four joins with the current device, and returns once every rank has joined. */
HcclResult HcclCommInitRootInfo(uint32_t ranks, const HcclRootInfo* info, uint32_t rank,
                                HcclComm* comm);
HcclResult HcclCommInitRootInfoConfig(uint32_t ranks, const HcclRootInfo* info, uint32_t rank,
                                      const HcclCommConfig* config, HcclComm* comm);
HcclResult HcclCommInitClusterInfo(const char* rank_table, uint32_t rank, HcclComm* comm);
HcclResult HcclCommInitClusterInfoConfig(const char* rank_table, uint32_t rank,
                                         HcclCommConfig* config, HcclComm* comm);
HcclResult HcclCommInitAll(uint32_t ranks, int32_t* devices, HcclComm* comms);
HcclResult HcclCommDestroy(HcclComm comm);
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t* ranks);
HcclResult HcclGetCommName(HcclComm comm, char* name);
uint32_t HcclGetCommConfigCapability(void);
/* An AllReduce of 8 fp32 elements, on memory of the communicator's own. */
HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);

/* Not the numbering of hcclOpExpansionMode. */
typedef enum {
  HCCL_OP_EXPANSION_MODE_INVALID = -1,
  HCCL_OP_EXPANSION_MODE_AI_CPU = 0,
  HCCL_OP_EXPANSION_MODE_AIV = 1,
  HCCL_OP_EXPANSION_MODE_HOST = 2,
  HCCL_OP_EXPANSION_MODE_HOST_TS = 3,
  HCCL_OP_EXPANSION_MODE_CCU_MS = 4,
  HCCL_OP_EXPANSION_MODE_CCU_SCHED = 5,
  HCCL_OP_EXPANSION_AIV_ONLY = 6,
} HcclOpExpansionMode;
typedef HcclOpExpansionMode HcclConfigTypeOpExpansionMode;

typedef enum {
  HCCL_CONFIG_TYPE_INVALID = -1,
  HCCL_CONFIG_TYPE_OP_EXPANSION_MODE = 0, /* an HcclOpExpansionMode */
  HCCL_CONFIG_TYPE_HCCL_ALGO = 1,         /* a text, empty when none is set */
} HcclConfigType;

/* A setting as it is in force. Any other type gives HCCL_E_NOT_SUPPORT. */
HcclResult HcclConfigGetInfo(HcclComm comm, HcclConfigType type, uint32_t bytes, void* info);
/* No memory is symmetric, so it gives HCCL_E_NOT_FOUND. */
HcclResult HcclCommSymWinGet(HcclComm comm, void* pointer, size_t bytes, HcclCommSymWindow* window,
                             size_t* offset);

typedef HcclResult (*HcclCommStateCallback)(HcclComm comm, HcclCommStatePhase phase, void* context);

/* The calls of this thread between the two run as one, so none of them waits for another. They are
   all of one kind: calls that make communicators, collectives, or sends and receives. */
HcclResult HcclGroupStart(void);
HcclResult HcclGroupEnd(void);

/* Not supported: each call says so and fails. */
HcclResult HcclCommSetMemoryRange(HcclComm comm, void* base, size_t bytes, size_t alignment,
                                  uint64_t flags);
HcclResult HcclCommUnsetMemoryRange(HcclComm comm, void* base);
HcclResult HcclCommActivateCommMemory(HcclComm comm, void* pointer, size_t bytes, size_t offset,
                                      aclrtDrvMemHandle handle, uint64_t flags);
HcclResult HcclCommDeactivateCommMemory(HcclComm comm, void* pointer);
HcclResult HcclCommSymWinRegister(HcclComm comm, void* pointer, uint64_t bytes,
                                  HcclCommSymWindow* window, uint32_t flags);
HcclResult HcclCommSymWinDeregister(HcclCommSymWindow window);

#ifdef __cplusplus
}
#endif
