/* The CCU instances of a communicator. */
#pragma once

#include "hccl/hccl_types.h"
#include "hcomm/ccu/ccu_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The communicator's own instance, which it has only in a CCU expansion mode. `count` becomes 1. */
HcclResult HcclCommQueryCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count);
/* Hands a created instance to the communicator, once. It is separate from the one above. */
HcclResult HcclCommAssignCcuIns(HcclComm comm, CcuInsHandle instance);
HcclResult HcclCommQueryAssignedCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count);

#ifdef __cplusplus
}
#endif
