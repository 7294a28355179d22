// A program whose one thread drives three devices: groups, copies with the host, and the functions
// that the other programs do not call.
#include <acl/acl_prof.h>
#include <hccl/hccl_diag.h>
#include <hccl/hccl_res_expt.h>
#include <hccl/hcomm_diag.h>
#include <hcclsim/call.h>
#include <rt_external.h>

#include <array>

#include "scenario.h"

// HCCL declares these itself.
extern "C" {
int HcommProfilingInit();
int HcommProfilingEnd();
int HcommProfilingRegThread();
int HcommProfilingUnRegThread();
int HcommProfilingReportKernel();
int HcommProfilingReportOp();
int HcommProfilingReportMainStreamAndFirstTask();
int HcommProfilingReportMainStreamAndLastTask();
int HcommProfilingReportDeviceHcclOpInfo();
}

namespace {

constexpr uint32_t kRanks = 3;
constexpr size_t kBytes = 4 * kCount;
using Ranks = std::array<Rank, kRanks>;

Ranks Open(bool from_table) {
  Ranks ranks;
  HcclRootInfo info;
  HcclCommConfig config;
  HcclCommConfigInit(&config);
  config.hcclBufferSize = 2;
  OK(aclInit(nullptr) + HcclGetRootInfo(&info) + HcclGroupStart());
  for (uint32_t me = 0; me < kRanks; ++me) {
    Rank& r = ranks[me] = {me, kRanks};
    OK(aclrtSetDevice(static_cast<int32_t>(me)) + aclrtCreateStream(&r.stream));
    OK(from_table ? HcclCommInitClusterInfoConfig("three.json", me, &config, &r.comm)
                  : HcclCommInitRootInfoConfig(kRanks, &info, me, &config, &r.comm));
    for (int** buffer : {&r.send, &r.recv}) {
      OK(aclrtMalloc(reinterpret_cast<void**>(buffer), 4 * kRoom, ACL_MEM_MALLOC_HUGE_FIRST));
    }
    r.Fill(r.send);
  }
  OK(HcclGroupEnd());
  void* staging = nullptr;
  uint64_t bytes = 0;
  EXPECT(HcclGetHcclBuffer(ranks[0].comm, &staging, &bytes) == 0 && bytes == 4 << 20);
  return ranks;
}

// Every rank sends before it receives, also to itself, which hangs without a group.
void Transfers(const Ranks& ranks) {
  for (const Rank& r : ranks) {
    aclrtStream other = nullptr;
    OK(aclrtSetDevice(static_cast<int32_t>(r.me)) + aclrtCreateStream(&other));
    OK(HcclGroupStart());
    OK(HcclGroupStart());
    for (uint32_t peer = 0; peer < kRanks; ++peer) {
      OK(HcclSend(r.send + peer * kCount, kCount, kInt, peer, r.comm, other));
    }
    OK(HcclGroupEnd());
    for (uint32_t peer = 0; peer < kRanks; ++peer) {
      OK(HcclRecv(r.recv + peer * kCount, kCount, kInt, peer, r.comm, r.stream));
    }
    EXPECT(r.AllReduce() != HCCL_SUCCESS);
    OK(HcclGroupEnd());
  }
  for (const Rank& r : ranks) {
    r.Yields(__LINE__, HCCL_SUCCESS, kRanks * kCount,
             [&](size_t i) { return Element(i / kCount, r.me * kCount + i % kCount); });
  }
  EXPECT(HcclGroupEnd() == HCCL_E_PARA);
}

void Collectives(const Ranks& ranks) {
  OK(HcclGroupStart());
  for (const Rank& r : ranks) {
    const HcclsimCall call = {HCCL_CMD_ALLREDUCE, r.send, r.recv, kCount, kInt, kSum};
    OK(r.me == 0 ? HcclsimQueueCall(&call, r.comm, r.stream) : r.AllReduce());
  }
  OK(HcclGroupEnd());
  for (const Rank& r : ranks)
    r.Yields(__LINE__, HCCL_SUCCESS, kCount, [&](size_t i) { return r.Sum(i); });
}

void HostCopies(const Ranks& ranks) {
  std::array<int*, kRanks> hosts = {};
  for (const Rank& r : ranks) {
    int*& host = hosts[r.me];
    OK(aclrtMallocHost(reinterpret_cast<void**>(&host), kBytes));
    for (size_t i = 0; i < kCount; ++i) host[i] = 2 * Element(r.me, i);
    OK(aclrtMemcpyAsync(r.send, kBytes, host, kBytes, ACL_MEMCPY_HOST_TO_DEVICE, r.stream));
    OK(r.AllReduce());
    OK(aclrtMemcpyAsync(host, kBytes, r.recv, kBytes, ACL_MEMCPY_DEVICE_TO_HOST, r.stream));
    EXPECT(host[1] == 2 * Element(r.me, 1));
  }
  const Rank& r = ranks[0];
  // It reads what the copy before it writes.
  OK(aclrtMemcpyAsync(r.recv, kBytes, hosts[0] + 1, 8, ACL_MEMCPY_HOST_TO_DEVICE, r.stream));
  r.Yields(__LINE__, HCCL_SUCCESS, 2, [&](size_t i) { return 2 * r.Sum(i + 1); });
  aclrtEvent event = nullptr;
  OK(aclrtSetDevice(1) + aclrtCreateEvent(&event));
  OK(aclrtRecordEvent(event, ranks[1].stream));
  OK(aclrtSynchronizeEvent(event));
  OK(aclrtDestroyEvent(event));
  EXPECT(aclrtSynchronizeEvent(event) != 0);
  OK(aclrtSetDevice(2));
  OK(aclrtSynchronizeDevice());
  for (int* host : hosts) {
    for (size_t i = 0; i < kCount; ++i) EXPECT(host[i] == 2 * r.Sum(i));
    OK(aclrtFreeHost(host));
  }
}

void Queries(const Ranks& ranks) {
  const Rank& r = ranks[2];
  int32_t device = 0;
  size_t free_bytes = 0;
  size_t total = 0;
  EXPECT(aclrtGetDevice(&device) == 0 && device == 2);
  EXPECT(aclrtGetMemInfo(ACL_HBM_MEM_HUGE, &free_bytes, &total) == 0 &&
         total - free_bytes == 8 * kRoom);
  EXPECT(HcclGetCommConfigCapability() > HCCL_COMM_CONFIG_OP_EXPANSION_MODE &&
         std::string(aclrtGetSocName()) == "Ascend910B1");
  OK(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN) + aclrtSetStreamFailureMode(r.stream, 1));
  EXPECT(aclrtBinaryUnLoad(nullptr) != 0 && aclrtBinaryUnLoad(&device) == 0);
  void* context = nullptr;
  OK(HcclEngineCtxCreate(r.comm, "tag", COMM_ENGINE_AICPU, 8, &context));
  OK(HcclEngineCtxCopy(r.comm, COMM_ENGINE_AICPU, "tag", "abc", 4, 4));
  EXPECT(strcmp(static_cast<char*>(context) + 4, "abc") == 0);
  EXPECT(HcclEngineCtxCopy(r.comm, COMM_ENGINE_AICPU, "tag", "abc", 4, 5) == HCCL_E_PARA);
  OK(HcclEngineCtxDestroy(r.comm, "tag", COMM_ENGINE_AICPU));
  EXPECT(HcclEngineCtxDestroy(r.comm, "tag", COMM_ENGINE_AICPU) == HCCL_E_NOT_FOUND);
  ThreadHandle thread = 0;
  ThreadHandle exported = 0;
  OK(HcclThreadAcquire(r.comm, COMM_ENGINE_AICPU_TS, 1, 1, &thread));
  EXPECT(HcclThreadExportToCommEngine(r.comm, 1, &thread, COMM_ENGINE_CPU_TS, &exported) == 0 &&
         exported == thread);
  uint32_t notifies = 0;
  EXPECT(HcommChannelGetNotifyNum(77, &notifies) == HCCL_E_PTR);
  std::string name = "name";
  OK(HcclDfxRegOpInfoByCommId(&name[0], &device) + HcclReportAicpuKernel(r.comm, 0, &name[0]));
  OK(HcommProfilingReportDeviceOp("") + HcommProfilingReportKernelStartTask(0, "") +
     HcommProfilingReportKernelEndTask(0, ""));
  for (int (*report)() :
       {HcommProfilingInit, HcommProfilingEnd, HcommProfilingRegThread, HcommProfilingUnRegThread,
        HcommProfilingReportKernel, HcommProfilingReportOp,
        HcommProfilingReportMainStreamAndFirstTask, HcommProfilingReportMainStreamAndLastTask,
        HcommProfilingReportDeviceHcclOpInfo}) {
    OK(report());
  }
}

template <typename Result, typename... Arguments>
void Refuses(Result (*function)(Arguments...)) {
  EXPECT(function(Arguments()...) != 0);
}

template <typename... Functions>
void AllRefuse(Functions... functions) {
  const std::initializer_list<int> each = {(Refuses(functions), 0)...};
  std::printf("%zu refused\n", each.size());
}

void Unsupported(const Ranks&) {
  AllRefuse(HcclCommActivateCommMemory, HcclCommDeactivateCommMemory, HcclCommMemReg,
            HcclCommSetMemoryRange, HcclCommUnsetMemoryRange, HcclCommSymWinRegister,
            HcclCommSymWinDeregister, HcommFenceOnThread, HcommReadNbiOnThread,
            HcommWriteNbiOnThread, aclmdlRICaptureEnd, aclmdlRIDestroy, aclmdlRIExecuteAsync,
            aclprofFinalize, aclprofStart, aclprofStop, aclrtBinaryLoadFromData, aclrtFreePhysical,
            aclrtGetDeviceIdFromExceptionInfo, aclrtGetErrorCodeFromExceptionInfo,
            aclrtGetStreamIdFromExceptionInfo, aclrtGetTaskIdFromExceptionInfo,
            aclrtGetOpTimeOutInterval, aclrtGetResInCurrentThread, aclrtLaunchKernelWithHostArgs,
            aclrtMallocPhysical, aclrtMapMem, aclrtUnmapMem, aclrtMemGetAllocationGranularity,
            aclrtReleaseMemAddress, aclrtReserveMemAddress, rtGetTaskIdAndStreamID,
            rtRegTaskFailCallbackByModule, rtStreamAddToModel);
  EXPECT(aclprofCreateConfig(nullptr, 0, ACL_AICORE_PIPE_UTILIZATION, nullptr, 0) == nullptr);
}

}  // namespace

int main(int, char** argv) {
  const std::map<std::string, void (*)(const Ranks&)> scenarios = {
      {"transfers", Transfers},    {"collectives", Collectives}, {"table", Collectives},
      {"host_copies", HostCopies}, {"queries", Queries},         {"unsupported", Unsupported}};
  const Ranks ranks = Open(/*from_table=*/std::string(argv[1]) == "table");
  scenarios.at(argv[1])(ranks);
  for (const Rank& r : ranks) OK(HcclCommDestroy(r.comm) + aclrtDestroyStream(r.stream));
  int32_t device = 0;
  EXPECT(aclrtResetDevice(2) == 0 && aclrtGetDevice(&device) != 0);
  std::printf("done\n");
}
