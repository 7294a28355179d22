// Two-rank AllGather with switchable faults (MODE=...). Host and kernel in one library.
//   g++ -g -shared -fPIC pair_op.cpp $(hcclsim flags) -o libpair.so
//   MODE=hang hcclsim exec --cluster 950:1x2 --op allgather --size 1K --entry Pair ./libpair.so
#include <acl/acl.h>
#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>
#include <hccl/hcomm_primitives.h>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>
struct Args { ThreadHandle user, t[2]; ChannelHandle ch; char *in, *out, *ccl, *peer; uint64_t n, size; uint32_t rank; int* host_only; };
static bool Is(const char* m) { return getenv("MODE") && std::string(getenv("MODE")) == m; }
extern "C" unsigned PairKernel(Args* a) {
  const ThreadHandle t = a->t[0];
  HcommThreadNotifyWaitOnThread(t, 0, 0);
  if (Is("segv")) *(volatile int*)nullptr = 1;
  if (Is("heap")) { std::vector<int> v(4); volatile int x = v.data()[4]; (void)x; }
  if (Is("hostptr")) a->n += *a->host_only;                   // the AI CPU cannot see host memory
  if (Is("index")) HcommChannelNotifyRecordOnThread(t, a->ch, 9);  // two were acquired; result ignored
  if (Is("deep")) {  // 20000 tasks on one thread before the other thread gets its first
    for (int i = 0; i < 10000; ++i) { HcommThreadNotifyRecordOnThread(t, a->t[1], 0); HcommThreadNotifyWaitOnThread(t, 1, 0); }
    for (int i = 0; i < 10000; ++i) { HcommThreadNotifyWaitOnThread(a->t[1], 0, 0); HcommThreadNotifyRecordOnThread(a->t[1], t, 1); }
  }
  HcommChannelNotifyRecordOnThread(t, a->ch, 0);
  HcommChannelNotifyWaitOnThread(t, a->ch, 0, 0);
  HcommWriteOnThread(t, a->ch, a->peer + (Is("oob") ? a->size - 4 : 0), a->in, a->n);
  if (!Is("hang")) HcommChannelNotifyRecordOnThread(t, a->ch, 1);
  if (Is("race")) HcommLocalCopyOnThread(t, a->out + (1 - a->rank) * a->n, a->ccl, a->n);
  HcommChannelNotifyWaitOnThread(t, a->ch, 1, 0);
  HcommLocalCopyOnThread(t, a->out + (1 - a->rank) * a->n, a->ccl, a->n);
  HcommLocalCopyOnThread(t, a->out + a->rank * a->n, a->in, a->n);
  HcommThreadNotifyRecordOnThread(t, a->user, 0);
  return 0;
}
extern "C" HcclResult Pair(void* in, void* out, uint64_t count, HcclDataType, HcclComm comm, aclrtStream stream) {
  static Args a; static bool ready = false; static int zero = 0;
  if (!ready) {
    ready = true;
    HcclGetRankId(comm, &a.rank);
    HcclThreadAcquire(comm, COMM_ENGINE_AICPU_TS, 2, 2, a.t);
    CommLink* link; uint32_t links; HcclChannelDesc d; HcclChannelDescInit(&d, 1);
    HcclRankGraphGetLinks(comm, 0, a.rank, 1 - a.rank, &link, &links);
    d.remoteRank = 1 - a.rank; d.notifyNum = 2; d.channelProtocol = link->linkAttr.linkProtocol;
    d.localEndpoint = link->srcEndpointDesc; d.remoteEndpoint = link->dstEndpointDesc;
    HcclChannelAcquire(comm, COMM_ENGINE_AICPU_TS, &d, 1, &a.ch);
    HcclGetHcclBuffer(comm, (void**)&a.ccl, &a.size);
    HcclChannelGetHcclBuffer(comm, a.ch, (void**)&a.peer, &a.size);
  }
  a.in = (char*)in; a.out = (char*)out; a.n = count * 4; a.host_only = &zero;
  HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, stream, 1, &a.user);
  aclrtBinHandle bin; aclrtFuncHandle f; aclrtArgsHandle args; aclrtParamHandle p;
  if (aclrtBinaryLoadFromFile("pair.json", nullptr, &bin) || aclrtBinaryGetFunction(bin, "PairKernel", &f)) return HCCL_E_RUNTIME;
  aclrtKernelArgsInit(f, &args); aclrtKernelArgsAppend(args, &a, sizeof a, &p); aclrtKernelArgsFinalize(args);
  HcommThreadNotifyRecordOnThread(a.user, a.t[0], 0);
  aclrtLaunchKernelWithConfig(f, 1, stream, nullptr, args, nullptr);
  HcommThreadNotifyWaitOnThread(a.user, 0, 0);
  return HCCL_SUCCESS;
}
