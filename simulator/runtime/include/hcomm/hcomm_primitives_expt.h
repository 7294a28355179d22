/* What HCOMM calls experimental among the primitives. */
#pragma once

#include "hccl/hcomm_primitives.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In a kernel on the 950: returns once the thread has run all that is queued on it. */
int32_t HcommThreadJoin(ThreadHandle thread, uint32_t seconds);

#ifdef __cplusplus
}
#endif
