/* Registering an operator for HCCL's diagnostics. It is accepted, and changes nothing. */
#pragma once

#include "hccl/hccl_res.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint32_t opType;
  uint32_t dataType;
  uint32_t outputType;
  uint32_t root;
  uint32_t cpuWaitAicpuNotifyIdx;
  uint64_t dataCount;
  uint64_t cpuTsThread;
  uint64_t inputMemAddr;
  uint64_t inputMemSize;
  uint64_t outputMemAddr;
  uint64_t outputMemSize;
  char algTag[288];
  CommEngine engine;
} HcclDfxOpInfo;

HcclResult HcclDfxRegOpInfoByCommId(char* comm_name, void* info);

#ifdef __cplusplus
}
#endif
