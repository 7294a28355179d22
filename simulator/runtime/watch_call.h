// How libhcclsim_watch.so hands a program's call of an operator to the runtime library.
#pragma once

#include <hccl/hccl_comm.h>

struct HcclsimWatchedCall {
  // Calls `function`, which has the operator's signature, with `arguments`.
  HcclResult (*invoke)(void* function, const void* arguments) = nullptr;
  const void* arguments = nullptr;
  void* built_in = nullptr;   // the operator's Inner function
  void* served_by = nullptr;  // the function that the program meant to call
  HcclComm comm = nullptr;
  aclrtStream stream = nullptr;
};

// Makes the call, and claims the operator's result for all that it queues.
extern "C" HcclResult HcclsimWatchCall(const HcclsimWatchedCall* call);
