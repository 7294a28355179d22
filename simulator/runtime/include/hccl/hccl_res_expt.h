/* Sharing a thread between engines. */
#pragma once

#include "hccl/hccl_res.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t(Callback)(uint64_t, int32_t);

HcclResult HcclThreadExportToCommEngine(HcclComm comm, uint32_t count, const ThreadHandle* threads,
                                        CommEngine engine, ThreadHandle* exported);

#ifdef __cplusplus
}
#endif
