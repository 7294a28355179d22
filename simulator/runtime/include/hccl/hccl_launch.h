/* The types of HCOMM's own launch of send and receive kernels. The runtime lacks that function, so
 * HCCL launches them as it does any other. */
#pragma once

#include "hccl/hccl_types.h"
#include "hccl/hcomm_res_defs.h"

#ifdef __cplusplus
extern "C" {
#endif

#define P2P_MAX_ARG_SIZE 8192u
#define HCCL_OP_DESC_OP_NAME_MAX_LEN 256u

typedef struct {
  ThreadHandle sendRecvThread;
  uint8_t opParams[P2P_MAX_ARG_SIZE];
} HcclP2pKernelParam;

typedef struct {
  void* buffer;
  uint8_t reserved[8];
  HcclCMDType cmdType;
  HcclDataType dataType;
  uint64_t count;
  uint32_t remoteRank;
  void* unfoldStream;
} HcclOpP2pDesc;

typedef struct {
  CommAbiHeader header;
  uint32_t opDescType;
  char opName[HCCL_OP_DESC_OP_NAME_MAX_LEN];
  union {
    HcclOpP2pDesc p2p;
    uint8_t raws[76];
  };
} HcclOpDesc;

typedef struct {
  char kernelSoName[256];
  char kernelFuncName[256];
  void* args;
  uint32_t argSize;
} HcclKernelFuncInfo;

typedef struct {
  CommAbiHeader header;
  uint64_t timeOut;
  uint8_t reserved[104];
} HcclKernelLaunchCfg;

#ifdef __cplusplus
}
#endif
