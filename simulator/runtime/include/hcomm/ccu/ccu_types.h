/* The C types of the 950's CCU. */
#pragma once

#include <stdint.h>

typedef enum {
  CCU_SUCCESS = 0,
  CCU_E_PARA = 1,
  CCU_E_PTR = 2,
  CCU_E_INTERNAL = 4,
  CCU_E_NOT_SUPPORT = 5,
  CCU_E_NOT_FOUND = 6,
  CCU_E_UNAVAIL = 7,
  CCU_E_RUNTIME = 15,
  CCU_E_DRV_START = 4096,
  CCU_E_DRV_INIT_FAILED = 4097,
  CCU_E_DRV_BUSY = 4098,
  CCU_E_DRV_END = 4224,
  CCU_E_RESERVED = 9216
} CcuResult;

/* The 950 has only the first two. */
typedef enum {
  CCU_CONDITION_EQ,
  CCU_CONDITION_NE,
  CCU_CONDITION_LT,
  CCU_CONDITION_LE,
  CCU_CONDITION_GT,
  CCU_CONDITION_GE
} CcuConditionType;

typedef uint64_t CcuInsHandle, CcuKernelHandle, CcuVariableHandle, CcuAddressHandle, CcuEventHandle,
    CcuBufferHandle, CcuLocalAddrHandle, CcuRemoteAddrHandle, CcuLoop, CcuLoopGroup,
    CcuLoopExecutors;
typedef void* CcuKernelArg;

typedef struct {
  uint64_t addrOffset; /* from one iteration to the next */
  uint64_t iterNum;
} CcuLoopConfig;

typedef struct {
  uint32_t cloneNum;        /* extra copies */
  uint32_t cloneLoopOffset; /* the first loop that is cloned */
  uint32_t addrOffset;      /* these three from one copy to the next */
  uint32_t ccuBufferOffset;
  uint32_t eventOffset;
} CcuLoopGroupConfig;

#define CCU_CFG_MAGIC_WORD 0xCC0CF000u
#define CCU_LOOP_CFG_VERSION 1u
#define CCU_LOOPGROUP_CFG_VERSION 1u

typedef struct {
  uint32_t magic, version, size, reserved;
} CcuCfgHeader;

/* The same two with a header, which their Init functions fill in. */
typedef struct {
  CcuCfgHeader header;
  uint64_t addrOffset, iterNum, reserved[4];
} CcuLoopCfg;

typedef struct {
  CcuCfgHeader header;
  uint32_t cloneNum, cloneLoopOffset, addrOffset, ccuBufferOffset, eventOffset, varOffset,
      reserved[8];
} CcuLoopGroupCfg;

static inline void CcuLoopCfgInit(CcuLoopCfg* config) {
  const CcuCfgHeader header = {CCU_CFG_MAGIC_WORD, CCU_LOOP_CFG_VERSION, sizeof(*config), 0};
  config->header = header;
}

static inline void CcuLoopGroupCfgInit(CcuLoopGroupCfg* config) {
  const CcuCfgHeader header = {CCU_CFG_MAGIC_WORD, CCU_LOOPGROUP_CFG_VERSION, sizeof(*config), 0};
  config->header = header;
}
