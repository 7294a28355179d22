/* The host's reports to HCCL's diagnostics and profiler, which are accepted and change nothing. */
#pragma once

#include "hccl/hccl_res.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HCOMM_ALG_TAG_LENGTH 288u

typedef struct HcclDfxOpInfo {
  CommAbiHeader header;
  uint64_t beginTime;
  uint64_t endTime;
  uint32_t opMode;
  uint32_t opType;
  uint32_t reduceOp;
  uint32_t dataType;
  uint32_t outputType;
  uint64_t dataCount;
  uint32_t root;
  char algTag[HCOMM_ALG_TAG_LENGTH];
  CommEngine engine;
  uint64_t cpuTsThread;
  uint32_t cpuWaitAicpuNotifyIdx;
  uint32_t cpuWaitAicpuNotifyId;
  uint64_t inputMemAddr;
  uint64_t inputMemSize;
  uint64_t outputMemAddr;
  uint64_t outputMemSize;
  int8_t reserve[96];
} HcclDfxOpInfo;

HcclResult HcclDfxRegOpInfoByCommId(char* comm_name, void* info);
HcclResult HcclProfilingReportOp(HcclComm comm, uint64_t begin_time);
HcclResult HcclReportAicpuKernel(HcclComm comm, uint64_t begin_time, char* kernel_name);
/* The host's own steady clock, in nanoseconds. */
uint64_t HcommGetProfilingSysCycleTime(void);

#ifdef __cplusplus
}
#endif
