/* Communicators. */
#pragma once

#include "acl/acl.h"
#include "hccl/hccl_res.h"
#include "hccl/hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

static inline void HcclCommConfigInit(HcclCommConfig* config) {
  if (!config) return;
  memset(config, 0, sizeof(*config));
  config->hcclBufferSize = HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET;
  config->hcclDeterministic = HCCL_COMM_DETERMINISTIC_CONFIG_NOT_SET;
  config->hcclSymWinMaxMemSizePerRank = 16;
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

/* Not supported: each call says so and fails. */
HcclResult HcclGroupStart(void);
HcclResult HcclGroupEnd(void);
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
