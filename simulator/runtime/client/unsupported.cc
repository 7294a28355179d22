// The calls outside the model. Programs link against them, and each says so and fails.
#include <acl/acl_prof.h>
#include <hccl/hccl_comm.h>
#include <rt_external.h>

#include "simulator/runtime/client/link.h"

namespace {

hcclsim::client::Reply Unsupported(const char* caller) {
  return hcclsim::client::Refuse(caller, hcclsim::wire::Outcome::kNotSupported,
                                 "not supported by the simulator");
}

// No exception is ever raised, so there is none to ask about.
uint32_t NoException(const char* caller) {
  Unsupported(caller);
  return UINT32_MAX;
}

}  // namespace

aclError aclmdlRICaptureBegin(aclrtStream, aclmdlRICaptureMode) {
  return Unsupported(__func__).acl();
}
aclError aclmdlRICaptureEnd(aclrtStream, aclmdlRI*) { return Unsupported(__func__).acl(); }
aclError aclmdlRIExecuteAsync(aclmdlRI, aclrtStream) { return Unsupported(__func__).acl(); }
aclError aclmdlRIDestroy(aclmdlRI) { return Unsupported(__func__).acl(); }

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp*, aclrtMemGranularityOptions,
                                          size_t*) {
  return Unsupported(__func__).acl();
}
aclError aclrtReserveMemAddress(void**, size_t, size_t, void*, uint64_t) {
  return Unsupported(__func__).acl();
}
aclError aclrtReleaseMemAddress(void*) { return Unsupported(__func__).acl(); }
aclError aclrtMallocPhysical(aclrtDrvMemHandle*, size_t, const aclrtPhysicalMemProp*, uint64_t) {
  return Unsupported(__func__).acl();
}
aclError aclrtFreePhysical(aclrtDrvMemHandle) { return Unsupported(__func__).acl(); }
aclError aclrtMapMem(void*, size_t, size_t, aclrtDrvMemHandle, uint64_t) {
  return Unsupported(__func__).acl();
}
aclError aclrtUnmapMem(void*) { return Unsupported(__func__).acl(); }

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType, uint32_t*) {
  return Unsupported(__func__).acl();
}
aclError aclrtGetOpTimeOutInterval(uint64_t*) { return Unsupported(__func__).acl(); }
aclError aclrtBinaryLoadFromData(const void*, size_t, const aclrtBinaryLoadOptions*,
                                 aclrtBinHandle*) {
  return Unsupported(__func__).acl();
}
aclError aclrtLaunchKernelWithHostArgs(aclrtFuncHandle, uint32_t, aclrtStream,
                                       aclrtLaunchKernelCfg*, void*, size_t, aclrtPlaceHolderInfo*,
                                       size_t) {
  return Unsupported(__func__).acl();
}
uint32_t aclrtGetDeviceIdFromExceptionInfo(const aclrtExceptionInfo*) {
  return NoException(__func__);
}
uint32_t aclrtGetErrorCodeFromExceptionInfo(const aclrtExceptionInfo*) {
  return NoException(__func__);
}
uint32_t aclrtGetStreamIdFromExceptionInfo(const aclrtExceptionInfo*) {
  return NoException(__func__);
}
uint32_t aclrtGetTaskIdFromExceptionInfo(const aclrtExceptionInfo*) {
  return NoException(__func__);
}

rtError_t rtGetTaskIdAndStreamID(uint32_t*, uint32_t*) { return Unsupported(__func__).acl(); }
rtError_t rtStreamAddToModel(void*, void*) { return Unsupported(__func__).acl(); }
rtError_t rtRegTaskFailCallbackByModule(const char_t*, rtTaskFailCallback) {
  return Unsupported(__func__).acl();
}

aclError aclprofInit(const char*, size_t) { return Unsupported(__func__).acl(); }
aclError aclprofFinalize() { return Unsupported(__func__).acl(); }
aclError aclprofStart(const aclprofConfig*) { return Unsupported(__func__).acl(); }
aclError aclprofStop(const aclprofConfig*) { return Unsupported(__func__).acl(); }
aclprofConfig* aclprofCreateConfig(uint32_t*, uint32_t, aclprofAicoreMetrics,
                                   const aclprofAicoreEvents*, uint64_t) {
  Unsupported(__func__);
  return nullptr;
}

HcclResult HcclCommSetMemoryRange(HcclComm, void*, size_t, size_t, uint64_t) {
  return Unsupported(__func__).hccl();
}
HcclResult HcclCommUnsetMemoryRange(HcclComm, void*) { return Unsupported(__func__).hccl(); }
HcclResult HcclCommActivateCommMemory(HcclComm, void*, size_t, size_t, aclrtDrvMemHandle,
                                      uint64_t) {
  return Unsupported(__func__).hccl();
}
HcclResult HcclCommDeactivateCommMemory(HcclComm, void*) { return Unsupported(__func__).hccl(); }
HcclResult HcclCommSymWinRegister(HcclComm, void*, uint64_t, HcclCommSymWindow*, uint32_t) {
  return Unsupported(__func__).hccl();
}
HcclResult HcclCommSymWinDeregister(HcclCommSymWindow) { return Unsupported(__func__).hccl(); }
HcclResult HcclCommMemReg(HcclComm, const char*, const CommMem*, HcclMemHandle*) {
  return Unsupported(__func__).hccl();
}

int32_t HcommFenceOnThread(ThreadHandle) { return Unsupported(__func__).hccl(); }
int32_t HcommWriteNbiOnThread(ThreadHandle, ChannelHandle, void*, const void*, uint64_t) {
  return Unsupported(__func__).hccl();
}
int32_t HcommReadNbiOnThread(ThreadHandle, ChannelHandle, void*, const void*, uint64_t) {
  return Unsupported(__func__).hccl();
}
