/* Instances, which are pools of a CCU's resources, and tokens. All are of the current device. */
#pragma once

#include "ccu_res_defs.h"
#include "ccu_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The key to all memory of the device that holds `address`. */
CcuResult HcommCcuGetMemToken(uint64_t address, uint64_t bytes, uint64_t* token);

CcuResult HcommCcuInsResDescCreate(uint32_t die, HcommCcuResDescHandle* table);
CcuResult HcommCcuInsResDescDestroy(HcommCcuResDescHandle table);
CcuResult HcommCcuInsResDescSetNum(HcommCcuResDescHandle table, HcommCcuResType type,
                                   uint32_t count);
CcuResult HcommCcuInsResDescQueryNum(HcommCcuResDescHandle table, HcommCcuResType type,
                                     uint32_t* count);
CcuResult HcommCcuInsResDescQueryDieId(HcommCcuResDescHandle table, uint32_t* die);

/* These fill a table: with what its die has left, an instance holds, or a kernel needs. */
CcuResult HcommCcuQueryRemainResDesc(HcommCcuResDescHandle table);
CcuResult HcommCcuInsQueryResDesc(CcuInsHandle instance, HcommCcuResDescHandle table);
CcuResult HcommCcuKernelQueryResReq(const void* function, const void** arguments, uint32_t count,
                                    HcommCcuResDescHandle table);

CcuResult HcommCcuInsCreate(const HcommCcuResDescHandle* tables, uint32_t count,
                            CcuInsHandle* instance);
/* Takes all that both dies have left, whatever `dies` says. */
CcuResult HcommCcuInsCreateDefault(const uint32_t* dies, uint32_t count, CcuInsHandle* instance);
CcuResult HcommCcuInsDestroy(CcuInsHandle instance);

/* Reserve registers that several kernels can share. */
CcuResult HcommCcuVariableAlloc(CcuInsHandle instance, uint8_t die, uint32_t count,
                                CcuVariableHandle* reserved);
CcuResult HcommCcuEventAlloc(CcuInsHandle instance, uint8_t die, uint32_t count,
                             CcuEventHandle* reserved);
CcuResult HcommCcuVariableGetAddr(CcuVariableHandle reserved, uint32_t index, uint64_t* address);
CcuResult HcommCcuEventGetAddr(CcuEventHandle reserved, uint32_t index, uint64_t* address);

#ifdef __cplusplus
}
#endif
