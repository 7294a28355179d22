/* The runtime's own interface, as far as HCCL names it. None of it is supported. */
#pragma once

#include "acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t rtError_t;
typedef char char_t;
static const int32_t RT_ERROR_NONE = 0;
typedef void (*rtTaskFailCallback)(aclrtExceptionInfo* info);

rtError_t rtGetTaskIdAndStreamID(uint32_t* task, uint32_t* stream);
rtError_t rtStreamAddToModel(void* stream, void* model);
rtError_t rtRegTaskFailCallbackByModule(const char_t* module, rtTaskFailCallback callback);

#ifdef __cplusplus
}
#endif
