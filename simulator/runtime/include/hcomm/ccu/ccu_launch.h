/* Registers and launches CCU kernels. */
#pragma once

#include "ccu_types.h"
#include "hccl/hccl_res.h"
#include "hccl/hccl_types.h"

/* Programs compare these functions with null. */
#ifndef HCOMM_WEAK_SYMBOL
#define HCOMM_WEAK_SYMBOL __attribute__((weak))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a round, whose kernels share the instance's whole pool. */
CcuResult HcommCcuKernelRegisterStart(CcuInsHandle instance) HCOMM_WEAK_SYMBOL;
/* Calls `function` once, with arguments[0] if `count` is 1, and keeps what it does as a trace. */
CcuResult HcommCcuKernelRegister(CcuInsHandle instance, uint32_t die, const char* name,
                                 const void* function, const void** arguments, uint32_t count,
                                 CcuKernelHandle* kernel) HCOMM_WEAK_SYMBOL;
CcuResult HcommCcuKernelRegisterEnd(CcuInsHandle instance) HCOMM_WEAK_SYMBOL;

/* `arguments` holds `count` values of 64 bits, one for each id that the kernel gives to LoadArg. */
CcuResult HcommCcuKernelLaunch(ThreadHandle thread, CcuKernelHandle kernel, const void* arguments,
                               uint32_t count) HCOMM_WEAK_SYMBOL;
CcuResult HcommCcuGetTaskArgsNum(CcuKernelHandle kernel, uint32_t* count);

#ifdef __cplusplus
}
#endif
