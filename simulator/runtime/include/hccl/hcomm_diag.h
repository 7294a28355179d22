/* A kernel's reports to the profiler, which are accepted and change nothing. */
#pragma once

#include <stddef.h>

#include "hccl/hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

HcclResult HcommProfilingReportDeviceOp(const char* comm_name);
HcclResult HcommProfilingReportKernelStartTask(uint64_t thread, const char* comm_name);
HcclResult HcommProfilingReportKernelEndTask(uint64_t thread, const char* comm_name);

/* The runtime does not export these two, which tells HCCL to do without them. */
typedef void (*HcommGetOpInfoCallback)(const void* info, char* text, size_t bytes);
HcclResult HcommRegOpInfo(const char* comm_name, void* info, size_t bytes);
HcclResult HcommRegOpTaskException(const char* comm_name, HcommGetOpInfoCallback callback);

#ifdef __cplusplus
}
#endif
